"""Databento's orders (mbo) and books of 1 or 10 levels (mbp-1, mbp-10), as CSV or DBN."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from databento_dbn import F_SNAPSHOT, F_TOB, UNDEF_PRICE

from ..reading.cells import listing, refuse
from .events import ASK, BID, FINEST, MAX_PRICE, MAX_SIZE, NO_SIDE, Events, Feed, Kind, gathered
from .keywords import BookKeywords
from .orders import Action, Messages, Orders
from .snapshots import Levels, Snapshots
from .text import (
    LABEL,
    NUMBER,
    STAMP,
    WHOLE,
    Column,
    Order,
    Text,
    batches,
    identifiers,
    numbers,
    whole_numbers,
)

_TIME = "ts_recv"  # the only stamp that Databento keeps in order, and the first at which a trader could know
_LATEST = 4.2e18  # nanoseconds: 2103
_SIDES = {"B": BID, "A": ASK, "N": NO_SIDE}
_ACTIONS = {
    "A": Kind.ADD,
    "C": Kind.CANCEL,
    "M": Action.MODIFY,
    "R": Kind.CLEAR,
    "T": Kind.TRADE,
    "F": Action.FILL,
    "N": Action.NOTHING,
}
_FIXED_POINT = 1e7
"""A file with such a price writes them times 1e9: that is one cent, and no price in currency is so high."""


class _Rows(NamedTuple):
    """A batch of one instrument's rows, with the columns that all schemas share already checked."""

    cells: pd.DataFrame
    time: np.ndarray
    action: np.ndarray
    side: np.ndarray
    size: np.ndarray
    to_finest: int  # what the file's prices are multiplied by

    def prices(self, name: str, needed: np.ndarray) -> np.ndarray:
        """A column of prices in parts of `FINEST`; 0 in the rows where none is `needed`."""
        largest = MAX_PRICE * FINEST / self.to_finest
        values = numbers(self.cells[name].where(needed, 0), -largest, largest, "a price")
        return np.round(values * self.to_finest).astype(np.int64)


def is_databento(text: Text) -> bool:
    """Whether a file has the columns that Databento's schemas of events share."""
    return {_TIME, "action", "side", "price", "size"} <= set(text.header)


def read_databento(text: Text, keywords: BookKeywords) -> Feed:
    """The file's events, on the clock of `keywords.timezone` or else in UTC."""
    symbols: list[str] = []
    depth = sum(name.startswith("bid_px_") for name in text.header)
    if depth:
        levels = [f"{level:02}" for level in range(depth)]
        names = [
            f"{side}_{field}_{level}" for side in ("bid", "ask") for field in ("px", "sz") for level in levels
        ]
        rows = _rows(text, dict.fromkeys(names, NUMBER), keywords.symbol, symbols)
        feed = Feed(gathered(_book_batches(rows, levels)), levels=depth)
    elif "order_id" in text.header:
        rows = _rows(text, {"order_id": WHOLE, "flags": NUMBER}, keywords.symbol, symbols)
        orders = Orders(keep_unknown=False)
        feed = Feed(gathered(_order_batches(rows, orders)), levels=None, has_orders=True)
        feed.left_out = Counter({"removals of orders from before the file": orders.unknown})
    else:
        raise ValueError("it shows no book; use one of Databento's schemas mbo, mbp-10 and mbp-1")
    feed.symbol = symbols[0] if symbols else None
    if keywords.timezone:
        feed.events = feed.events._replace(time=_local(feed.events.time, keywords.timezone))
    return feed


def _local(utc: np.ndarray, timezone: str) -> np.ndarray:
    stamps = pd.DatetimeIndex(utc.view("M8[ns]"), tz="UTC").tz_convert(timezone).tz_localize(None)
    if not stamps.is_monotonic_increasing:
        raise ValueError(f"it runs through the hour that repeats in {timezone}; leave out timezone=")
    return stamps.to_numpy("M8[ns]").view(np.int64)


def _rows(text: Text, own: Mapping[str, object], wanted: str | None, symbols: list[str]) -> Iterator[_Rows]:
    """The file's batches with a schema's `own` columns. The instrument's name is added to `symbols`."""
    is_raw = text.first[text.header.index(_TIME)].isdigit()
    types = {
        _TIME: WHOLE if is_raw else STAMP,
        "action": LABEL,
        "side": LABEL,
        "price": NUMBER,
        "size": NUMBER,
    }
    if missing := [name for name in own if name not in text.header]:
        raise ValueError(f"it lacks the columns {listing(missing)}")
    naming = _naming_column(text)
    types = types | dict(own) | dict.fromkeys(naming, LABEL)
    columns = {name: Column(text.header.index(name), type_) for name, type_ in types.items()}

    in_order = Order()
    to_finest = None
    for cells in batches(text, columns):
        if naming:
            cells = _one_instrument(cells, naming[0], wanted, symbols)
        if cells.empty:
            continue
        numbers(cells[_TIME], 1, _LATEST, "a time")
        time = identifiers(cells[_TIME])
        in_order.check(
            cells[_TIME] if is_raw else pd.Series(time.view("M8[ns]"), cells.index, name=_TIME), time
        )
        to_finest = to_finest or (1 if cells["price"].abs().median() >= _FIXED_POINT else FINEST)
        size = whole_numbers(cells["size"], 0, MAX_SIZE, "a whole number of shares or contracts")
        yield _Rows(
            cells, time, _coded(cells["action"], _ACTIONS), _coded(cells["side"], _SIDES), size, to_finest
        )


def _naming_column(text: Text) -> list[str]:
    """The column that tells instruments apart, if any does."""
    first = dict(zip(text.header, text.first, strict=True))
    return [name for name in ("symbol", "instrument_id") if first.get(name)][:1]


def _one_instrument(cells: pd.DataFrame, column: str, wanted: str | None, symbols: list[str]) -> pd.DataFrame:
    if wanted is not None:
        symbols[:] = [wanted]
        return cells[cells[column] == wanted]
    if not symbols:
        symbols.append(str(cells[column].iloc[0]))
    is_other = (cells[column] != symbols[0]).to_numpy()
    refuse(cells[column], is_other, f"is another instrument than {symbols[0]!r}; pass symbol= with one")
    return cells


def _coded(cells: pd.Series, codes: Mapping[str, int]) -> np.ndarray:
    known = [written for written in cells.cat.categories if written.strip() in codes]
    refuse(cells, ~cells.isin(known).to_numpy(), f"is not one of {', '.join(codes)}")
    by_category = np.array([codes.get(written.strip(), 0) for written in cells.cat.categories], np.int64)
    return by_category[cells.cat.codes.to_numpy()]


def _order_batches(batches: Iterator[_Rows], orders: Orders) -> Iterator[Events]:
    for rows in batches:
        flags = whole_numbers(rows.cells["flags"], 0, 255, "a set of flags")
        refuse(
            rows.cells["flags"], flags & F_TOB > 0, "marks a best quote and not an order; use schema mbp-1"
        )
        action = rows.action.copy()
        has_side = rows.side != NO_SIDE
        rests = np.isin(action, (Kind.ADD, Kind.CANCEL, Action.MODIFY))
        refuse(rows.cells["side"], rests & ~has_side, "is no side for an order")
        refuse(rows.cells["size"], (action == Kind.ADD) & (rows.size == 0), "is no size for an order")
        action[(action == Kind.TRADE) & has_side] = Action.NOTHING  # its fills follow, order by order
        action[(action == Action.FILL) & ~has_side] = Action.NOTHING  # an auction's, which the trade has told
        action[(action == Kind.ADD) & (flags & F_SNAPSHOT > 0)] = Action.MODIFY  # it may be known already

        price = rows.prices("price", needed=~np.isin(action, (Kind.CLEAR, Action.NOTHING)))
        ids = rows.cells["order_id"]
        yield orders.follow(rows.time, Messages(action, identifiers(ids), rows.side, price, rows.size), ids)


def _book_batches(batches: Iterator[_Rows], levels: list[str]) -> Iterator[Events]:
    snapshots = Snapshots()
    for rows in batches:
        shape = (len(rows.time), 2, len(levels))
        shown = Levels(np.empty(shape, np.int64), np.empty(shape, np.int64))
        for column, side in enumerate(("bid", "ask")):
            for depth, level in enumerate(levels):
                size = whole_numbers(rows.cells[f"{side}_sz_{level}"], 0, MAX_SIZE, "a whole size")
                shown.size[:, column, depth] = size
                shown.price[:, column, depth] = rows.prices(f"{side}_px_{level}", needed=size > 0)
        changed, changes = snapshots.changes(rows.time, shown, rows.cells.index.to_numpy())

        traded = (rows.action == Kind.TRADE) & (rows.cells["price"] != UNDEF_PRICE).to_numpy()
        price = rows.prices("price", needed=traded)[traded]
        resting_side = -rows.side[traded]  # a trade carries the aggressor's
        trades = Events.of(rows.time[traded], Kind.TRADE, resting_side, price, rows.size[traded])
        yield changes.inserted(np.searchsorted(changed, np.flatnonzero(traded)), trades)
