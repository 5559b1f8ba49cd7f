"""How a stock's recent sessions have differed from the volume profile of its training span."""

from typing import NamedTuple

import numpy as np
import pandas as pd

LEVEL_SESSIONS = 10
SHAPE_SESSIONS = 20
"""The spans over which earlier sessions fade. A day's shape is noisier than its level, and changes slower."""
_MOST_RATIO = 3.0
"""Of a bar's share of its day to the usual share, so that one block trade makes no habit."""
_TINY = 1e-12


class Bars(NamedTuple):
    """Where each bar lies: the number of its `day` and its `place` in the profile, both from 0.

    A bar that `closes` a whole session speaks of the next one's open.
    """

    day: np.ndarray
    place: np.ndarray
    closes: np.ndarray


def recent_habits(traded: pd.Series, usual: np.ndarray, bars: Bars, step: int) -> dict[str, np.ndarray]:
    """At each bar, three logs that come from the sessions that have closed by its end.

    Args:
        traded: each bar's volume.
        usual: the profile: the usual volume of each of a session's bars, in order.
        bars: where each bar lies.
        step: the bars in a step.

    Returns:
        `recent_volume_surprise`: a session's volume over the usual.
        `recent_step_surprise`: the next step's volume against the rest of the session's, over the usual.
        `recent_lead_surprise`: the same for all the volume up to the end of that step.
    """
    day, place, closes = bars
    closes = closes & (np.diff(day, append=-1) != 0)  # an auction may yet follow the last bar
    expected = pd.Series(usual[place], traded.index)
    level = traded.groupby(day).sum() / expected.groupby(day).sum()
    level = level.where((level > 0) & np.isfinite(level))
    ratios = np.full((len(level), len(usual)), np.nan)
    ratios[day, place] = (traded / expected.where(expected > 0)).to_numpy() / level.to_numpy()[day]

    # Row d of each is what is known before session d.
    levels = _faded(np.log(level.to_numpy())[:, None], LEVEL_SESSIONS, start=0.0)[:, 0]
    shapes = _faded(np.minimum(ratios, _MOST_RATIO), SHAPE_SESSIONS, start=1.0)
    known = day + closes
    first = np.where(closes, 0, place + 1)
    last = np.minimum(first + step, len(usual))
    recent_sums = np.pad((shapes * usual).cumsum(axis=1), ((0, 0), (1, 0)))
    usual_sums = np.r_[0, usual.cumsum()]

    def surprise(start: np.ndarray | int, stop: np.ndarray | int) -> np.ndarray:
        recent = recent_sums[known, stop] - recent_sums[known, start]
        return np.log((recent + _TINY) / (usual_sums[stop] - usual_sums[start] + _TINY))

    rest = surprise(last, len(usual))
    return {
        "recent_volume_surprise": levels[known],
        "recent_step_surprise": surprise(first, last) - rest,
        "recent_lead_surprise": surprise(0, last) - rest,
    }


def _faded(rows: np.ndarray, span: int, start: float) -> np.ndarray:
    """`start`, then the exponential mean after each row, which passes over NaN."""
    table = pd.DataFrame(np.vstack([np.full(rows.shape[1], start), rows]))
    return table.ewm(alpha=1 / span, adjust=False, ignore_na=True).mean().to_numpy()
