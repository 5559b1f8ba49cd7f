"""Dates and times as files write them. Each distinct day and clock time is parsed once."""

import re
import warnings
from collections.abc import Callable
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from .cells import extract, matches, refuse, share

_MONTHS = (  # how their names start in English, German, French, Spanish, Italian and Portuguese
    *("jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz", "apr|avr|abr", "may|mai|mag", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic"),
)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-zç]*"
_FILLERS = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b"
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
_CLOCK = re.compile(
    r"(\d\d?):?([0-5]\d)(?::?([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|[a-z]{1,3}[tc]|[a-z]+/[a-z_]+)?\s*(?:([-+])(\d\d?):?(\d\d)?)?"
)
_STAMP = r"^(?P<day>.*?)(?:[ T,_]+(?P<clock>\d\d?:\d\d.*|\d{6}Z?))?$"
_DAY = 86_400_000_000  # times are microseconds since 1970
_NO_DATE = "is not a date; correct it, or pass date= or date_format="

WRITTEN_DATE = (  # enough to tell a date from other cells, after any weekday
    r"(?i)^(?:[a-z]{3,9},? )?(?:\d{4}[-/.年] ?\d\d?[-/.月] ?\d|\d{8}[ T]+\d"
    r"|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?(?:$|[ T,])|\d{4}(?:[-/m]\d\d|[- ]?q[1-4])$|\d\d/\d{4}$"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/., ]+\d+[a-z]{{0,2}}(?:$|[-/., ]+\d)"
    rf"|\d\d?{_MONTH}\d\d)"
)
NUMERIC_DATE = r"^\d{4,19}(?:[.,]\d+)?$"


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
        refuse(cells, stamps.isna().to_numpy(), f"does not match date_format={date_format!r}")
        local = stamps.dt.tz_localize(None).to_numpy("M8[us]").view(np.int64)
        offset = np.zeros(len(cells)) if "%z" in date_format else np.full(len(cells), np.nan)
    elif share(cells, NUMERIC_DATE) > 0.5:
        local, offset = _numeric(cells)
    else:
        local, offset = _written(cells, dayfirst)
    return _on_one_clock(pd.DatetimeIndex(local.view("M8[us]"), name="date"), offset, timezone)


def _on_one_clock(
    local: pd.DatetimeIndex, offset: np.ndarray, timezone: str | None
) -> tuple[pd.DatetimeIndex, str | None]:
    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(f"timezone={timezone!r} is not a zone name like 'America/New_York'") from error
    stamped = ~np.isnan(offset)
    if not stamped.any() or local.is_normalized:  # midnight with an offset is a plain date
        return local, timezone
    utc = pd.DatetimeIndex(local.to_numpy() - np.nan_to_num(offset).astype("m8[us]"), name=local.name)
    if zone:
        return utc.tz_localize("UTC").tz_convert(zone).tz_localize(None).where(stamped, local), timezone
    if not stamped.all():
        return local, None
    in_order = local[np.unique(utc, return_index=True)[1]]
    if not (in_order.is_monotonic_increasing and in_order.is_unique):
        warnings.warn(
            "the file's clock runs backwards where its offset changes, so times are in UTC", stacklevel=2
        )
        return utc, "UTC"
    return local, None if offset.any() else "UTC"


def _numeric(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Years, 202401, 20240131, 20240131093000, spreadsheet serial days, and epoch times in any unit."""
    refuse(cells, ~matches(cells, NUMERIC_DATE), _NO_DATE)
    values, unstamped = cells.str.replace(",", ".").astype(float).to_numpy(), np.full(len(cells), np.nan)
    for digits in (4, 6, 8, 12, 14):
        if 17 * 10 ** (digits - 2) <= np.median(values) < 21 * 10 ** (digits - 2):
            whole = cells.str.replace(r"\.0+$", "", regex=True)
            stamps = pd.to_datetime(whole, format="%Y%m%d%H%M%S"[: digits - 2], errors="coerce")
            refuse(cells, stamps.isna().to_numpy() | (whole.str.len() != digits).to_numpy(bool), _NO_DATE)
            return stamps.to_numpy("M8[us]").view(np.int64), unstamped
    if np.median(values) < 73_000:  # days since 1899-12-30, to the second
        refuse(cells, (values < 10_000) | (values > 73_000), _NO_DATE)
        return np.round((values - 25_569) * 86_400).astype(np.int64) * 10**6, unstamped
    seconds = values / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], values)
    refuse(cells, (seconds < 1e8) | (seconds > 4.2e9), _NO_DATE)
    return np.round(seconds * 1e6).astype(np.int64), np.zeros(len(cells))


def _each(cells: pd.Series, parse: Callable[[str], tuple[float, ...]]) -> np.ndarray:
    codes, distinct = pd.factorize(cells.fillna(""))
    return np.array([parse(text.lower()) for text in distinct.tolist()], float)[codes].T


def _written(cells: pd.Series, dayfirst: bool | None) -> tuple[np.ndarray, np.ndarray]:
    parts = extract(cells, _STAMP)
    clock, offset = _each(parts["clock"], _clock)
    by_day, by_month, by_year = _each(parts["day"], _readings)
    refuse(cells, np.isnan(clock) | (np.isnan(by_day) & np.isnan(by_month)), _NO_DATE)
    if dayfirst is None:
        day_fits, month_fits = not np.isnan(by_day).any(), not np.isnan(by_month).any()
        if day_fits and month_fits:
            refuse(
                cells, by_day != by_month, "may have the day or the month first; pass dayfirst=True or False"
            )
        days = by_day if np.isnan(by_day).sum() <= np.isnan(by_month).sum() else by_month
        if not np.isnan(by_year).any() and np.abs(np.diff(by_year)).sum() < np.abs(np.diff(days)).sum():
            refuse(cells, by_year != days, "may have the year first; pass date_format=, or dayfirst= if not")
    else:
        days = by_day if dayfirst else by_month
    refuse(cells, np.isnan(days), "has day and month in the other order; correct it, or check dayfirst=")
    if _half_swapped(days, by_day == by_month):
        refuse(cells, by_day != by_month, "is text among dates whose day and month a spreadsheet has swapped")
    return days.astype(np.int64) * _DAY + clock.astype(np.int64), offset


def _half_swapped(days: np.ndarray, converted: np.ndarray) -> bool:
    """Whether the dates are in order only once the converted ones are swapped back.

    A spreadsheet set to the other convention makes wrong dates of days up to 12, and text of the rest.
    """

    def ordered(values: np.ndarray) -> bool:
        return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())

    if converted.all() or not converted.any() or ordered(days):
        return False
    text = days[converted].astype("M8[D]").astype(str)
    swapped = days.astype("M8[D]")
    swapped[converted] = pd.to_datetime(text, format="%Y-%d-%m", errors="coerce")
    return not np.isnat(swapped).any() and ordered(swapped.view(np.int64))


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
    tokens = re.findall(r"[0-9]+|[a-zà-ÿ]+", text[:40])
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
        case [name], [year, *rest] if len(rest) < 2:
            month = next((str(i + 1) for i, starts in enumerate(_MONTHS) if re.match(starts, name)), "0")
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
