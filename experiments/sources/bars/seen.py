"""Telling which stocks and rows of new price files a run has already learned from."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ....preprocessing.calendar import Calendar
from ....preprocessing.clock import DAY, times_of

LEAST_RETURNS = 3
SAME_RETURNS = 0.15  # two vendors' returns of one series differ by less than this share of their size
SAME_LEVEL = 0.005  # and their prices by less than this share
SAME_VOLUME = 0.1  # and their volumes by less than this share
# The first bars or sessions that two series share are enough, and later rows then change nothing.
TELLING_BARS = 200
TELLING_SESSIONS = 20


class Known:
    """A run's stocks, to be told again by their prices or else by their symbols.

    Args:
        prices: by symbol.
        calendar: that of their stamps.
    """

    def __init__(self, prices: Mapping[str, pd.Series], calendar: Calendar) -> None:
        closes = {symbol: _closes(each, calendar) for symbol, each in prices.items()}
        self._closes = pd.concat(closes, axis=1, sort=True)
        self._calendar = calendar

    def which(self, symbol: str, prices: pd.Series) -> str | None:
        """The run's symbol for this stock, if it is one of them. A namesake with other prices is not."""
        new = _closes(prices, self._calendar)
        named = [str(name) for name in self._closes if str(name).upper() == symbol.upper()]
        for name in named:
            old, shared = self._shared(name, new)
            if len(old) <= LEAST_RETURNS or _same_series(old, shared, exact_dates=True):
                return name
        old, first = self._closes.align(new, join="inner", axis=0)
        moves = np.diff(np.log(old.iloc[:TELLING_SESSIONS].to_numpy()), axis=0)
        own_moves = np.diff(np.log(first.iloc[:TELLING_SESSIONS].to_numpy()))
        gaps = pd.DataFrame(np.abs(moves - own_moves[:, None]), columns=old.columns).median().dropna()
        if gaps.empty:
            return None
        nearest = str(gaps.idxmin())
        return nearest if _same_series(*self._shared(nearest, new), exact_dates=True) else None

    def _shared(self, symbol: str, new: pd.Series) -> tuple[pd.Series, pd.Series]:
        old, new = self._closes[symbol].dropna().align(new, join="inner")
        return old.iloc[:TELLING_SESSIONS], new.iloc[:TELLING_SESSIONS]


def same_volumes(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """False if two tables of one stock count its shares otherwise, as after a split or from another feed."""
    if "volume" not in old or "volume" not in new:
        return True
    shared = old["volume"].align(new["volume"], join="inner")
    before, now = (float(each.iloc[:TELLING_BARS].sum()) for each in shared)
    return abs(now - before) <= SAME_VOLUME * before


def first_unseen(used: pd.Series, new: pd.Series, calendar: Calendar) -> int:
    """The first row of `new` after the sessions of `used` if they are one series, and otherwise 0.

    They are compared by each session's last price, so neither stamps nor the bars' length matter. Another
    zone can move a date by a day, so the neighbouring dates are tried too.
    """
    old_closes = _closes(used, calendar)
    new_closes = _closes(new, calendar)
    for shift in (0 * DAY, DAY, -DAY):
        shifted = new_closes.set_axis(times_of(new_closes) + shift)
        if _same_series(*old_closes.align(shifted, join="inner"), exact_dates=not shift):
            dates = calendar.session_dates(times_of(new)) + shift
            return int((dates <= old_closes.index[-1]).sum())
    return 0


def _closes(prices: pd.Series, calendar: Calendar) -> pd.Series:
    times = times_of(prices)
    regular = calendar.in_hours(times)
    return prices[regular].groupby(calendar.session_dates(times)[regular]).last()


def _same_series(old: pd.Series, new: pd.Series, exact_dates: bool) -> bool:
    old_logs = np.log(old.to_numpy())
    new_logs = np.log(new.to_numpy())
    if len(old) <= LEAST_RETURNS:
        return exact_dates and len(old) > 0 and bool(np.abs(old_logs - new_logs).max() < SAME_LEVEL)
    returns = np.diff(old_logs)
    gaps = np.abs(returns - np.diff(new_logs))
    return bool(np.median(gaps) < SAME_RETURNS * np.abs(returns).mean())
