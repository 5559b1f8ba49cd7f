"""The formats of a run's `run.json` and `metrics.json`."""

from __future__ import annotations

import platform
from importlib.metadata import version
from typing import TYPE_CHECKING

from numpy.random import default_rng

from ...envs import Clock
from ...envs.markets import as_market, draw
from ...storage.envelope import Document, Format, Record, unchanged
from ..sources.bars.facts import facts_from_version_1
from ..sources.bars.past import SavedBars
from ..tasks.registry import kit_for
from .config import RunConfig
from .problem import Fitted, Problem

if TYPE_CHECKING:
    import pandas as pd

LIBRARIES = ("qdesk", "numpy", "numba", "scipy", "pandas", "scikit-learn", "gymnasium")
"""Those that a result depends on."""


class RunRecord(Record):
    """What `run.json` holds."""

    versions: dict[str, str]
    config: Document
    """Checked only by `problem_of`, since it may name an agent, task or market that is not imported."""
    env_settings: Document
    """Every setting of the env, defaults included, for people to read."""
    fitted: Fitted
    past: Document | None = None
    """On history, what the task's source keeps beside its table."""
    history_sha256: str | None = None


def _from_version_1(content: Document) -> Document:
    """Format 1 kept all that was fitted in one table, and its only source was bars."""
    old = content["fitted"]
    env = old["env"]
    kit = kit_for(env["id"])
    if "facts" not in old:
        if env.get("market"):
            probe = draw(as_market(env["market"]), Clock(*_clock_settings(content)), 1, default_rng(0))
            env = kit.restore(env, probe)
        return content | {"fitted": {"env": env, "state": old.get("features"), "tuned": old["tuned"]}}
    past = {key: old[key] for key in SavedBars.model_fields if key in old}
    past["facts"] = facts_from_version_1(old["facts"])
    return content | {"fitted": {"env": kit.restore(env, ()), "tuned": old["tuned"]}, "past": past}


def _clock_settings(content: Document) -> tuple[int, float, float]:
    settings = content["env_settings"]
    return settings["steps"], settings["days"], settings["days_per_year"]


RUN_FORMAT = Format("qdesk-run", RunRecord, version=2, migrations={1: _from_version_1}, checksum=True)
METRICS_FORMAT = Format("qdesk-metrics", Document, version=2, migrations={1: unchanged}, checksum=True)


def versions() -> dict[str, str]:
    """The installed version of Python and of each library that a result depends on."""
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def record_of(problem: Problem, history_sha256: str | None) -> RunRecord:
    return RunRecord(
        versions=versions(),
        config=problem.config.to_dict(),
        env_settings=problem.task().config.model_dump(mode="json", exclude={"market"}),
        fitted=problem.fitted,
        past=problem.past.saved() if problem.past else None,
        history_sha256=history_sha256,
    )


def problem_of(record: RunRecord, table: pd.DataFrame | None) -> Problem:
    """The problem that a record describes. `table` is what a history run's source kept."""
    config = RunConfig(**record.config)
    if record.past is None or table is None:
        return Problem(config, record.fitted)
    past = config.kit.source.reopen(config.recipe, record.fitted.env, table, record.past)
    return Problem(config, record.fitted, past)
