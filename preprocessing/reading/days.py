"""Calendar days as files write them, and which of day, month and year comes first."""

import re
from datetime import date
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from .cells import refuse

_MONTHS = (  # how their names start in English, German, French, Spanish, Italian and Portuguese
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär|mrz",
    "apr|avr|abr",
    "may|mai|mag",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-zç]*"
_DAY_FORMS = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d",  # 2024-01-31
    r"\d{8}[ T]+\d",  # 20240131 09:30
    r"\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?(?:$|[ T,])",  # 31.01.24
    r"\d{4}(?:[-/m]\d\d|[- ]?q[1-4])$",  # 2024-01, 2024Q1
    r"\d\d/\d{4}$",  # 01/2024
    rf"(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/., ]+\d+[a-z]{{0,2}}(?:$|[-/., ]+\d)",  # 31 Jan 2024
    rf"\d\d?{_MONTH}\d\d",  # 31JAN24
)
_WEEKDAY = r"(?:[a-z]{3,9},? )?"
WRITTEN_DATE = rf"(?i)^{_WEEKDAY}(?:{'|'.join(_DAY_FORMS)})"  # enough to tell a date from other cells
NOT_A_DATE = "is not a date; correct it, or pass date= or date_format="

_WEEKDAY_OR_ORDINAL = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b")
_TOKEN = re.compile(r"[0-9]+|[a-zà-ÿ]+")
_LONGEST_DATE = 40  # letters
_YEARS = range(1700, 2200)  # what nanosecond times can hold, roughly
_EPOCH = date(1970, 1, 1)


class Readings(NamedTuple):
    """Days since 1970 under each order of the parts: NaN if impossible, and alike if there is no doubt."""

    day_first: float
    month_first: float
    year_first: float


def read_day(text: str) -> Readings:
    """The days that ``text``, a date with no time of day, may mean. A period is its first day."""
    text = _WEEKDAY_OR_ORDINAL.sub("", text.lower())
    tokens = _TOKEN.findall(text[:_LONGEST_DATE])
    letters = [token for token in tokens if token.isalpha()]
    numbers = [token for token in tokens if token.isdigit()]
    match letters, numbers:
        case [], [left, middle, right] if not _is_year(left):
            return Readings(_day(right, middle, left), _day(right, left, middle), _day(left, middle, right))
        case [name], [left, right] if not _is_year(left) and not _is_year(right):  # 31-Jan-24
            month = _month_number(name)
            year_last = _day(right, month, left)
            return Readings(year_last, year_last, _day(left, month, right))
    day = _plain_day(letters, sorted(numbers, key=_is_year, reverse=True))
    return Readings(day, day, day)


def choose_order(cells: pd.Series, readings: np.ndarray, dayfirst: bool | None) -> np.ndarray:
    """Days since 1970, in the one order that fits the whole column.

    Args:
        cells: the dates as written, for messages.
        readings: (3, cells): the ``Readings`` of each.
        dayfirst: the user's choice, if any.
    """
    day_first, month_first, year_first = readings
    if np.array_equal(day_first, month_first) and np.array_equal(day_first, year_first):
        return day_first
    refuse(cells, np.isnan(day_first) & np.isnan(month_first), NOT_A_DATE)
    if dayfirst is None:
        days = _evident_order(cells, readings)
    elif dayfirst:
        days = day_first
    else:
        days = month_first
    refuse(cells, np.isnan(days), "has day and month in the other order; correct it, or check dayfirst=")
    doubtful = day_first != month_first
    if _half_swapped(days, ~doubtful):
        refuse(cells, doubtful, "is text among dates whose day and month a spreadsheet has swapped")
    return days


def _evident_order(cells: pd.Series, readings: np.ndarray) -> np.ndarray:
    day_first, month_first, year_first = readings
    day_misfits = np.isnan(day_first).sum()
    month_misfits = np.isnan(month_first).sum()
    if day_misfits == month_misfits == 0:
        reason = "may have the day or the month first; pass dayfirst=True or False"
        refuse(cells, day_first != month_first, reason)
    days = day_first if day_misfits <= month_misfits else month_first
    if _distance_travelled(year_first) < _distance_travelled(days):
        refuse(cells, year_first != days, "may have the year first; pass date_format=, or dayfirst= if not")
    return days


def _distance_travelled(days: np.ndarray) -> float:
    """Dates read in the wrong order jump about. NaN if any is impossible."""
    return np.abs(np.diff(days)).sum()


def _half_swapped(days: np.ndarray, converted: np.ndarray) -> bool:
    """Whether the dates are in order only once the converted ones are swapped back.

    A spreadsheet set to the other convention makes wrong dates of days up to 12, and text of the rest.
    """
    if converted.all() or not converted.any() or _is_ordered(days):
        return False
    swapped = days.astype("M8[D]")
    swapped[converted] = pd.to_datetime(swapped[converted].astype(str), format="%Y-%d-%m", errors="coerce")
    return not np.isnat(swapped).any() and _is_ordered(swapped.view(np.int64))


def _is_ordered(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _plain_day(letters: list[str], numbers: list[str]) -> float:
    """A date whose year is written in full, and stands first in ``numbers``."""
    match letters, numbers:
        case [], [digits] if len(digits) == len("20240131"):
            return _day(digits[:4], digits[4:6], digits[6:])
        case _, [year, *_] if not _is_year(year):
            return nan
        case [], [year, month, day]:
            return _day(year, month, day)
        case [] | ["m"], [year, month]:
            return _day(year, month, 1)
        case ["q"], [year, quarter]:
            return _day(year, 3 * int(quarter) - 2, 1)
        case [name], [year, day]:
            return _day(year, _month_number(name), day)
        case [name], [year]:
            return _day(year, _month_number(name), 1)
    return nan


def _is_year(digits: str) -> bool:
    return len(digits) == len("2024")


def _month_number(name: str) -> int:
    """From 1, or 0 for no month."""
    for number, starts in enumerate(_MONTHS, start=1):
        if re.match(starts, name):
            return number
    return 0


def _day(year: str, month: str | int, day: str | int) -> float:
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000
        if full_year > date.today().year + 1:  # market data lies in the past
            full_year -= 100
    if full_year not in _YEARS:
        return nan
    try:
        return (date(full_year, int(month), int(day)) - _EPOCH).days
    except (ValueError, OverflowError):
        return nan
