"""Fills, impact and P&L of liquidation. The one position is the inventory: the shares still to trade."""

from typing import NamedTuple, Protocol

import numpy as np

from ..core.compiled import formula
from ..core.rules import Move, Number, PerInstrument, Rules, Sensitivity, positive_part


class Terms(NamedTuple):
    """The constants of an order. Money is in currency, and each cost is per share."""

    shares: float
    side: float
    """1 to sell and -1 to buy."""
    lot: float
    """0 for shares of any size."""
    per_share: float
    """The half-spread and the fee."""
    fee_rate: float
    permanent: float
    transient: float
    decay: float
    """The share of transient impact that is left after a step."""
    power: float | None
    """The exponent of temporary impact; None where it is 1 or a half."""
    square_root: bool | None
    """True where it is a half, or else None."""
    crosses: bool
    """Whether shares past the cap cross off the market as a block, at `block_discount`."""
    block_discount: float


class Row(NamedTuple):
    """The market at one step."""

    price: Number
    friction: Number
    """What multiplies traded^(1 + exponent) in the cost of temporary impact."""
    allowance: Number
    """The most shares that the participation cap allows."""
    per_move: Number
    """One over the price's s.d. across the horizon."""


class State(NamedTuple):
    held: PerInstrument
    push: Number
    """How far transient impact has moved the price."""
    past_cap: Number
    """The shares that had to be traded beyond the participation cap."""


class Observation(NamedTuple):
    inventory: Number
    price_move: Number
    impact: Number


class Book(Protocol):
    """What a fill reads of a `State`, here or in `order_rules.py`."""

    @property
    def held(self) -> PerInstrument: ...
    @property
    def push(self) -> Number: ...
    @property
    def past_cap(self) -> Number: ...


class Depth(Protocol):
    """Likewise of a `Row`."""

    @property
    def price(self) -> Number: ...
    @property
    def friction(self) -> Number: ...
    @property
    def allowance(self) -> Number: ...


@formula
def start(terms: Terms, arrival: Row) -> State:
    return State((terms.shares,), 0.0, 0.0)


@formula
def paced(inventory: Number, pace: Number, steps_left: Number) -> Number:
    """What is left after a trade whose odds, traded to kept, are `pace` times TWAP's."""
    return inventory * (steps_left - 1) / (steps_left - 1 + pace)


@formula
def from_levels(
    terms: Terms, state: Book, now: Depth, steps_left: float, pace: PerInstrument
) -> PerInstrument:
    return (paced(state.held[0], pace[0], steps_left) if steps_left > 1 else 0.0,)


@formula
def from_shares(
    terms: Terms, state: State, now: Row, steps_left: float, share: PerInstrument
) -> PerInstrument:
    return (state.held[0] * (1 - share[0]),)


@formula
def restrict(
    terms: Terms, state: Book, now: Depth, steps_left: float, target: PerInstrument
) -> PerInstrument:
    """Trade one way only, in whole lots and within the cap; but leave nothing after the last step."""
    inventory = state.held[0]
    left = min(target[0], inventory)
    if terms.lot:
        left = np.rint(left / terms.lot) * terms.lot
    left = max(left, inventory - now.allowance)
    return (left if steps_left > 1 else 0.0,)


@formula
def _temporary(traded: Number, power: float | None, square_root: bool | None) -> Number:
    """The move in the fill's price at a friction of one. Powers are slow, and None compiles away."""
    if power is not None:
        return traded**power
    return traded**0.5 if square_root is not None else traded


@formula
def fill(terms: Terms, state: Book, now: Depth, target: PerInstrument) -> tuple[State, Number]:
    """The state after trading to `target`, and what the trade cost."""
    left = target[0]
    traded = state.held[0] - left
    past_cap = positive_part(traded - now.allowance)
    crossed = past_cap * terms.crosses
    on_market = traded - crossed

    spread_and_fees = traded * (terms.per_share + terms.fee_rate * abs(now.price))
    markdown = traded * terms.permanent * left  # permanent impact, on the shares still to go
    discount = crossed * terms.block_discount * abs(now.price)
    temporary = on_market * now.friction * _temporary(on_market, terms.power, terms.square_root)
    transient = on_market * (state.push + terms.transient * on_market / 2)
    trading_cost = spread_and_fees + markdown + discount + temporary + transient

    push = (state.push + terms.transient * on_market) * terms.decay
    return State(target, push, state.past_cap + past_cap), trading_cost


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    after, trading_cost = fill(terms, state, now, target)
    return Move(after, trading_cost, terms.side * target[0] * (then.price - now.price))


@formula
def observe(terms: Terms, state: State, now: Row, arrival: Row) -> Observation:
    return Observation(
        inventory=state.held[0] * (1 / terms.shares),
        price_move=(now.price - arrival.price) * (terms.side * arrival.per_move),
        impact=state.push * (1 / (terms.transient * terms.shares) if terms.transient else 0.0),
    )


@formula
def position(terms: Terms, state: State) -> PerInstrument:
    """The shares owned: those left to sell, or those bought so far."""
    inventory = state.held[0]
    return (inventory if terms.side > 0 else terms.shares - inventory,)


@formula
def sensitivity(terms: Terms, state: State, now: Row) -> Sensitivity:
    return Sensitivity(terms.side * state.held[0], 0.0)


RULES = Rules(
    start=start,
    step=step,
    observe=observe,
    from_levels=from_levels,
    from_shares=from_shares,
    restrict=restrict,
    position=position,
    sensitivity=sensitivity,
)
