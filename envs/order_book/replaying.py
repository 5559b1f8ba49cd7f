"""Replayed order flow in compiled code. `replay.py` turns days of events into its episodes.

History does not know of the agent, so its orders stand beside the recorded ones, and a fill rule says when
they would have traded. What the agent takes from a level stays taken for as long as the level shows it.
"""

from typing import Literal

import numpy as np

from ..core.accounting import Record
from ..core.compiled import formula, threaded_kernel
from ..core.rules import Number
from ..core.tape import Array
from .book import (
    ASK,
    BID,
    NO_ORDER,
    UNKNOWN,
    Book,
    best_bid,
    best_other_ask,
    change_crowd,
    fill,
    is_on_ladder,
    join_crowd,
    level_at,
    limit_queues,
    match,
    opposite,
    record_type,
)
from .events import Kind
from .stepping import serve

FillRule = Literal["exact", "trades", "volume", "touch", "through"]
"""When a trade at the price of a resting order fills it. A trade at a worse price always does.

| Rule | Fills it |
|---|---|
| `exact` | once it reaches an order that came later; needs order ids |
| `trades` | once trades have used up the queue ahead, which is never longer than the size shown |
| `volume` | once trades have used up the queue that it joined, or the level has emptied |
| `touch` | always |
| `through` | never |
"""
EXACT, TRADES, VOLUME, TOUCH, THROUGH = range(5)

STRETCH = record_type(
    ("start_time", int),
    ("cursor", int),  # the first event after the start
    ("stop", int),  # the end of the day's events
    ("opening", int),  # the events that build the book at the start
    ("opening_stop", int),
    ("low", int),  # the prices on the ladder, in ticks
    ("high", int),
    ("visible", int),
)
"""An episode's stretch of a day."""


@formula
def _show(book: Book, side: int, place: int, size: int) -> None:
    """A level now shows `size`, some of which the agent may have taken."""
    level = level_at(book, side, place)
    shown = min(max(size, 0), UNKNOWN)
    level.taken = min(level.taken, shown)
    change = shown - level.taken - level.crowd
    if change > 0:
        join_crowd(book, side, place, change)
    else:
        change_crowd(book, side, place, change)


@formula
def _hide(book: Book, side: int, place: int) -> None:
    """A level drops out of view, which says nothing of the queue there."""
    change_crowd(book, side, place, -level_at(book, side, place).crowd)


@formula
def _move_quote(book: Book, side: int, place: int, size: int) -> None:
    """Clear the way for a new best price."""
    desk = book.desk
    before = desk.quoted[side]
    if size == 0 or place < before:
        _hide(book, side, before)
    elif place > before:
        _hide(book, side, before)
        level_at(book, side, before).taken = 0
        for emptied in range(before, min(place, desk.width) if desk.resting and side == ASK else before):
            limit_queues(book, level_at(book, side, emptied), 0)
    if size > 0 and is_on_ladder(book, place):
        desk.quoted[side] = place


@formula
def _leave_queue(book: Book, place: int, event: Record) -> None:
    """With order ids: the agent's orders move up if the order that left stood ahead of them."""
    number = level_at(book, ASK, place).first
    while number != NO_ORDER:
        order = book.orders[number]
        if event.joined < order.joined and order.ahead != UNKNOWN:
            order.ahead = max(order.ahead - event.units, 0)
        number = order.next


@formula
def _fill_from_trade(book: Book, price: int, event: Record, rule: int) -> None:
    """Share a buyer's trade among the agent's orders at its price or better."""
    desk = book.desk
    unused = event.units
    by_ids = rule == EXACT and event.kind == Kind.EXECUTE
    for place in range(desk.best[ASK], min(price + 1, desk.width)):
        if desk.resting == 0 or (place == price and rule == THROUGH):
            return
        number = level_at(book, ASK, place).first
        while number != NO_ORDER:
            order = book.orders[number]
            reaches = unused
            if place == price and by_ids:
                reaches = unused if event.joined >= order.joined else 0
            elif place == price and rule != TOUCH:
                reaches = unused - order.ahead
                if rule != EXACT and order.ahead != UNKNOWN:
                    order.ahead = max(-reaches, 0)
            filled = min(order.units, reaches)
            if filled > 0:
                fill(book, ASK, place, order, filled)
                unused -= filled
            number = order.next


@formula
def _fill_from_bids(book: Book, rule: int) -> None:
    """A bid at the price of the agent's order trades with it, unless the recorded quotes are crossed too."""
    desk = book.desk
    margin = 1 if rule in (VOLUME, THROUGH) else 0  # ticks; under those rules a bid must pass the price
    while desk.resting and desk.depth[BID] and best_bid(book) >= desk.best[ASK] + margin:
        if best_other_ask(book) <= best_bid(book):
            return
        bids = level_at(book, BID, desk.best[BID])
        limit_queues(book, level_at(book, ASK, desk.best[ASK]), 0)
        traded = match(book, ASK, desk.best[ASK], bids.crowd)
        bids.taken += traded
        change_crowd(book, BID, desk.best[BID], -traded)


@formula
def _clear(book: Book) -> None:
    for side in (ASK, BID):
        place = book.desk.best[side]
        while book.desk.depth[side] > 0 and place < book.desk.width:
            _hide(book, side, place)
            place += 1


@formula
def apply(book: Book, event: Record, rule: int) -> None:
    """One recorded event."""
    desk = book.desk
    kind = event.kind
    leaning = event.side * desk.sign
    side = BID if leaning > 0 else ASK
    price = event.price * desk.sign - desk.origin
    place = opposite(book, price) if side == BID else price
    if kind == Kind.QUOTE:
        _move_quote(book, side, place, event.units)
        if event.units == 0:
            return
    elif kind in (Kind.EXECUTE, Kind.TRADE):
        desk.bought -= leaning * event.units
        if desk.resting and side == ASK:
            _fill_from_trade(book, price, event, rule)
    elif kind == Kind.CLEAR:
        _clear(book)
    if kind == Kind.TRADE or kind > Kind.UNSEEN or not is_on_ladder(book, place):
        return
    if kind == Kind.UNSEEN:
        _hide(book, side, place)
        return

    level = level_at(book, side, place)
    size: Number = np.int64(event.units)
    if kind == Kind.ADD:
        size += level.crowd + level.taken
    elif kind <= Kind.EXECUTE:
        size = level.crowd + level.taken - size
        if level.own and rule == EXACT:
            _leave_queue(book, place, event)
    _show(book, side, place, size)
    if rule != VOLUME or level.crowd == 0:
        limit_queues(book, level, level.crowd)


@formula
def run_to(book: Book, events: Array, time: int, rule: int) -> None:
    """Apply the events up to and at `time`."""
    desk = book.desk
    while desk.cursor < desk.stop:
        event = events[np.uint64(desk.cursor)]
        if event.time > time:
            return
        apply(book, event, rule)
        desk.cursor += 1
        if desk.resting and best_bid(book) >= desk.best[ASK]:
            _fill_from_bids(book, rule)


@formula
def run(book: Book, flow: tuple[Array, ...], draw: float, since: int, until: int) -> None:
    events, _, _, _, rule = flow
    run_to(book, events, book.desk.start_time + until, rule[0])


@formula
def open_book(book: Book, flow: tuple[Array, ...], draw: float) -> None:
    _, stretches, openings, _, _ = flow
    stretch = stretches[int(draw)]
    desk = book.desk
    desk.visible = stretch.visible
    desk.origin = stretch.low if desk.sign > 0 else -stretch.high
    for event in openings[stretch.opening : stretch.opening_stop]:
        side = BID if event.side * desk.sign > 0 else ASK
        price = event.price * desk.sign - desk.origin
        change_crowd(book, side, opposite(book, price) if side == BID else price, event.units)
    for side in (ASK, BID):
        desk.quoted[side] = desk.best[side]
    desk.start_time = stretch.start_time
    desk.cursor = stretch.cursor
    desk.stop = stretch.stop


@formula
def quoted_bid(book: Book, flow: tuple[Array, ...], draw: float, t: int) -> int:
    """As recorded, whatever the agent has taken."""
    _, _, _, quotes, _ = flow
    bid, ask = quotes[int(draw), t]
    return (bid if book.desk.sign > 0 else -ask) - book.desk.origin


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
