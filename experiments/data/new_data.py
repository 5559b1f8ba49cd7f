"""A trained run's task on a price file that it has not seen, with its features as fitted."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...envs import Task
from ..runs.config import Settings
from ..runs.run import Run
from . import history
from .dataset import DataConfig, load_dataset

if TYPE_CHECKING:
    import pandas as pd


def read_for(run: Run, file: Path, settings: Settings) -> tuple[pd.DataFrame, Settings, list[str]]:
    """The file's bars and features, the facts that make episodes of them, and notes on its cleaning."""
    problem, given = run.problem, run.config.data
    # How to read a file belongs to that file; the side files and the volatility window belong to the run.
    kept = given.model_dump(include={*DataConfig.FILES, "reading", "window", "timezone"}) if given else {}
    if given and given.file == str(file.resolve()):
        kept = given.model_dump()
    dataset = load_dataset(DataConfig(**kept | {"file": str(file), "split": (1, 0, 0)} | settings))
    simulated = {
        "intraday": run.task().clock.days == 1,
        "hours": run.config.history.hours,
        "spot": run.task().spot,
    }
    facts = problem.fitted.get("facts", simulated)
    if dataset.intraday != facts["intraday"]:
        raise ValueError(f"{file}: this run needs {'intraday' if facts['intraday'] else 'daily'} bars")
    if not given and getattr(run.task().market, "observed", ()):
        raise ValueError(
            f"this agent observes {list(run.task().market.observed)}, which a price file cannot give"
        )
    return history.tabulate(dataset, problem.features or None), facts, history.cleaning_notes(dataset)


def task_on_file(run: Run, file: Path, settings: Settings) -> tuple[Task, Settings]:
    """The task on the file's episodes, less any rows that the agent was trained or validated on."""
    table, facts, notes = read_for(run, file, settings)
    first = _first_unseen(run, table)
    if first == len(table):
        raise ValueError(f"{file} holds only prices that this run was trained or validated on")
    task = run.task()
    assumed = {} if run.config.data else {"volatility": task.volatility}
    task = task.replace(
        market=history.market(table, run.problem.fitted["env"], facts, slice(first, None)), **assumed
    )
    source = f"{file.name}, {table.index[first]:%Y-%m-%d} to {table.index[-1]:%Y-%m-%d}"
    return task, {
        "source": source + (" (earlier rows were used in training)" if first else ""),
        "cleaning": notes,
    }


def _first_unseen(run: Run, table: pd.DataFrame) -> int:
    """Past the run's validation span if the file is the same series, as told by returns on shared dates."""
    if run.problem.table is None:
        return 0
    used = run.problem.table["price"].iloc[: run.problem.fitted["spans"]["validation"][1]]
    old, new = (np.diff(np.log(each.to_numpy())) for each in used.align(table["price"], join="inner"))
    if len(old) < 10 or not np.median(np.abs(old - new)) < 0.15 * np.median(np.abs(old)):
        return 0
    return int((table.index <= used.index[-1]).sum())
