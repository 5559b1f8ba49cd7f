"""`evaluate --data`: a run's task on days that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....envs import Task
from ....preprocessing.books.days import Day
from ....preprocessing.books.events import Kind
from ....storage.envelope import Document
from ...sources.protocol import About, Setup
from .fitting import read
from .past import BookPast
from .settings import BookData, BookRecipe
from .spans import from_table

_QUANTILES = (0.1, 0.5, 0.9)
_SAME_PRICE = 0.003
"""Two files of one date are of one instrument if those of their trades' prices are within this share."""


def task_on_days(setup: Setup[BookRecipe, BookPast], path: Path, settings: Document) -> tuple[Task, About]:
    """The task on the days at `path`, less any time that the run trained or validated on."""
    past = setup.past
    if past is None or setup.recipe.data is None:
        raise ValueError("--data needs a run that was trained on an order book's history")
    reading: Document = {**setup.recipe.data.model_dump(), **settings, "file": str(path)}
    book = read(BookData(**reading))
    used_until = past.spans["validation"][-1].closes
    used = [day for day in from_table(past.table, past.record.days) if day.opens < used_until]

    days = []
    cut = 0
    for day in book.days:
        twin = _twin(day, book.tick, used, past.record.tick)
        if twin is None:
            days.append(day)
            continue
        cut += 1
        opens = used_until + int(_trade_times(day)[0] - _trade_times(twin)[0])  # on the new file's clock
        if used_until < twin.closes and opens < day.closes:
            days.append(replace(day, opens=max(opens, day.opens)))
    if not days:
        raise ValueError(f"the run trained or validated on all of {path}; give it other days")

    notes = past.notes(book.left_out)
    if cut:
        notes.append(f"days left out, whole or in part, because the run has seen them: {cut}")
    market = past.featured(past.replay(days, book.tick, book.lot, "test"))
    return setup.task.replace(market=market), market.about(path.name, notes)


def _twin(day: Day, tick: float, used: Sequence[Day], used_tick: float) -> Day | None:
    """The used day that holds the same trading, perhaps under another name, clock or layout."""
    prices = _trade_prices(day)
    levels = np.quantile(prices, _QUANTILES) * tick
    for other in used:
        others = _trade_prices(other)
        same_level = np.allclose(levels, np.quantile(others, _QUANTILES) * used_tick, rtol=_SAME_PRICE)
        if np.array_equal(prices, others) or (day.date == other.date and same_level):
            return other
    return None


def _trade_prices(day: Day) -> np.ndarray:
    return day.events.price[day.events.are(Kind.EXECUTE, Kind.TRADE)]


def _trade_times(day: Day) -> np.ndarray:
    return day.events.time[day.events.are(Kind.EXECUTE, Kind.TRADE)]
