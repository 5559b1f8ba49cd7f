"""A column of dates and times as files write them. Each distinct day and time of day is parsed once."""

import re
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from .cells import MOST, extract, matches, refuse, share
from .days import NOT_A_DATE, choose_order, read_day
from .zones import Label, Times, Written, on_one_clock, zone_in_header

NUMERIC_DATE = r"^\d{4,19}(?:[.,]\d+)?$"

_SECOND = 1_000_000  # times are microseconds since 1970
_SECONDS_A_DAY = 86_400

_BEFORE_CLOCK = " T,_"
_CLOCK_PART = rf"[{_BEFORE_CLOCK}]+(?P<clock>\d\d?:\d\d.*|\d{{6}}Z?)"
_STAMP = rf"^(?P<day>.*?)(?:{_CLOCK_PART})?$"
_CLOCK = re.compile(
    r"""(?P<hour>\d\d?) :? (?P<minute>[0-5]\d) (?: :? (?P<second>[0-5]\d (?:[.,]\d+)?) )?
    \s* (?: (?P<half>[ap]) \.? m \b \.? )?
    \s* (?P<zone> [a-z]+/[\w/+-]+ | [a-z]+ )?
    \s* (?P<offset> [-+] \d\d? (?: :? \d\d)? )?
    \s* [(\[]? (?P<late_zone> [a-z][\w/+-]* )? [)\]]?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_OFFSET = re.compile(r"([-+])(\d\d?):?(\d\d)?")

_DIGIT_FORMATS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_FIRST_YEAR = 1700  # digits are a date if they start with a year in this range
_LAST_YEAR = 2100
_FIRST_SERIAL = 10_000  # spreadsheets count days from 1899-12-30, so this is 1927
_LAST_SERIAL = 73_000  # 2099
_SERIAL_OF_1970 = 25_569
_FIRST_EPOCH = 1e8  # seconds: 1973
_LAST_EPOCH = 4.2e9  # 2103
_EPOCH_UNIT_STARTS = (1e11, 1e14, 1e17)  # from which values are milliseconds, microseconds and nanoseconds
_IN_UTC = (Label("UTC", 0),)


class _Distinct(NamedTuple):
    """A column as its distinct texts, and each row's position among them."""

    codes: np.ndarray
    texts: list[str]


def parse_dates(
    cells: pd.Series,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    timezone: str | None = None,
) -> Times:
    """Zone-free times, and what is known of their clock.

    Args:
        cells: text, indexed by line. Its name may give the zone, as in ``Time (UTC)``.
        dayfirst: whether 01/02/2024 is in February; None to tell from the other dates.
        date_format: a ``strptime`` format for every cell.
        timezone: the clock to convert times with a zone to; None to stay on the file's own.
    """
    if date_format:
        written = _formatted(cells, date_format)
    elif share(cells, NUMERIC_DATE) > MOST:
        written = _numeric(cells)
    else:
        written = _in_words(cells, dayfirst)
    if all(label == Label() for label in written.labels):
        zone, offset = zone_in_header(str(cells.name))
        written = Written(written.local, [Label(zone, _minutes_ahead(offset))])
    return on_one_clock(written, cells, timezone)


def _index(microseconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(microseconds.astype(np.int64, copy=False).view("M8[us]"), name="date")


def _formatted(cells: pd.Series, date_format: str) -> Written:
    stamps = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True)
    refuse(cells, stamps.isna().to_numpy(), f"does not match date_format={date_format!r}")
    times = _index(stamps.dt.tz_localize(None).to_numpy("M8[us]"))
    has_zone = "%z" in date_format.lower()
    return Written(times, _IN_UTC) if has_zone else Written(times)


def _numeric(cells: pd.Series) -> Written:
    """Years, 202401, 20240131, 20240131093000, a spreadsheet's serial days, and epoch times in any unit."""
    refuse(cells, ~matches(cells, NUMERIC_DATE), NOT_A_DATE)
    values = cells.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(float)
    typical = np.median(values)
    for digits, date_format in _DIGIT_FORMATS.items():
        year = typical / 10 ** (digits - len("2024"))
        if _FIRST_YEAR <= year < _LAST_YEAR:
            whole = cells.str.replace(r"\.0+$", "", regex=True)
            stamps = pd.to_datetime(whole, format=date_format, errors="coerce")
            refuse(cells, (stamps.isna() | (whole.str.len() != digits)).to_numpy(bool), NOT_A_DATE)
            return Written(_index(stamps.to_numpy("M8[us]")))
    if typical < _LAST_SERIAL:
        refuse(cells, (values < _FIRST_SERIAL) | (values > _LAST_SERIAL), NOT_A_DATE)
        seconds = np.round((values - _SERIAL_OF_1970) * _SECONDS_A_DAY)
        return Written(_index(seconds * _SECOND))
    seconds = values / 1000.0 ** np.searchsorted(_EPOCH_UNIT_STARTS, values)
    refuse(cells, (seconds < _FIRST_EPOCH) | (seconds > _LAST_EPOCH), NOT_A_DATE)
    return Written(_index(np.round(seconds * _SECOND)), _IN_UTC)


def _in_words(cells: pd.Series, dayfirst: bool | None) -> Written:
    day_texts, clock_texts = _split_evenly(cells) or _split(cells)

    labels: dict[Label, int] = {}
    clocks = []
    label_of_clock = []
    for text in clock_texts.texts:
        clock, label = _read_clock(text.lstrip(_BEFORE_CLOCK))
        clocks.append(clock)
        label_of_clock.append(labels.setdefault(label, len(labels)))
    since_midnight = np.array(clocks)[clock_texts.codes]
    refuse(cells, np.isnan(since_midnight), NOT_A_DATE)

    readings = np.array([read_day(text) for text in day_texts.texts], np.float32)
    days = choose_order(cells, readings.T[:, day_texts.codes], dayfirst)
    local = days.astype(np.int64) * (_SECONDS_A_DAY * _SECOND) + since_midnight.astype(np.int64)
    return Written(_index(local), list(labels), np.array(label_of_clock)[clock_texts.codes])


def _distinct(cells: pd.Series) -> _Distinct:
    codes, texts = pd.factorize(cells.fillna(""))
    return _Distinct(codes, texts.tolist())


def _split(cells: pd.Series) -> tuple[_Distinct, _Distinct]:
    """The days and the times of day."""
    parts = extract(cells, _STAMP)
    return _distinct(parts["day"]), _distinct(parts["clock"])


def _split_evenly(cells: pd.Series) -> tuple[_Distinct, _Distinct] | None:
    """As ``_split``, several times faster, if every time of day starts where the first one does."""
    clock_part = re.compile(_CLOCK_PART + "$")
    first = clock_part.search(str(cells.iloc[0]))
    if not first:
        return None
    days = _distinct(cells.str.slice(0, first.start()))
    clocks = _distinct(cells.str.slice(first.start()))
    if all(map(clock_part.match, clocks.texts)) and not any(map(clock_part.search, days.texts)):
        return days, clocks
    return None


def _read_clock(text: str) -> tuple[float, Label]:
    """Microseconds since midnight (NaN if ``text`` is no time of day), and what it says of its zone."""
    found = _CLOCK.fullmatch(text or "0:00")
    if not found:
        return nan, Label()
    hours = int(found["hour"])
    if found["half"]:
        hours %= 12
        if found["half"].lower() == "p":
            hours += 12
    seconds = hours * 3600 + int(found["minute"]) * 60 + float((found["second"] or "0").replace(",", "."))
    if seconds > _SECONDS_A_DAY:
        return nan, Label()
    zone = found["late_zone"] or found["zone"] or ""
    return round(seconds * _SECOND), Label(zone, _minutes_ahead(found["offset"] or ""))


def _minutes_ahead(offset: str) -> float | None:
    """-330 for ``-05:30``."""
    found = _OFFSET.fullmatch(offset)
    if not found:
        return None
    sign, hours, minutes = found.groups()
    size = int(hours) * 60 + int(minutes or 0)
    return -size if sign == "-" else size
