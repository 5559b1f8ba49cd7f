"""The formats of a run's `run.json` and `metrics.json`."""

from __future__ import annotations

import platform
from importlib.metadata import version
from typing import TYPE_CHECKING

from ...storage.envelope import Document, Format, Record, unchanged
from ..data.facts import facts_from_version_1
from .config import RunConfig
from .problem import Problem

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
    fitted: Document
    history_sha256: str | None = None


def _from_version_1(content: Document) -> Document:
    fitted = content["fitted"]
    if "facts" not in fitted:
        return content
    return content | {"fitted": fitted | {"facts": facts_from_version_1(fitted["facts"])}}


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
        history_sha256=history_sha256,
    )


def problem_of(record: RunRecord, table: pd.DataFrame | None) -> Problem:
    """The problem that a record describes. `table` is a history run's bars and features."""
    return Problem(RunConfig(**record.config), record.fitted, table)
