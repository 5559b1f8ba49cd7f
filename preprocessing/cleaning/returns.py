"""Returns of clean bars as they were known at each row, for anything that an agent observes."""

from typing import Literal

import numpy as np
import pandas as pd

UNDOES_A_TICK = 2
"""The value of `suspect` on a row that refutes its own return and the one before."""


def total_return_price(bars: pd.DataFrame) -> pd.Series:
    """The price that returns are taken from: the adjusted close where there is one."""
    return bars["adj_close" if "adj_close" in bars else "close"].astype(float)


def suspect_rows(bars: pd.DataFrame) -> np.ndarray:
    """Whether each row's return was already known to be false when its bar ended."""
    return refuted_returns(bars) > 0


def trailing_returns(
    bars: pd.DataFrame, window: int, statistic: Literal["std", "sum"], skip: np.ndarray | None = None
) -> pd.Series:
    """A statistic of the latest log returns that were trusted when each bar ended.

    A bad tick looks like a real move until the next row undoes it. So it counts on its own row, and on no
    later one. A row whose return is not counted repeats the row before.

    Args:
        bars: from `clean_prices`, or any table with a `close`.
        window: how many returns; the result is NaN until there are as many.
        statistic: their sample standard deviation, or their sum.
        skip: a mask of further rows whose returns do not count, such as overnight gaps.
    """
    price = total_return_price(bars)
    change = np.diff(np.log(price.where(price > 0).to_numpy()), prepend=np.nan)
    refuted = refuted_returns(bars)
    counted = refuted == 0
    if skip is not None:
        counted &= ~skip
    undone_next = np.append(refuted[1:] == UNDOES_A_TICK, False)
    lasting = counted & ~undone_next

    returns = change[lasting]
    values = np.full(len(bars), np.nan)
    values[lasting] = pd.Series(returns).rolling(window).agg(statistic).to_numpy()
    values = pd.Series(values).ffill().to_numpy(copy=True)

    ticks = np.flatnonzero(counted & undone_next)
    for row, earlier in zip(ticks, np.searchsorted(np.flatnonzero(lasting), ticks), strict=True):
        if earlier >= window - 1:
            seen = np.append(returns[earlier - window + 1 : earlier], change[row])
            values[row] = seen.std(ddof=1) if statistic == "std" else seen.sum()
    return pd.Series(values, bars.index)


def refuted_returns(bars: pd.DataFrame) -> np.ndarray:
    """How many of the latest returns each row shows to be false. A user's own `broken` flags count as one."""
    for name in ("suspect", "broken"):
        if name in bars:
            return bars[name].to_numpy(np.int8)
    return np.zeros(len(bars), np.int8)
