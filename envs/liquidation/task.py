"""The liquidation task: what it declares, the columns that it derives, and its textbook schedules."""

import math
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from ..core.bins import UNUSED, Bins
from ..core.draws import term_column
from ..core.planning import blank_row, trade_cost
from ..core.rules import State
from ..core.stakes import Stakes
from ..core.tape import Array, Tape, constant, full
from ..core.task import Declaration, Task
from ..markets import ArithmeticBrownian, Market, Mirrored, Replay, VolumeCurve
from . import depth, order_rules, orders, rules
from .config import LiquidationConfig
from .measures import BASIS_POINTS, shortfalls
from .order import Order
from .orders import Orders, order_on
from .schedules import hurried, hurry_a_step

_EVERYTHING = 1e30
_PACE_RATIO = 2 ** (1 / 4)
_CLOSE_PACES = (0, 0.125, 0.25, 0.35, 0.5, *(2 ** (k / 4) for k in range(-3, 18)))
PACES = (*_CLOSE_PACES, 25, 40, _EVERYTHING)
"""Default discrete actions, as multiples of TWAP's pace: 1 is TWAP and the last trades everything."""
_PACE_ROOM = 2
"""An urgent order's paces reach so many times Almgren and Chriss's first."""
_MOST_FURTHER_PACES = 48

BINS = {
    "inventory": Bins(count=30, low=0, high=1, root=True),
    "price_move": UNUSED,
    "impact": Bins(count=10, low=0, high=0.6, root=True),
}

_DEFAULT_MARKET = ArithmeticBrownian.model_construct()
_PRICED_AT_50 = ("temporary_impact", "permanent_impact", "half_spread")
_NEAR_50 = (20, 125)  # first prices that the defaults of those settings suit
_USUAL_PARTICIPATION = 0.1  # assumed where the market gives volume but no forecast of it
_ROUNDING = 1e-9  # of the order
_FORBIDDEN = 1e12  # cost units, for a trade the wrong way
_ORDERS_THRIFT = 2  # their tapes have some forty columns, and the samples that validate stay in memory
_BENCHMARKS = {"arrival": "the arrival price", "vwap": "VWAP", "close": "the close"}


class Liquidation(Task[LiquidationConfig]):
    """Sell, or buy, `shares` in `steps` trades at the least cost and risk.

    | Observation | Meaning |
    |---|---|
    | `time_left` | share of the steps still to come |
    | `inventory` | share of the order still to trade |
    | `price_move` | move since arrival in the trader's favour, in standard deviations over the horizon |
    | `impact` | with transient impact: how far the price is pushed, as a share of the whole order's push |
    | `cost` | with a terminal objective: cost so far, over its typical size |
    | others | the market's observed columns |

    A discrete action picks a multiple of TWAP's pace. A continuous action a trades the share
    (a + 1) / 2 of what remains. The last step trades the remainder, whatever the action, and terminates.
    The reward is `-(change in cost + risk_aversion * pnl^2) / reward_scale`.

    `benchmark` measures cost and risk against `"vwap"` or the `"close"`, in place of the arrival price.
    `draw` gives each episode its own size, side, window, cap and urgency: see docs/any-order.md.
    """

    id = "qdesk/Liquidation-v0"
    config_type = LiquidationConfig
    steep = True
    position_names = ("inventory",)
    position_kind = "inventory"
    own_names = ("inventory", "impact", "cost")
    terms: rules.Terms

    def default_market(self) -> Market:
        """Arithmetic prices, with volume if the order's size, benchmark or drawn cap needs any."""
        config = self.config
        prices = ArithmeticBrownian.model_validate(config.given("spot", "drift", "volatility"))
        if config.sized_by_volume or config.benchmark == "vwap" or "participation_cap" in config.draw:
            return VolumeCurve(base=prices)
        return prices

    @cached_property
    def volatility(self) -> float:
        """Of the price, in currency per root day: what the classical rules assume."""
        return self._daily_volatility(near_50=self._checked_price_level())

    @cached_property
    def orders(self) -> Orders | None:
        """How episodes get their terms, unless all are one plain order."""
        if self.config.is_plain:
            return None
        self._check_volume()
        return Orders(self.config, self.clock, self._move, self.draws.usual() | self.probe)

    @property
    def _move(self) -> float:
        return self.volatility * self.clock.days**0.5 or 1.0

    def order(self, tape: Tape) -> Order:
        """The order of each episode of a tape."""
        return order_on(self.config, self.clock, tape)

    def stakes(self, tape: Tape) -> Stakes:
        return self.orders.stakes(tape) if self.orders else super().stakes(tape)

    def sample_market(self, episodes: int, rng: np.random.Generator, first: int = 0) -> Tape:
        """Mirror images get the same order, so that the luck of their prices still cancels."""
        tape = super().sample_market(episodes, rng, first)
        if isinstance(self.market, Mirrored):
            for name in map(term_column, self.draws):
                tape[name] = tape[name][:, ::2].repeat(2, axis=1)[:, :episodes]
        return tape

    def declare(self) -> Declaration:
        plain = self._plain_declaration()
        if not self.orders:
            return plain
        self.thrift = _ORDERS_THRIFT
        return replace(
            plain,
            rules=order_rules.ORDER_RULES,
            row=self.orders.row,
            observation=order_rules.Observation(
                *plain.observation, cap_use="cap_use" if self.config.capped else None
            ),
            limits=[(0.0, self.orders.most_shares)],
            cost_unit=self.orders.cost_unit,
            features=self.orders.features,
            bins=BINS | orders.BINS | dict.fromkeys(self.draws.shown, UNUSED),  # `pace` sums them up
        )

    def _plain_declaration(self) -> Declaration:
        config = self.config
        clock = self.clock
        self._check_volume()
        self.side = 1.0 if config.side == "sell" else -1.0
        friction = float(np.mean(depth.friction(config, clock, self._typical())))
        twap_trade = config.shares / clock.steps
        self.linear_impact = friction * twap_trade ** (config.impact_exponent - 1) * clock.step_days
        """The linear temporary impact that would cost as much at TWAP's pace."""
        self._steady = config.impact_scale == "time" and not {"liquidity", "price_level"} & self.probe.keys()

        push = config.permanent_impact / 2 + config.transient_impact / 2 + self.linear_impact / clock.days
        return Declaration(
            rules=rules.RULES,
            terms=self._terms(),
            row=rules.Row(
                price="price",
                friction=friction if self._steady else "friction",
                allowance="allowance" if config.participation_cap else config.shares,
                per_move="per_move" if "price_level" in self.probe else 1 / self._move,
            ),
            observation=rules.Observation(
                inventory="inventory",
                price_move="price_move",
                impact="impact" if config.transient_impact else None,
            ),
            limits=[(0.0, config.shares)],
            levels=PACES,
            cost_unit=config.shares * (config.half_spread + push * config.shares + self._move / 2),
            bins=BINS,
        )

    def _terms(self) -> rules.Terms:
        config = self.config
        return rules.Terms(
            shares=config.shares,
            side=self.side,
            lot=config.lot_size or 0.0,
            per_share=config.half_spread + config.fee,
            fee_rate=config.fee_rate,
            permanent=config.permanent_impact,
            transient=config.transient_impact,
            decay=math.exp(-config.resilience * self.clock.step_days),
            power=None if config.impact_exponent in (1, 0.5) else config.impact_exponent,
            square_root=config.impact_exponent == 0.5 or None,
            crosses=config.remainder == "block",
            block_discount=config.block_discount,
        )

    def _check_volume(self) -> None:
        config = self.config
        needs = "needs a market with volume, such as market='volume' or Sessions"
        if "volume" not in self.probe:
            if config.capped:
                raise ValueError(f"participation_cap {needs}")
            if config.impact_scale == "volume" and not config.sized_by_volume:
                raise ValueError(f"impact_scale='volume' {needs}")
        has_volume = "volume" in self.probe or config.sized_by_volume
        if has_volume and "expected_volume" not in self.probe and not config.is_plain:
            raise ValueError(f"this order {needs}, and with its forecast, the column expected_volume")

    def _checked_price_level(self) -> bool:
        """Whether every episode starts near 50. If not, the settings priced at 50 must all be given."""
        starts = np.array([self.spot])
        if isinstance(self.market, Replay):
            starts = self.market.first_prices(self.clock)
        low, high = _NEAR_50
        outside = starts[(starts < low) | (starts > high)]
        missing = [name for name in _PRICED_AT_50 if name not in self.config.model_fields_set]
        if missing and outside.size:
            raise ValueError(
                f"the default impact and spread suit a price near 50, but an episode starts at "
                f"{outside[0]:g}; give {', '.join(missing)}, or derive them with impact_from_bars"
            )
        return not outside.size

    def _daily_volatility(self, *, near_50: bool) -> float:
        if self.config.volatility is not None:
            return self.config.volatility
        if "volatility" in self.probe and not isinstance(self.market, Replay):
            return float(self.probe["volatility"][0, 0]) * self.spot / self.clock.days_per_year**0.5
        usual = _DEFAULT_MARKET.volatility
        return usual if near_50 else usual / _DEFAULT_MARKET.spot * self.spot

    def _typical(self) -> Tape:
        """Forecast volume and normal liquidity: no draw of either may set the task's constants."""
        if "expected_volume" in self.probe:
            return {"volume": self.probe["expected_volume"][:-1]}
        return {"volume": constant(self.config.shares / self.clock.steps / _USUAL_PARTICIPATION)}

    def derive(self, tape: Tape, *, rich: bool) -> Tape:
        if self.orders:
            return self.orders.columns(tape, self.penalty)
        config = self.config
        columns = {}
        if rich or not self._steady:
            columns["friction"] = depth.friction(config, self.clock, tape)
        if "price_level" in tape:
            columns["per_move"] = 1 / (self._move * tape["price_level"])
        if config.participation_cap:
            columns["allowance"] = depth.allowance(config, config.participation_cap, tape["volume"])
        return columns

    def measures(self, tape: Tape, cost: Array, state: State) -> dict[str, Array]:
        order = self.order(tape)
        (shares,) = order.shares
        found = shortfalls(order, self.config.benchmark, cost, with_close=self.config.benchmark == "close")
        if self.orders:
            notional = shares * order.price_at(order.first)
            found["variance_bps2"] = cast(order_rules.State, state).variance * (BASIS_POINTS / notional) ** 2
        if self.config.capped:
            found["over_cap"] = (cast(rules.State, state).past_cap > _ROUNDING * shares).astype(float)
        return found

    @property
    def objective_in_words(self) -> str:
        if not self.orders:
            return super().objective_in_words
        against = f"against {_BENCHMARKS[self.config.benchmark]}"
        if not self.penalty:
            return f"{super().objective_in_words} {against}"
        varies = self.config.is_urgency_relative or "risk_aversion" in self.draws
        aversion = "each order's risk aversion" if varies else f"{self.penalty:g}"
        return f"expected cost {against} + {aversion} * its variance"

    def almgren_chriss(self) -> Array:
        """The optimal inventory at each price under linear impact: X sinh(k (T - t)) / sinh(k T)."""
        config = self.config
        steps = self.clock.steps
        step_days = self.clock.step_days
        left = np.arange(steps, -1.0, -1)
        impact = self.linear_impact - config.permanent_impact * step_days / 2
        if impact <= 0:  # splitting the order saves nothing
            return config.shares * (left == steps)
        aversion = 0 if config.objective.kind == "cost" else config.risk_aversion
        hurry = steps * hurry_a_step(aversion, self.volatility, impact, step_days)
        return config.shares * hurried(left / steps, hurry)

    def volume_profile(self) -> Array:
        """The inventory at each price when trades follow the forecast of volume."""
        volume = np.broadcast_to(self._typical()["volume"][:, 0], self.clock.steps)
        to_come = np.append(volume[::-1].cumsum()[::-1], 0)
        return self.config.shares * to_come / volume.sum()

    def classical_action(self, obs: Array) -> Array:
        """Almgren-Chriss; where impact scales with volume, the volume profile."""
        steps = self.clock.steps
        if self.orders:
            return self._planned_action(obs)
        schedule = self.volume_profile() if self.config.impact_scale == "volume" else self.almgren_chriss()
        kept = np.divide(schedule[1:], schedule[:-1], out=np.zeros(steps), where=schedule[:-1] > 0)
        paces = self.levels + np.finfo(float).tiny  # a pace of 0 at the last step would be 0 / 0
        offered = rules.paced(1.0, paces, np.arange(steps, 0, -1)[:, None])
        nearest = np.abs(offered - kept[:, None]).argmin(axis=1)
        time_left = obs[:, self.observation_names.index("time_left")]
        return nearest[np.clip(np.rint((1 - time_left) * steps).astype(int), 0, steps - 1)]

    def _planned_action(self, obs: Array) -> Array:
        """The level nearest to the observed `pace`, as a multiple of TWAP's over the order's own window."""
        seen = dict(zip(self.observation_names, obs.T, strict=True))
        later_steps = seen["time_to_end"] * self.clock.steps - 1
        wanted = np.exp(seen["pace"]) * np.maximum(later_steps, 1)
        return np.abs(self.levels - wanted[:, None]).argmin(axis=1)

    def suited_levels(self) -> list[float] | None:
        """For an urgent order, paces that stay close together up to the one that it needs."""
        if self.orders:
            return None
        whole, kept = self.almgren_chriss()[:2]
        first_pace = (whole - kept) / kept * (self.clock.steps - 1) if kept > 0 else 0
        fastest = _CLOSE_PACES[-1]
        if first_pace <= fastest:
            return None
        further = fastest * _PACE_RATIO ** np.arange(1, _MOST_FURTHER_PACES + 1)
        return [*_CLOSE_PACES, *further[further <= _PACE_ROOM * first_pace].tolist(), _EVERYTHING]

    def action_label(self, action: int) -> str:
        """A discrete action in the desk's words."""
        pace = self.levels[action]
        if pace >= _EVERYTHING:
            return f"{'trade' if 'side' in self.draws else self.config.side} the rest"
        return f"{pace:.3g} x TWAP" if pace else "wait"

    @property
    def last_trade(self) -> int:
        return self.clock.steps - 1

    @property
    def unplannable(self) -> str | None:
        if self.orders:
            return "an order's drawn terms, window or benchmark"
        if self.config.transient_impact:
            return "transient_impact"
        return "participation_cap" if self.config.participation_cap else None

    def cost_terms(self, held: Array, target: Array) -> Array:
        """Costs that the market does not touch; then those per unit of friction and, with fees, of price."""
        before = held[:, :, None]
        after = np.minimum(target[:, None, :], before)
        calm = blank_row(self)._replace(allowance=self.config.shares)
        fixed = trade_cost(self, calm, before, after)
        terms = [fixed, trade_cost(self, calm._replace(friction=1.0), before, after) - fixed]
        if self.config.fee_rate:
            terms.append(trade_cost(self, calm._replace(price=1.0), before, after) - fixed)
        backwards = target[0] - before[0] > _ROUNDING * self.config.shares
        fixed[backwards] = _FORBIDDEN * self.cost_unit
        return np.array(terms)

    def cost_scales(self, tape: Tape) -> Array:
        scales = [np.ones_like(tape["price"]), full(tape, "friction")]
        if self.config.fee_rate:
            scales.append(np.abs(tape["price"]))
        return np.array(scales)
