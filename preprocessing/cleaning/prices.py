"""`clean_prices`: drop what is no price, and mark the returns that the data shows to be false."""

import numpy as np
import pandas as pd

from ..clock import times_of
from . import rows
from .lapses import judge_pauses, thin_sessions
from .moves import Moves
from .report import combine, findings
from .returns import refuted_returns
from .returns import total_return_price as total_return_price
from .share_splits import judge_splits
from .ticks import judge_ticks
from .verdicts import Verdicts


def clean_prices(
    bars: pd.DataFrame,
    *,
    keep: rows.Days = (),
    broken: rows.Days = (),
    max_move: float = 0.3,
    max_sigmas: float = 20,
    min_volume: float = 0.1,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Drop rows with no usable price, and mark false returns. No close is rewritten.

    A move is real unless the data shows otherwise. The bars gain two columns:

    | Column | Meaning | Uses later rows |
    |---|---|---|
    | `broken` | no episode may span the return into this row | yes: never observe it |
    | `suspect` | how many of the latest returns this row shows to be false, 0 to 2; for indicators | no |

    Args:
        bars: with a `close` and an index of times, and any of `open`, `high`, `low`, `adj_close`, `volume`.
        keep: days or times whose moves and volumes are real, such as `["2000-09-29"]`.
        broken: days or times whose moves are false.
        max_move: a fall of more than this share, or the rise that would undo it, is looked into and reported.
        max_sigmas: so is a move of this many trailing standard deviations, if it is over 10% (3% within a
            session).
        min_volume: an uneventful intraday session is broken if its volume is under this share of the usual.

    Returns:
        The bars, and a report with one row for each change or finding.

    Raises:
        ValueError: if the data cannot tell whether a move is real. The message names the day and the setting.
    """
    if "close" not in bars:
        raise ValueError("bars must have a 'close' column")
    if not (0 < max_move < 1 and max_sigmas > 0 and 0 <= min_volume < 1):
        raise ValueError("max_move must be within (0, 1), min_volume within [0, 1) and max_sigmas positive")

    report = [rows.dropped_on_reading(bars)]
    bars = bars.copy(deep=False)
    bars.attrs = {key: value for key, value in bars.attrs.items() if key not in ("dropped", "dropped_times")}
    if not times_of(bars).is_monotonic_increasing:
        report.append(findings(pd.Series([None], [None]), "rows out of order", "sorted"))
        bars = bars.sort_index(kind="stable")
    named_real = rows.named_rows(times_of(bars), keep, "keep")
    named_false = rows.named_rows(times_of(bars), broken, "broken")
    if (named_real & named_false).any():
        raise ValueError(f"keep and broken both name {bars.index[named_real & named_false][0]}")

    usable, dropped = rows.usable_rows(bars, named_false)
    bars = bars.copy() if usable.all() else bars[usable].copy()
    report += [
        dropped,
        rows.blank_impossible_values(bars),
        rows.fill_adjusted_close(bars),
        rows.constant_columns(bars),
    ]

    moves = Moves(bars, max_move, max_sigmas)
    verdicts = Verdicts(moves, named_real[usable])
    # A named row that was dropped passes its mark to the next one.
    verdicts.reject(np.diff(np.cumsum(named_false)[usable], prepend=0) > 0, "named as broken")
    judge_ticks(moves, verdicts)
    judge_splits(moves, verdicts)
    halts = judge_pauses(moves, verdicts)
    verdicts.note((moves.large | halts) & ~verdicts.broken, "large move", "kept as real")
    thin, collapses = thin_sessions(moves, verdicts.kept, min_volume)
    report += [verdicts.report(), collapses]

    suspect = np.maximum(verdicts.suspect, refuted_returns(bars))
    bars["broken"] = verdicts.broken | thin | bars.get("broken", False)
    bars["suspect"] = suspect
    return bars, combine(report)
