"""A trained run, and reopening one from its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from ...agents import Agent
from ...envs import Task, make_task
from ..evaluation.results import Evaluation
from ..sources.protocol import Span
from .config import RunConfig
from .folder import AGENT, TWIN, read_contents
from .problem import Problem


@dataclass(frozen=True)
class Run:
    """A trained agent with the problem that it was trained on.

    Attributes:
        problem: the config, and all that was fitted before learning.
        agent: the learner, as of its best round on validation.
        metrics: its evaluation on test, as `evaluate` returns it, if that has been made.
        folder: where it is kept; None for a run held in memory.
        twin: with `config.twin`, the same learner trained without the features.
    """

    problem: Problem
    agent: Agent
    metrics: Evaluation | None = None
    folder: Path | None = None
    twin: Agent | None = None

    @property
    def config(self) -> RunConfig:
        return self.problem.config

    def task(self, span: Span = "test", **overrides: Any) -> Task:
        """The run's task; on history, that of a `span`. Keywords override its settings."""
        return make_task(self.problem.task(span), **overrides)

    def make(self, span: Span = "test", **overrides: Any) -> gym.Env[Any, Any]:
        """The run's env; on history, that of a `span`. Keywords override its settings."""
        keywords = self._keywords(span, overrides, adapter_key="render_mode")
        return gym.make(self.config.env["id"], **keywords)

    def make_vec(
        self, num_envs: int = 1, span: Span = "test", **overrides: Any
    ) -> gym.vector.VectorEnv[Any, Any, Any]:
        """As `make`, with `num_envs` episodes played side by side."""
        keywords = self._keywords(span, overrides, adapter_key="autoreset_mode")
        return gym.make_vec(self.config.env["id"], num_envs, **keywords)

    def _keywords(self, span: Span, overrides: dict[str, Any], adapter_key: str) -> dict[str, Any]:
        """Gymnasium's keywords for the task. `adapter_key` is the one that is not the task's to check."""
        changed = {name: value for name, value in overrides.items() if name != adapter_key}
        config = self.task(span, **changed).config
        keywords = {name: value for name, value in config if name in config.model_fields_set}
        if self.problem.past is None and self.problem.state is None:
            # Settings stay the plain data that they were given as, so that the env's spec can be JSON.
            for name, value in self.problem.fitted.env.items():
                if name in keywords and name not in changed:
                    keywords[name] = value
        if adapter_key in overrides:
            keywords[adapter_key] = overrides[adapter_key]
        return keywords


def load(folder: str | Path) -> Run:
    """Reopen a trained run. Nothing in the folder is executed.

    A file that is damaged, was edited or belongs to another run is refused by name, with a `ValueError`.
    """
    folder = Path(folder)
    problem, agent, metrics, twin = read_contents(folder)
    finish = f"finish the run with: qdesk train {folder} --resume"
    if agent is None or not (folder / AGENT).exists():
        raise ValueError(f"{folder / AGENT} is missing; {finish}")
    if problem.config.twin and not (twin and twin.finished):
        raise ValueError(f"{folder / TWIN} is missing or unfinished; {finish}")
    return Run(problem, agent, metrics, folder, twin)
