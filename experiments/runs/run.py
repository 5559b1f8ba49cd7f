"""A run folder: what it holds, and reopening it.

| File | Holds |
|---|---|
| `run.json` | the config, what was fitted before learning, the data's hash, and library versions |
| `history.parquet` | a history run's bars and features, so that the folder stands alone |
| `checkpoint.npz` | the agent after its latest round, while it is training |
| `agent.npz` | the trained agent and its learning curve |
| `metrics.json` | the evaluation on held-out episodes |
"""

import hashlib
import io
import json
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym

from ...agents import Agent
from ...envs import Task, make_task
from ...storage.atomic import atomic
from ...storage.envelope import check_format
from .config import RunConfig, Settings
from .problem import Problem, Span

VERSION = 1
MAX_JSON_BYTES = 200_000_000
RUN, HISTORY, CHECKPOINT, AGENT, METRICS = (
    "run.json",
    "history.parquet",
    "checkpoint.npz",
    "agent.npz",
    "metrics.json",
)


@dataclass(frozen=True)
class Run:
    """A trained agent with the problem that it was trained on. `folder` is None for a run held in memory."""

    problem: Problem
    agent: Any
    metrics: Settings | None = None
    folder: Path | None = None

    @property
    def config(self) -> RunConfig:
        return self.problem.config

    def task(self, span: Span = "test", **overrides: Any) -> Task:
        return make_task(self.problem.task(span), **overrides)

    def make(self, span: Span = "test", **overrides: Any) -> gym.Env[Any, Any]:
        """The run's env; on history, that of a `span`. Keywords override its settings."""
        own = {key: overrides.pop(key) for key in ["render_mode"] if key in overrides}
        return gym.make(self.config.env["id"], **self._keywords(span, overrides), **own)

    def make_vec(
        self, num_envs: int = 1, span: Span = "test", **overrides: Any
    ) -> gym.vector.VectorEnv[Any, Any, Any]:
        """The run's env in `num_envs` lanes."""
        own = {key: overrides.pop(key) for key in ["autoreset_mode"] if key in overrides}
        return gym.make_vec(self.config.env["id"], num_envs, **self._keywords(span, overrides), **own)

    def _keywords(self, span: Span, overrides: Settings) -> Settings:
        config = self.task(span, **overrides).config
        plain = self.problem.fitted["env"] if self.problem.table is None and not self.problem.features else {}
        return {
            name: getattr(config, name) if name in overrides else plain.get(name, getattr(config, name))
            for name in config.model_fields_set
        }


def load(folder: str | Path) -> Run:
    """Reopen a trained run. Nothing in the folder is executed, and a damaged file is refused by name."""
    folder = Path(folder)
    problem = read_problem(folder)
    if not (folder / AGENT).exists():
        raise ValueError(f"{folder / AGENT} is missing; finish the run with: qdesk train {folder} --resume")
    agent = Agent.load(folder / AGENT)
    if agent.layout["names"] != list(problem.task().observation_names):
        raise ValueError(f"{folder / AGENT} was not trained on the env that {folder / RUN} describes")
    metrics = read_json(folder / METRICS, "qdesk-metrics") if (folder / METRICS).exists() else None
    return Run(problem, agent, metrics, folder)


def versions() -> dict[str, str]:
    libraries = ("qdesk", "numpy", "numba", "scipy", "pandas", "scikit-learn", "gymnasium")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


def write_problem(folder: Path, problem: Problem) -> None:
    settings = problem.task().config.model_dump(mode="json", exclude={"market"})
    document = {"config": problem.config.to_dict(), "env_settings": settings, "fitted": problem.fitted}
    if problem.table is not None:
        content = problem.table.to_parquet()
        with atomic(folder / HISTORY) as file:
            file.write(content)
        document["history_sha256"] = hashlib.sha256(content).hexdigest()
    write_json(folder / RUN, "qdesk-run", {"versions": versions()} | document)


def read_problem(folder: Path) -> Problem:
    if not (folder / RUN).is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {RUN}")
    document, table = read_json(folder / RUN, "qdesk-run"), None
    if "history_sha256" in document:
        import pandas as pd

        content = (folder / HISTORY).read_bytes() if (folder / HISTORY).is_file() else b""
        if hashlib.sha256(content).hexdigest() != document["history_sha256"]:
            raise ValueError(f"{folder / HISTORY} is missing or damaged")
        table = pd.read_parquet(io.BytesIO(content))
    try:
        problem = Problem(RunConfig(**document["config"]), document["fitted"], table)
        problem.task()
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder / RUN} is damaged: {error}") from None
    return problem


def _checksum(content: Settings) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_json(path: Path, name: str, content: Settings) -> None:
    """Write a versioned, checksummed document atomically."""
    document = {"format": name, "version": VERSION, "checksum": _checksum(content)} | content
    with atomic(path) as file:
        file.write(json.dumps(document, indent=1).encode())


def read_json(path: Path, name: str) -> Settings:
    """The content of a document that `write_json` wrote."""
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"it is past the limit of {MAX_JSON_BYTES:,} bytes")
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    check_format(path, document, name, VERSION)
    content = {key: value for key, value in document.items() if key not in ("format", "version", "checksum")}
    if document.get("checksum") != _checksum(content):
        raise ValueError(f"{path} is damaged, or was edited: its checksum does not match")
    return content
