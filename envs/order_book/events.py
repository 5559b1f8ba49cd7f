"""A day of a real book's events, as plain arrays."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..core.tape import Array
from .book import UNKNOWN, record_type


class Kind(IntEnum):
    """What an event of a `BookDay` does to the book."""

    ADD = 0
    """`size` joins the back of the queue at `price`."""
    CANCEL = 1
    """`size` of one order leaves."""
    EXECUTE = 2
    """`size` of one resting order trades, and leaves the book."""
    TRADE = 3
    """A trade on the exchange that does not itself change the book. It comes before the change it caused."""
    LEVEL = 4
    """The level at `price` now shows `size`."""
    QUOTE = 5
    """The side's best price is now `price`, with `size`. Better levels emptied; worse ones are unknown."""
    UNSEEN = 6
    """The level at `price` dropped out of view."""
    CLEAR = 7
    """The whole book is wiped."""
    HALT = 8
    RESUME = 9
    OFF_EXCHANGE = 10
    """A trade that could not have filled a resting order. It is only counted."""


EVENT = record_type(
    ("time", np.int64),
    ("price", np.int32),
    ("units", np.int32),
    ("joined", np.int32),
    ("kind", np.int8),
    ("side", np.int8),
)
_LARGEST_PRICE = np.iinfo(np.int32).max


class BookFeatures(NamedTuple):
    """Columns for the agent to observe. A decision takes the last row at or before its time."""

    names: tuple[str, ...]
    time: Array
    """`(rows,)`, rising. Each row is computed from the events up to its time."""
    sell: Array
    """`(rows, names)`, as a seller sees the market."""
    buy: Array
    """The same, mirrored."""


@dataclass(frozen=True, kw_only=True)
class BookDay:
    """Events in order of time. Every array has one whole number for each."""

    time: Array
    """Nanoseconds, on any clock."""
    kind: Array
    side: Array
    """Of the resting order or the quote: 1 for a bid, -1 for an ask, and 0 if unknown."""
    price: Array
    """Ticks."""
    size: Array
    """Shares or contracts."""
    joined: Array | None = None
    """With order ids: for each cancel and execution, the index of the event that gave its order its place
    in the queue, or -1 if that was before the first."""
    levels: int | None = None
    """How many price levels a side the file shows, or None for all."""
    opens: int | None = None
    """The time of the first decision; by default, of the first event."""
    closes: int | None = None
    """The latest deadline; by default, the time of the last event."""
    features: BookFeatures | None = None

    def __post_init__(self) -> None:
        arrays = {"time": self.time, "kind": self.kind, "side": self.side, "price": self.price}
        arrays |= {"size": self.size} if self.joined is None else {"size": self.size, "joined": self.joined}
        for name, values in arrays.items():
            if not isinstance(values, np.ndarray) or values.dtype.kind not in "iu" or values.ndim != 1:
                raise ValueError(f"{name} must be a one-dimensional array of whole numbers")
            if len(values) != len(self.time) or not len(values):
                raise ValueError(f"{name} must have one entry for each event, and there must be some")
        self._refuse(self.time[1:] < self.time[:-1], "is later than the next")
        self._refuse((self.kind < 0) | (self.kind > max(Kind)), "is of no known kind")
        changes_a_level = (self.kind <= Kind.UNSEEN) & (self.kind != Kind.TRADE)
        self._refuse((abs(self.side) > 1) | (changes_a_level & (self.side == 0)), "needs a side of 1 or -1")
        self._refuse((self.size < 0) | (self.size >= UNKNOWN), f"needs a size from 0 to {UNKNOWN - 1:,}")
        self._refuse(abs(self.price) > _LARGEST_PRICE, f"has a price beyond {_LARGEST_PRICE:,} ticks")
        if self.has_quotes:
            self._refuse(changes_a_level & (self.kind != Kind.QUOTE), "changes the depth, among best quotes")

    @staticmethod
    def _refuse(faulty: Array, fault: str) -> None:
        if faulty.any():
            raise ValueError(f"event {faulty.argmax()} {fault}")

    @property
    def hours(self) -> tuple[int, int]:
        """`opens` and `closes`, or their defaults."""
        opens = self.time[0] if self.opens is None else self.opens
        closes = self.time[-1] if self.closes is None else self.closes
        return int(opens), int(closes)

    @property
    def has_quotes(self) -> bool:
        return bool((self.kind == Kind.QUOTE).any())

    @property
    def visible(self) -> int:
        """How many levels a side are known."""
        return 1 if self.has_quotes else self.levels or UNKNOWN

    def pack(self, out: Array, first: int = 0) -> Array:
        """Write the events into `EVENT` records, numbering them from `first`."""
        out["time"] = self.time
        out["kind"] = self.kind
        out["side"] = self.side
        out["price"] = self.price
        out["units"] = self.size
        out["joined"] = -1 if self.joined is None else self.joined
        out["joined"] += first
        return out
