"""Learners, classical baselines and exact optima."""

from .agent import Agent
from .baselines import baselines, tune_baselines
from .discretiser import Bins, Discretiser
from .dqn import DQN
from .fitted_q import FittedQ
from .optimal import Optimum, optimum
from .tabular import TD, MonteCarlo

__all__ = [
    "AGENTS",
    "DQN",
    "TD",
    "Agent",
    "Bins",
    "Discretiser",
    "FittedQ",
    "MonteCarlo",
    "Optimum",
    "baselines",
    "optimum",
    "tune_baselines",
]

AGENTS = Agent.kinds
"""Each learner by its `kind`: mc, td, dqn and fitted-q."""
