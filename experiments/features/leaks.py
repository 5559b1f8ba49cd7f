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
_ROUNDING = 1e-10  # of the product of two variances of ranks
_AS_GOOD = 0.02  # a later, more roundabout finding must be stronger by this to be the one told


class _View(NamedTuple):
    """A way to look at the signals, with any `limit` of its own."""

    words: str
    values: pd.DataFrame
    limit: float = np.inf


class _Outcome(NamedTuple):
    """Something that lies ahead of each bar, over `bars` of them."""

    words: str
    values: pd.Series
    limit: float
    bars: int = 1


def find_leaks(signals: pd.DataFrame, bars: pd.DataFrame) -> dict[str, str]:
    """For each signal that knows what nobody could, a sentence that says so, with no full stop.

    Its change and its ratio to the price are tried too, which catches prices from the future.

    Args:
        signals: on the index of `bars`.
        bars: one stock's, with `price` and `broken`.
    """
    if signals.empty:
        return {}
    outcomes = list(_outcomes(bars))
    every = len(bars) // MOST_ROWS + 1
    rows = np.arange(len(bars)) % every == 0
    for outcome in _session_outcomes(bars):  # these have a row a day, and can spare none
        outcomes.append(outcome)
        rows |= outcome.values.notna().to_numpy()
    ahead = pd.concat([outcome.values for outcome in outcomes], axis=1)[rows].rank(pct=True).to_numpy()
    views = [
        _View("its value", signals),
        _View("its change", signals.diff(), NEXT_LIMIT),  # which does not last, and so does not add up
        _View("its ratio to the price", signals.div(bars["price"], axis=0)),
    ]
    worst = dict.fromkeys(signals.columns, 0.0)
    found = {}
    for view in views:
        correlations, pairs = _correlations(view.values[rows].rank(pct=True).to_numpy(), ahead)
        for (column, place), correlation in np.ndenumerate(correlations):
            name = signals.columns[column]
            outcome = outcomes[place]
            size = abs(correlation)
            errors = size * (pairs[column, place] * min(every / outcome.bars, 1)) ** 0.5
            if errors > LEAST_ERRORS and size > max(min(outcome.limit, view.limit), worst[name] + _AS_GOOD):
                worst[name] = size
                found[name] = (
                    f"{name!r} gives away the future too well to be true: {view.words} has a rank "
                    f"correlation of {correlation:.2f} with {outcome.words}. It probably holds values that "
                    "were not known at their row's time, and no score that rests on it can be believed"
                )
    return found


def _outcomes(bars: pd.DataFrame) -> Iterator[_Outcome]:
    returns = _returns(bars)
    level = returns.cumsum()
    yield _Outcome("the next bar's return", returns.shift(-1), NEXT_LIMIT)
    yield _Outcome("the size of the next bar's return", returns.abs().shift(-1), SPAN_LIMIT)
    for later in LATER_BARS:
        yield _Outcome(f"the return {later} bars later", returns.shift(-later), NEXT_LIMIT)
    for span in SPANS:
        yield _Outcome(f"the return over the next {span} bars", level.shift(-span) - level, SPAN_LIMIT, span)


def _session_outcomes(bars: pd.DataFrame) -> Iterator[_Outcome]:
    """At each session's first bar. They catch a day's figure that was joined to that same day's bars."""
    calendar = Calendar.of(bars)
    if not (calendar and calendar.intraday):
        return
    level = _returns(bars).cumsum()
    dates = calendar.session_dates(times_of(bars))
    rest = (level.groupby(dates).transform("last") - level)[~dates.duplicated()]
    yield _Outcome("the return over the rest of the session", rest.reindex(level.index), SPAN_LIMIT)
    yield _Outcome("the next session's return", rest.shift(-1).reindex(level.index), SPAN_LIMIT)


def _returns(bars: pd.DataFrame) -> pd.Series:
    return bars["price"].apply(np.log).diff().mask(bars["broken"]).fillna(0)


def _correlations(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column of `left` with each of `right`, over the rows that both have; and how many those are."""
    has_left = np.isfinite(left).T.astype(float)
    has_right = np.isfinite(right).astype(float)
    left = np.nan_to_num(left).T
    right = np.nan_to_num(right)
    pairs = has_left @ has_right
    left_sums = left @ has_right
    right_sums = has_left @ right
    together = pairs * (left @ right) - left_sums * right_sums
    spreads = (pairs * (left**2 @ has_right) - left_sums**2) * (pairs * (has_left @ right**2) - right_sums**2)
    varies = spreads > _ROUNDING * pairs**4
    return np.divide(together, np.sqrt(spreads.clip(0)), out=np.zeros_like(pairs), where=varies), pairs
