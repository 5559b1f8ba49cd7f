"""The books of a batch of lanes, behind the core's `Engine`."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.compiled import entry_point
from ..core.cores import Share, in_threads
from ..core.stages import START
from ..core.tape import Array
from .book import DESK, LEVEL, ORDER, Book
from .orders import LIMIT_PRICES
from .stepping import COLUMN

_MOST_BYTES = 4 * 2**30
_LANES_A_THREAD = 64
"""Fewer would be stepped in little more time than it takes to start a thread."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """What the engine needs from a source of flow."""

    kernel: Callable[..., bool]
    """`stepping.serve` with the source's own formulas."""
    flow: tuple[Array, ...]
    widths: Array
    """The places a side in a lane's book: one number, or one for each value of the tape's `draw`."""
    orders: int
    """How many orders that are not the crowd's it may post in an episode."""


class BookEngine:
    """One order book for each lane.

    Args:
        source: the others' order flow.
        settings: one `stepping.SETTINGS` record.
        actions: the `Order` behind each discrete action, `(choices, 6)`.
        tick: in currency, for pictures.
    """

    def __init__(self, source: Source, settings: Array, actions: Array, tick: float) -> None:
        self._source = source
        self._settings = settings
        self._actions = actions
        self._tick = tick
        self._most_orders = 1 + source.orders + LIMIT_PRICES * settings["steps"].item()
        self._kernel: Callable[..., bool] | None = None
        self._hold(np.zeros(0, LEVEL), np.zeros((0, 0), ORDER), np.zeros(0, DESK))

    def _hold(self, levels: Array, orders: Array, desks: Array) -> None:
        self._books = (levels, orders, desks)
        self._memory = (self._settings, self._actions, *self._books)

    def advance(self, tape: Array, lanes: Array, t: int, first: int, request: int) -> bool:
        count = lanes.shape[1]
        if request == START:
            self._empty_books(tape[0, COLUMN.draw, first : first + count])
        arguments = (self._source.flow, self._memory, tape, lanes, t, first, request)
        if self._kernel is None:
            self._kernel = entry_point(self._source.kernel, *arguments, (0, count))
        kernel = self._kernel
        if count < 2 * _LANES_A_THREAD:
            return kernel(*arguments, (0, count))

        def advance_share(share: Share) -> bool:
            part = share.of(count)
            return kernel(*arguments, (part.start, part.stop))

        return all(in_threads(advance_share, count // _LANES_A_THREAD))

    def _empty_books(self, draws: Array) -> None:
        widths = self._source.widths
        desks = np.zeros(len(draws), DESK)
        desks["width"] = widths[draws.astype(int)] if widths.ndim else widths
        ends = 2 * desks["width"].cumsum()
        desks["offset"][1:] = ends[:-1]
        if ends[-1] * LEVEL.itemsize + len(desks) * self._most_orders * ORDER.itemsize > _MOST_BYTES:
            raise ValueError(
                f"{len(desks):,} order books pass the limit of {_MOST_BYTES // 2**30} GiB; "
                "lower num_envs, seconds or steps"
            )
        self._hold(np.zeros(ends[-1], LEVEL), np.zeros((len(desks), self._most_orders), ORDER), desks)

    def take(self, lanes: Array) -> Self:
        levels, orders, desks = self._books
        twin = copy.copy(self)
        twin._hold(levels.copy(), orders[lanes], desks[lanes])
        return twin

    def book(self, lane: int = 0) -> Book:
        """One lane's book, as a view."""
        levels, orders, desks = self._books
        return Book(levels, orders[lane], desks[lane])

    def picture(self) -> Array:
        from .picture import picture

        return picture(self.book(), self._tick, self._settings["lot"].item())

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_kernel": None}
