"""Telling an unadjusted split from a crash.

A k-for-1 split divides the price by k between two sessions, and multiplies volume by k from then on. A crash
trades far more than that on its day, often falls within the bar, and seldom comes alone.
"""

from dataclasses import dataclass

import numpy as np

from .moves import LEAST_HISTORY, SURGE, USUAL, Moves
from .scales import SD_PER_MAD
from .verdicts import Verdicts

WHOLE_RATIOS = np.log([2, 3, 4, 5])
"""Splits and reverse splits. Above the last, ratios lie so close together that any move is near one."""
SMALL_RATIOS = np.log([5 / 4, 4 / 3, 3 / 2])
"""Splits that are no larger than many real falls, and so need stronger evidence."""
WHOLE_REACH = 0.1
"""The most that a day's own log return is taken to add to a whole ratio."""
SMALL_REACH = 0.05
"""The same for a small ratio: more would join them into one band."""
LEAST_REACH = 0.02
"""However calm the past, a day's own return may be this large."""
SIGNIFICANT = 3
"""Standard deviations that set a figure apart from chance."""
STANDS_OUT = 5
"""A fall of fewer daily standard deviations is an ordinary move of a wild series."""
NEIGHBOURS = 5
"""Days on either side in which a real shock has others, of at least `AFTERSHOCK` times its size."""
AFTERSHOCK = 0.2
LEAST_NOISE = 0.02
"""A floor on the deviation of log volume, which is zero in files that fill the column with one number."""
MEDIAN_ERROR = 1.25
"""A median's standard error over a mean's."""


@dataclass(frozen=True)
class _Move:
    """A move of about a split's size, and what was known when its bar ended."""

    row: int
    shares: float  # the log of the multiple by which a split would change volume
    whole: bool  # at least two for one, either way
    near_ratio: bool
    volume: float  # the log of the bar's volume over the usual; NaN if unknown
    within_bar: bool  # the bar opened near the last close, so the price was traded down or up
    adjusted: bool  # the file has an adjusted close, and it makes the move too

    @property
    def surge(self) -> bool:
        """Whether volume is far above what the split would explain."""
        return self.volume >= np.log(SURGE) + max(self.shares, 0)


def judge_splits(moves: Moves, verdicts: Verdicts) -> None:
    """Break the return of each split that volume shows, and doubt those that may be one."""
    candidates = _candidates(moves, ~verdicts.kept & (verdicts.suspect == 0))
    distrusted = [move.row for move in candidates if _looks_split(move, moves)]
    verdicts.distrust(np.array(distrusted, int))

    unsettled = verdicts.unsettled
    chance_shift = _chance_shift(moves) if candidates else np.nan
    splits = []
    for move in candidates:
        if not unsettled[move.row]:
            continue
        suspected = bool(verdicts.suspect[move.row])
        split = _is_split(move, moves, chance_shift, suspected=suspected)
        if split:
            splits.append(move.row)
        elif split is None or suspected:  # a real move must not stay hidden from indicators
            verdicts.doubt(move.row, "an unadjusted split")
    verdicts.leave_out(np.array(splits, int), "unadjusted split")


def _candidates(moves: Moves, allowed: np.ndarray) -> list[_Move]:
    rows = np.flatnonzero(allowed & (moves.size > SMALL_RATIOS[0] - SMALL_REACH))
    if not len(rows):
        return []
    size = moves.size[rows]
    sigma = moves.day_sigma[moves.day[rows]]
    reach = np.maximum(SIGNIFICANT * sigma, LEAST_REACH)

    whole = moves.large[rows] & (size > WHOLE_RATIOS[0] - WHOLE_REACH)
    near_whole = (_distance(size, WHOLE_RATIOS) < np.fmin(reach, WHOLE_REACH)) | (size > WHOLE_RATIOS[-1])
    opening_fall = (moves.change[rows] < 0) & np.isin(rows, moves.day_starts) & (size > STANDS_OUT * sigma)
    small = opening_fall & (_distance(size, SMALL_RATIOS) < np.fmin(reach, SMALL_REACH))

    with np.errstate(divide="ignore"):
        volume = np.log(moves.relative_volume(rows))
    within_bar = moves.opening_gap(rows) < size / 2
    return [
        _Move(
            row=int(rows[i]),
            shares=-moves.change[rows[i]],
            whole=whole[i],
            near_ratio=near_whole[i] or small[i],
            volume=volume[i],
            within_bar=within_bar[i],
            adjusted="adj_close" in moves.bars,
        )
        for i in np.flatnonzero(whole | small)
    ]


def _distance(sizes: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    return np.abs(sizes[:, None] - ratios).min(axis=1)


def _looks_split(move: _Move, moves: Moves) -> bool:
    """The verdict when the bar ends, from it and earlier rows alone."""
    if not move.near_ratio or move.within_bar or move.adjusted or move.surge or np.isnan(move.volume):
        return False
    if move.whole:
        return True
    day = moves.day[move.row]
    steady = SIGNIFICANT * _deviation(_log_volume(moves, day - USUAL, day)) < move.shares
    return steady and abs(move.volume - move.shares) < move.shares / 2


def _is_split(move: _Move, moves: Moves, chance_shift: float, *, suspected: bool) -> bool | None:
    """The verdict in hindsight, or None if the data cannot tell."""
    shift, error = _volume_shift(moves, moves.day[move.row])
    error = np.fmax(error, chance_shift)
    nearer_split = shift / move.shares > 1 / 2
    proven = nearer_split and abs(shift) > SIGNIFICANT * error
    turbulent = _has_aftershocks(move, moves)
    extreme = abs(move.shares) > WHOLE_RATIOS[-1]

    if move.surge:
        return None if extreme and proven and not move.within_bar else False
    if move.whole:
        if proven:
            return True
        if move.within_bar or turbulent or (move.adjusted and not extreme):
            return False
        if nearer_split:
            return True
        return None if move.near_ratio else False

    if move.within_bar or turbulent or abs(shift - move.shares) > SIGNIFICANT * error + SMALL_REACH:
        return False
    if proven or (suspected and nearer_split):
        return True
    # Real falls of a third with no surge in volume are rare. Real falls of a fifth are not.
    three_for_two = move.shares > SMALL_RATIOS[-1] - SMALL_REACH
    return None if nearer_split and three_for_two and not move.adjusted else False


def _has_aftershocks(move: _Move, moves: Moves) -> bool:
    """It takes two, since one may be the end of a run of false prices."""
    day = moves.day[move.row]
    before = moves.day_sizes[max(day - NEIGHBOURS, 0) : day]
    after = moves.day_sizes[day + 1 : day + 1 + NEIGHBOURS]
    shocks = np.append(before, after) > AFTERSHOCK * abs(move.shares)
    return int(shocks.sum()) >= 2


def _volume_shift(moves: Moves, day: int) -> tuple[float, float]:
    """The change in median log volume from this day on, and its standard error; NaN if unknown."""
    before = _log_volume(moves, day - USUAL, day)
    after = _log_volume(moves, day, day + USUAL)
    if len(before) < LEAST_HISTORY or not len(after):
        return np.nan, np.nan
    error = MEDIAN_ERROR * _deviation(before) * np.sqrt(1 / len(before) + 1 / len(after))
    return float(np.median(after) - np.median(before)), error


def _chance_shift(moves: Moves) -> float:
    """How much median log volume changes from month to month in this file, with no split."""
    volume = _log_volume(moves, 0, len(moves.day_starts))
    months = volume[: len(volume) // USUAL * USUAL].reshape(-1, USUAL)
    return _deviation(np.diff(np.median(months, axis=1)))


def _log_volume(moves: Moves, first: int, end: int) -> np.ndarray:
    """Of the days in this range that traded."""
    volume = moves.day_volume[max(first, 0) : end]
    return np.log(volume[volume > 0])


def _deviation(values: np.ndarray) -> float:
    """A standard deviation that outliers do not move; NaN from too few values."""
    if len(values) < LEAST_HISTORY:
        return np.nan
    return max(SD_PER_MAD * float(np.median(np.abs(values - np.median(values)))), LEAST_NOISE)
