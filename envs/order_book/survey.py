"""Passes over a whole day with no agent: the state of its book at each decision time."""

import numpy as np

from ..core.compiled import kernel
from ..core.tape import Array
from .book import ASK, BID, DESK, LEVEL, ORDER, REACH, Book, Records, best_bid, record_type, total_at
from .events import EVENT, Kind
from .replaying import TRADES, run_to

_MOST_TICKS = 2**19  # that a day's ladder reaches from its median price; beyond lie only stub quotes
_SAMPLED_PRICES = 10_000
_NO_PRICE = 2**40

MOMENT = record_type(
    ("cursor", int),  # the first event after it
    ("bid", int),
    ("ask", int),
    ("depth", int),  # within reach, on the thinner side
    ("low", int),  # the range of the best prices since the moment before
    ("high", int),
    ("crossed", int),  # how often the bid reached the ask in that time
)

Ladder = tuple[Array, Array, Array]
"""The levels, orders and desk of a single book."""


def day_ladder(events: Array) -> Ladder:
    """An empty book that is wide enough for a day's events."""
    prices = events["price"][(events["kind"] <= Kind.QUOTE) & (events["units"] > 0)]
    if not prices.size:
        raise ValueError("a day has no orders, quotes or trades")
    median = int(np.median(prices[:: 1 + prices.size // _SAMPLED_PRICES]))
    low = max(int(prices.min()), median - _MOST_TICKS)
    high = min(int(prices.max()), median + _MOST_TICKS)
    desks = np.zeros(1, DESK)
    desks["width"] = high - low + 1
    desks["sign"] = 1
    desks["origin"] = low
    desks["stop"] = len(events)
    return np.zeros(2 * (high - low + 1), LEVEL), np.zeros(1, ORDER), desks


def survey(events: Array, times: Array) -> Array:
    """A `MOMENT` for each of the rising `times`."""
    moments = np.zeros(len(times), MOMENT)
    _survey(day_ladder(events), events, times, moments)
    return moments


def openings(events: Array, stretches: Array) -> list[Array]:
    """For each stretch of one day, the levels on its ladder as it starts, as `EVENT` records."""
    ladder = day_ladder(events)
    found = np.zeros(2 * int(np.max(stretches["high"] - stretches["low"], initial=0) + 1), EVENT)
    return [found[: _opening(ladder, events, stretch, found)].copy() for stretch in stretches]


@kernel
def _survey(ladder: Ladder, events: Records, times: Array, moments: Array) -> None:
    levels, orders, desks = ladder
    desk = desks[0]
    book = Book(levels, orders, desk)
    is_crossed = False
    for k, time in enumerate(times):
        moment = moments[k]
        moment.low = _NO_PRICE
        moment.high = -_NO_PRICE
        while True:
            moment.bid = desk.origin + best_bid(book)
            moment.ask = desk.origin + desk.best[ASK]
            if desk.depth[ASK] and desk.depth[BID]:
                moment.low = min(moment.low, moment.bid, moment.ask)
                moment.high = max(moment.high, moment.bid, moment.ask)
                moment.crossed += moment.bid >= moment.ask and not is_crossed
                is_crossed = moment.bid >= moment.ask
            if desk.cursor == desk.stop or events[desk.cursor].time > time:
                break
            run_to(book, events, events[desk.cursor].time, TRADES)
        moment.cursor = desk.cursor
        asks = 0
        bids = 0
        for behind in range(REACH + 1):
            asks += total_at(book, ASK, desk.best[ASK] + behind)
            bids += total_at(book, BID, desk.best[BID] + behind)
        moment.depth = min(asks, bids)


@kernel
def _opening(ladder: Ladder, events: Array, stretch: np.record, found: Array) -> int:
    levels, orders, desks = ladder
    desk = desks[0]
    book = Book(levels, orders, desk)
    run_to(book, events, stretch.start_time, TRADES)
    count = 0
    for price in range(stretch.low, stretch.high + 1):
        for side in (ASK, BID):
            place = price - desk.origin if side == ASK else desk.width - 1 - (price - desk.origin)
            size = total_at(book, side, place)
            if size:
                found[count].side = 1 if side == BID else -1
                found[count].price = price
                found[count].units = size
                count += 1
    return count
