"""The rules when the last instrument is renewed: each step offers a new option, and the old ones are held.

Those held make up a ladder, with a rung for each age. Two numbers sum it up, and stand in `held`:

| Instrument | Position |
|---|---|
| the shares | the shares, plus the ladder's delta |
| the renewed option | how many of today's option have the ladder's gamma (or vega) |

So a trade in the option comes with the trade in shares that offsets its delta, which is charged as any other.
"""

from dataclasses import replace
from typing import NamedTuple

from ..core.compiled import formula
from ..core.named import with_item
from ..core.rules import Move, Number, PerInstrument, Sensitivity
from . import rules
from .rules import SHARES, Row, Terms


class State(NamedTuple):
    held: PerInstrument
    traded_to: PerInstrument
    """`held` just after the last trade, before the market moved it."""
    shares: Number
    ladder: tuple[Number, ...]
    """The options bought one step ago, two steps ago, and so on."""


@formula
def start(terms: Terms, arrival: Row) -> State:
    ladder = terms.ladder_cost_rate
    for age in range(len(ladder)):
        ladder = with_item(ladder, age, 0.0)
    held = rules.start(terms, arrival).held
    return State(held, held, 0.0, ladder)


@formula
def _total(ladder: tuple[Number, ...], each: tuple[Number, ...]) -> Number:
    total = 0.0
    for age in range(len(ladder)):
        total = total + ladder[age] * each[age]
    return total


@formula
def _with_ends(positions: PerInstrument, shares: Number, renewed: Number) -> PerInstrument:
    return with_item(with_item(positions, SHARES, shares), len(positions) - 1, renewed)


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    """The new option's `growth` is 0, so the plain rules pay its premium, and its worth joins the ladder."""
    bought = target[-1] - state.held[-1]
    shares = state.shares + (target[SHARES] - state.held[SHARES]) - bought * now.new_delta
    before = rules.State(_with_ends(state.held, state.shares, 0.0))
    move = rules.step(terms, before, now, then, _with_ends(target, shares, bought))

    kept = state.ladder[:-1]
    ladder = (bought,) + kept  # noqa: RUF005 (a kernel cannot unpack)
    pnl = move.pnl + _total(ladder, then.ladder_price) - _total(kept, now.ladder_price)
    delta = shares + _total(ladder, then.ladder_delta)
    held = _with_ends(target, delta, _total(ladder, then.ladder_exposure))
    return Move(State(held, target, shares, ladder), move.trading_cost, pnl)


@formula
def settle(terms: Terms, state: State, then: Row) -> Number:
    cost = rules.settle(terms, rules.State(_with_ends(state.held, state.shares, 0.0)), then)
    for age in range(len(state.ladder)):
        cost = cost + terms.ladder_cost_rate[age] * abs(state.ladder[age] * then.ladder_price[age])
    return cost


@formula
def position(terms: Terms, state: State) -> PerInstrument:
    """The real shares, and the options that the last step bought."""
    return _with_ends(state.held, state.shares, state.ladder[0])


@formula
def traded_to(terms: Terms, state: State) -> PerInstrument:
    return state.traded_to


@formula
def sensitivity(terms: Terms, state: State, now: Row) -> Sensitivity:
    """From before the market's move, which `held` already reflects and which would bias the control."""
    return rules.sensitivity(terms, rules.State(state.traded_to), now)


LADDER_RULES = replace(
    rules.RULES,
    start=start,
    step=step,
    settle=settle,
    position=position,
    traded_to=traded_to,
    sensitivity=sensitivity,
)
