"""Best quotes and trades as events, whichever table they came from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .events import ASK, BID, FINEST, MAX_PRICE, MAX_SIZE, Events, Kind
from .text import numbers, whole_numbers


class Priced(NamedTuple):
    """A price in parts of `FINEST` and a size for each row."""

    price: np.ndarray
    size: np.ndarray

    @classmethod
    def read(cls, price: pd.Series, size: pd.Series, unit: int = 1) -> "Priced":
        """Two columns, indexed by line. Prices are written times `unit`."""
        prices = numbers(price, 0, MAX_PRICE * unit, "a price")
        sizes = whole_numbers(size, 0, MAX_SIZE, "a whole number of shares or contracts")
        return cls(np.round(prices * (FINEST // unit)).astype(np.int64), sizes)


class Quotes:
    """Turns rows of best quotes into an event for each side that changed, across the batches of a file."""

    def __init__(self) -> None:
        self._last = {BID: (0, 0), ASK: (0, 0)}

    def changes(
        self, time: np.ndarray, bids: Priced, asks: Priced, has_bid: np.ndarray, has_ask: np.ndarray
    ) -> Events:
        """The events of a batch. A row says nothing of a side that it does not have."""
        changed = np.column_stack([self._changed(BID, bids, has_bid), self._changed(ASK, asks, has_ask)])
        rows, columns = np.nonzero(changed)
        price = np.column_stack([bids.price, asks.price])[changed]
        size = np.column_stack([bids.size, asks.size])[changed]
        return Events.of(time[rows], Kind.QUOTE, np.array([BID, ASK])[columns], price, size * (price > 0))

    def _changed(self, side: int, quotes: Priced, given: np.ndarray) -> np.ndarray:
        changed = np.zeros(len(given), bool)
        price = quotes.price[given]
        size = quotes.size[given]
        if len(price):
            last_price, last_size = self._last[side]
            changed[given] = (np.diff(price, prepend=last_price) != 0) | (
                np.diff(size, prepend=last_size) != 0
            )
            self._last[side] = (price[-1], size[-1])
        return changed


def trade_events(time: np.ndarray, trades: Priced, off_exchange: np.ndarray) -> Events:
    """Trades, whose side the tables do not give. One with no price or size can fill nothing."""
    fills_nothing = off_exchange | (trades.price == 0) | (trades.size == 0)
    kind = np.where(fills_nothing, Kind.OFF_EXCHANGE, Kind.TRADE)
    return Events.of(time, kind, price=trades.price, size=trades.size)


def merged(quotes: Events, trades: Events) -> Events:
    """Both in order of time. A trade comes before the quotes of its instant, which may show its effect."""
    return quotes.inserted(np.searchsorted(quotes.time, trades.time), trades)
