"""Ordinary tables of best quotes, of trades, or of both, with named columns."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..reading import names
from ..reading.blocks import load_block, to_numbers
from ..reading.cells import MOST, listing, matches, refuse, share
from ..reading.grid import Cells
from ..reading.layout import Block
from ..reading.names import Names, aliases
from ..reading.stamps import read_times, split_stamps
from .events import SECOND, Events
from .keywords import BookKeywords
from .quotes import Priced, Quotes, merged, trade_events
from .text import Order, numbers

_BID = aliases("bid, bid px, best bid, bp")
_ASK = aliases("ask, ask px, best ask, offer, ofr, best offer, ap")
_SIZE_WORDS = aliases("size, sz, siz, qty, quantity, volume, vol, amount")
_BID_SIZE = (*(side + word for side in _BID for word in _SIZE_WORDS), "bs")
_ASK_SIZE = (*(side + word for side in _ASK for word in _SIZE_WORDS), "as")
_PRICE = aliases("price, trade, last, px, trade px, last px")
_SIZE = (*(start + word for start in ("", "trade", "last") for word in _SIZE_WORDS), "shares")
_VENUE = aliases("venue, exchange, ex, exch")
_OFF_EXCHANGE = r"(?i)^(d|finra.*|.*trf.*|adf|dark|off.?exchange)$"
_TIME_OF_DAY = r"^\d\d?:\d\d(:\d\d([.,]\d+)?)?$"
_AFTER_MIDNIGHT = r"^\d{1,8}([.,]\d+)?$"  # too short to count from 1970
_SECONDS_A_DAY = 24 * 3600


class Table(NamedTuple):
    """A table's events, what they are, and its instrument if it names one."""

    events: Events
    has_quotes: bool
    has_trades: bool
    symbol: str | None


def read_named_table(path: Path, midnight: int, keywords: BookKeywords) -> Table:
    """The quotes and trades of a table. Times of day with no date are counted from `midnight`."""
    block = load_block(path, keywords)
    cells, symbol = _one_instrument(block.cells, keywords.symbol)
    header = Names(cells.names)
    quote_names = _found(header, _BID, _BID_SIZE, _ASK, _ASK_SIZE)
    trade_names = _found(header, _PRICE, _SIZE)
    if not quote_names and (not trade_names or header.best(_BID)):
        raise ValueError(
            f"its columns {listing(cells.names)} are no layout of LOBSTER, Databento or Lean. A table of "
            "quotes needs columns named time, bid, bid_size, ask and ask_size, and one of trades time, price "
            "and size"
        )
    time = _times(block, cells, midnight, keywords)

    events = Events.of([], [])
    if quote_names:
        events = _quotes(time, to_numbers(block, cells.select(quote_names), keywords))
    if trade_names:
        off_exchange = np.zeros(len(cells), bool)
        for name in header.best(_VENUE):
            off_exchange |= matches(cells.column(name), _OFF_EXCHANGE)
        columns = to_numbers(block, cells.select(trade_names), keywords)
        given = columns.notna().any(axis=1).to_numpy()
        price, size = (columns.loc[given, name] for name in trade_names)
        events = merged(events, trade_events(time[given], Priced.read(price, size), off_exchange[given]))
    return Table(events, bool(quote_names), bool(trade_names), symbol)


def _found(header: Names, *wanted: tuple[str, ...]) -> list[str]:
    """The column for each list of names, or none if any is missing."""
    found = [header.best(each) for each in wanted]
    if not all(found):
        return []
    for columns in found:
        if len(columns) > 1:
            raise ValueError(f"the columns {listing(columns)} mean the same; remove or rename all but one")
    return [columns[0] for columns in found]


def _one_instrument(cells: Cells, wanted: str | None) -> tuple[Cells, str | None]:
    named = Names(cells.names).best((*names.SYMBOL, "sym", "symroot"))
    if not named:
        return cells, None
    symbols = cells.column(named[0])
    symbol = wanted or str(symbols.iloc[0])
    is_own = (symbols == symbol).to_numpy(bool)
    if wanted is None:
        refuse(symbols, ~is_own, f"is another instrument than {symbol!r}; pass symbol= with one")
    if not is_own.any():
        raise ValueError(f"symbol={symbol!r} is not among {listing(symbols.unique())}")
    return cells.rows(is_own), symbol


def _quotes(time: np.ndarray, columns: pd.DataFrame) -> Events:
    """A side whose two cells are empty has not changed."""
    sides = []
    given = []
    for price, size in (columns.columns[:2], columns.columns[2:]):
        has_side = columns[[price, size]].notna().any(axis=1)
        sides.append(Priced.read(columns[price].where(has_side, 0), columns[size].where(has_side, 0)))
        given.append(has_side.to_numpy())
    bids, asks = sides
    has_bid, has_ask = given
    is_one_sided = (bids.price == 0) != (asks.price == 0)
    if is_one_sided.mean() > MOST:  # as in Lean's files, zeros stand for the side that did not change
        has_bid = bids.price > 0
        has_ask = asks.price > 0
    return Quotes().changes(time, bids, asks, has_bid, has_ask)


def _times(block: Block, cells: Cells, midnight: int, keywords: BookKeywords) -> np.ndarray:
    """Each row's time in nanoseconds."""
    header = Names(cells.names)
    candidates = header.every(dict.fromkeys((*names.DATE, *names.TIME)))
    stamps = cells.column(candidates[0]) if len(candidates) == 1 and keywords.date is None else None
    if stamps is not None and share(stamps, _TIME_OF_DAY) > MOST:
        refuse(stamps, ~matches(stamps, _TIME_OF_DAY), "is not a time of day")
        in_full = stamps.str.replace(",", ".").str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
        time = midnight + pd.to_timedelta(in_full).to_numpy("m8[ns]").view(np.int64)
    elif stamps is not None and share(stamps, _AFTER_MIDNIGHT) > MOST:
        counted = to_numbers(block, cells.select(candidates), keywords)[candidates[0]]
        to_the_second = 1000 if counted.median() > _SECONDS_A_DAY else 1
        values = numbers(counted, 0, _SECONDS_A_DAY * to_the_second, "a time after midnight")
        time = midnight + np.round(values * (SECOND // to_the_second)).astype(np.int64)
    else:
        stamps, _ = split_stamps(cells, keywords.date)
        if stamps is None:
            raise ValueError(f"no column among {listing(cells.names)} holds times; pass date= with its name")
        time = read_times(stamps, keywords).stamps.as_unit("ns").to_numpy().view(np.int64)
    Order().check(stamps, time)
    return time
