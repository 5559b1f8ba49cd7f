"""Messages about orders as events: each order is followed by its id, from joining a queue to leaving it."""

from collections.abc import MutableMapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import types
from numba.typed import Dict  # pyright: ignore[reportPrivateImportUsage]

from ..reading.cells import refuse
from .compiled import loop
from .events import NOT_JOINED, Events, Kind


class Action(IntEnum):
    """What a message can say beyond a `Kind`."""

    MODIFY = 20  # the order now has this price and size
    FILL = 21  # the order traded, and a cancel or a modify will follow to say so again
    NOTHING = 22


class Messages(NamedTuple):
    """Each `(rows,)`. An action is a `Kind` or an `Action`; the others are as in `Events`."""

    action: np.ndarray
    order: np.ndarray
    side: np.ndarray
    price: np.ndarray
    size: np.ndarray


class _Fault(IntEnum):
    NONE = 0
    ADDED_TWICE = 1
    ELSEWHERE = 2
    TOO_LARGE = 3


_REASONS = {
    _Fault.ADDED_TWICE: "is added while it is still in the book",
    _Fault.ELSEWHERE: "rests at another price or side than this row says",
    _Fault.TOO_LARGE: "has less left than this row takes from it",
}
_MOST_EVENTS = 2  # from one message

_Resting = tuple[int, int, int, int, int]
"""An order's `joined`, side and price, the size left, and the size filled that no message has yet removed."""


class Orders:
    """The orders in the book, across the batches of a file.

    Args:
        keep_unknown: whether something else supplies the book that the file starts with. If not, a cancel of
            an order from before the file is left out, and its execution becomes a plain trade.

    Attributes:
        removals: how many cancels and executions there have been.
        unknown: how many of those were of orders from before the file.
    """

    def __init__(self, keep_unknown: bool) -> None:
        self._keep_unknown = keep_unknown
        self._resting = Dict.empty(types.int64, types.UniTuple(types.int64, 5))
        self._count = 0
        self.removals = 0
        self.unknown = 0

    def follow(self, time: np.ndarray, messages: Messages, ids: pd.Series) -> Events:
        """The events of a batch of messages. `ids`, indexed by line, serve to name a row that is refused."""
        written = np.empty((_MOST_EVENTS * len(time), len(Events._fields)), np.int64)
        messages = Messages(*(np.ascontiguousarray(column, np.int64) for column in messages))
        count, unknown, row, fault = _follow(
            messages, self._resting, self._count, self._keep_unknown, written
        )
        if fault != _Fault.NONE:
            refuse(ids, np.arange(len(ids)) == row, _REASONS[_Fault(fault)])
        self._count += count
        self.unknown += unknown
        self.removals += int(np.isin(messages.action, (Kind.CANCEL, Kind.EXECUTE)).sum())
        rows, *columns = written[:count].T
        return Events.of(time[rows], *columns)


@loop
def _write(written: np.ndarray, count: int, event: tuple[int, int, int, int, int, int]) -> int:
    for column in range(len(event)):
        written[count, column] = event[column]
    return count + 1


@loop
def _follow(
    messages: Messages,
    resting: MutableMapping[int, _Resting],
    first: int,
    keep_unknown: bool,
    out: np.ndarray,
) -> tuple[int, int, int, int]:
    """Write (row, kind, side, price, size, joined) to `out` for each event; the first is number `first`.

    Returns the counts of events and of unknown orders, and the row and the code of any fault.
    """
    count = 0
    unknown = 0
    for row in range(len(messages.action)):
        action = messages.action[row]
        order = messages.order[row]
        side = messages.side[row]
        price = messages.price[row]
        size = messages.size[row]
        removes = action == Kind.CANCEL or action == Kind.EXECUTE
        is_known = order in resting

        if action == Kind.ADD and is_known:
            return count, unknown, row, _Fault.ADDED_TWICE.value
        if action == Kind.ADD or (action == Action.MODIFY and not is_known):
            resting[order] = (first + count, side, price, size, 0)
            count = _write(out, count, (row, Kind.ADD.value, side, price, size, NOT_JOINED))

        elif action == Action.MODIFY:
            joined, old_side, old_price, left, _ = resting[order]
            keeps_place = side == old_side and price == old_price and size <= left
            leaving = left - size if keeps_place else left
            if leaving:
                count = _write(out, count, (row, Kind.CANCEL.value, old_side, old_price, leaving, joined))
            if not keeps_place:
                joined = first + count
                count = _write(out, count, (row, Kind.ADD.value, side, price, size, NOT_JOINED))
            resting[order] = (joined, side, price, size, 0)

        elif action == Action.FILL and is_known:
            joined, old_side, old_price, left, filled = resting[order]
            if side != old_side or price != old_price:  # it was moved across the spread, and is the aggressor
                continue
            shown = min(size, left)
            if shown:
                count = _write(out, count, (row, Kind.EXECUTE.value, side, price, shown, joined))
            if size > shown:  # an iceberg's hidden part
                count = _write(out, count, (row, Kind.TRADE.value, side, price, size - shown, NOT_JOINED))
            resting[order] = (joined, side, price, left - shown, filled + shown)

        elif removes and is_known:
            joined, old_side, old_price, left, filled = resting[order]
            if side != old_side or price != old_price:
                return count, unknown, row, _Fault.ELSEWHERE.value
            if size > left + filled:
                return count, unknown, row, _Fault.TOO_LARGE.value
            leaving = max(size - filled, 0)
            if leaving:
                count = _write(out, count, (row, action, side, price, leaving, joined))
            if size == left + filled:
                del resting[order]
            else:
                resting[order] = (joined, side, price, left - leaving, max(filled - size, 0))

        elif removes or action == Action.FILL:
            unknown += removes
            if keep_unknown:
                count = _write(out, count, (row, action, side, price, size, NOT_JOINED))
            elif action != Kind.CANCEL:
                count = _write(out, count, (row, Kind.TRADE.value, side, price, size, NOT_JOINED))

        elif action != Action.NOTHING:
            if action == Kind.CLEAR:
                resting.clear()
            count = _write(out, count, (row, action, side, price, size, NOT_JOINED))
    return count, unknown, 0, _Fault.NONE.value
