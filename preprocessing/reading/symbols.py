"""Telling the instruments of a long table apart, so that two are never spliced into one series."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .cells import listing, refuse
from .fields import Fields
from .grid import Cells
from .names import SYMBOL, Names, aliases, words

_IDENTIFIER = aliases("gvkey, secid, isin, cusip, sedol")
_NAME = aliases(
    "instrument, security, sym, stock, firm, asset, pair, code, name, company, company name, security name, "
    "stock name, comnam, conm, 代码"
)
_CONTRACT = aliases("instrument id, contract")  # these change along one series, as a future is rolled
_MAYBE_SYMBOL = _IDENTIFIER + _NAME + _CONTRACT
_TRADE_DETAIL = re.compile(r"side|exchange|venue|cond|id$|seq|maker|flag|type|action")
_LEGAL_FORM = re.compile(r"[ ,]+(?:inc|corp|corporation|co|ltd|plc)\.?$")
_FRACTION = r"^[-+]?\d*[.,]\d+"
_TURNOVER = 2  # a table may hold this many times as many instruments as it has at any one time


def _concurrent_column(cells: Cells, stamps: pd.Series, fields: Fields, guess: bool) -> str | None:
    """The column that tells apart instruments that have rows at the same times, if there are any.

    Args:
        cells: the table, less the columns of its time.
        stamps: each row's time, as text.
        fields: its columns of prices and volume.
        guess: whether a column of any name will do, if it accounts for the rows that share a time.
    """
    named = Names(cells.names).every(SYMBOL + _MAYBE_SYMBOL)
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


def _changing_column(cells: Cells) -> str | None:
    """The column that names more than one instrument, whether or not their times overlap.

    The most lasting identifier that the table has decides, so a change of name under one PERMNO is none.
    """
    names = Names(cells.names)
    for name in names.every(SYMBOL + _IDENTIFIER):
        if symbols := _symbols(cells, name):
            return name if len(symbols) > 1 else None
    for name in names.every(_NAME):
        if len({_without_legal_form(symbol) for symbol in _symbols(cells, name)}) > 1:
            return name
    return None


def _without_legal_form(name: str) -> str:
    return _LEGAL_FORM.sub("", name.lower())


def instruments(cells: Cells, stamps: pd.Series, fields: Fields) -> dict[str, np.ndarray]:
    """The positions of each instrument's rows, if a column's name says that it tells several apart."""
    column = _changing_column(cells) or _concurrent_column(cells, stamps, fields, guess=False)
    if column is None:
        return {}
    symbols = cells.column(column)
    has_close = cells.select([fields.columns["close"]]).filled[:, 0]
    refuse(symbols, (symbols == "").to_numpy(bool) & has_close, "names no stock")
    spellings: defaultdict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for symbol, rows in symbols.groupby(symbols).indices.items():
        spellings[symbol_key(str(symbol))][str(symbol)] = np.asarray(rows)
    spellings.pop("", None)
    found = {}
    for rows_of in spellings.values():
        commonest = max(rows_of, key=lambda spelling: len(rows_of[spelling]))
        found[commonest] = np.sort(np.concatenate(list(rows_of.values())))
    return found


def symbol_key(symbol: str) -> str:
    """What the spellings of one symbol share, such as `brk.b` and `BRK.B.`."""
    return unicodedata.normalize("NFKC", symbol).upper().rstrip(".\0")


def own_symbol(cells: Cells) -> str | None:
    """What the symbol column of one instrument's table calls it, if there is one."""
    for name in Names(cells.names).every(SYMBOL):
        if symbols := _symbols(cells, name):
            return symbols[0]
    return None


def one_instrument(
    cells: Cells, stamps: pd.Series, fields: Fields, symbols: Sequence[str], guess: bool
) -> Cells:
    """The rows of the instrument that goes by ``symbols``; with none, all rows if they are of one.

    The other arguments are those of ``_concurrent_column``.
    """
    if symbols:
        cells = _rows_of(symbols, cells, stamps, fields)
        stamps = stamps.loc[cells.lines]
    changing = _changing_column(cells) if len(symbols) < 2 else None
    column = changing or _concurrent_column(cells, stamps, fields, guess)
    if column is None:
        return cells
    choices = listing(_symbols(cells, column))
    renamed = ", or with a list of them if they are one that was renamed" if stamps.is_unique else ""
    raise ValueError(
        f"column {column!r} tells several instruments apart; pass symbol= with one of {choices}{renamed}"
    )


def _rows_of(symbols: Sequence[str], cells: Cells, stamps: pd.Series, fields: Fields) -> Cells:
    candidates = Names(cells.names).every(SYMBOL + _MAYBE_SYMBOL)
    telling = _changing_column(cells) or _concurrent_column(cells, stamps, fields, guess=True)
    if telling is not None:
        candidates.insert(0, telling)
    if not candidates:
        raise ValueError(f"found no symbol column, and no column for symbol={symbols[0]!r}")
    for name in candidates:
        if set(symbols) <= set(_symbols(cells, name)):
            return cells.rows(cells.column(name).isin(symbols).to_numpy(bool))
    choices = _symbols(cells, candidates[0])
    absent = next(symbol for symbol in symbols if symbol not in choices)
    raise ValueError(
        f"column {candidates[0]!r} has no {absent!r}; pass symbol= with one of {listing(choices)}"
    )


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
