"""The book as it stood at given times, rebuilt from the events up to each."""

from typing import NamedTuple

import numpy as np

from .compiled import loop
from .events import ASK, BID, NO_SIDE, Events, Kind
from .snapshots import SIDES, Levels


class Rebuilt(NamedTuple):
    """The book at each time.

    Attributes:
        levels: its best levels, in ticks, with the bids first.
        bought: the size that buyers have taken on the exchange so far, `(times,)`.
        sold: the same for sellers.
    """

    levels: Levels
    bought: np.ndarray
    sold: np.ndarray


def rebuild(events: Events, times: np.ndarray, depth: int = 1) -> Rebuilt:
    """The book after all events up to and at each time.

    A trade with no side counts as a purchase above the mid of that moment, and as a sale below it.

    Args:
        events: of one day.
        times: ascending, in nanoseconds.
        depth: how many levels of each side to give.
    """
    shape = (len(times), len(SIDES), depth)
    levels = Levels(np.zeros(shape, np.int64), np.zeros(shape, np.int64))
    taken = np.zeros((len(times), len(SIDES)), np.int64)
    stops = np.searchsorted(events.time, times, side="right")
    _rebuild(events.kind, events.side, events.price, events.size, stops, levels, taken)
    return Rebuilt(levels, bought=taken[:, SIDES.index(ASK)], sold=taken[:, SIDES.index(BID)])


@loop
def _change(ranks: np.ndarray, sizes: np.ndarray, count: int, rank: int, size: int, adds: bool) -> int:
    """Set a level's size, or add to it, and return the new count of levels.

    One side's levels are in ascending rank, so the best, where most happens, is the cheapest to move.
    """
    place = np.searchsorted(ranks[:count], rank)
    exists = place < count and ranks[place] == rank
    if exists and adds:
        size += sizes[place]
    if size > 0 and not exists:
        for level in range(count, place, -1):
            ranks[level] = ranks[level - 1]
            sizes[level] = sizes[level - 1]
        count += 1
    if size > 0:
        ranks[place] = rank
        sizes[place] = size
    elif exists:
        count -= 1
        for level in range(place, count):
            ranks[level] = ranks[level + 1]
            sizes[level] = sizes[level + 1]
    return count


@loop
def _rebuild(
    kinds: np.ndarray,
    sides: np.ndarray,
    prices: np.ndarray,
    amounts: np.ndarray,
    stops: np.ndarray,
    levels: Levels,
    taken: np.ndarray,
) -> None:
    """Fill `levels` and `taken` as they stand after each count of events in `stops`."""
    ranks = np.empty((len(SIDES), len(kinds) + 1), np.int64)  # prices, signed so that better is higher
    sizes = np.empty_like(ranks)
    counts = np.zeros(len(SIDES), np.int64)
    traded = np.zeros(len(SIDES), np.int64)
    start = 0
    for row, stop in enumerate(stops):
        for event in range(start, stop):
            kind = kinds[event]
            side = sides[event]
            price = prices[event]
            size = amounts[event]
            if kind == Kind.TRADE and side == NO_SIDE and counts[0] and counts[1]:
                twice_mid = ranks[0, counts[0] - 1] - ranks[1, counts[1] - 1]
                side = np.sign(twice_mid - 2 * price)
            if kind == Kind.CLEAR:
                counts[:] = 0
            if side == NO_SIDE or kind > Kind.UNSEEN:
                continue

            column = 0 if side == BID else 1
            if kind == Kind.TRADE or kind == Kind.EXECUTE:
                traded[column] += size
            if kind == Kind.TRADE:
                continue
            if kind == Kind.QUOTE:
                counts[column] = 0
            if kind == Kind.CANCEL or kind == Kind.EXECUTE:
                size = -size
            adds = kind <= Kind.EXECUTE
            counts[column] = _change(ranks[column], sizes[column], counts[column], side * price, size, adds)
        start = stop

        for column, side in enumerate(SIDES):
            taken[row, column] = traded[column]
            for level in range(min(levels.size.shape[2], counts[column])):
                place = counts[column] - 1 - level
                levels.price[row, column, level] = side * ranks[column, place]
                levels.size[row, column, level] = sizes[column, place]
