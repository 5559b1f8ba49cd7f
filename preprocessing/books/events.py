"""What happens in an order book, as plain arrays that every layout is read into."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BID = 1
ASK = -1
NO_SIDE = 0
NOT_JOINED = -1
"""The `joined` of an event that names no order, or one from before the file."""

SECOND = 1_000_000_000  # times are in nanoseconds
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE
FINEST = 1_000_000_000
"""Until the tick is known, prices are whole numbers, with so many to a unit of currency."""

MAX_PRICE = 1e9  # in currency; times FINEST it still fits 64 bits
MAX_SIZE = 2**31 - 1
MAX_EVENTS = 60_000_000  # of all days together


class Kind(IntEnum):
    """What an event does. The codes are those of the order-book env."""

    ADD = 0  # an order joins the back of its price's queue
    CANCEL = 1  # part or all of an order leaves
    EXECUTE = 2  # part or all of an order trades
    TRADE = 3  # a trade on the exchange that does not itself change what the book shows
    LEVEL = 4  # a price now shows this size
    QUOTE = 5  # this is now its side's best price and size, and what lies behind is unknown
    UNSEEN = 6  # a price drops out of the levels on file
    CLEAR = 7  # the whole book is wiped
    HALT = 8
    RESUME = 9
    OFF_EXCHANGE = 10  # a print that can fill no resting order


class Events(NamedTuple):
    """Events in order of time, each column `(events,)`.

    Attributes:
        time: nanoseconds since 1970 on the data's own clock.
        kind: a `Kind`.
        side: of the resting order or quote: `BID`, `ASK` or `NO_SIDE`.
        price: in ticks, or in parts of `FINEST` while the files are read.
        size: shares or contracts.
        joined: for a cancel or an execution, the position of the event that added its order.
    """

    time: np.ndarray
    kind: np.ndarray
    side: np.ndarray
    price: np.ndarray
    size: np.ndarray
    joined: np.ndarray

    @classmethod
    def of(
        cls,
        time: ArrayLike,
        kind: ArrayLike,
        side: ArrayLike = NO_SIDE,
        price: ArrayLike = 0,
        size: ArrayLike = 0,
        joined: ArrayLike = NOT_JOINED,
    ) -> "Events":
        """Events with their columns' usual types. A single value stands for a whole column."""
        columns = np.broadcast_arrays(time, kind, side, price, size, joined)
        return cls(*(column.astype(dtype) for column, dtype in zip(columns, _TYPES, strict=True)))

    def are(self, *kinds: Kind) -> np.ndarray:
        """Which events are of one of these kinds."""
        chosen = np.zeros(len(Kind), bool)
        chosen[list(kinds)] = True
        return chosen[self.kind]

    def between(self, start: int, stop: int) -> "Events":
        """The events at these positions. An order that joined earlier is now from before the file."""
        part = Events(*(column[start:stop] for column in self))
        return part._replace(joined=np.maximum(part.joined - np.int32(start), NOT_JOINED))

    def inserted(self, positions: np.ndarray, others: "Events") -> "Events":
        """These events with each of `others`, which name no order, before the one at its position."""
        is_own = np.ones(len(self.time) + len(positions), bool)
        places = positions + np.arange(len(positions))
        is_own[places] = False
        own = self._replace(joined=_moved(self.joined, is_own))
        merged = []
        for own_column, other_column in zip(own, others, strict=True):
            column = np.empty(len(is_own), own_column.dtype)
            column[is_own] = own_column
            column[places] = other_column
            merged.append(column)
        return Events(*merged)


_TYPES = (np.int64, np.int8, np.int8, np.int64, np.int32, np.int32)


def _moved(joined: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """`joined` once the events that it points to have spread out to the true places of `is_own`."""
    new_places = np.arange(len(is_own), dtype=np.int32)[is_own]
    moved = new_places[joined]
    moved[joined == NOT_JOINED] = NOT_JOINED
    return moved


def gathered(batches: Iterable[Events]) -> Events:
    """Batches of events as one. Each column grows in place, where joining them would take twice the room."""
    columns = [bytearray() for _ in _TYPES]
    count = 0
    for batch in batches:
        count += len(batch.time)
        check_count(count)
        for column, values in zip(columns, batch, strict=True):
            column += values.tobytes()
    return Events(*(np.frombuffer(column, dtype) for column, dtype in zip(columns, _TYPES, strict=True)))


def check_count(events: int) -> None:
    """Refuse so many events if they are past the limit."""
    if events > MAX_EVENTS:
        raise ValueError(f"it holds more than the limit of {MAX_EVENTS:,} events; use fewer days")


@dataclass
class Feed:
    """What one file holds, with its companion.

    Attributes:
        events: with prices in parts of `FINEST`.
        levels: how many prices on each side the file shows; None for the whole book.
        has_orders: whether orders have ids, so that queues are exact.
        symbol: the instrument, where the file names it.
        regular_hours: the minutes after midnight outside which the layout holds extended hours.
        left_out: how many rows were not used, by reason.
    """

    events: Events
    levels: int | None
    has_orders: bool = False
    symbol: str | None = None
    regular_hours: tuple[int, int] | None = None
    left_out: Counter[str] = field(default_factory=Counter)
