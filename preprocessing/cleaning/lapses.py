"""Stretches in which the file may have stopped following the market: long pauses, and collapsed volume."""

import numpy as np
import pandas as pd

from ..clock import DAY
from ..hours import DAY_MINUTES
from .moves import DAILY_FLOOR, USUAL, Moves
from .report import combine, findings
from .verdicts import Verdicts

LONGEST_HOLIDAY = DAY * 14
"""China's New Year closes its exchanges for up to twelve days."""
UNEVEN_BARS = 1.5
"""Months and quarters differ in length, so a bar may come this many bar lengths after the last."""
ORDINARY_SIGMAS = 3
"""A move within this many standard deviations is ordinary for the time that it took."""
LEAST_SESSIONS = 3
"""Fewer earlier sessions of a kind do not say what its usual volume is."""
EVENTFUL = 3
"""A session that moves this many times as far as usual was thin for a real reason, such as a halt."""
FRIDAY = 4
"""The last of the days of the week that are one kind, as pandas numbers them."""


def judge_pauses(moves: Moves, verdicts: Verdicts) -> np.ndarray:
    """Tell missing rows, whose return is not one bar's, from halts. Returns a mask of the reopenings."""
    reopenings = np.zeros(len(moves.times), bool)
    pauses = np.diff(moves.times.to_numpy("M8[us]"))
    rows = 1 + np.flatnonzero(pauses > (LONGEST_HOLIDAY + moves.bar_length * UNEVEN_BARS).to_timedelta64())
    if not len(rows):
        return reopenings
    periods = pauses[rows - 1] / max(moves.bar_length, DAY).to_timedelta64()
    explained = ORDINARY_SIGMAS * moves.day_sigma[moves.day[rows]] * np.sqrt(periods)
    halt = moves.size[rows] > explained
    slight = ~halt & (moves.size[rows] <= DAILY_FLOOR)

    verdicts.reject(rows[slight], "missing rows before")
    unsettled = verdicts.unsettled[rows]
    for row in rows[unsettled & ~halt]:
        verdicts.doubt(int(row), "the sum of rows that are missing before it")
    reopenings[rows[halt]] = True
    return reopenings


def thin_sessions(moves: Moves, kept: np.ndarray, min_volume: float) -> tuple[np.ndarray, pd.DataFrame]:
    """A mask of the rows of uneventful sessions whose volume collapsed, and the findings.

    A session is compared with earlier ones that opened on its kind of day (a weekday, Saturday or Sunday),
    over the times at which it has bars. So neither a Sunday open nor a half day is thin.
    """
    if not moves.intraday or "volume" not in moves.bars:
        return np.zeros(len(kept), bool), combine([])
    traded = moves.day_volume
    expected = _expected_volume(moves, min_volume)
    named = np.logical_or.reduceat(kept, moves.day_starts)
    thin = (traded < min_volume * expected) & ~named
    if thin.any():
        thin &= ~_eventful(moves)
    opening = moves.bars["volume"].iloc[moves.day_starts[thin]]
    report = findings(opening, "volume collapse", "marked broken", size=traded[thin] / expected[thin] - 1)
    return thin[moves.day], report


def _expected_volume(moves: Moves, min_volume: float) -> np.ndarray:
    """The median volume of earlier sessions of each one's kind, over the same minutes.

    It is NaN where a session cannot be thin: a median of volumes is at most twice their mean.
    """
    expected = np.full(len(moves.day_starts), np.nan)
    kinds = np.maximum(moves.times[moves.day_starts].day_of_week.to_numpy(), FRIDAY)
    for kind in np.unique(kinds):
        days = np.flatnonzero(kinds == kind)
        traded = pd.Series(moves.day_volume[days])
        mean = traded.rolling(USUAL, min_periods=LEAST_SESSIONS).mean().shift()
        for place in np.flatnonzero(traded < min_volume * 2 * mean):
            expected[days[place]] = _median_volume(moves, days[max(place - USUAL, 0) : place], days[place])
    return expected


def _median_volume(moves: Moves, earlier: np.ndarray, day: int) -> float:
    """The sum over a day's minutes of the median volume in that minute on the `earlier` days."""
    edges = np.append(moves.day_starts, len(moves.times))
    volume = moves.column("volume")
    by_minute = []
    for other in earlier:
        rows = slice(edges[other], edges[other + 1])
        by_minute.append(np.bincount(moves.minute[rows], np.nan_to_num(volume[rows]), DAY_MINUTES))
    minutes = np.unique(moves.minute[edges[day] : edges[day + 1]])
    return float(np.median(np.array(by_minute)[:, minutes], axis=0).sum())


def _eventful(moves: Moves) -> np.ndarray:
    """Whether each session went much further from the last close than sessions usually do."""
    last_close = np.append(moves.log_price[0], moves.day_closes[:-1])
    reach = np.fmax.reduceat(np.abs(moves.log_price - last_close[moves.day]), moves.day_starts)
    usual = pd.Series(reach).rolling(USUAL, min_periods=1).median().shift().to_numpy()
    return reach > EVENTFUL * usual
