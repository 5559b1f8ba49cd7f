"""Lean's tick files for US shares: a day's best quotes in one file, and its trades in another."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..reading.cells import refuse
from .events import DAY, SECOND, Events, Kind
from .quotes import Priced, Quotes, trade_events
from .text import LABEL, NUMBER, Column, Order, Text, batches, numbers

REGULAR_HOURS = (9 * 60 + 30, 16 * 60)  # minutes after midnight in New York

_QUOTE_COLUMNS = ("time", "bid", "bid size", "ask", "ask size", "venue", "condition", "suspicious")
_TRADE_COLUMNS = ("time", "price", "size", "venue", "condition", "suspicious")
_MILLISECOND = SECOND // 1000
_PRICE_UNIT = 10_000  # to the dollar
_OFF_EXCHANGE_VENUE = "D"  # FINRA's reporting facilities

_NOT_FROM_A_QUEUE = {
    "cash": 1,
    "next day": 2,
    "seller's option": 3,
    "opening auction": 6,
    "closing auction": 7,
    "reopening auction": 8,
    "derivatively priced": 9,
    "reported late": 11,
    "out of sequence": 14,
    "tied to an option": 18,
    "average price": 20,
    "cross": 21,
    "official close": 24,
    "prior reference price": 25,
    "official open": 26,
}
"""The bits of a trade's condition that say that it met no order resting at that time."""
_HALTED = {
    "news released": 4,
    "news pending": 5,
    "imbalance": 7,
    "volatility pause": 9,
    "related security": 12,
}
"""The bits of a quote's condition that say that trading has stopped."""


def is_quotes(text: Text) -> bool:
    """Whether a file looks like Lean's quotes."""
    return _fits(text, _QUOTE_COLUMNS)


def is_trades(text: Text) -> bool:
    """Whether a file looks like Lean's trades."""
    return _fits(text, _TRADE_COLUMNS)


def _fits(text: Text, names: tuple[str, ...]) -> bool:
    if len(text.first) < len(names) or any(text.first[len(names) :]):
        return False
    if text.header:  # added by a user
        return text.header[len(names) - 1] == names[-1] and text.first[0].isdigit()
    venue = text.first[names.index("venue")]
    return venue.isalpha() or not venue


def quote_batches(text: Text, midnight: int, left_out: Counter[str]) -> Iterator[Events]:
    """A file's quotes and halts. Rows that are marked as suspicious are counted in `left_out`."""
    quotes = Quotes()
    was_halted = False
    for time, rows in _rows(text, _QUOTE_COLUMNS, midnight, left_out):
        bids = Priced.read(rows["bid"], rows["bid size"], _PRICE_UNIT)
        asks = Priced.read(rows["ask"], rows["ask size"], _PRICE_UNIT)
        events = quotes.changes(time, bids, asks, has_bid=bids.price > 0, has_ask=asks.price > 0)

        halted = _has_condition(rows["condition"], _HALTED)
        turns = np.diff(halted, prepend=was_halted)
        was_halted = halted[-1]
        halts = Events.of(time[turns], np.where(halted[turns], Kind.HALT, Kind.RESUME))
        yield events.inserted(np.searchsorted(events.time, halts.time), halts)


def trade_batches(text: Text, midnight: int, left_out: Counter[str]) -> Iterator[Events]:
    """A file's trades, as `quote_batches`."""
    for time, rows in _rows(text, _TRADE_COLUMNS, midnight, left_out):
        elsewhere = (rows["venue"].str.strip() == _OFF_EXCHANGE_VENUE).to_numpy(bool, na_value=False)
        special = _has_condition(rows["condition"], _NOT_FROM_A_QUEUE)
        yield trade_events(time, Priced.read(rows["price"], rows["size"], _PRICE_UNIT), elsewhere | special)


def _rows(
    text: Text, names: tuple[str, ...], midnight: int, left_out: Counter[str]
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    labels = ("venue", "condition")
    columns = {name: Column(place, LABEL if name in labels else NUMBER) for place, name in enumerate(names)}
    in_order = Order()
    for rows in batches(text, columns):
        milliseconds = numbers(rows["time"], 0, DAY / _MILLISECOND, "a time in milliseconds after midnight")
        time = midnight + np.round(milliseconds * _MILLISECOND).astype(np.int64)
        in_order.check(rows["time"], time)
        trusted = numbers(rows["suspicious"], 0, 1, "0 or 1") == 0
        left_out["rows that the vendor marks as suspicious"] += int((~trusted).sum())
        if trusted.any():
            yield time[trusted], rows[trusted]


def _has_condition(cells: pd.Series, bits: dict[str, int]) -> np.ndarray:
    """Which cells, sets of flags in hexadecimal, have any of these bits. An empty cell has none."""
    mask = sum(1 << bit for bit in bits.values())
    written = cells.cat.categories.astype(str)
    malformed = written[~written.str.fullmatch(r"\s*[0-9A-Fa-f]{1,16}\s*")]
    refuse(cells, cells.isin(malformed).to_numpy(), "is not a condition in hexadecimal")
    chosen = [text for text in written.difference(malformed) if int(text, 16) & mask]
    return cells.isin(chosen).to_numpy()
