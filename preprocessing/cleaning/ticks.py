"""Prices that their own bar, their unadjusted close or the next price shows to be false."""

import numpy as np

from .moves import DAILY_FLOOR, SURGE, Moves, trailing_sigma
from .returns import UNDOES_A_TICK
from .verdicts import Verdicts

OUTSIDE_BAR = 0.03
"""A closing auction or a settlement can lie this share beyond the traded range."""
ORDINARY_SIGMAS = 3
"""A tick is undone if the two returns together are an ordinary move, within this many deviations."""
LEAST_LEFT = 0.1
"""This share of an undone tick may always remain, for a past too short or too still to judge by."""
MOST_LEFT = 0.2
"""If more than this share remains, the move was a crash and a rebound."""
ABSURD = np.log(5)
"""No market moves fivefold and back in two bars, whatever its volume."""


def judge_ticks(moves: Moves, verdicts: Verdicts) -> None:
    """Break the returns into and out of each false price."""
    unpriced = np.isnan(moves.log_price)
    verdicts.reject(unpriced | _next_rows(unpriced), "gap")

    close = moves.column("close")
    above = close > moves.column("high") * (1 + OUTSIDE_BAR)
    below = close < moves.column("low") * (1 - OUTSIDE_BAR)
    outside = (above | below) & ~verdicts.kept
    verdicts.reject(outside | _next_rows(outside), "bad tick")

    if "adj_close" in moves.bars:
        unadjusted = np.abs(np.diff(np.log(close), prepend=np.nan))
        verdicts.reject(moves.large & (unadjusted < moves.size / 2), "adjusted close moves alone")

    ticks = _undone(moves, np.flatnonzero(moves.large[:-1] & ~verdicts.kept[:-1]))
    ticks = ticks[~verdicts.kept[ticks + 1]]
    verdicts.distrust(ticks + 1, UNDOES_A_TICK)
    verdicts.leave_out(np.append(ticks, ticks + 1), "bad tick")


def _undone(moves: Moves, rows: np.ndarray) -> np.ndarray:
    """Those of the numbered rows whose move the next one undoes, with no sign that anyone traded there."""
    if not len(rows):
        return rows
    size = moves.size[rows]
    ordinary = np.fmax(ORDINARY_SIGMAS * np.sqrt(2) * moves.sigma[rows], LEAST_LEFT * size)
    left = np.abs(moves.change[rows] + moves.change[rows + 1])
    undone = left < np.minimum(ordinary, MOST_LEFT * size)

    # A series as wild as VIX does jump and fall back, and so does a penny stock that moves in coarse steps.
    moved = np.flatnonzero(moves.size > 0)
    usual_step = trailing_sigma(moves.size[moved], DAILY_FLOOR)[np.searchsorted(moved, rows)]
    within_habit = size < moves.max_sigmas / 2 * usual_step
    heavy_volume = moves.relative_volume(rows) >= SURGE
    next_bar_opens_there = moves.opening_gap(rows + 1) < size / 2
    real = (within_habit | heavy_volume | next_bar_opens_there) & (size < ABSURD)
    return rows[undone & ~real]


def _next_rows(mask: np.ndarray) -> np.ndarray:
    return np.append(False, mask[:-1])
