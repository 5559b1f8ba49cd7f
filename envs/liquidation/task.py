"""The liquidation task: its spaces, its tape columns, and its face for planners."""

from typing import Any

import numpy as np

from ..core.tape import Array, Tape, constant, full
from ..core.task import Task
from ..markets import ArithmeticBrownian, Replay
from . import rules
from .config import LiquidationConfig

PACES = (0, 0.125, 0.25, 0.35, 0.5, *(2 ** (k / 4) for k in range(-3, 18)), 25, 40, 1e30)
"""Default discrete actions, as multiples of TWAP's pace: 1 is TWAP and the last trades everything."""

_PRICED_AT_50 = ("temporary_impact", "permanent_impact", "half_spread")


class Liquidation(Task):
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
    """

    name, config_type = "liquidation", LiquidationConfig
    rules = rules
    config: LiquidationConfig
    position_names = ("inventory",)
    own_names = ("inventory", "impact", "cost")

    def __init__(self, /, **settings: Any) -> None:
        config = LiquidationConfig(**settings)
        super().__init__(config, ArithmeticBrownian(**config.given("spot", "drift", "volatility")))
        self._check_market()
        clock, shares = self.clock, config.shares
        self.side = 1.0 if config.side == "sell" else -1.0
        self.limits, self.last_trade = np.array([[0.0, shares]]), clock.steps - 1
        self.volatility = self._daily_volatility()
        """Of the price, in currency per root day: what the classical rules assume."""
        self._steady = "liquidity" not in self.probe and config.impact_scale == "time"
        friction = float(np.mean(self._friction(self._typical())))
        self.linear_impact = (
            friction * (shares / clock.steps) ** (config.impact_exponent - 1) * clock.step_days
        )
        """The linear temporary impact that would cost as much at TWAP's pace."""
        move = self.volatility * clock.days**0.5 or 1.0
        push = config.permanent_impact / 2 + config.transient_impact / 2 + self.linear_impact / clock.days
        self.cost_unit = shares * (config.half_spread + push * shares + move / 2)
        columns = ["price", *["friction"] * (not self._steady), *["volume"] * ("volume" in self.probe)]
        self.columns = (*columns, *["shock", "excess_variance"] * config.control_variate)
        self._assemble(
            self.columns,
            seen=["inventory", "price_move", *["impact"] * (config.transient_impact > 0)],
            features=(),
            levels=config.action_levels or PACES,
            reward_scale=self.cost_unit / clock.steps**0.5,
            friction=self.column("friction"),
            volume=self.column("volume"),
            block=config.remainder == "block",
            shares=shares,
            side=self.side,
            lot=config.lot_size or 0,
            per_share=config.half_spread + config.fee,
            fee_rate=config.fee_rate,
            cap=config.participation_cap or 0,
            block_discount=config.block_discount,
            temporary=friction,
            exponent=config.impact_exponent,
            permanent=config.permanent_impact,
            transient=config.transient_impact,
            decay=np.exp(-config.resilience * clock.step_days),
            move_unit=move,
        )

    def _check_market(self) -> None:
        config = self.config
        for name, used in {
            "participation_cap": config.participation_cap,
            "impact_scale='volume'": config.impact_scale == "volume",
        }.items():
            if used and "volume" not in self.probe:
                raise ValueError(f"{name} needs a market with volume, such as market='volume' or Sessions")
        replayed = isinstance(self.market, Replay)
        starts = self.market.first_prices(self.clock) if replayed else np.array([self.spot])
        self._near_50 = bool(starts.min() >= 20 and starts.max() <= 125)
        missing = [name for name in _PRICED_AT_50 if name not in config.model_fields_set]
        if missing and not self._near_50:
            far = starts[np.abs(np.log(np.abs(starts) / 50 + 1e-300)).argmax()]
            raise ValueError(
                f"the default impact and spread suit a price near 50, but an episode starts at {far:g}; "
                f"give {', '.join(missing)}, or derive them with impact_from_bars"
            )

    def _daily_volatility(self) -> float:
        if self.config.volatility is not None:
            return self.config.volatility
        if "volatility" in self.probe and not isinstance(self.market, Replay):
            return float(self.probe["volatility"][0, 0]) * self.spot / self.clock.days_per_year**0.5
        return 0.95 if self._near_50 else 0.019 * self.spot

    def _typical(self) -> Tape:
        """Forecast volume and normal liquidity: no draw of either may set the task's constants."""
        if "expected_volume" in self.probe:
            return {"volume": self.probe["expected_volume"][:-1]}
        return {"volume": constant(10 * self.config.shares / self.clock.steps)}

    def _friction(self, tape: Tape) -> Array:
        """What multiplies traded^(1 + exponent) in the cost of temporary impact."""
        config = self.config
        depth = tape["volume"] if config.impact_scale == "volume" else constant(self.clock.step_days)
        return config.temporary_impact / (depth**config.impact_exponent * tape.get("liquidity", 1.0))

    def _derive(self, tape: Tape, rich: bool) -> Tape:
        return {"friction": self._friction(tape)} if rich or not self._steady else {}

    def almgren_chriss(self) -> Array:
        """The optimal inventory at each price under linear impact: X sinh(k (T - t)) / sinh(k T)."""
        config, tau, steps = self.config, self.clock.step_days, self.clock.steps
        impact = self.linear_impact - config.permanent_impact * tau / 2
        risk = (0 if config.objective.kind == "cost" else config.risk_aversion) * self.volatility**2
        left = np.arange(steps, -1.0, -1)
        if impact <= 0:  # splitting the order saves nothing
            return config.shares * (left == steps)
        k = np.arccosh(1 + risk * tau**2 / (2 * impact))
        if k * steps < 1e-6:
            return config.shares * left / steps
        return config.shares * np.exp(k * (left - steps)) * np.expm1(-2 * k * left) / np.expm1(-2 * k * steps)

    def volume_profile(self) -> Array:
        """The inventory at each price when trades follow the forecast of volume."""
        volume = np.broadcast_to(self._typical()["volume"][:, 0], self.clock.steps)
        return self.config.shares * np.r_[volume[::-1].cumsum()[::-1], 0] / volume.sum()

    def classical_action(self, obs: Array) -> Array:
        """Almgren-Chriss; where impact scales with volume, the volume profile."""
        steps = self.clock.steps
        schedule = self.volume_profile() if self.config.impact_scale == "volume" else self.almgren_chriss()
        kept = np.divide(schedule[1:], schedule[:-1], out=np.zeros(steps), where=schedule[:-1] > 0)
        offered = rules.paced(1.0, self.levels + 1e-300, np.arange(steps, 0, -1)[:, None])
        t = np.clip(np.rint((1 - obs[:, 0]) * steps).astype(int), 0, steps - 1)
        return np.abs(offered - kept[:, None]).argmin(axis=1)[t]

    def measures(self, tape: Tape, cost: Array) -> dict[str, Array]:
        price, shares = tape["price"][:-1], self.config.shares
        vwap = np.average(price, axis=0, weights=full(tape, "volume")[:-1] if "volume" in tape else None)
        against_vwap = cost + self.side * shares * (vwap - price[0])
        return {
            "shortfall_bps": 1e4 * cost / (shares * price[0]),
            "vwap_shortfall": against_vwap,
            "vwap_shortfall_bps": 1e4 * against_vwap / (shares * vwap),
        }

    def cost_terms(self, held: Array, target: Array) -> Array:
        config, p = self.config, self.parameters[0]
        change = held[0][:, None] - target[0]
        traded = np.maximum(change, 0)
        linear = rules.linear_cost(traded, target[0], p["per_share"], p["permanent"])
        linear[change < -1e-9 * config.shares] = 1e12 * self.cost_unit
        terms = [linear, rules.temporary_cost(traded, config.impact_exponent)]
        return np.array(terms + [config.fee_rate * traded] * (config.fee_rate > 0))

    def cost_scales(self, tape: Tape) -> Array:
        scales = [np.ones_like(tape["price"]), full(tape, "friction")]
        return np.array(scales + [np.abs(tape["price"])] * (self.config.fee_rate > 0))

    def exposure(self, now: Tape, then: Tape, t: Any) -> tuple[Array, Array]:
        gain = rules.market_pnl(self.side, 1.0, now["price"], then["price"])
        return np.zeros_like(gain), gain[None]

    def price_exposure(self, now: Tape, position: Array) -> Array:
        return self.side * position[:, 0]
