"""Which columns of a table give each row's time, and the table in the order of those times."""

import pandas as pd

from .cells import MOST, listing, share
from .dates import NUMERIC_DATE, parse_dates
from .days import WRITTEN_DATE
from .grid import Cells
from .headings import UNNAMED
from .keywords import FileKeywords
from .names import DATE, TIME, Names, squashed
from .zones import Times

_TIME_WITH_COLON = r"^\d\d?:\d\d"
_TIME_IN_DIGITS = r"^\d{1,6}$"


def split_stamps(cells: Cells, date: str | bool | None) -> tuple[pd.Series | None, list[str]]:
    """Each row's date and time as text (None if there is none), and the names of the other columns.

    Args:
        cells: the table.
        date: its date column; None to find it, False for none.
    """
    if date is False:
        return None, list(cells.names)
    name = cells.name_like(date, "date") if isinstance(date, str) else _date_column(cells)
    others = [other for other in cells.names if other != name]
    if name is None:
        return None, others
    stamps = cells.column(name)
    time = _time_column(cells, others)
    if time is None:
        return stamps, others
    others.remove(time)
    days = stamps.str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True)
    joined = days + " " + _with_colons(cells.column(time))
    return joined.str.strip().rename(f"{name} {time}"), others


def read_times(stamps: pd.Series, keywords: FileKeywords) -> Times:
    """The times that the text of ``stamps`` stands for."""
    return parse_dates(stamps, keywords.dayfirst, keywords.date_format, keywords.timezone)


def by_time(frame: pd.DataFrame, times: Times) -> pd.DataFrame:
    """``frame``, whose rows are at ``times``, in ascending time. Its ``attrs`` describe the clock."""
    frame = frame.set_axis(times.stamps)
    if not frame.index.is_monotonic_increasing:
        if frame.index.is_monotonic_decreasing:  # newest first, also among rows that share a time
            frame = frame.iloc[::-1]
        frame = frame.sort_index(kind="stable")
    if times.timezone:
        frame.attrs["timezone"] = times.timezone
    return frame


def _date_column(cells: Cells) -> str | None:
    written = cells.names_where(cells.sample.share(WRITTEN_DATE) > MOST)
    found = Names(written).best(DATE) or written or _numeric_date_columns(cells)
    if len(found) > 1:
        raise ValueError(f"several columns hold dates; pass date= with one of {listing(found)}")
    return found[0] if found else None


def _numeric_date_columns(cells: Cells) -> list[str]:
    """Numbers are dates only under a date's name, or in a first column that has none."""
    shares = cells.sample.share(NUMERIC_DATE)
    numeric = cells.names_where(shares > MOST)
    if Names(cells.names_where(shares <= MOST)).every(["month", "day"]):
        numeric = [name for name in numeric if squashed(name) != "year"]  # only a part of the date
    unnamed = [name for name in cells.names_where(shares == 1) if name == f"{UNNAMED}1"]
    return Names(numeric).best(DATE) or unnamed


def _time_column(cells: Cells, others: list[str]) -> str | None:
    """Bare digits are a time of day only under a time's name. With none, the first column is tried."""
    named = Names(others).best(TIME)
    pattern = f"{_TIME_WITH_COLON}|{_TIME_IN_DIGITS}" if named else _TIME_WITH_COLON
    for name in named or others[:1]:
        if cells.select([name]).sample.share(pattern)[0] > MOST:
            return name
    return None


def _with_colons(times: pd.Series) -> pd.Series:
    """930 and 93000 as 09:30:00."""
    if share(times, ":"):
        return times
    has_seconds = times.str.len().max() > len("0930")
    if not has_seconds:
        times = times + "00"
    digits = times.str.pad(len("093000"), fillchar="0")
    return digits.str.replace(r"^(\d\d)(\d\d)", r"\1:\2:", regex=True)
