"""``read_prices``: a vendor's price file as bars with standard column names."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .blocks import load_block, to_numbers
from .cells import listing, matches
from .fields import Fields, columns_of_symbol, find_fields
from .grid import Cells
from .keywords import SIGNAL_PREFIX, PriceKeywords, reader
from .layout import Block
from .names import FIELDS, SYMBOL, Names, squashed
from .numerals import numeric_columns
from .repeats import LINE, one_row_a_time
from .stamps import by_time, read_times, split_stamps
from .symbols import instruments, one_instrument, own_symbol
from .vendors import adjusted_close, as_plain_prices, closes_less_splits, factor_column, return_column
from .wide import stock_columns

_PLAIN_FIELDS = {squashed(field) for field in FIELDS}
"""Any other column that the user names in ``columns`` is no price or volume, even if called `vol`."""

ReadBars = Callable[[], pd.DataFrame]


class _Table(NamedTuple):
    """A file's table of prices, as text."""

    block: Block
    stamps: pd.Series
    names: list[str]  # of the columns that are neither the time nor the user's own
    numeric: list[str]  # those of them that hold numbers


@reader(PriceKeywords)
def read_prices(path: Path, keywords: PriceKeywords) -> pd.DataFrame:
    """Read bars: float ``close``, and ``open``, ``high``, ``low``, ``adj_close`` and ``volume`` if there.

    The index is strictly ascending and zone-free: the file's own wall-clock times, or UTC for epoch times.
    ``attrs["timezone"]`` names that clock where it is known. Rows with no close, exact repeats and trades
    summed into one are counted in ``attrs["dropped"]``, which ``clean_prices`` reports. Values are not judged
    here: a zero price is read as zero. What the file leaves open raises ``ValueError``, which names the
    keyword that settles it.

    Args:
        path: a CSV, TSV, Excel or Parquet file, which may be packed, as in ``SPY.csv.gz``.
        {keywords}
    """
    return _one_stock(_load(path, keywords), keywords)


@reader(PriceKeywords)
def price_readers(path: Path, keywords: PriceKeywords) -> Mapping[str | None, ReadBars | None]:
    """For each stock of a file, a function that reads its bars. The key is None if the file names none.

    A column of a wide table that holds no stock's prices has None in place of a function.

    Args:
        path: as for ``read_prices``, or a table with rows or columns for each of several stocks.
        {keywords}
    """
    table = _load(path, keywords)
    block, stamps, names, numeric = table
    cells = block.cells.select(names)
    if keywords.symbol:
        symbol = keywords.symbol if isinstance(keywords.symbol, str) else keywords.symbol[-1]
        return {symbol: partial(_one_stock, table, keywords)}
    filled = set(cells.names_where(cells.filled.sum(axis=0) > 0))
    priced = [name for name in numeric if name in filled]
    if not keywords.close and not Names(names).every(SYMBOL) and (wide := stock_columns(names, priced)):
        return {
            name: fields and partial(_own_columns, table, fields, keywords) for name, fields in wide.items()
        }
    fields = find_fields(names, numeric, _choice(block.cells, names, keywords)[0])
    if long := instruments(cells, stamps, fields):
        return {symbol: partial(_own_rows, table, rows, fields, keywords) for symbol, rows in long.items()}
    return {own_symbol(cells): partial(_one_stock, table, keywords)}


def _load(path: Path, keywords: PriceKeywords) -> _Table:
    block = load_block(path, keywords)
    stamps, names = split_stamps(block.cells, keywords.date)
    if block.cells.width == 1:
        raise ValueError("found one column, but dates and prices take two; check sep=")
    if stamps is None:
        raise ValueError(f"found no dates; pass date= with one of {listing(names)}")
    own = {block.cells.name_like(name, "columns") for name in keywords.columns}
    for name in own.difference(names):
        raise ValueError(f"columns={name!r} is the date column")
    names = [name for name in names if name not in own or squashed(name) in _PLAIN_FIELDS]
    if not names:
        raise ValueError("found dates and times, but no prices")
    is_numeric = set(numeric_columns(block.cells, keywords.missing))
    return _Table(block, stamps, names, [name for name in names if name in is_numeric])


def _own_rows(table: _Table, rows: np.ndarray, fields: Fields, keywords: PriceKeywords) -> pd.DataFrame:
    """The bars of the stock that has these ``rows`` of a long table."""
    cells = table.block.cells.rows(rows).select(table.names)
    return _bars(table.block, cells, table.stamps.iloc[rows], fields, keywords)


def _own_columns(table: _Table, fields: Fields, keywords: PriceKeywords) -> pd.DataFrame:
    """The bars of one stock of a wide table. Blanks before it lists and after it delists are no gaps."""
    cells = table.block.cells.select(fields.columns.values())
    priced = np.flatnonzero(cells.select([fields.columns["close"]]).filled)
    listed = slice(priced[0], priced[-1] + 1) if len(priced) else slice(None)
    return _bars(table.block, cells.rows(listed), table.stamps.iloc[listed], fields, keywords)


def _one_stock(table: _Table, keywords: PriceKeywords) -> pd.DataFrame:
    block, stamps, names, numeric = table
    close, symbols = _choice(block.cells, names, keywords)
    fields = find_fields(names, numeric, close)
    cells = one_instrument(
        block.cells.select(names), stamps, fields, symbols, guess=keywords.duplicates is None
    )
    if len(cells) < len(stamps):
        stamps = stamps.loc[cells.lines]
    return _bars(block, cells, stamps, fields, keywords)


def _choice(cells: Cells, names: list[str], keywords: PriceKeywords) -> tuple[str | None, tuple[str, ...]]:
    """The column and the symbols that the user chose. In a wide table, a symbol stands for a column."""
    symbols = (keywords.symbol,) if isinstance(keywords.symbol, str) else keywords.symbol or ()
    if keywords.close is not None:
        close = cells.name_like(keywords.close, "close")
        if close not in names:
            raise ValueError(f"close={close!r} is the date column, or is among columns=")
        return close, symbols
    if len(symbols) == 1 and not Names(names).every(SYMBOL):
        found = columns_of_symbol(names, symbols[0])
        if len(found) == 1:
            return found[0], ()
    return None, symbols


def _bars(
    block: Block, cells: Cells, stamps: pd.Series, fields: Fields, keywords: PriceKeywords
) -> pd.DataFrame:
    """The bars of one instrument, whose rows of ``block`` are ``cells`` and have the times ``stamps``."""
    columns = dict(fields.columns)
    factor = factor_column(cells.names, columns)
    if factor is not None:
        columns["factor"] = factor
    bars = to_numbers(block, cells.select(columns.values()), keywords).set_axis(list(columns), axis=1)
    bars = as_plain_prices(bars, block.cells.names, columns["close"])
    priced = bars["close"].notna().to_numpy()
    if not priced.any():
        raise ValueError(f"column {columns['close']!r} holds no prices; pass close=")
    bars[LINE] = cells.lines
    signals = [SIGNAL_PREFIX + name for name in keywords.columns]
    if signals:
        own = block.cells.select(block.cells.name_like(name, "columns") for name in keywords.columns)
        bars[signals] = to_numbers(block, own.rows(own.lines.searchsorted(cells.lines)), keywords).to_numpy()
    returns = return_column(cells.names, columns)
    if returns is not None:  # letters stand for none
        bars["return"] = pd.to_numeric(cells.column(returns), errors="coerce").to_numpy(float)

    if not priced.all():
        dated = priced | matches(stamps, r"\d")  # rows with no close still help to tell day from month
        bars = bars[dated]
        stamps = stamps[dated]
    times = read_times(stamps, keywords)
    if times.folded and keywords.duplicates is None:
        raise ValueError(f"it trades through the hour that repeats in {times.timezone}; pass timezone='UTC'")
    bars = by_time(bars, times)
    dropped = {}
    if not priced.all():
        undated = pd.DatetimeIndex([pd.NaT] * (len(cells) - len(bars)))
        dropped["no close"] = bars.index[bars["close"].isna()].append(undated)
        bars = bars.dropna(subset="close")
    if factor is not None:
        bars["adj_close"] = adjusted_close(bars["close"], bars.pop("factor"), factor)

    bars, repeats = one_row_a_time(bars, fields, keywords.duplicates)
    if returns is not None:
        bars["adj_close"] = closes_less_splits(bars["close"], bars["return"])
    present = [field for field in FIELDS if field in bars and bars[field].notna().any()]
    bars = bars[present + signals]
    _note_dropped(bars, dropped | repeats)
    return bars


def _note_dropped(bars: pd.DataFrame, dropped: dict[str, pd.Index]) -> None:
    """Each problem's times are one string, because pandas copies ``attrs`` deeply at every operation."""
    for problem, times in dropped.items():
        bars.attrs.setdefault("dropped", {})[problem] = len(times)
        bars.attrs.setdefault("dropped_times", {})[problem] = " ".join(times.to_numpy("M8[us]").astype(str))
