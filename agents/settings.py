"""The settings that every agent has, and what other libraries call them."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, model_validator

from ..storage.config import Config

Rounds = Annotated[int, Field(ge=1, le=10_000, description="each ends with a score and a checkpoint")]
Chance = Annotated[float, Field(ge=0, le=1)]
Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=2048)], ...],
    Field(min_length=1, max_length=8, description="the width of each hidden layer"),
]

_EXPLORATION = (
    "epsilon",
    "eps",
    "epsilon_start",
    "epsilon_end",
    "epsilon_min",
    "epsilon_decay",
    "exploration",
    "exploration_rate",
    "exploration_fraction",
    "exploration_initial_eps",
    "exploration_final_eps",
)
USUAL_NAMES = {
    "passes": ("epochs", "n_epochs", "update_epochs"),
    "step_size": ("alpha", "learning_rate", "lr"),
    "learning_rate": ("alpha", "step_size", "lr"),
    "discount": ("gamma", "discount_factor", "discount_rate"),
    "exploitation": _EXPLORATION,
    "timesteps": ("total_timesteps", "n_timesteps", "steps", "episodes", "n_episodes", "num_episodes"),
    "rounds": ("epochs", "n_epochs", "iterations", "eval_freq"),
    "lanes": ("n_envs", "num_envs"),
    "batch": ("batch_size", "minibatch_size"),
    "buffer": ("buffer_size", "replay_size"),
    "hidden": ("net_arch", "policy_kwargs", "layers", "hidden_sizes", "hidden_layer_sizes"),
    "target_every": ("target_update_interval", "target_network_frequency", "tau"),
    "initial_value": ("q_init", "initial_q", "q0"),
    "visits": ("first_visit", "every_visit"),
    "bins": ("n_bins", "num_bins"),
    "tensorboard": ("tensorboard_log", "log_dir", "logdir"),
}
"""For each of our settings, its names in Stable-Baselines3, other libraries and textbooks."""

_MEANINGS = {
    "exploitation": ", the chance of acting greedily, which is 1 - epsilon",
    "timesteps": ", the steps of experience in all",
    "target_every": ", the updates between copies to the target network",
    "visits": ", 'first' or 'every'",
}
"""Added to a hint where the number or its unit differs from the usual one."""

_ABSENT = {"discount": "this agent does not discount, so that it minimises the episode's whole cost"}


class Settings(Config):
    """`timesteps` of experience in all, taken in `rounds` that each end with a score and a checkpoint."""

    timesteps: int | None = Field(
        default=None, ge=1, description="steps of experience in all; by default, what suits the env"
    )
    rounds: Rounds = 10
    tensorboard: str | None = Field(
        default=None, min_length=1, description="a folder in which to log the curve for TensorBoard"
    )

    @model_validator(mode="before")
    @classmethod
    def _hint_at_usual_names(cls, given: object) -> object:
        if isinstance(given, Mapping):
            unknown = [name for name in given if name not in cls.model_fields]
            hints = [f"unknown setting {name!r} ({hint})" for name in unknown if (hint := cls._hint(name))]
            if hints:
                raise ValueError("; ".join(hints))
        return given

    @classmethod
    def _hint(cls, name: str) -> str | None:
        if name == "random_state":
            return "use 'seed'"
        for ours, usual in USUAL_NAMES.items():
            if name in usual and ours in cls.model_fields:
                return f"use {ours!r}{_MEANINGS.get(ours, '')}"
            if name in usual and ours in _ABSENT:
                return _ABSENT[ours]
        return None
