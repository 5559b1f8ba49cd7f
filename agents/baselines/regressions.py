"""Hedge ratios that are fitted by least squares to the one-day moves of real option prices.

| Row | Shares for each option |
|---|---|
| `hull-white` | delta + vega / (S sqrt(T)) x (a + b delta + c delta^2) |
| `ruf-wang` | a delta + b vega / S + c vanna |

Calls and puts each have their own (a, b, c).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array, Tape
from ...envs.markets import offered
from ...envs.markets.replayed.quoted import Greeks, OneDayMoves, QuotedHistory, plain_option
from ...envs.rollout import Rule
from .greeks import in_shares
from .rule_parts import cached
from .tuning import Tuned

SIGNS = (1.0, -1.0)
"""Calls, then puts: the order in which their coefficients are stored."""


class Regression(NamedTuple):
    """A hedge ratio of delta plus a weighted sum of `terms`, so that weights of zero give delta."""

    terms: Callable[[Greeks], list[Array]]

    def ratio(self, greeks: Greeks, weights: Array) -> Array:
        """The shares that hedge one option."""
        return greeks.delta + np.tensordot(weights, np.broadcast_arrays(*self.terms(greeks)), axes=1)

    def fit(self, moves: OneDayMoves) -> Array:
        """The weights with the least squared `errors`; zeros if there are no moves."""
        gains = np.column_stack(self.terms(moves.greeks)) * moves.move[:, None]
        return np.linalg.lstsq(gains, moves.change - moves.greeks.delta * moves.move)[0]

    def errors(self, moves: OneDayMoves, weights: Array) -> Array:
        """What each hedged option gained in its day, at a price of 100."""
        return moves.change - self.ratio(moves.greeks, weights) * moves.move


REGRESSIONS = {
    "hull-white": Regression(lambda greeks: [greeks.density * greeks.delta**power for power in range(3)]),
    "ruf-wang": Regression(lambda greeks: [greeks.delta, greeks.vega, greeks.vanna]),
}
"""Ruf and Wang's first weight is their a, less 1."""


def fit_regressions(task: Hedging) -> Tuned:
    """Each regression's weights on the task's days, if it is marked at real option prices."""
    market = _quoted_market(task)
    if market is None:
        return {}
    moves = [market.one_day_moves(sign) for sign in SIGNS]
    return {name: np.concatenate(list(map(form.fit, moves))).tolist() for name, form in REGRESSIONS.items()}


def regression_rules(task: Hedging, tuned: Tuned) -> dict[str, Rule]:
    """The fitted regressions as rules, if the task is marked at real option prices."""
    market = _quoted_market(task)
    if market is None:
        return {}
    return {name: _rule(task, market, name, tuned[name]) for name in REGRESSIONS if name in tuned}


def _quoted_market(task: Hedging) -> QuotedHistory | None:
    return offered(task.market, QuotedHistory) if task.marker.quotes else None


def _rule(task: Hedging, market: QuotedHistory, name: str, stored: list[float]) -> Rule:
    weights = dict(zip(SIGNS, np.reshape(stored, (len(SIGNS), -1)), strict=True))

    def shares(tape: Tape) -> Array:
        total = np.zeros(tape["price"].shape)
        for leg in map(plain_option, task.config.legs):
            greeks = Greeks.of(market.contract(leg, tape), market.pricing)
            is_open = market.days_gone() < market.days_of(leg)
            total -= leg.quantity * is_open * REGRESSIONS[name].ratio(greeks, weights[leg.sign])
        return total

    return lambda tape, t, held: in_shares(held, cached(tape, f"{name} {stored}", shares)[t])
