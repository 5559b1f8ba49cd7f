"""Learners, classical baselines and exact optima."""

from .agent import Agent
from .baselines.table import baselines, tune_baselines
from .dqn.learner import DQN
from .fitted_q.learner import FittedQ
from .optima.optimal import Optimum, optimum
from .tabular.discretiser import Bins, Discretiser
from .tabular.learner import TD, MonteCarlo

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
