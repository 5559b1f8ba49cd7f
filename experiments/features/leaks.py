"""Telling a column that gives away the future from one that merely predicts it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...preprocessing.calendar import Calendar
from ...preprocessing.clock import times_of

NEXT_LIMIT = 0.5
"""Of the rank correlation with one coming bar's return. Signals that desks trade on stay under 0.2."""
SPAN_LIMIT = 0.75
"""With a return over many bars, along which a lasting signal adds up; and with a move's size."""
LEAST_ERRORS = 4.0
"""A correlation must also be so many standard errors from zero, counting returns that overlap once."""
LATER_BARS = (2, 3, 4, 5)
SPANS = (2, 3, 5, 7, 10, 14, 20, 30, 42, 60, 90)
"""In bars. The return over any span up to 120 correlates with one of these at over 0.85."""
MOST_ROWS = 20_000
_AS_GOOD = 0.02  # a later, more roundabout finding must be stronger by this to be the one told


class _View(NamedTuple):
    """A way to look at a signal, with any `limit` of its own."""

    words: str
    values: pd.Series
    limit: float = np.inf


class _Outcome(NamedTuple):
    """Something that lies ahead of each bar, over `bars` of them."""

    words: str
    values: pd.Series
    limit: float
    bars: int = 1


def leak_of(values: pd.Series, bars: pd.DataFrame) -> str | None:
    """A sentence, with no full stop, on what a signal knows that nobody could; or None.

    Its change and its ratio to the price are tried too, which catches prices from the future.

    Args:
        values: the signal under its name, on the index of `bars`.
        bars: one stock's, with `price` and `broken`.
    """
    views = [
        _View("its value", values),
        _View("its change", values.diff(), NEXT_LIMIT),  # which does not last, and so does not add up
        _View("its ratio to the price", values / bars["price"]),
    ]
    worst = 0.0
    found = None
    for outcome in _outcomes(bars):
        for view in views:
            correlation, count = _rank_correlation(view.values.to_numpy(), outcome)
            size = abs(correlation)
            is_too_good = size > min(outcome.limit, view.limit) and size * count**0.5 > LEAST_ERRORS
            if is_too_good and size > worst + _AS_GOOD:
                worst = size
                found = f"{view.words} has a rank correlation of {correlation:.2f} with {outcome.words}"
    return found and (
        f"{values.name!r} gives away the future too well to be true: {found}. It probably holds values that "
        "were not known at their row's time, and no score that rests on it can be believed"
    )


def _outcomes(bars: pd.DataFrame) -> Iterator[_Outcome]:
    returns = bars["price"].apply(np.log).diff().mask(bars["broken"]).fillna(0)
    level = returns.cumsum()
    yield _Outcome("the next bar's return", returns.shift(-1), NEXT_LIMIT)
    yield _Outcome("the size of the next bar's return", returns.abs().shift(-1), SPAN_LIMIT)
    for later in LATER_BARS:
        yield _Outcome(f"the return {later} bars later", returns.shift(-later), NEXT_LIMIT)
    for span in SPANS:
        yield _Outcome(f"the return over the next {span} bars", level.shift(-span) - level, SPAN_LIMIT, span)

    calendar = Calendar.of(bars)
    if calendar and calendar.intraday:  # a day's figure that was joined to that same day's bars
        dates = calendar.session_dates(times_of(bars))
        opens = ~dates.duplicated()
        rest = (level.groupby(dates).transform("last") - level)[opens]
        yield _Outcome("the return over the rest of the session", rest.reindex(level.index), SPAN_LIMIT)
        yield _Outcome("the next session's return", rest.shift(-1).reindex(level.index), SPAN_LIMIT)


def _rank_correlation(view: np.ndarray, outcome: _Outcome) -> tuple[float, float]:
    """Spearman's, and how many independent pairs it rests on."""
    ahead = outcome.values.to_numpy()
    rows = np.flatnonzero(~np.isnan(view + ahead))
    every = len(rows) // MOST_ROWS + 1
    pairs = pd.DataFrame({"view": view[rows[::every]], "ahead": ahead[rows[::every]]})
    correlation = pairs.corr("spearman").fillna(0).to_numpy()[0, 1]
    return float(correlation), len(rows) / max(outcome.bars, every)
