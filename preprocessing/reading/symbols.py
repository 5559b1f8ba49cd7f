"""Telling the instruments of a long table apart, so that two are never spliced into one series."""

import re

import pandas as pd

from .cells import listing
from .fields import Fields
from .grid import Cells
from .names import SYMBOL, Names, aliases, words

_MAYBE_SYMBOL = aliases(  # these may also change along one series, as a future's contract does
    "instrument id, instrument, security, sym, stock, firm, asset, pair, contract, code, name, "
    "company, isin, cusip, sedol, gvkey, secid, 代码"
)
_TRADE_DETAIL = re.compile(r"side|exchange|venue|cond|id$|seq|maker|flag|type|action")
_FRACTION = r"^[-+]?\d*[.,]\d+"
_TURNOVER = 2  # a table may hold this many times as many instruments as it has at any one time


def symbol_column(cells: Cells, stamps: pd.Series, fields: Fields, guess: bool) -> str | None:
    """The column that tells the table's instruments apart, or None if it holds only one.

    Args:
        cells: the table, less the columns of its time.
        stamps: each row's time, as text.
        fields: its columns of prices and volume.
        guess: whether a column of any name will do, if it accounts for the rows that share a time.
    """
    names = Names(cells.names)
    for name in names.every(SYMBOL)[:1]:
        if len(_symbols(cells, name)) > 1:
            return name
    named = names.every(SYMBOL + _MAYBE_SYMBOL)
    unnamed = _other_labels(cells, fields) if guess else []
    if not (named or unnamed):
        return None
    rows_at_a_time = stamps.value_counts()
    if rows_at_a_time.max() == 1:
        return None
    for name in named:
        if _count_distinct(stamps, cells.column(name)) > len(rows_at_a_time):
            return name
    closes = cells.column(fields.columns["close"])
    for name in unnamed:
        labels = cells.column(name)
        if labels.nunique() <= _TURNOVER * rows_at_a_time.max():
            pair_count = _count_distinct(stamps, labels)
            if len(rows_at_a_time) < pair_count == _count_distinct(stamps, labels, closes):
                return name
    return None


def one_instrument(cells: Cells, stamps: pd.Series, fields: Fields, symbol: str | None, guess: bool) -> Cells:
    """The rows of ``symbol``, or all if it is None and there is one instrument. See ``symbol_column``."""
    if symbol is not None:
        cells = _rows_of(symbol, cells, stamps, fields)
        stamps = stamps.loc[cells.lines]
    column = symbol_column(cells, stamps, fields, guess)
    if column is not None:
        choices = listing(_symbols(cells, column))
        raise ValueError(
            f"column {column!r} tells several instruments apart; pass symbol= with one of {choices}"
        )
    return cells


def _rows_of(symbol: str, cells: Cells, stamps: pd.Series, fields: Fields) -> Cells:
    candidates = Names(cells.names).every(SYMBOL + _MAYBE_SYMBOL)
    telling = symbol_column(cells, stamps, fields, guess=True)
    if telling is not None:
        candidates.insert(0, telling)
    if not candidates:
        raise ValueError(f"found no symbol column, and no column for symbol={symbol!r}")
    for name in candidates:
        rows = (cells.column(name) == symbol).to_numpy(bool)
        if rows.any():
            return cells.rows(rows)
    choices = listing(_symbols(cells, candidates[0]))
    raise ValueError(f"column {candidates[0]!r} has no {symbol!r}; pass symbol= with one of {choices}")


def _symbols(cells: Cells, name: str) -> list[str]:
    return [symbol for symbol in cells.column(name).unique().tolist() if symbol]


def _other_labels(cells: Cells, fields: Fields) -> list[str]:
    """The columns of words or whole numbers, less the fields and what merely describes a trade."""
    names = [name for name in cells.names if name not in fields.columns.values()]
    if fields.like_trades:
        names = [name for name in names if not _TRADE_DETAIL.search(" ".join(words(name)))]
    if not names:
        return []
    others = cells.select(names)
    return others.names_where(others.sample.share(_FRACTION) == 0)


def _count_distinct(*columns: pd.Series) -> int:
    return len(pd.concat(columns, axis=1, ignore_index=True).drop_duplicates())
