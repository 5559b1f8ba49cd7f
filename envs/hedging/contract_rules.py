"""The rules of a hedge whose cost rate and expiry belong to the episode."""

from dataclasses import replace

from ..core.compiled import formula
from ..core.rules import Move, Number, PerInstrument
from . import rules
from .rules import SHARES, Row, State, Terms


@formula
def _drawn_cost(now: Row, trade: Number) -> Number:
    return now.drawn_cost_rate * abs(now.price[SHARES] * trade)


@formula
def settle(terms: Terms, state: State, then: Row) -> Number:
    return rules.settle(terms, state, then) + terms.unwound[SHARES] * _drawn_cost(then, state.held[SHARES])


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    """Once the option has expired, the hedge is closed as at an episode's end, and orders are ignored."""
    closing_cost = (1 - now.is_open) * settle(terms, state, now)
    held = now.is_open * state.held[SHARES]
    wanted = now.is_open * target[SHARES]
    move = rules.step(terms, State((held,)), now, then, (wanted,))
    return Move(move.state, move.trading_cost + _drawn_cost(now, wanted - held) + closing_cost, move.pnl)


CONTRACT_RULES = replace(rules.RULES, step=step, settle=settle)
