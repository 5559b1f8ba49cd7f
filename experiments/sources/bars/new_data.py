"""A trained run's task on a price file that it has not seen, with its features as fitted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ....envs import Task
from ....envs.markets import observed_columns
from ....storage.envelope import Document
from ...data.dataset import Dataset, load_dataset
from ...data.settings import DataConfig
from ..protocol import About
from .episodes import BarEpisodes, tabulate
from .facts import Facts
from .notes import about_history, cleaning_notes, dates_of
from .past import BarSetup

if TYPE_CHECKING:
    import pandas as pd

    from ....preprocessing.calendar import Calendar

# How to read a file belongs to that file. These belong to the run, or to its market.
RUN_SETTINGS = {*DataConfig.FILES, "reading", "window", "timezone", "exchange", "hours", "stamped"}
RUN_SETTINGS |= {"columns", "signals_known", "signals_lag"}


@dataclass(frozen=True)
class NewPrices:
    """A new file as a run sees it.

    Attributes:
        table: the bars and features.
        facts: the run's, with the length of this file's bars.
        calendar: that of the table's stamps.
        cleaning: notes on what was found in the file.
        stale: why the last bar has no implied volatility, if it has none.
    """

    table: pd.DataFrame
    facts: Facts
    calendar: Calendar
    cleaning: list[str]
    stale: str | None


def read_for(episodes: BarEpisodes, setup: BarSetup, file: Path, settings: Document) -> NewPrices:
    """The file, read with any `[data]` `settings`, on the run's calendar and with its features."""
    given = setup.recipe.data
    kept = {}
    if given:
        is_own_file = given.file == str(file.resolve())
        kept = given.model_dump(include=None if is_own_file else RUN_SETTINGS)
    config_type = type(given) if given else DataConfig
    config = config_type(**kept | {"file": str(file), "split": (1, 0, 0)} | settings)
    if setup.past:
        trained = setup.past.facts
        dataset = load_dataset(config, trained.calendar, as_stamped=trained.calendar is None)
    else:
        dataset = load_dataset(config)
        trained = _simulated_facts(episodes, setup, dataset)
    own = dataset.calendar
    if own.intraday != trained.intraday:
        wanted = "intraday" if trained.intraday else "daily"
        raise ValueError(f"{file}: this run needs {wanted} bars, and these are {own.spacing}")

    features = setup.past.features if setup.past else None
    # Slices of a session can be cut from bars of any length, but features are measured in bars.
    if trained.calendar and trained.calendar.spacing != own.spacing and (features or not own.intraday):
        raise ValueError(
            f"{file}: this run was fitted on {trained.calendar.spacing} bars, and these are {own.spacing}; "
            "give bars of the run's length, or train on these"
        )
    facts = replace(trained, calendar=own if trained.calendar else None)
    calendar = own.plain if trained.calendar else replace(own.plain, hours=trained.hours)
    table = tabulate(dataset, features)
    notes = cleaning_notes(dataset)
    if features:
        notes += features.check_new(dataset)
    return NewPrices(table, facts, calendar, notes, dataset.stale)


def task_on_file(
    episodes: BarEpisodes, setup: BarSetup, file: Path, settings: Document
) -> tuple[Task, About]:
    """The task on the file's episodes, less any rows that the agent was trained or validated on."""
    from .seen import first_unseen

    new = read_for(episodes, setup, file, settings)
    past = setup.past
    first = 0
    if past:
        used = past.table["price"].iloc[: past.rows("validation").stop]
        first = first_unseen(used, new.table["price"], new.calendar)
    if first == len(new.table):
        raise ValueError(f"{file} holds only prices that this run was trained or validated on")
    try:
        market = episodes.market(new.table, setup.env, new.facts, slice(first, None))
    except ValueError as error:
        raise ValueError(new.stale or f"{file}: {error}") from None
    task = setup.task
    assumed = {} if past else episodes.assumed(task)
    rows = new.table.iloc[first:]
    source = f"{file.name}, {dates_of(rows)}"
    if first:
        source += " (earlier rows were used in training)"
    about = about_history(source, rows, new.facts, market, new.cleaning)
    return task.replace(market=market, **assumed), about


def _simulated_facts(episodes: BarEpisodes, setup: BarSetup, dataset: Dataset) -> Facts:
    """A simulated run plays real returns from its own first price: a session for a day, or else windows."""
    from .clock import episode_hours

    task = setup.task
    if observed := observed_columns(task.market):
        raise ValueError(f"this agent observes {list(observed)}, which a price file cannot give")
    calendar = dataset.calendar
    hours = episode_hours(setup.recipe.history.hours, calendar, dataset.bars.index[-1])
    return Facts(task.clock.days <= 1, hours, task.spot, calendar, in_currency=episodes.in_currency(task))
