"""The hedging task: its spaces, its tape columns, and its face for planners."""

import math
from typing import Any

import numpy as np

from ..core.tape import Array, Tape, constant
from ..core.task import Task
from ..instruments.black_scholes import Quote
from ..instruments.marks import Marker, trailing_volatility
from ..markets import GeometricBrownian, Replay, underlying
from . import rules
from .config import HedgingConfig, Option

LEVELS = {
    "gap": (0, 0.12, 0.25, 0.4, 0.6, 0.92, 1),
    "offset": (-0.2, -0.14, -0.1, -0.06, -0.03, 0, 0.03, 0.06, 0.1, 0.14, 0.2),
    "grid": tuple(np.linspace(0, 1, 21)),
}
"""Default discrete actions: the share of the gap to delta to close; or, as a share of the range between
the position limits, an offset from delta or a height above the lower limit."""


class Hedging(Task):
    """Hedge a book of options, by default one short at-the-money call, at the least cost and risk.

    | Observation | Meaning |
    |---|---|
    | `time_left` | share of the steps still to come |
    | `moneyness` | return since the start, in standard deviations over the horizon |
    | `delta`, `holding` | shares that would flatten the book, and shares held; 0 and 1 are the limits |
    | `gap` | holding less delta, net of any hedge options, on that scale |
    | `option_holding`, `option_target` | with a hedge option: options held, and those that flatten gamma |
    | `option_delta` | with a hedge option: its delta |
    | `cost` | with a terminal objective: cost so far, over its typical size |
    | `relative_volatility` | when the marking volatility moves: the log of it over its usual level |
    | `alive1`, ... | for each barrier leg, whether it is still open |
    | others | the market's observed columns |

    A discrete action picks a level of `action_scheme`. A continuous action a holds the share (a + 1) / 2
    of the way between the position limits. The last step settles the book, unwinds and terminates.
    The reward is `-(change in cost + risk_aversion * pnl^2) / reward_scale`.
    """

    name, config_type = "hedging", HedgingConfig
    rules = rules
    config: HedgingConfig
    position_names = ("holding", "option_holding")
    own_names = (*position_names, "gap", "cost")

    def __init__(self, /, **settings: Any) -> None:
        config = HedgingConfig(**settings)
        super().__init__(config, GeometricBrownian(**config.given("spot", "drift", "volatility")))
        clock, hedge = self.clock, config.hedge_option
        if config.marks == "implied" and "implied_volatility" not in self.probe:
            raise ValueError("marks='implied' needs a market with an implied_volatility column")
        if self.spot <= 0:
            raise ValueError(f"hedging needs a first price above zero, not {self.spot:g}")
        self._own_model = config.marks == "model" and config.volatility is None and "volatility" in self.probe
        # Replayed data must not set the task's constants, so it gets round numbers.
        replayed = isinstance(self.market, Replay) or not hasattr(self.market, "moments")
        size = 10.0 ** round(math.log10(self.spot)) if replayed else self.spot
        self.volatility = 0.2 if config.volatility is None else config.volatility
        """The usual level of volatility: the scale of observations, and the mark if nothing else sets it."""
        if config.volatility is None and "volatility" in self.probe and not replayed:
            self.volatility = float(self.probe["volatility"][0, 0])
        self.marker = Marker(
            clock, config.rate, config.dividend, underlying(self.market) if self._own_model else None
        )
        self._barriers = [k for k, leg in enumerate(config.legs) if leg.barrier]

        move = (self.volatility or 0.2) * (clock.days / clock.days_per_year) ** 0.5
        reach = sum(np.sort(-leg.quantity * _delta_range(leg, size * move)) for leg in config.legs)
        notional = float(np.ptp(reach))
        self.limits = np.array([config.position_limits or reach], dtype=float)
        if hedge:
            option_limits = config.option_limits or (-2 * notional, 2 * notional)
            shares = config.position_limits or reach + np.sort(-hedge.sign * np.array(option_limits))
            self.limits = np.array([shares, option_limits], dtype=float)
        if config.lot_size and config.lot_size > np.abs(self.limits).max(axis=1).min():
            raise ValueError(f"lot_size={config.lot_size:g} is more than the position limits allow")
        self.last_trade = clock.steps
        self.cost_unit = notional * size * (0.2 * move + config.cost_rate)

        self._moving = self._mark_volatility(self.probe).shape[0] > 1
        shown = "volatility" in getattr(self.market, "observed", ()) and self._own_model
        columns = [
            "price",
            "liability",
            "delta",
            *["option_price", "option_delta", "option_target"] * bool(hedge),
        ]
        columns += ["shock", "excess_variance", "gamma"] * config.control_variate
        self.columns = (*columns, *["open_liability"] * (config.reward == "cash-flow"))
        levels = config.action_levels or LEVELS[config.action_scheme]
        self._assemble(
            self.columns,
            seen=["moneyness", "delta", "holding", "gap", *["option_holding", "option_target"] * bool(hedge)],
            features=[
                *["relative_volatility"] * (self._moving and not shown),
                *(f"alive{k + 1}" for k in self._barriers),
                *["option_delta"] * bool(hedge),
            ],
            levels=levels,
            reward_scale=2 * self.cost_unit / clock.steps**0.5,
            adjusted=config.control_variate or config.reward == "cash-flow",
            scheme=rules.SCHEMES.index(config.action_scheme),
            choices=len(levels),
            two=bool(hedge),
            open_liability=self.column("open_liability"),
            unwind=config.unwind,
            option_unwind=bool(config.unwind and hedge and (hedge.days or 0) > config.days),
            low=self.limits[0, 0],
            high=self.limits[0, 1],
            option_low=self.limits[-1, 0],
            option_high=self.limits[-1, 1],
            lot=config.lot_size or 0,
            move_unit=move,
            rate=config.rate * clock.step_years,
            growth=math.exp(config.dividend * clock.step_years),
            cost_rate=config.cost_rate,
            quadratic=config.quadratic_cost,
            fixed=config.fixed_cost,
            option_cost_rate=config.option_cost_rate,
        )
        self.prepare(self.probe, rich=False)  # so that a barrier on the wrong side is refused now

    def _mark_volatility(self, tape: Tape) -> Array:
        marks = self.config.marks
        if marks == "model":
            return tape["volatility"] if self._own_model else constant(self.volatility)
        if f"{marks}_volatility" in tape:
            return tape[f"{marks}_volatility"]
        return trailing_volatility(np.maximum(tape["price"], 1e-9), self.volatility, self.clock)

    def book(self, tape: Tape, marker: Marker | None = None, **how: Any) -> tuple[Quote, Tape]:
        """What the desk owes on its book, with the `alive` and `open_liability` columns."""
        total, columns = None, {}
        for k, leg in enumerate(self.config.legs):
            quote, is_open = (marker or self.marker).mark(leg, tape, **how)
            owed = quote if leg.quantity == -1 else Quote(*(-leg.quantity * part for part in quote))
            total = owed if total is None else total.plus(owed)
            if leg.barrier:
                columns[f"alive{k + 1}"] = is_open.astype(float)
            if self.config.reward == "cash-flow":
                columns["open_liability"] = columns.get("open_liability", 0.0) + owed.value * is_open
        assert total is not None
        return total, columns

    def _derive(self, tape: Tape, rich: bool) -> Tape:
        config, volatility = self.config, self._mark_volatility(tape)
        tape = tape | {"mark_volatility": volatility}
        owed, columns = self.book(tape, gamma=rich or config.control_variate or bool(config.hedge_option))
        columns |= {
            "mark_volatility": volatility,
            "liability": owed.value,
            "delta": owed.delta,
            "gamma": owed.gamma,
        }
        if self._moving:
            columns["relative_volatility"] = np.log(np.maximum(volatility, 1e-6) / (self.volatility or 0.2))
        if config.hedge_option:
            option, _ = self.marker.mark(config.hedge_option, tape)
            target = np.clip(owed.gamma / np.maximum(option.gamma, 1e-12), *self.limits[1])
            columns |= {"option_price": option.value, "option_delta": option.delta, "option_target": target}
        return columns

    def classical_action(self, obs: Array) -> Array:
        """Delta hedging; with a hedge option, delta-gamma hedging."""
        scheme, action = rules.SCHEMES.index(self.config.action_scheme), np.zeros(len(obs), int)
        references = [obs[:, 3] - obs[:, 4], *([obs[:, 6]] if self.instruments > 1 else [])]
        for k, reference in enumerate(references):
            wanted = reference[:, None] if self.config.action_scheme == "grid" else float(scheme == rules.GAP)
            action += np.abs(self.levels - wanted).argmin(axis=-1) * len(self.levels) ** k
        return action

    def measures(self, tape: Tape, cost: Array) -> dict[str, Array]:
        premium = np.abs(tape["liability"][0])
        return {"premium": premium} | (
            {"percent_of_premium": 100 * cost / premium} if premium.min() > 1e-6 * self.cost_unit else {}
        )

    def cost_terms(self, held: Array, target: Array) -> Array:
        config, trade = self.config, target[:, None, :] - held[:, :, None]
        trade[np.abs(trade) < 1e-9 * np.ptp(self.limits)] = 0.0
        terms = [rules.variable_cost(trade[0], config.cost_rate, config.quadratic_cost)]
        if config.fixed_cost:
            terms.append(rules.ticket_cost(trade, config.fixed_cost).sum(axis=0))
        if config.hedge_option:
            terms.append(rules.variable_cost(trade[1], config.option_cost_rate, 0.0))
        return np.array(terms)

    def cost_scales(self, tape: Tape) -> Array:
        config, discount = self.config, np.broadcast_to(self.marker.discount, tape["price"].shape)
        scales = [np.abs(tape["price"]) * discount, *[discount] * (config.fixed_cost > 0)]
        scales = np.array(scales + ([tape["option_price"]] if config.hedge_option else []))
        scales[:, -1] *= config.unwind
        if config.hedge_option:
            scales[-1, -1] *= self.parameters["option_unwind"][0]
        return scales

    def exposure(self, now: Tape, then: Tape, t: Any) -> tuple[Array, Array]:
        discount, growth = self.marker.discount, self.parameters["growth"][0]
        gain = [rules.share_gain(now["price"], then["price"], discount[t], discount[t + 1], growth)]
        if self.config.hedge_option:
            gain.append(then["option_price"] - now["option_price"])
        return now["liability"] - then["liability"], np.array(gain)

    def price_exposure(self, now: Tape, position: Array) -> Array:
        options = position[:, 1] * now["option_delta"] if self.config.hedge_option else 0.0
        return position[:, 0] + options - now["delta"]


def _delta_range(leg: Option, move: float) -> Array:
    """The deltas that one long unit of a leg usually spans, given the price's s.d. over the horizon."""
    reach = 2 / move if leg.digital else 1.0
    if leg.barrier:
        return np.array([-2 * reach, 2 * reach])
    return np.array([0.0, leg.sign * reach])
