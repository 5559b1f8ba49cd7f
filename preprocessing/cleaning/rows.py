"""Rows and cells that hold no usable price: dropping the first, and blanking or filling the second."""

from collections.abc import Collection
from datetime import date

import numpy as np
import pandas as pd

from ..clock import times_of
from .report import combine, findings, label

Days = Collection[str | date]

NEIGHBOURS_AGREE = 0.1
"""A negative close is a slip if the closes on either side differ by less than this log return."""
WIDEST_RANGE = 2
"""No bar reaches this multiple of its open, its close and the close before, or this fraction of them."""


def rows_on(times: pd.DatetimeIndex, day: str | date) -> np.ndarray:
    """A mask of the rows on a day, or at a time."""
    stamp = pd.Timestamp(pd.to_datetime(day, errors="coerce")).tz_localize(None)
    local = times.tz_localize(None)
    return (local == stamp) | (local.normalize() == stamp)


def named_rows(times: pd.DatetimeIndex, days: Days, keyword: str) -> np.ndarray:
    """A mask of the rows on the given days or at the given times. `keyword` names the setting in errors."""
    named = np.zeros(len(times), bool)
    for entry in [days] if isinstance(days, str | date) else days:
        rows = rows_on(times, entry)
        if not rows.any():
            raise ValueError(f"{keyword} names {entry!r}, but no bar has that day or time")
        named |= rows
    return named


def dropped_on_reading(bars: pd.DataFrame) -> pd.DataFrame:
    """A finding for each row that `read_prices` left out, or added to another."""
    parts = []
    for problem, count in bars.attrs.get("dropped", {}).items():
        stamps = bars.attrs.get("dropped_times", {}).get(problem, "").split()
        rows = pd.to_datetime(stamps or [None] * count, format="ISO8601")
        action = "summed on reading" if problem == "trade at a shared time" else "dropped on reading"
        parts.append(findings(pd.Series(None, rows, object, "close"), problem, action))
    return combine(parts)


def usable_rows(bars: pd.DataFrame, named_broken: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """A mask of the first row at each time that has a positive close, and the findings.

    Args:
        bars: in ascending time.
        named_broken: a mask of the rows that the user says are false.
    """
    close = bars["close"].astype(float)
    absent = ~np.isfinite(close.to_numpy())
    worthless = (close <= 0).to_numpy() & ~absent
    usable = ~(absent | worthless)
    if not usable.any():
        raise ValueError("bars has no row with a positive close")
    _refuse_negative_prices(close[~absent], named_broken[~absent])

    repeated = np.zeros(len(bars), bool)
    if not bars.index.is_unique:
        repeated[usable] = bars.index[usable].duplicated()
        clashes = close[usable].groupby(level=0).nunique() > 1
        if clashes.any():
            raise ValueError(f"two rows disagree about the close at {clashes.idxmax()}; drop one")
    report = [
        findings(close[absent], "no close", "dropped"),
        findings(close[worthless], "price not positive", "dropped"),
        findings(close[repeated], "repeated time", "dropped"),
    ]
    return usable & ~repeated, combine(report)


def _refuse_negative_prices(close: pd.Series, named_broken: np.ndarray) -> None:
    """Oil has closed below zero. Dropping such a day would hide the worst loss in the file."""
    negative = (close < 0).to_numpy() & ~named_broken
    if not negative.any():
        return
    positive = close.where(close > 0)
    across = np.abs(np.log(positive.shift(-1).to_numpy() / positive.shift().to_numpy()))
    unexplained = close[negative & ~(across < NEIGHBOURS_AGREE)]
    if len(unexplained):
        day = label(times_of(unexplained)[0])
        raise ValueError(
            f"the close on {day} is {unexplained.iloc[0]:g}, and no return can be taken through a negative "
            f'price. If it is an error, pass broken=["{day}"] (data.broken in a run). If it is real, use a '
            "contract that stayed positive, or only the rows before or after it"
        )


def blank_impossible_values(bars: pd.DataFrame) -> pd.DataFrame:
    """Blank the other prices and the volumes that cannot be, in place, and report them."""
    close = bars["close"].to_numpy(float)
    ends = [close, np.append(np.nan, close[:-1])]
    report = []
    for name in ("open", "high", "low", "adj_close", "volume"):
        if name not in bars:
            continue
        column = bars[name].astype(float)
        values = column.to_numpy()
        impossible = np.isinf(values) | (values < 0 if name == "volume" else values <= 0)
        if name == "open":
            ends.append(np.where(impossible, np.nan, values))
        elif name == "high":
            impossible |= values > np.fmax.reduce(ends) * WIDEST_RANGE
            if "low" in bars:
                impossible |= values < bars["low"].to_numpy(float)
        elif name == "low":
            impossible |= values < np.fmin.reduce(ends) / WIDEST_RANGE
        report.append(findings(column[impossible], "impossible value", "blanked"))
        bars[name] = column.mask(impossible) if impossible.any() else column
    return combine(report)


def fill_adjusted_close(bars: pd.DataFrame) -> pd.DataFrame:
    """Fill gaps in `adj_close` at the last adjustment factor, in place. Returns the findings."""
    if "adj_close" not in bars:
        return combine([])
    adjusted = bars["adj_close"]
    filled = bars["close"] * (adjusted / bars["close"]).ffill()
    gaps = adjusted.isna() & filled.notna()
    report = findings(adjusted[gaps], "gap", "filled at the last adjustment", filled[gaps])
    bars["adj_close"] = adjusted.fillna(filled)
    return report


def constant_columns(bars: pd.DataFrame) -> pd.DataFrame:
    """A finding for a close or a volume that never changes."""
    return combine(
        findings(bars[name].iloc[:1], "constant column", "reported")
        for name in bars.columns.intersection(["close", "volume"])
        if len(bars) > 1 and bars[name].min() == bars[name].max()
    )
