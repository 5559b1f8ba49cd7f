"""What an index of times says about its bars: their length, sessions, and usual level by time of day."""

import numpy as np
import pandas as pd

from .hours import minute_of_day

DAY = pd.Timedelta(days=1)
WEEKDAY_YEAR = 252  # trading days, by the convention of markets that open five days a week
EVERY_DAY_SHARE = 0.93  # of dates with a bar; currencies, which open on Sundays, stay under it


def times_of(table: pd.DataFrame | pd.Series, name: str = "bars") -> pd.DatetimeIndex:
    """The table's index, which must hold times."""
    if not isinstance(table.index, pd.DatetimeIndex) or table.index.hasnans:
        raise ValueError(f"{name} must have a DatetimeIndex with no missing times")
    return table.index


def bar_length(times: pd.DatetimeIndex) -> pd.Timedelta:
    """The commonest gap between the first times; exactly a day for daily bars at any hour."""
    gaps = times[:2000].unique().sort_values().to_series().diff().dropna()
    length = gaps.mode().iloc[0] if len(gaps) else DAY
    return length if length < DAY * 0.9 else length.round("D")


def is_overnight(times: pd.DatetimeIndex) -> np.ndarray:
    """The intraday bars that open a new day after a pause."""
    length, stamps = bar_length(times), times.to_series()
    new_day = stamps.dt.normalize().diff() > pd.Timedelta(0)
    return (new_day & (stamps.diff() > length) & (length < DAY)).to_numpy()


def periods_per_year_so_far(times: pd.DatetimeIndex) -> np.ndarray | float:
    """Bars in a year by the stamps up to each row, for bars that carry no calendar."""
    length = bar_length(times)
    if length > DAY * 4:
        return max(round(DAY * 365.25 / length), 1)
    day, dates = pd.factorize(times.normalize())
    elapsed = (dates - dates[0]).days.to_numpy() + 1
    traded_share = np.arange(1, len(dates) + 1) / elapsed
    days = np.where((elapsed >= 7) & (traded_share > EVERY_DAY_SHARE), 365, WEEKDAY_YEAR)[day]
    if length >= DAY:
        return days
    # Until a day has ended, assume a stock exchange's session, or no pause if the bars start at midnight.
    session = DAY if times[0] == times[0].normalize() else pd.Timedelta(hours=6.5)
    per_day = pd.Series(np.bincount(day)).expanding().median().shift().fillna(session / length)
    return days * per_day.to_numpy()[day]


def by_time_of_day(
    values: pd.Series, dates: pd.DatetimeIndex | None = None
) -> tuple[pd.DataFrame, tuple[np.ndarray, np.ndarray]]:
    """The mean of ``values`` by day (rows) and minute of the day (columns), and the cell of each value.

    `dates` gives each value's day where that is not its stamp's. Daily and longer bars make one column.
    """
    times = times_of(values)
    days, _ = pd.factorize(times.normalize() if dates is None else dates)
    minutes = minute_of_day(times).astype(np.int32) * (bar_length(times) < DAY)
    slots, distinct = pd.factorize(minutes, sort=True)
    shape = (days.max() + 1, len(distinct))
    cells, present = days * shape[1] + slots, values.notna().to_numpy()
    sums = np.bincount(cells, values.fillna(0).to_numpy(), shape[0] * shape[1])
    counts = np.bincount(cells, present, shape[0] * shape[1])
    return pd.DataFrame((sums / np.where(counts, counts, np.nan)).reshape(shape)), (days, slots)
