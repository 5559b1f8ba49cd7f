"""Dates and times as files write them. Each distinct day and clock time is parsed once."""

import re
from collections.abc import Callable
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from .numerals import extract, matches, sample

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_FILLERS = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b"
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
_CLOCK = re.compile(
    r"(\d\d?):?([0-5]\d)(?::?([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|[a-z]{1,3}[tc]|[a-z]+/[a-z_]+)?\s*(?:([-+])(\d\d?):?(\d\d)?)?"
)
_STAMP = r"^(?P<day>.*?)(?:[ T,_]+(?P<clock>\d\d?:\d\d.*|\d{6}Z?))?$"
_DAY = 86_400_000_000  # times are microseconds since 1970

WRITTEN_DATE = (
    r"(?i)^(?:[a-z]{3,9},? )?(?:\d{4}[-/.年] ?\d\d?[-/.月] ?\d|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?(?:$|[ T,])"
    rf"|\d{{8}}[ T]\d|\d{{4}}(?:[-/m]\d\d|[- ]?q[1-4])$|\d\d/\d{{4}}$"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/., ]+\d|\d\d?{_MONTH}\d\d)"
)
NUMERIC_DATE = r"^\d{4,19}(?:\.\d+)?(?:e\+?\d\d?)?$"


def parse_dates(
    cells: pd.Series,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    timezone: str | None = None,
) -> tuple[pd.DatetimeIndex, str | None]:
    """Zone-free times, and the name of their clock where it is known.

    Times stay on the file's own clock, unless ``timezone`` converts those that carry an offset. A file that
    trades through the hour that repeats in autumn has no ascending local clock, so it is read in UTC.
    """
    if date_format:
        stamps = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True)
        _refuse(cells, stamps.isna().to_numpy(), f"does not match date_format={date_format!r}")
        local = stamps.dt.tz_localize(None).to_numpy("M8[us]").view(np.int64)
        offset = np.zeros(len(cells)) if "%z" in date_format else np.full(len(cells), np.nan)
    elif matches(sample(cells), NUMERIC_DATE).mean() > 0.5:
        local, offset = _numeric(cells)
    else:
        local, offset = _written(cells, dayfirst)
    times = pd.DatetimeIndex(local.view("M8[us]"), name="date")
    stamped = ~np.isnan(offset)
    if not stamped.any() or not (local % _DAY).any():  # midnight with an offset is a plain date
        return times, timezone
    utc = times - np.nan_to_num(offset).astype("m8[us]")
    if timezone:
        try:
            converted = utc.tz_localize("UTC").tz_convert(ZoneInfo(timezone)).tz_localize(None)
        except (KeyError, ValueError, OSError) as error:
            raise ValueError(f"timezone={timezone!r} is not a zone name like 'America/New_York'") from error
        return converted.where(stamped, times), timezone
    if stamped.all() and (
        not offset.any()
        or (np.diff(local[utc.argsort(kind="stable")]) <= 0)[np.diff(utc.sort_values()) > 0].any()
    ):
        return utc, "UTC"
    return times, None


def _refuse(
    cells: pd.Series, bad: np.ndarray, reason: str = "is not a date; correct it, or pass date_format="
) -> None:
    if bad.any():
        first = int(bad.argmax())
        raise ValueError(
            f"line {cells.index[first]}: {str(cells.iloc[first])[:40]!r} in column {cells.name!r} {reason}"
        )


def _numeric(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Years, 202401, 20240131, 20240131093000, spreadsheet serial days, and epoch times in any unit."""
    _refuse(cells, ~matches(cells, NUMERIC_DATE))
    values, unstamped = cells.astype(float).to_numpy(), np.full(len(cells), np.nan)
    for digits in (4, 6, 8, 12, 14):
        if 17 * 10 ** (digits - 2) <= np.median(values) < 21 * 10 ** (digits - 2):
            whole = cells.str.replace(r"\.0+$", "", regex=True)
            stamps = pd.to_datetime(whole, format="%Y%m%d%H%M%S"[: digits - 2], errors="coerce")
            _refuse(cells, stamps.isna().to_numpy() | (whole.str.len() != digits).to_numpy(bool))
            return stamps.to_numpy("M8[us]").view(np.int64), unstamped
    if np.median(values) < 73_000:  # days since 1899-12-30, to the second
        _refuse(cells, (values < 10_000) | (values > 73_000))
        return np.round((values - 25_569) * 86_400).astype(np.int64) * 10**6, unstamped
    seconds = values / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], values)
    _refuse(cells, (seconds < 1e8) | (seconds > 4.2e9))
    return np.round(seconds * 1e6).astype(np.int64), np.zeros(len(cells))


def _each(cells: pd.Series, parse: Callable[[str], tuple[float, ...]]) -> np.ndarray:
    codes, distinct = pd.factorize(cells.fillna(""))
    return np.array([parse(text.lower()) for text in distinct.tolist()], float)[codes].T


def _written(cells: pd.Series, dayfirst: bool | None) -> tuple[np.ndarray, np.ndarray]:
    parts = extract(cells, _STAMP)
    clock, offset = _each(parts["clock"], _clock)
    by_day, by_month, by_year = _each(parts["day"], _readings)
    _refuse(cells, np.isnan(clock) | (np.isnan(by_day) & np.isnan(by_month)))
    if dayfirst is None:
        day_fits, month_fits = not np.isnan(by_day).any(), not np.isnan(by_month).any()
        if day_fits and month_fits:
            _refuse(
                cells, by_day != by_month, "may have the day or the month first; pass dayfirst=True or False"
            )
        days = by_day if np.isnan(by_day).sum() <= np.isnan(by_month).sum() else by_month
        if not np.isnan(by_year).any() and np.abs(np.diff(by_year)).sum() < np.abs(np.diff(days)).sum():
            _refuse(cells, by_year != days, "may have the year first; pass date_format=, or dayfirst= if not")
    else:
        days = by_day if dayfirst else by_month
    _refuse(cells, np.isnan(days), "has day and month in the other order; correct it, or check dayfirst=")
    plain, steps = by_day == by_month, np.diff(days)
    if plain.any() and not plain.all() and (steps > 0).any() and (steps < 0).any():
        early = pd.DatetimeIndex(days.astype("M8[D]")).day <= 12  # pyright: ignore[reportAttributeAccessIssue]
        if (early == plain).all():
            _refuse(cells, ~plain, "is text among real dates: a spreadsheet has swapped their day and month")
    return days.astype(np.int64) * _DAY + clock.astype(np.int64), offset


def _clock(text: str) -> tuple[float, float]:
    """Microseconds since midnight, and ahead of UTC (NaN if the text does not say)."""
    if not (found := _CLOCK.fullmatch(text or "0:00")):
        return np.nan, np.nan
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = found.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    seconds = hours * 3600 + int(minute) * 60 + float((second or "0").replace(",", "."))
    ahead = (
        float(sign + "1") * (int(zone_hours) + int(zone_minutes or 0) / 60)
        if sign
        else _ZONES.get(zone, np.nan)
    )
    return round(seconds * 1e6) if seconds <= 86_400 else np.nan, ahead * 3600e6


def _readings(text: str) -> tuple[float, float, float]:
    """Days since 1970 with the day, the month and the year taken first; the same where there is no doubt."""
    text = re.sub(_FILLERS, "", text)
    tokens = re.findall(r"[0-9]+|[a-z]+", text[:40])
    names = [token for token in tokens if token.isalpha()]
    numbers = sorted((token for token in tokens if token.isdigit()), key=lambda n: len(n) != 4)
    match names, numbers:
        case [], [a, b, c] if len(tokens[0]) != 4:
            a, b, c = tokens
            return _day(c, b, a), _day(c, a, b), _day(a, b, c)
        case [], [year, month, day]:
            found = _day(year, month, day)
        case [], [digits] if len(digits) == 8:
            found = _day(digits[:4], digits[4:6], digits[6:])
        case [] | ["m"], [year, month] if len(year) == 4:
            found = _day(year, month, "1")
        case ["q"], [year, quarter] if len(year) == 4:
            found = _day(year, str(3 * int(quarter) - 2), "1")
        case [name], [year, *rest] if name[:3] in _MONTHS and len(rest) < 2:
            month = str(_MONTHS.index(name[:3]) + 1)
            if len(year) != 4 and rest:  # 31-Jan-24
                return _day(rest[0], month, year), _day(rest[0], month, year), _day(year, month, rest[0])
            found = _day(year, month, rest[0] if rest else "1") if len(year) == 4 else np.nan
        case _:
            found = np.nan
    return found, found, found


def _day(year: str, month: str, day: str) -> float:
    number = int(year)
    if len(year) == 2:  # market data lies in the past
        number += 2000 if 2000 + number <= datetime.now().year + 1 else 1900
    try:
        return date(number, int(month), int(day)).toordinal() - 719_163 if 1700 <= number < 2200 else np.nan
    except (ValueError, OverflowError):
        return np.nan
