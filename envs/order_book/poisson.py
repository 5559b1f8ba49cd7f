"""Poisson order flow in compiled code. `flows.py` has its settings.

Orders and cancels run on two clocks, each with its own random numbers, drawn afresh from the tape at every
step. What the agent does can speed a clock up, but every policy meets the same sequence of orders.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.accounting import Record
from ..core.compiled import formula, threaded_kernel
from ..core.named import with_item
from ..core.tape import Array
from .book import (
    ASK,
    BID,
    SECOND,
    UNKNOWN,
    Book,
    Records,
    best_bid,
    is_on_ladder,
    join_crowd,
    level_at,
    opposite,
    post,
    record_type,
    sweep,
    thin_crowd,
)
from .stepping import serve

MAX_DEPTH = 64
"""Levels a side that have rates, or lots at the start."""
MAX_SIZE = 100
"""Lots in one order."""
GUIDES = 1024
"""Entries in a table that says where to start looking for a quantile."""
AT_MARKET = 0
"""An order's distance from the opposite best price, if it is a market order."""

RATES = record_type(
    ("order_rate", float),  # market and limit orders a second on one side, in a balanced book
    ("depth", int),
    ("cancel_rates", float, (MAX_DEPTH,)),
    ("cancels_newest", np.bool_),
    ("reaction", float),
    ("weights", float, (MAX_DEPTH,)),  # of each level in the imbalance
    ("start_book", int, (MAX_DEPTH,)),
    ("firm_start", np.bool_),
    ("warm_up", int),
    ("spot", int),  # the first bid, in ticks
    ("trader_period", int),  # 0 for no trader
    ("trader_market", int),
    ("trader_limit", int),
)
OUTCOME = record_type(("below", float), ("distance", np.int32), ("units", np.int32))
"""A row of a table of orders or of cancels. `below` is the chance of this row or an earlier one."""

# SplitMix64 (Steele, Lea and Flood, 2014): each number is a hash of a counter.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)
_ORDERS, _CANCELS = range(2)
_DRAWS = 4  # for each event: what it is, where it goes, a cancel's turn, and the wait for the next


class Pressure(NamedTuple):
    """The sums over each side's levels on which the rates depend."""

    cancels: tuple[float, ...]
    weighted: tuple[float, ...]


@formula
def _hash(counter: np.uint64) -> np.uint64:
    mixed = (counter ^ (counter >> np.uint64(30))) * _MIX_1
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _MIX_2
    return mixed ^ (mixed >> np.uint64(31))


@formula
def _uniform(stream: np.uint64, number: int) -> float:
    """A stream's number in [0, 1)."""
    return np.int64(_hash(stream + np.uint64(number) * _STRIDE) >> np.uint64(11)) * 2.0**-53


@formula
def _wait(stream: np.uint64, number: int) -> float:
    """The time to an event, at a rate of one."""
    return -math.log(1 - _uniform(stream, number))


@formula
def _stream(draw: float, since: int, clock: int) -> np.uint64:
    return _hash(_hash(np.uint64(draw)) + np.uint64(2 * abs(since) + clock))


@formula
def _pick(table: Records, guide: Array, chance: float) -> Record:
    row = guide[np.uint64(chance * GUIDES)]
    while table[row].below <= chance:
        row += np.uint32(1)
    return table[row]


@formula
def _nearest(book: Book, side: int) -> int:
    """The place one tick from the opposite best price."""
    return opposite(book, book.desk.best[1 - side]) + 1


@formula
def _weighted_sum(book: Book, side: int, start: int, weights: Array, depth: int) -> float:
    total = 0.0
    for k in range(min(depth, book.desk.width - start)):
        total += weights[k] * level_at(book, side, start + k).total
    return total


@formula
def _pressure(book: Book, rates: Record) -> Pressure:
    cancels = (0.0, 0.0)
    weighted = (0.0, 0.0)
    for side in (ASK, BID):
        rate = _weighted_sum(book, side, _nearest(book, side), rates.cancel_rates, rates.depth)
        cancels = with_item(cancels, side, rate)
        if rates.reaction:
            lots = _weighted_sum(book, side, book.desk.best[side], rates.weights, MAX_DEPTH // 2)
            weighted = with_item(weighted, side, lots)
    return Pressure(cancels, weighted)


@formula
def _nudged(pressure: Pressure, book: Book, rates: Record, side: int, distance: int, change: int) -> Pressure:
    """The sums after a level changed behind unchanged best prices."""
    behind = max(_nearest(book, side) + distance - 1 - book.desk.best[side], 0)
    cancels = max(pressure.cancels[side] + change * rates.cancel_rates[distance - 1], 0.0)
    weighted = pressure.weighted[side] + change * rates.weights[behind]
    return Pressure(with_item(pressure.cancels, side, cancels), with_item(pressure.weighted, side, weighted))


@formula
def _cancelled_distance(book: Book, rates: Record, side: int, point: float) -> int:
    """The level on which a `point` below the side's whole rate of cancels falls."""
    nearest = _nearest(book, side)
    last = min(rates.depth, book.desk.width - nearest)
    remaining = point
    for k in range(last - 1):
        remaining -= rates.cancel_rates[k] * level_at(book, side, nearest + k).total
        if remaining < 0:
            return k + 1
    return max(last, 1)


@formula
def _cancel(book: Book, rates: Record, side: int, place: int, size: int, chance: float) -> int:
    """Cancel the crowd's newest lots or else, if `chance` picks one of the crowd's, that and those behind."""
    level = level_at(book, side, place)
    turn = level.crowd - 1 if rates.cancels_newest else int(chance * level.total)
    return thin_crowd(book, side, place, size, turn) if 0 <= turn < level.crowd else 0


@formula
def _crowd_trades(book: Book, flow: tuple[Array, ...], draw: float, since: int, until: int) -> None:
    all_rates, orders, order_guide, cancels, cancel_guide = flow
    rates = all_rates[0]
    desk = book.desk
    order_stream = _stream(draw, since, _ORDERS)
    cancel_stream = _stream(draw, since, _CANCELS)
    order_wait = _wait(order_stream, 0)
    cancel_wait = _wait(cancel_stream, 0)
    order_draws = 0
    cancel_draws = 0
    seconds = (until - since) / SECOND
    pressure = _pressure(book, rates)
    while True:
        rising = 1.0
        falling = 1.0
        if rates.reaction:
            bids = pressure.weighted[BID]
            asks = pressure.weighted[ASK]
            lean = rates.reaction * (bids - asks) / max(bids + asks, 1.0)
            rising += max(lean, 0.0)
            falling += max(-lean, 0.0)
        order_rate = rates.order_rate * (rising + falling)
        ask_cancel_rate = pressure.cancels[ASK] * rising
        cancel_rate = ask_cancel_rate + pressure.cancels[BID] * falling
        is_order = order_wait * cancel_rate <= cancel_wait * order_rate
        elapsed = order_wait / order_rate if is_order else cancel_wait / cancel_rate
        seconds -= elapsed
        if not seconds > 0:
            return

        if is_order:
            order = _pick(orders, order_guide, _uniform(order_stream, order_draws + 1))
            side = int(_uniform(order_stream, order_draws + 2) * (rising + falling) < rising)
            order_draws += _DRAWS
            order_wait = _wait(order_stream, order_draws)
            cancel_wait -= elapsed * cancel_rate
            distance = order.distance
            change = order.units
        else:
            point = _uniform(cancel_stream, cancel_draws + 1) * cancel_rate
            side = int(point >= ask_cancel_rate)
            point = (point - ask_cancel_rate) / falling if side == BID else point / rising
            distance = _cancelled_distance(book, rates, side, point)
            change = -_pick(cancels, cancel_guide, _uniform(cancel_stream, cancel_draws + 2)).units
            cancel_draws += _DRAWS
            cancel_wait = _wait(cancel_stream, cancel_draws)
            order_wait -= elapsed * order_rate

        best = desk.best[side]
        place = _nearest(book, side) + distance - 1
        if distance == AT_MARKET:
            sweep(book, 1 - side, change)
        elif not is_on_ladder(book, place):
            continue
        elif is_order:
            join_crowd(book, side, place, change)
        else:
            change = -_cancel(book, rates, side, place, -change, _uniform(cancel_stream, cancel_draws - 1))
        if distance == AT_MARKET or desk.best[side] != best:
            pressure = _pressure(book, rates)
        else:
            pressure = _nudged(pressure, book, rates, side, distance, change)


@formula
def run(book: Book, flow: tuple[Array, ...], draw: float, since: int, until: int) -> None:
    """The crowd trades, and any strategic trader acts at its times from `since` to just before `until`."""
    rates = flow[0][0]
    now = since
    while now < until:
        pause = until
        if rates.trader_period:
            late = (now + rates.warm_up) % rates.trader_period
            if late == 0:
                _trader_acts(book, rates)
            pause = min(now - late + rates.trader_period, until)
        _crowd_trades(book, flow, draw, now, pause)
        now = pause


@formula
def _trader_acts(book: Book, rates: Record) -> None:
    side = book.desk.trader_side
    place = _nearest(book, side)
    sweep(book, 1 - side, rates.trader_market)
    if rates.trader_limit and is_on_ladder(book, place):
        post(book, side, place, rates.trader_limit, False)


@formula
def open_book(book: Book, flow: tuple[Array, ...], draw: float) -> None:
    """The starting book, with a spread of one tick in the middle of the ladder, after the warm-up."""
    rates = flow[0][0]
    desk = book.desk
    best = desk.width // 2
    desk.visible = UNKNOWN
    desk.origin = (rates.spot + 1 if desk.sign > 0 else -rates.spot) - best
    desk.trader_side = int(_hash(np.uint64(draw)) & np.uint64(1))
    for side in (ASK, BID):
        for k, lots in enumerate(rates.start_book):
            if lots and rates.firm_start:
                post(book, side, best + k, lots, False)
            elif lots:
                join_crowd(book, side, best + k, lots)
    run(book, flow, draw, -rates.warm_up, 0)


@formula
def quoted_bid(book: Book, flow: tuple[Array, ...], draw: float, t: int) -> int:
    return best_bid(book)


@threaded_kernel
def advance(
    flow: tuple[Array, ...],
    memory: tuple[Array, ...],
    tape: Array,
    lanes: Array,
    t: int,
    first: int,
    request: int,
    part: tuple[int, int],
) -> bool:
    return serve(open_book, run, quoted_bid, flow, memory, tape, lanes, t, first, request, part)
