"""Several stocks' tables as the one that a run folder keeps, and their markets as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ....envs.markets import History, Pooled, Sessions

if TYPE_CHECKING:
    import pandas as pd

SYMBOL = "symbol"
_NOT_IN_EVERY_FILE = ("quoted_price", "open", "volume")


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """All the rows in order of time, with the column `symbol`. One stock's table stays as it is."""
    import pandas as pd

    first, *others = tables.values()
    if not others:
        return first
    times = first.index.append([table.index for table in others])
    order = np.argsort(times.to_numpy(), kind="stable")
    codes = np.repeat(np.arange(len(tables)), [len(table) for table in tables.values()])
    columns: dict[str, object] = {SYMBOL: pd.Categorical.from_codes(codes[order], pd.Index(list(tables)))}
    for name in dict.fromkeys(name for table in tables.values() for name in table.columns):
        parts = [table[name] if name in table else np.full(len(table), np.nan) for table in tables.values()]
        columns[name] = np.concatenate(parts)[order]
    return pd.DataFrame(columns, times[order], copy=False)


def unstacked(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """The table of the stock that has these rows of a stacked one, with the columns that it had."""
    own = table.take(rows)
    lacking = [name for name in _NOT_IN_EVERY_FILE if name in own and own[name].isna().to_numpy().all()]
    return own.drop(columns=[SYMBOL, *lacking])


def pooled(
    symbols: Iterable[str], market_of: Callable[[str], History | Sessions | None], *, scattered: bool = False
) -> Pooled:
    """The stocks' episodes together. For one with none, `market_of` gives None or raises the reason."""
    markets = {}
    absent = {}
    for symbol in symbols:
        try:
            market = market_of(symbol)
        except ValueError as error:
            absent[symbol] = str(error)
            continue
        if market is None:
            absent[symbol] = "it has no rows to play then"
        else:
            markets[symbol] = market
    if not markets:
        symbol, why = next(iter(absent.items()))
        raise ValueError(f"no stock has an episode; for {symbol}, {why}")
    return Pooled(markets, scattered=scattered, absent=absent)
