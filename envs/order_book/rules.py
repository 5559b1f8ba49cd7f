"""What the agent sees of its book, and the named state in which the engine hands a step to the core."""

import math
from typing import NamedTuple

from ..core.compiled import formula
from ..core.rules import Move, Number, PerInstrument, Rules
from .book import ASK, BID, NO_ORDER, Book, is_on_ladder, level_at, opposite, seen_bid, total_at

NOT_RESTING, FRONT, BACK, BEHIND = range(4)
"""The values of `queue_state`."""

IMBALANCE_WEIGHTS = (1.0, 0.5, 0.25, 0.125)
"""Of the best price and the ticks behind it. No observation looks deeper."""
_USUAL_FLOW = 5.0  # lots in a step


class Observation(NamedTuple):
    """The task's docstring explains each."""

    inventory: Number
    resting: Number
    queue_state: Number
    queue: Number
    own_1: Number
    own_2: Number
    own_3: Number
    ahead_1: Number
    ahead_2: Number
    ahead_3: Number
    ask_1: Number
    ask_2: Number
    ask_3: Number
    bid_1: Number
    bid_2: Number
    bid_3: Number
    spread: Number
    imbalance: Number
    flow: Number
    mean_flow: Number
    mean_backing: Number
    price_move: Number


class Outcome(NamedTuple):
    """What the engine reports of a step. Money is in currency."""

    trading_cost: Number
    pnl: Number
    position: Number
    """The lots owned: those left to sell, or those bought so far."""
    resting: Number
    passive: Number
    """The lots filled as a maker."""
    beyond: Number
    arrival_spread: Number
    """In ticks."""


class State(NamedTuple):
    held: PerInstrument
    """The lots still to trade."""
    outcome: Outcome
    seen: Observation


class Row(NamedTuple):
    """The tape's columns, in the order in which the engine finds them."""

    price: Number
    side: Number
    draw: Number
    """What picks the flow: a seed for each step, or the number of a replayed stretch."""


class Terms(NamedTuple):
    lots: float


BLANK = State(
    (0.0,), Outcome._make([0.0] * len(Outcome._fields)), Observation._make([0.0] * len(Observation._fields))
)


@formula
def _size(lots: float) -> float:
    """A size on a scale that suits thin books and thick ones alike."""
    return math.log1p(lots) / 2


@formula
def _signed(value: float) -> float:
    return math.copysign(math.log1p(abs(value)), value)


@formula
def _own_at(book: Book, place: int) -> int:
    return level_at(book, ASK, place).own if is_on_ladder(book, place) else 0


@formula
def _others_at(book: Book, place: int) -> int:
    return total_at(book, ASK, place) - _own_at(book, place)


@formula
def ahead_at(book: Book, place: int) -> int:
    """What others have ahead of the agent's oldest order at a price, or would have ahead of a new one."""
    if _own_at(book, place) == 0:
        return total_at(book, ASK, place)
    in_orders = 0
    number = level_at(book, ASK, place).first
    while number != NO_ORDER:
        order = book.orders[number]
        if order.is_own and order.units > 0:
            return in_orders + order.ahead
        in_orders += order.units
        number = order.next
    return in_orders


@formula
def _queue(book: Book) -> tuple[int, int]:
    """The `queue_state` of the agent's best order, and all that must trade before it does."""
    if book.desk.resting == 0:
        return NOT_RESTING, 0
    place = book.desk.best[ASK]
    better = 0
    while _own_at(book, place) == 0:
        better += total_at(book, ASK, place)
        place += 1
    ahead = ahead_at(book, place)
    if better > 0:
        return BEHIND, better + ahead
    return (FRONT if 2 * ahead <= _others_at(book, place) else BACK), ahead


@formula
def _imbalance(book: Book, bid_place: int) -> float:
    bids = 0.0
    asks = 0.0
    for k, weight in enumerate(IMBALANCE_WEIGHTS):
        bids += weight * total_at(book, BID, bid_place + k)
        asks += weight * total_at(book, ASK, book.desk.best[ASK] + k)
    return (bids - asks) / max(bids + asks, 1.0)


@formula
def look(book: Book, units: int, lot: int, just_bought: int, steps_seen: int) -> Observation:
    """The observation of an order of `units`, after others bought `just_bought` net in the last step."""
    desk = book.desk
    bid = seen_bid(book)
    bid_place = opposite(book, bid)
    per_lot = 1 / lot
    per_left = 1 / max(desk.left, 1)
    per_flow = per_lot / _USUAL_FLOW
    queue_state, queue = _queue(book)
    return Observation(
        inventory=desk.left / units,
        resting=desk.resting * per_left,
        queue_state=float(queue_state),
        queue=_size(queue * per_lot),
        own_1=_own_at(book, bid + 1) * per_left,
        own_2=_own_at(book, bid + 2) * per_left,
        own_3=_own_at(book, bid + 3) * per_left,
        ahead_1=_size(ahead_at(book, bid + 1) * per_lot),
        ahead_2=_size(ahead_at(book, bid + 2) * per_lot),
        ahead_3=_size(ahead_at(book, bid + 3) * per_lot),
        ask_1=_size(_others_at(book, bid + 1) * per_lot),
        ask_2=_size(_others_at(book, bid + 2) * per_lot),
        ask_3=_size(_others_at(book, bid + 3) * per_lot),
        bid_1=_size(total_at(book, BID, bid_place) * per_lot),
        bid_2=_size(total_at(book, BID, bid_place + 1) * per_lot),
        bid_3=_size(total_at(book, BID, bid_place + 2) * per_lot),
        spread=_signed(desk.best[ASK] - bid - 1.0),
        imbalance=_imbalance(book, bid_place),
        flow=_signed(just_bought * per_flow),
        mean_flow=_signed(desk.bought * per_flow / steps_seen),
        mean_backing=_signed(desk.backed * per_flow / steps_seen),
        price_move=_signed(float(bid - desk.arrival_bid)),
    )


@formula
def start(terms: Terms, arrival: Row) -> State:
    return BLANK


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    return Move(state, state.outcome.trading_cost, state.outcome.pnl)


@formula
def observe(terms: Terms, state: State, now: Row, arrival: Row) -> Observation:
    return state.seen


@formula
def position(terms: Terms, state: State) -> PerInstrument:
    return (state.outcome.position,)


RULES = Rules(start=start, step=step, observe=observe, position=position)
