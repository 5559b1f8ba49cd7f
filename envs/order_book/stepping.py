"""One step of every lane's book, written once for any source of flow.

A source gives its arrays, `flow`, and three formulas. Times count from the first decision.

| Formula | Does |
|---|---|
| `open_book(book, flow, draw)` | fills an empty book as it stands at the first decision |
| `run(book, flow, draw, since, until)` | lets others trade between two times |
| `quoted_bid(book, flow, draw, t)` | gives the market's best bid at a decision |
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import accounting
from ..core.accounting import Record
from ..core.compiled import formula
from ..core.named import rows_from, write
from ..core.rules import clip
from ..core.stages import CONTINUOUS, DISCRETE, START
from ..core.tape import Array
from .book import ASK, Book, best_bid, record_type, seen_bid
from .orders import Order, carry_out, close_out, instruction_for
from .rules import BLANK, Outcome, Row, State, look

Formula = Callable[..., Any]

COLUMN = Row(*range(len(Row._fields)))
ORDER_SIZE = len(Order._fields)

SETTINGS = record_type(
    ("steps", int),
    ("step_time", int),
    ("latency", int),
    ("units", int),  # in the whole order
    ("lot", int),  # units
    ("tick_value", float),  # currency, for one tick on one unit
    ("maker_fee", float),  # currency a unit
    ("taker_fee", float),
    ("action_row", int),
    ("order_row", int),
    ("state_row", int),
)


@formula
def serve(
    open_book: Formula,
    run: Formula,
    quoted_bid: Formula,
    flow: tuple[Array, ...],
    memory: tuple[Array, ...],
    tape: Array,
    lanes: Array,
    t: int,
    first: int,
    request: int,
    part: tuple[int, int],
) -> bool:
    """Serve an `Engine.advance` for the lanes from `part[0]` up to `part[1]`, if every lane's order is legal.

    `memory` is the settings, the discrete actions, and the lanes' books.
    """
    all_settings, actions, levels, orders, desks = memory
    settings = all_settings[0]
    if request != START and not _are_legal(settings, lanes, len(actions), request):
        return False
    for lane in range(part[0], part[1]):
        desk = desks[lane]
        book = Book(levels, orders[lane], desk)
        bought = desk.bought
        pnl = 0.0
        if request == START:
            desk.sign = int(tape[0, COLUMN.side, first + lane])
            desk.left = settings.units
            open_book(book, flow, tape[0, COLUMN.draw, first + lane])
            desk.arrival_bid = desk.quoted_bid = desk.last_taken = best_bid(book)
            desk.arrival_ask = desk.best[ASK]
        elif desk.left > 0:
            shares = _shares(settings, actions, lanes, lane, desk.left, request)
            draw = tape[t + 1, COLUMN.draw, first + lane]
            bid = _trade(run, flow, settings, book, shares, draw, t)
            desk.quoted_bid = quoted_bid(book, flow, draw, t + 1)
            pnl = desk.left * (seen_bid(book) - bid) * settings.tick_value
            if t == settings.steps - 1:
                close_out(book)
        steps_seen = t + 1 + (request != START)
        seen = look(book, settings.units, settings.lot, desk.bought - bought, steps_seen)
        outcome = _account(settings, book, pnl, request != START)
        held = desk.left / settings.lot
        write(BLANK, rows_from(BLANK, lanes, settings.state_row, 0), lane, State((held,), outcome, seen))
        lanes[settings.order_row, lane] = held
    return True


@formula
def _are_legal(settings: Record, lanes: Array, choices: int, request: int) -> bool:
    if request == DISCRETE:
        return accounting.are_choices(lanes[settings.action_row], lanes.shape[1], choices)
    legal = True
    for k in range(ORDER_SIZE):
        legal &= accounting.are_finite(lanes[settings.action_row + k], lanes.shape[1])
    return legal


@formula
def _shares(settings: Record, actions: Array, lanes: Array, lane: int, left: int, request: int) -> Order:
    """A lane's action or order, as shares of the units `left`."""
    given = lanes[settings.action_row :, lane]
    if request == DISCRETE:
        return _scaled(actions[np.uint64(given[0])], 0.0, 1.0)
    if request == CONTINUOUS:
        return _scaled(given, 1.0, 0.5)
    return _scaled(given, 0.0, settings.lot / left)


@formula
def _scaled(given: Array, shift: float, scale: float) -> Order:
    return Order(
        market=clip((given[0] + shift) * scale, 0.0, 1.0),
        limit_1=clip((given[1] + shift) * scale, 0.0, 1.0),
        limit_2=clip((given[2] + shift) * scale, 0.0, 1.0),
        limit_3=clip((given[3] + shift) * scale, 0.0, 1.0),
        touch=clip((given[4] + shift) * scale, 0.0, 1.0),
        leave=given[5],
    )


@formula
def _trade(
    run: Formula, flow: tuple[Array, ...], settings: Record, book: Book, shares: Order, draw: float, t: int
) -> int:
    """Play one step, and give the bid as the agent's own order left it."""
    instruction = instruction_for(book, shares, settings.lot)
    decided = t * settings.step_time
    arrives = decided + settings.latency
    times = (decided, arrives, decided + settings.step_time)
    bid = 0
    for part in range(2):
        if part == 1:
            carry_out(book, instruction)
            bid = seen_bid(book)
        if times[part] < times[part + 1] and book.desk.left > 0:
            run(book, flow, draw, times[part], times[part + 1])
    return bid


@formula
def _account(settings: Record, book: Book, pnl: float, has_traded: bool) -> Outcome:
    """Book the step's cost against the arrival mid, with the units left marked at the bid."""
    desk = book.desk
    before = desk.cost
    sold = settings.units - desk.left
    if has_traded:
        arrival_value = settings.units * (desk.arrival_bid + desk.arrival_ask) / 2
        shortfall = arrival_value - desk.proceeds - desk.left * seen_bid(book)
        fees = desk.passive * settings.maker_fee + (sold - desk.passive) * settings.taker_fee
        desk.cost = shortfall * settings.tick_value + fees
    return Outcome(
        trading_cost=desk.cost - before + pnl,
        pnl=pnl,
        position=(desk.left if desk.sign > 0 else sold) / settings.lot,
        resting=desk.resting / settings.lot,
        passive=desk.passive / settings.lot,
        beyond=desk.beyond / settings.lot,
        arrival_spread=float(desk.arrival_ask - desk.arrival_bid),
    )
