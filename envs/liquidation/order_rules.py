"""The rules of an order whose size, side, window and benchmark come from the tape. Fills are `rules.py`'s."""

from typing import NamedTuple

from ..core.compiled import formula
from ..core.rules import Move, Number, PerInstrument, Rules, Sensitivity, positive_part
from . import rules
from .rules import Terms


class Row(NamedTuple):
    """The market and the order at one step."""

    price: Number
    friction: Number
    allowance: Number
    """The most shares that the cap allows; 0 before the order starts."""
    shares: Number
    side: Number
    steps_left: Number
    """To the order's end."""
    price_move: Number
    per_capacity: Number
    """One over the shares that the cap is expected to allow after this step."""
    mark: Number
    fixed: Number
    revision: Number
    """As in `Tracking`."""
    squared_move: Number
    """What a share that strays from the benchmark during the step adds to the variance."""
    revised: Number
    """What `revision` adds to the variance of an order that has yet to trade a share."""


class State(NamedTuple):
    held: PerInstrument
    push: Number
    past_cap: Number
    variance: Number
    """Against the benchmark: the sum of squared_move x (shares traded - the order x fixed)^2 so far."""
    overlap: Number
    """The sum of squared_move x shares traded x the order x fixed, by which that is revised."""
    to_buy: Number
    """The size of an order to buy, or 0 for a sale."""


class Observation(NamedTuple):
    inventory: Number
    price_move: Number
    impact: Number
    cap_use: Number


@formula
def start(terms: Terms, arrival: Row) -> State:
    return State((arrival.shares,), 0.0, 0.0, 0.0, 0.0, arrival.shares * (arrival.side < 0))


@formula
def from_levels(
    terms: Terms, state: State, now: Row, steps_left: float, pace: PerInstrument
) -> PerInstrument:
    return rules.from_levels(terms, state, now, now.steps_left, pace)


@formula
def from_shares(
    terms: Terms, state: State, now: Row, steps_left: float, share: PerInstrument
) -> PerInstrument:
    """The cap and the window are kept here too, in arithmetic, so that a gradient allows for them."""
    inventory = state.held[0]
    traded = now.allowance - positive_part(now.allowance - inventory * share[0])
    return ((inventory - traded) * (now.steps_left > 1),)


@formula
def restrict(terms: Terms, state: State, now: Row, steps_left: float, target: PerInstrument) -> PerInstrument:
    return rules.restrict(terms, state, now, now.steps_left, target)


@formula
def _revise(
    overlap: Number, added: Number, revision: Number | None, revised: Number
) -> tuple[Number, Number]:
    """The new overlap, and what the step's volume changes in the variance of the steps before it."""
    if revision is None:
        return overlap, 0.0
    return overlap * revision + added, revised - 2 * (revision - 1) * overlap


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    """P&L is taken against the benchmark. The size and side in `terms` are not read."""
    filled, trading_cost = rules.fill(terms, state, now, target)
    pnl = now.side * (target[0] * (then.price - now.price) - now.shares * (then.mark - now.mark))

    done = now.shares - target[0]
    due = now.shares * now.fixed
    overlap, correction = _revise(state.overlap, now.squared_move * done * due, now.revision, now.revised)
    variance = state.variance + correction + now.squared_move * (done - due) * (done - due)
    after = State(target, filled.push, filled.past_cap, variance, overlap, state.to_buy)
    return Move(after, trading_cost, pnl)


@formula
def observe(terms: Terms, state: State, now: Row, arrival: Row) -> Observation:
    return Observation(
        inventory=state.held[0] / now.shares,
        price_move=now.price_move,
        impact=state.push / now.shares * (1 / terms.transient if terms.transient else 0.0),
        cap_use=state.held[0] * now.per_capacity,
    )


@formula
def position(terms: Terms, state: State) -> PerInstrument:
    """The shares owned: those left to sell, or those bought so far."""
    return (abs(state.to_buy - state.held[0]),)


@formula
def sensitivity(terms: Terms, state: State, now: Row) -> Sensitivity:
    return Sensitivity(now.side * (state.held[0] - now.shares * (1 - now.fixed)), 0.0)


@formula
def risk(terms: Terms, state: State) -> Number:
    return state.variance


ORDER_RULES = Rules(
    start=start,
    step=step,
    observe=observe,
    from_levels=from_levels,
    from_shares=from_shares,
    restrict=restrict,
    position=position,
    sensitivity=sensitivity,
    risk=risk,
)
