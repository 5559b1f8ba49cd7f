"""A book of one European option whose terms are drawn for each episode: its marks, and what agents see."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.bins import UNUSED, Bins
from ..core.draws import term_column
from ..core.stakes import AVERSION
from ..core.tape import Array, Numbers, Tape
from ..core.task import Declaration, Task
from ..instruments import Option, Quote
from ..instruments.black_scholes import log_ratio
from ..instruments.marks import Marker, expiry_step
from ..instruments.valuation import Valuation
from ..markets import GeometricBrownian
from ..markets.simulated.brownian import compound, lognormal_moments
from . import units
from .config import HedgingConfig
from .contract_features import FEATURES, Situation, feature_columns
from .contract_rules import CONTRACT_RULES

DRAWN_COST_UNIT = 0.01
"""Of the notional: the objective of an episode whose scale is 1."""

_BINS = dict.fromkeys((*FEATURES, *HedgingConfig.drawable, "relative_volatility"), UNUSED) | {
    "delta": Bins(count=16, low=0, high=1),
    "gap": Bins(count=21, low=-0.35, high=0.35, root=True),
}
"""The limits are twice as far apart as those of one contract, and these cut a position as finely."""
_EXPIRY_BINS = {"time_left": UNUSED, "days_hedged": Bins(count=8, low=-4, high=0)}
_FRICTION_BINS = {"friction": Bins(count=5, low=-2, high=2)}
_FRICTION_TERMS = {"volatility", "cost_rate", "risk_aversion", "relative_risk_aversion"}
_LEAST_CHARGE = 0.1  # of the hedging error: rewards are that noisy, however little risk is charged
_LEAST_VOLATILITY = 1e-12  # to divide by


class Contracts:
    """Each episode's option. A term that is not drawn is that of the one leg of the task's `book`.

    Methods take a tape with the drawn terms. What they give broadcasts to `(steps + 1, episodes)`.
    """

    def __init__(self, task: Task[HedgingConfig]) -> None:
        (leg,) = task.config.legs
        assert isinstance(leg, Option)
        self.task = task
        self.leg = leg
        self.size = abs(leg.quantity)
        """In options, each on one share."""
        self._steps = np.arange(task.clock.steps + 1.0)[:, None]
        self._moves_market = bool({"volatility", "drift"} & task.draws.keys()) and task.config.market is None

    def sign(self, tape: Tape) -> Numbers:
        """1 for a call and -1 for a put."""
        return self.task.term(tape, "kind", self.leg.sign)

    def side(self, tape: Tape) -> Numbers:
        """1 when long and -1 when short."""
        return self.task.term(tape, "side", self.leg.quantity / self.size)

    def strike(self, tape: Tape) -> Numbers:
        """In currency."""
        first_price = tape["price"][:1]
        if "moneyness" in self.task.draws:
            return self.task.term(tape, "moneyness", 1.0) * first_price
        return self.task.term(tape, "strike", self.leg.struck_at(first_price))

    def expiry(self, tape: Tape) -> Numbers:
        """The step at which the option expires, which may be past the episode's last."""
        clock = self.task.clock
        if "expiry" in self.task.draws:
            return np.rint(self.task.term(tape, "expiry", clock.days) / clock.step_days)
        return expiry_step(self.leg, clock)

    def steps_left(self, tape: Tape) -> Array:
        """Until expiry."""
        return np.maximum(self.expiry(tape) - self._steps, 0)

    def book(
        self,
        tape: Tape,
        marker: Marker,
        move: Numbers | None,
        volatility_move: Numbers | None,
        *,
        gamma: bool,
    ) -> tuple[Quote, Tape]:
        """As `Hedging.book`."""
        clock = self.task.clock
        spot = tape["price"] if move is None else tape["price"] + move
        volatility = np.maximum(
            tape["mark_volatility"] + (0.0 if volatility_move is None else volatility_move), 0
        )
        steps_left = self.steps_left(tape)
        years = steps_left * clock.step_years
        strike = self.strike(tape)
        rate = marker.rate
        market = Valuation(
            clock, tape["price"], spot, volatility, years, rate, marker.dividend, marker.model, gamma, tape
        )
        call = market.european(strike)

        # By parity, a put is a call less a forward.
        is_put = (1 - self.sign(tape)) / 2
        carry = np.exp(-marker.dividend * years) if marker.dividend else 1.0
        forward = spot * carry - strike * (np.exp(-rate * years) if rate else 1.0)
        value = (call.value - is_put * forward) * marker.discount
        is_open = steps_left > 0
        last_open = np.broadcast_to(np.minimum(self._steps, is_open.sum(axis=0)).astype(int), value.shape)
        short = -self.side(tape) * self.size
        owed = Quote(
            value=short * np.take_along_axis(value, last_open, axis=0),
            delta=short * is_open * (call.delta - is_put * carry),
            gamma=short * is_open * call.gamma,
        )
        if self.task.config.reward == "cash-flow":
            return owed, {"open_liability": owed.value * is_open}
        return owed, {}

    def columns(self, tape: Tape, gamma: Array, penalty: float) -> Tape:
        """The `FEATURES`, and whether the option `is_open`.

        Args:
            tape: with `mark_volatility`.
            gamma: the book's.
            penalty: on the variance of P&L, of which each episode has its own multiple.
        """
        task = self.task
        steps_left = self.steps_left(tape)
        situation = Situation(
            price=tape["price"],
            strike=self.strike(tape),
            step_deviation=tape["mark_volatility"] * task.clock.step_years**0.5,
            gamma=gamma / self.size,
            steps_left=steps_left,
            episode_steps_left=task.clock.steps - self._steps,
            episode_steps=task.clock.steps,
            cost_rate=task.term(tape, "cost_rate", task.config.cost_rate),
            penalty=penalty * tape[AVERSION] * self.size,
        )
        direction = np.atleast_2d(-self.side(tape) * self.sign(tape))
        return feature_columns(situation, direction) | {"is_open": (steps_left > 0).astype(float)}

    def scale(self, tape: Tape, risk_aversion: Numbers, notional: float) -> Numbers:
        """A rough size of each episode's objective, as a share of the book's `notional`."""
        task = self.task
        years = np.minimum(self.expiry(tape), task.clock.steps) * task.clock.step_years
        volatility = task.term(tape, "volatility", task.config.volatility or units.ASSUMED_VOLATILITY)
        error = units.HEDGING_ERROR * volatility * years**0.5
        trading = task.term(tape, "cost_rate", task.config.cost_rate)
        if task.config.objective.terminal:
            return trading + error
        penalty = risk_aversion if task.config.objective.penalty(1.0) else 0.0
        return trading + error * np.maximum(penalty * notional * error, _LEAST_CHARGE)

    def declaration(self, plain: Declaration, notional: float) -> Declaration:
        """The task's declaration, with the rules and columns that drawn terms need."""
        task = self.task
        if strikes := task.draws.get("strike"):
            ends = [self.leg.model_copy(update={"strike": end}) for end in (strikes.low, strikes.high)]
            units.check_price_levels(ends, task.spot, units.ASSUMED_VOLATILITY, task.clock)
        row: Any = plain.row
        terms: Any = plain.terms
        cost_rate = 0.0
        if "cost_rate" in task.draws:
            cost_rate = term_column("cost_rate")
            terms = terms._replace(cost_rate=(0.0,))
        bins = {**plain.bins, **_BINS}
        if "expiry" in task.draws:
            bins |= _EXPIRY_BINS
        if _FRICTION_TERMS & task.draws.keys():
            bins |= _FRICTION_BINS
        return replace(
            plain,
            rules=CONTRACT_RULES,
            terms=terms,
            cost_unit=DRAWN_COST_UNIT * notional,
            reward_scale=None,
            row=row._replace(is_open="is_open", drawn_cost_rate=cost_rate),
            features=list(dict.fromkeys([*FEATURES, "relative_volatility", *plain.features])),
            bins=bins,
        )

    def market_under_terms(self, tape: Tape) -> Tape:
        """The default market's prices, from the same shocks, at each episode's volatility and drift."""
        market = self.task.market
        if not self._moves_market or not isinstance(market, GeometricBrownian):
            return {}
        years = self.task.clock.years
        volatility = np.atleast_2d(self.task.term(tape, "volatility", market.volatility))
        drift = self.task.term(tape, "drift", market.drift)
        walk = log_ratio(tape["price"], market.spot) - (market.drift - market.volatility**2 / 2) * years
        log_return = (
            walk * (volatility / max(market.volatility, _LEAST_VOLATILITY))
            + (drift - volatility**2 / 2) * years
        )
        return {"price": compound(market.spot, log_return), "volatility": volatility}

    def moments(self, tape: Tape) -> tuple[Numbers, Numbers] | None:
        """Those of the prices that `market_under_terms` makes, if it makes any."""
        market = self.task.market
        if not self._moves_market or not isinstance(market, GeometricBrownian):
            return None
        years = self.task.clock.step_years
        volatility = self.task.term(tape, "volatility", market.volatility)
        drift = self.task.term(tape, "drift", market.drift)
        return lognormal_moments(tape["price"], drift * years, volatility**2 * years)

    def as_constants(self) -> dict[str, Any] | None:
        """The settings that pose the pinned contract with nothing drawn. None unless all is pinned."""
        task = self.task
        if task.draws.pinned.keys() != task.draws.keys():
            return None
        tape = task.draws.usual() | task.probe
        clock = task.clock
        expiry = np.asarray(self.expiry(tape)).item()
        steps = int(min(expiry, clock.steps))
        pinned = task.draws.pinned
        leg = self.leg.model_dump() | {"days": expiry * clock.step_days}
        leg["kind"] = "call" if np.asarray(self.sign(tape)).item() > 0 else "put"
        leg["quantity"] = np.asarray(self.side(tape)).item() * self.size
        leg |= {name: pinned[name] for name in ("moneyness", "strike") if name in pinned}
        settings: dict[str, Any] = {
            name: pinned[name] for name in ("volatility", "drift", "cost_rate") if name in pinned
        }
        return settings | {
            "draw": {},
            "pin": {},
            "book": leg,
            "strike": None,
            "days": steps * clock.step_days,
            "steps": steps,
            "risk_aversion": task.config.risk_aversion,
            "relative_risk_aversion": None,
            "position_limits": tuple(task.limits[0]),
        }
