"""Trades, costs and P&L of hedging, for any number of instruments. The first is the underlying's shares.

Money is discounted to the start, which is the same as financing cash at the interest rate.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiled import formula
from ..core.named import with_item
from ..core.rules import Move, Number, PerInstrument, Rules, Sensitivity, clip

SHARES = 0
"""The underlying's place among the instruments."""

SCHEMES = ("gap", "offset", "grid")
GAP, OFFSET, GRID = range(len(SCHEMES))

_STANDING_STILL = 1e-6  # of the limits' range: a float32 action that means "stay" must not pay for a ticket


class Terms(NamedTuple):
    """The constants of a hedge. Tuples have an entry for each instrument."""

    low: PerInstrument
    high: PerInstrument
    """The position limits."""
    lowest_lot: PerInstrument
    highest_lot: PerInstrument
    """The limits, drawn in to whole lots."""
    cost_rate: PerInstrument
    quadratic_cost: PerInstrument
    growth: PerInstrument
    """What one unit becomes in a step, with its dividend reinvested."""
    unwound: PerInstrument
    """1 where closing the position at the end is charged, or else 0."""
    fixed_cost: float
    lot: float
    """0 for positions of any size."""
    scheme: float
    """`GAP`, `OFFSET` or `GRID`: what a discrete action's level means."""
    per_move: float
    """One over the s.d. of the return across the horizon."""
    ladder_cost_rate: Number = None
    """For `ladder_rules.py`: what closing each rung at the end costs, as a share of its value."""


class Row(NamedTuple):
    """The market and the book at one step. Tuples have an entry for each instrument."""

    spot: Number
    discount: Number
    price: PerInstrument
    """Discounted."""
    unit_delta: PerInstrument
    reference: PerInstrument
    """The position that flattens the book: its delta in shares, and its gamma in an option."""
    liability: Number
    """The book's marks, plus what it has paid, discounted."""
    open_liability: Number
    """The marks alone."""
    gamma: Number
    is_open: Number = None
    drawn_cost_rate: Number = None
    """With drawn terms, for `contract_rules.py`: 1 until the option expires, and the shares' cost rate."""
    new_delta: Number = None
    ladder_price: Number = None
    ladder_delta: Number = None
    ladder_exposure: Number = None
    """For `ladder_rules.py`: the new option's delta, and a tuple each over the older ones. An exposure is
    the gamma (or vega) as a multiple of the new option's."""


class State(NamedTuple):
    held: PerInstrument


class Observation(NamedTuple):
    """Positions run from 0 at the lower limit to 1 at the upper."""

    moneyness: Number
    delta: Number
    holding: Number
    gap: Number
    option_holding: PerInstrument
    option_target: PerInstrument


@formula
def start(terms: Terms, arrival: Row) -> State:
    held = terms.low
    for k in range(len(held)):
        held = with_item(held, k, 0.0)
    return State(held)


@formula
def net_delta(now: Row, held: PerInstrument) -> Number:
    """The shares that flatten the book's delta, net of the other instruments held."""
    delta = now.reference[SHARES]
    for k in range(1, len(held)):
        delta = delta - held[k] * now.unit_delta[k]
    return delta


@formula
def _allowed(terms: Terms, k: int, held: float, target: float) -> float:
    """The position in instrument k that is nearest to `target`, in whole lots within the limits."""
    if terms.lot:
        target = np.rint(target / terms.lot) * terms.lot
    target = clip(target, terms.lowest_lot[k], terms.highest_lot[k])
    width = terms.highest_lot[k] - terms.lowest_lot[k]
    stays = (terms.fixed_cost > 0) & (abs(target - held) < _STANDING_STILL * width)
    return held if stays else target


@formula
def _aimed(terms: Terms, k: int, level: float, held: float, reference: float) -> float:
    """The position in instrument k that a discrete action's level stands for."""
    if terms.scheme == GAP:
        return held + level * (reference - held)
    origin = reference if terms.scheme == OFFSET else terms.low[k]
    return origin + level * (terms.high[k] - terms.low[k])


@formula
def from_levels(
    terms: Terms, state: State, now: Row, steps_left: float, levels: PerInstrument
) -> PerInstrument:
    """The shares come last, since they flatten the delta that the other instruments leave."""
    held = state.held
    target = held
    for k in range(1, len(held)):
        aimed = _aimed(terms, k, levels[k], held[k], now.reference[k])
        target = with_item(target, k, _allowed(terms, k, held[k], aimed))
    shares = _aimed(terms, SHARES, levels[SHARES], held[SHARES], net_delta(now, target))
    return with_item(target, SHARES, shares)


@formula
def restrict(terms: Terms, state: State, now: Row, steps_left: float, target: PerInstrument) -> PerInstrument:
    for k in range(len(target)):
        target = with_item(target, k, _allowed(terms, k, state.held[k], target[k]))
    return target


@formula
def _trade_cost(terms: Terms, now: Row, k: int, trade: Number) -> Number:
    size = abs(trade)
    variable = abs(now.price[k]) * size * (terms.cost_rate[k] + terms.quadratic_cost[k] * size)
    return variable + terms.fixed_cost * now.discount * (size != 0)


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    trading_cost = 0.0
    pnl = now.liability - then.liability
    for k in range(len(target)):
        trading_cost = trading_cost + _trade_cost(terms, now, k, target[k] - state.held[k])
        pnl = pnl + target[k] * (terms.growth[k] * then.price[k] - now.price[k])
    return Move(State(target), trading_cost, pnl)


@formula
def settle(terms: Terms, state: State, then: Row) -> Number:
    cost = 0.0
    for k in range(len(state.held)):
        cost = cost + terms.unwound[k] * _trade_cost(terms, then, k, state.held[k])
    return cost


@formula
def _within_limits(terms: Terms, positions: PerInstrument) -> PerInstrument:
    """Each position as a share of the way from its lower limit to its upper."""
    for k in range(len(positions)):
        positions = with_item(
            positions, k, (positions[k] - terms.low[k]) * (1 / (terms.high[k] - terms.low[k]))
        )
    return positions


@formula
def observe(terms: Terms, state: State, now: Row, arrival: Row) -> Observation:
    holdings = _within_limits(terms, state.held)
    references = _within_limits(terms, now.reference)
    per_share = 1 / (terms.high[SHARES] - terms.low[SHARES])
    return Observation(
        moneyness=(now.spot / arrival.spot - 1) * terms.per_move,
        delta=references[SHARES],
        holding=holdings[SHARES],
        gap=(state.held[SHARES] - net_delta(now, state.held)) * per_share,
        option_holding=holdings,
        option_target=references,
    )


@formula
def sensitivity(terms: Terms, state: State, now: Row) -> Sensitivity:
    return Sensitivity(state.held[SHARES] - net_delta(now, state.held), -now.gamma)


@formula
def unrealised(terms: Terms, state: State, then: Row) -> Number:
    value = -then.open_liability
    for k in range(len(state.held)):
        value = value + state.held[k] * then.price[k]
    return value


RULES = Rules(
    start=start,
    step=step,
    observe=observe,
    from_levels=from_levels,
    restrict=restrict,
    settle=settle,
    sensitivity=sensitivity,
    unrealised=unrealised,
)
