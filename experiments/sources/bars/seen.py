"""Telling which rows of a new price file a run has already learned from."""

import numpy as np
import pandas as pd

from ....preprocessing.calendar import Calendar
from ....preprocessing.clock import DAY, times_of

LEAST_RETURNS = 3
SAME_RETURNS = 0.15  # two vendors' returns of one series differ by less than this share of their size
SAME_LEVEL = 0.005  # and their prices by less than this share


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
