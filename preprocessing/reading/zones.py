"""The zones that times are written in, and the one clock that a file's times are put on."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from .cells import refuse

_MINUTE = np.timedelta64(60_000_000, "us")
_SUMMER_SHIFT = 60  # minutes; offsets further apart belong to different zones

_HOURS_AHEAD = {  # each zone's abbreviations, with the hours that they are ahead of UTC
    "UTC": {"Z": 0, "UTC": 0, "GMT": 0},
    "America/New_York": {"EST": -5, "EDT": -4},
    "America/Chicago": {"CST": -6, "CDT": -5},
    "America/Denver": {"MST": -7, "MDT": -6},
    "America/Los_Angeles": {"PST": -8, "PDT": -7},
    "America/Sao_Paulo": {"BRT": -3},
    "Europe/London": {"BST": 1},
    "Europe/Lisbon": {"WET": 0, "WEST": 1},
    "Europe/Dublin": {"IST": 1},
    "Europe/Berlin": {"CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    "Europe/Athens": {"EET": 2, "EEST": 3},
    "Europe/Moscow": {"MSK": 3},
    "Africa/Johannesburg": {"SAST": 2},
    "Asia/Jerusalem": {"IST": 2, "IDT": 3},
    "Asia/Kolkata": {"IST": 5.5},
    "Asia/Shanghai": {"CST": 8},
    "Asia/Taipei": {"CST": 8},
    "Asia/Hong_Kong": {"HKT": 8},
    "Asia/Singapore": {"SGT": 8},
    "Asia/Tokyo": {"JST": 9},
    "Asia/Seoul": {"KST": 9},
    "Australia/Sydney": {"AEST": 10, "AEDT": 11},
    "Pacific/Auckland": {"NZST": 12, "NZDT": 13},
}
_ALL_YEAR_NAMES = {"ET": "America/New_York", "CT": "America/Chicago", "PT": "America/Los_Angeles"}
_ZONE_IN_HEADER = re.compile(r"(?i)(?<![a-z])(utc|gmt)(?![a-z])\s*([-+][\d:]+)?|[(\[]([\w/]+)[)\]]")


class Label(NamedTuple):
    """What a time says about its zone."""

    name: str = ""  # such as "JST" or "US/Central"
    offset: float | None = None  # in minutes ahead of UTC


class Times(NamedTuple):
    """Zone-free times, and what is known of their clock."""

    stamps: pd.DatetimeIndex
    timezone: str | None = None
    folded: bool = False  # whether converting them ran into the hour that repeats in autumn


@dataclass(frozen=True)
class Written:
    """Times as a file gives them."""

    local: pd.DatetimeIndex
    labels: Sequence[Label] = (Label(),)
    label_of_row: np.ndarray | None = None  # positions in `labels`; None if all rows have the first


def zone_in_header(header: str) -> tuple[str, str]:
    """The zone name and the offset in a column name such as ``Time (ET)`` or ``UTC+8``; ``""`` if none."""
    found = _ZONE_IN_HEADER.search(header)
    if not found:
        return "", ""
    if found[1]:
        return "UTC", found[2] or ""
    name = found[3]
    homes = _homes(name)
    if len(homes) == 1:  # "EST" over a whole column means New York's clock, in summer too
        return homes[0], ""
    if homes or _full_name(name):
        return name, ""
    return "", ""


def on_one_clock(written: Written, cells: pd.Series, timezone: str | None) -> Times:
    """The times on the clock of ``timezone``, or else on the file's own. ``cells`` are for messages.

    A file that trades through the hour that repeats in autumn, or that mixes zones, has no clock of its own
    that only runs forwards, so it is read in UTC.
    """
    local = written.local
    if all(label == Label() for label in written.labels):
        return Times(local, timezone)
    if local.is_normalized:  # midnight in any zone is a plain date
        return Times(local, timezone or _zone_of_dates(written))
    offsets, zones = _offsets(written, cells, timezone)
    labelled = ~np.isnan(offsets)
    utc = _in_utc(local, np.nan_to_num(offsets))
    if timezone:
        converted = _converted(utc, timezone).where(labelled, local)
        return Times(converted, timezone, folded=bool(labelled.all()) and _runs_backwards(converted, utc))
    if not labelled.all():
        return Times(local)
    if np.ptp(offsets) > _SUMMER_SHIFT or _runs_backwards(local, utc):
        warnings.warn("the file's clock jumps where its offset changes, so times are in UTC", stacklevel=2)
        return Times(utc, "UTC")
    return Times(local, _zone_that_shows(local, offsets, zones))


def _offsets(written: Written, cells: pd.Series, timezone: str | None) -> tuple[np.ndarray, list[str]]:
    """Each row's minutes ahead of UTC (NaN where it does not say), and the zones that the labels point to."""
    offsets = np.full(len(cells), np.nan)
    names = {label.name.upper() for label in written.labels}
    zones = []
    for position, label in enumerate(written.labels):
        rows = np.full(len(cells), True) if written.label_of_row is None else written.label_of_row == position
        homes = _homes(label.name)
        if len(homes) > 1:
            homes = _likely_homes(label.name, names, timezone) or homes
        full_name = None if homes else _full_name(label.name)
        zones += [full_name] if full_name else homes
        if label.offset is not None:
            offsets[rows] = label.offset
        elif len(homes) == 1:
            offsets[rows] = 60 * _HOURS_AHEAD[homes[0]][label.name.upper()]
        elif homes:
            choices = " or ".join(repr(home) for home in homes)
            refuse(cells, rows, f"may be the time of {choices}; pass that as timezone=, or write its offset")
        elif full_name:
            offsets[rows] = _offsets_in(full_name, written.local[rows])
            refuse(cells, rows & np.isnan(offsets), "falls where the clocks change; write its offset")
        elif label.name:
            refuse(cells, rows, "has an unknown zone; write its offset, or a name like 'America/New_York'")
    return offsets, zones


def _homes(abbreviation: str) -> list[str]:
    """The zones that use ``abbreviation``."""
    return [zone for zone, hours in _HOURS_AHEAD.items() if abbreviation.upper() in hours]


def _likely_homes(abbreviation: str, names: set[str], timezone: str | None) -> list[str]:
    """The one home of ``abbreviation`` that the file's other ``names``, or else ``timezone``, point to."""
    others = names - {abbreviation.upper()}
    homes = _homes(abbreviation)
    for home in homes:
        if others & _HOURS_AHEAD[home].keys():  # CST beside CDT
            return [home]
    if timezone:
        seasons = pd.DatetimeIndex(["2024-01-15", "2024-07-15"])  # "US/Central" is "America/Chicago" in both
        for home in homes:
            if _converted(seasons, home).equals(_converted(seasons, timezone)):
                return [home]
    return []


def _full_name(name: str) -> str | None:
    """The database's name for the zone called ``name`` in any letter case, if there is one."""
    if not name:
        return None
    return _ALL_YEAR_NAMES.get(name.upper()) or _zones_by_lower_case().get(name.lower())


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def _zone_of_dates(written: Written) -> str | None:
    """The zone that plain dates point to. UTC says nothing of a market's place: any date may carry it."""
    labels = written.labels
    zones = {_full_name(label.name) for label in labels if "/" in label.name}
    zones.update(home for label in labels for home in _homes(label.name) if home != "UTC")
    if zones:
        return zones.pop() if len(zones) == 1 else None
    offsets = np.array([label.offset for label in labels], float)
    if np.isnan(offsets).any() or not offsets.any():
        return None
    rows = np.zeros(len(written.local), int) if written.label_of_row is None else written.label_of_row
    return _zone_that_shows(written.local, offsets[rows])


def _zone_that_shows(local: pd.DatetimeIndex, offsets: np.ndarray, named: Iterable[str] = ()) -> str | None:
    """The first zone whose clocks were ``offsets`` minutes ahead of UTC at all of these times.

    The zones that the file names come first, then the main markets', then one that never changes.
    """
    utc = _in_utc(local, offsets)
    for zone in [*named, *_HOURS_AHEAD]:
        fits_first_row = _converted(utc[:1], zone).equals(local[:1])  # which rules most zones out quickly
        if fits_first_row and _converted(utc, zone).equals(local):
            return zone
    if np.ptp(offsets):
        return None
    return _full_name(f"Etc/GMT{-offsets[0] / 60:+g}")  # the database counts these westwards


def _in_utc(local: pd.DatetimeIndex, offsets: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(local.to_numpy() - offsets.astype(int) * _MINUTE, name=local.name)


def _offsets_in(zone: str, local: pd.DatetimeIndex) -> np.ndarray:
    """Minutes ahead of UTC; NaN for a time that ``zone`` repeats or skips."""
    utc = local.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
    return (local - utc).to_numpy() / _MINUTE


def _converted(utc: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    return utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)


def _runs_backwards(local: pd.DatetimeIndex, utc: pd.DatetimeIndex) -> bool:
    """Whether some later moment has a local time that is no later."""
    order = np.argsort(utc.to_numpy(), kind="stable")
    moves_on = np.diff(utc.to_numpy()[order]).astype(bool)
    stays_behind = np.diff(local.to_numpy()[order]) <= np.timedelta64(0, "us")
    return bool((moves_on & stays_behind).any())
