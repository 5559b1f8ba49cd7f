"""Learners, classical baselines and exact optima."""

from ..envs.core.bins import Bins
from .agent import Agent, UnknownKind, agent_type
from .baselines.table import baselines, tune_baselines, tuned_parameters
from .discretiser import Discretiser
from .dqn.learner import DQN
from .fitted_q.learner import FittedQ
from .model_free import FallsBack, ModelFree
from .optima.results import Hindsight, Optimum
from .optima.table import hindsight, optimum
from .pathwise.learner import Pathwise
from .sb3.learner import PPO, SAC
from .settings import Settings
from .tabular.fallback import Tabulated
from .tabular.learner import TD, MonteCarlo

__all__ = [
    "AGENTS",
    "DQN",
    "PPO",
    "SAC",
    "TD",
    "Agent",
    "Bins",
    "Discretiser",
    "FallsBack",
    "FittedQ",
    "Hindsight",
    "ModelFree",
    "MonteCarlo",
    "Optimum",
    "Pathwise",
    "Settings",
    "Tabulated",
    "UnknownKind",
    "agent_type",
    "baselines",
    "hindsight",
    "optimum",
    "tune_baselines",
    "tuned_parameters",
]

AGENTS = Agent.kinds
"""Each learner by its `kind`: ours, and any whose module a user has imported."""
