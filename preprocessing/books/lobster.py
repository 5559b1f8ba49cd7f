"""LOBSTER's messages, with or without the file that shows the book after each."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..reading.cells import refuse
from ..reading.names import Names, aliases
from .events import ASK, BID, FINEST, MAX_PRICE, MAX_SIZE, SECOND, Events, Feed, Kind, gathered
from .orders import Messages, Orders
from .snapshots import Levels, Snapshots
from .text import NUMBER, Column, Order, Text, batches, numbers, whole_numbers

_NAMES = {  # in LOBSTER's own order
    "time": aliases("time, seconds, timestamp, sec"),
    "type": aliases("type, event type, event, message type, order type"),
    "order id": aliases("order id, id, order, ref"),
    "size": aliases("size, volume, quantity, qty, shares"),
    "price": aliases("price, px"),
    "direction": aliases("direction, side, trade direction, dir"),
}
_PRICE_UNIT = 10_000  # to the dollar
_LEVEL_FIELDS = ("ask price", "ask size", "bid price", "bid size")
_HALT_TYPE = 7
_KINDS = np.array(
    [0, Kind.ADD, Kind.CANCEL, Kind.CANCEL, Kind.EXECUTE, Kind.TRADE, Kind.OFF_EXCHANGE, Kind.HALT]
)
"""By type, from 1: new, part cancelled, deleted, executed, hidden order executed, auction and halt."""
_TRADING_RESUMES = 1  # a halt's price: -1 halts, 0 resumes only quoting
_LEVELS_IN_NAME = re.compile(r"message_(\d+)", re.IGNORECASE)

_MOST_UNKNOWN = 0.05
"""Of removals, the share that may name orders which the file never added. With more, messages alone give a
wrong book: the file starts in the middle of a day, or shows too few levels."""
_FEW_UNKNOWN = 20


def is_messages(text: Text) -> bool:
    """Whether a file looks like LOBSTER's messages."""
    if _named_positions(text):
        return True
    if len(text.first) not in (len(_NAMES), len(_NAMES) + 1):  # newer files add the market maker's id
        return False
    if "message" in text.path.name.lower():
        return True
    return not text.header and text.first[1] in "1234567" and text.first[5] in ("1", "-1")


def _named_positions(text: Text) -> list[int] | None:
    header = Names(text.header)
    found = [header.best(names) for names in _NAMES.values()]
    return [text.header.index(names[0]) for names in found] if all(found) else None


def read_messages(text: Text, midnight: int, has_book: bool) -> Feed:
    """A day's messages.

    Args:
        text: the file.
        midnight: of its day, in nanoseconds.
        has_book: whether `with_book` will follow. There is then one event for each row.
    """
    orders = Orders(keep_unknown=has_book)
    events = gathered(_message_batches(text, midnight, orders))
    named = _LEVELS_IN_NAME.search(text.path.name)
    feed = Feed(events, levels=max(int(named[1]), 1) if named else None, has_orders=True)
    if has_book:
        return feed
    if orders.unknown > max(_FEW_UNKNOWN, _MOST_UNKNOWN * orders.removals):
        raise ValueError(
            f"{orders.unknown:,} of {orders.removals:,} cancels and executions name orders that the file "
            "never added, so the book cannot be rebuilt from it alone; put its book file beside it, with the "
            "same name but 'orderbook' for 'message'"
        )
    feed.left_out = Counter({"removals of orders from before the file": orders.unknown})
    return feed


def _message_batches(text: Text, midnight: int, orders: Orders) -> Iterator[Events]:
    positions = _named_positions(text) or range(len(_NAMES))
    columns = {name: Column(position, NUMBER) for name, position in zip(_NAMES, positions, strict=True)}
    in_order = Order()
    for rows in batches(text, columns):
        seconds = numbers(rows["time"], 0, 24 * 3600, "a time in seconds after midnight")
        time = midnight + np.round(seconds * SECOND).astype(np.int64)
        in_order.check(rows["time"], time)
        yield orders.follow(time, _messages(rows), rows["order id"].astype("Int64"))


def _messages(rows: pd.DataFrame) -> Messages:
    kind = _KINDS[whole_numbers(rows["type"], 1, _HALT_TYPE, "a type of message, from 1 to 7")]
    is_halt = kind == Kind.HALT
    price = whole_numbers(rows["price"], -1, MAX_PRICE * _PRICE_UNIT, "a price in dollars times 10,000")
    refuse(rows["price"], (price <= 0) & ~is_halt, "is not a price")
    size = whole_numbers(rows["size"], 0, MAX_SIZE, "a whole number of shares")
    refuse(rows["size"], (size == 0) & (kind < Kind.HALT), "is no shares")
    side = whole_numbers(rows["direction"], ASK, BID, "1 or -1")
    refuse(rows["direction"], (side == 0) & (kind < Kind.TRADE), "is not 1 or -1")
    order = whole_numbers(rows["order id"], -1, 2**53, "an order's id")

    kind[is_halt & (price == _TRADING_RESUMES)] = Kind.RESUME
    price[is_halt] = 0
    side[is_halt] = 0
    return Messages(kind, order, side, price * (FINEST // _PRICE_UNIT), size)


def with_book(feed: Feed, text: Text) -> None:
    """Add what only the book file shows: the starting book, and levels that enter or leave the view."""
    has_index = len(text.header) > 0 and not text.header[0]  # as pandas saves a table
    depth = (len(text.first) - has_index) // len(_LEVEL_FIELDS)
    if not depth:
        raise ValueError("a book file has four columns for each level: " + ", ".join(_LEVEL_FIELDS))
    names = [f"{name} {level}" for level in range(1, depth + 1) for name in _LEVEL_FIELDS]
    columns = {name: Column(position, NUMBER) for position, name in enumerate(names, start=has_index)}
    positions = [np.empty(0, np.int32)]
    changes = gathered(_book_batches(batches(text, columns), feed.events, positions))
    feed.events = feed.events.inserted(np.concatenate(positions), changes)
    feed.levels = depth


def _book_batches(
    book: Iterator[pd.DataFrame], messages: Events, positions: list[np.ndarray]
) -> Iterator[Events]:
    """The changes that the messages do not explain. Their places among them are added to `positions`."""
    snapshots = Snapshots()
    done = 0
    for rows in book:
        causes = messages.between(done, done + len(rows))
        if len(causes.time) < len(rows):
            raise ValueError(f"line {rows.index[len(causes.time)]} has no message: the other file ends first")
        changed, changes = snapshots.changes(causes.time, _levels(rows), rows.index.to_numpy(), causes)
        positions.append((done + changed + 1).astype(np.int32))
        done += len(rows)
        yield changes
    if done < len(messages.time):
        raise ValueError(f"it ends after {done:,} rows, but there are {len(messages.time):,} messages")


def _levels(rows: pd.DataFrame) -> Levels:
    largest = MAX_PRICE * _PRICE_UNIT
    prices = [
        whole_numbers(rows[name], -largest, largest, "a price times 10,000") for name in rows.columns[::2]
    ]
    sizes = [
        whole_numbers(rows[name], 0, MAX_SIZE, "a whole number of shares") for name in rows.columns[1::2]
    ]

    def by_side(columns: list[np.ndarray]) -> np.ndarray:
        return np.stack([np.column_stack(columns[1::2]), np.column_stack(columns[::2])], axis=1)

    return Levels(by_side(prices) * (FINEST // _PRICE_UNIT), by_side(sizes))
