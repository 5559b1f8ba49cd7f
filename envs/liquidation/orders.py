"""Orders whose terms may differ by episode: their stakes, and the columns that their rules read."""

from collections.abc import Mapping

import numpy as np

from ..core.bins import UNUSED, Bins
from ..core.draws import term_column
from ..core.layout import BOUND
from ..core.stakes import AVERSION, Stakes
from ..core.tape import MAX_AMOUNT, Array, Clock, Numbers, Tape, constant
from . import depth, order_rules
from .config import LiquidationConfig
from .order import Order, next_row, sum_before
from .schedules import hurried

_USUAL_STRAYING = {"arrival": 1 / 3, "close": 1 / 3, "vwap": 0.05**2}
"""The mean square of the share of an order by which the volume profile strays from each benchmark."""
_LEAST_VARIANCE = 0.01  # of an average step's; bars with no open give a first step that never moves
_NO_ROOM = 1e-9
"""Shares: what stands for none where it divides."""

BINS = {
    "cap_use": UNUSED,
    "time_to_end": UNUSED,
    "pace": Bins(count=12, low=-4, high=2),
    "hurry": Bins(count=3, low=0, high=3),
    "plan_left": UNUSED,
    "order_surprise": UNUSED,
}


def order_on(config: LiquidationConfig, clock: Clock, tape: Tape) -> Order:
    """Each episode's order, from the drawn terms on a tape and the constants of the config."""

    def term(name: str, otherwise: float) -> Array:
        return tape[term_column(name)][:1] if name in config.draw else constant(otherwise)

    shares = term("shares", config.shares)
    if config.sized_by_volume:
        shares = term("order_share", config.order_share or 0) * daily_volume(clock, tape)
    if lot := config.lot_size:
        shares = np.maximum(np.rint(shares / lot), 1) * lot
    first = np.minimum(np.rint(term("start", config.start) * clock.steps), clock.steps - 1)
    end = np.maximum(np.rint(term("end", config.end) * clock.steps), first + 1)
    return Order(
        tape=tape,
        shares=shares,
        side=term("side", 1.0 if config.side == "sell" else -1.0),
        first=first.astype(int),
        end=end.astype(int),
        cap=term("participation_cap", config.participation_cap or 0) if config.capped else None,
    )


def daily_volume(clock: Clock, tape: Tape) -> Array:
    """The shares that are expected to trade in a day, or in an episode that is shorter, `(1, episodes)`."""
    expected = np.broadcast_to(tape["expected_volume"], (clock.steps + 1, tape["expected_volume"].shape[1]))
    return expected[:-1].sum(axis=0, keepdims=True) / max(clock.days, 1)


class Orders:
    """What a task needs in order to play orders from a tape.

    Args:
        config: as the user gave it.
        move: the usual s.d. of the price over the horizon, in currency.
        usual: one episode, with the usual terms.
    """

    def __init__(self, config: LiquidationConfig, clock: Clock, move: float, usual: Tape) -> None:
        self.config = config
        self.clock = clock
        self.move = move
        self.cost_unit = self.on(usual).shares.item() * (config.half_spread + move / 2)

    def on(self, tape: Tape) -> Order:
        return order_on(self.config, self.clock, tape)

    @property
    def most_shares(self) -> float:
        """No order is larger. One that follows the volume has no bound of its own."""
        if self.config.sized_by_volume:
            return MAX_AMOUNT
        draws = self.config.draws
        if "shares" in draws:
            return draws["shares"].high + (self.config.lot_size or 0)
        return self.config.shares

    @property
    def row(self) -> order_rules.Row:
        tracks_vwap = self.config.benchmark == "vwap"
        return order_rules.Row(
            price="price",
            friction="friction",
            allowance="allowance",
            shares="order_shares",
            side="order_side",
            steps_left="steps_left",
            price_move="price_move",
            per_capacity="per_capacity" if self.config.capped else 0.0,
            mark="benchmark",
            fixed="benchmark_fixed",
            revision="revision" if tracks_vwap else None,
            squared_move="squared_move",
            revised="revised" if tracks_vwap else 0.0,
        )

    @property
    def features(self) -> tuple[str, ...]:
        if self.config.benchmark == "vwap":
            return ("time_to_end", "pace", "plan_left", "order_surprise")
        return ("time_to_end", "pace", "hurry")

    def stakes(self, tape: Tape) -> Stakes:
        config = self.config
        order = self.on(tape)
        impact = self._usual_impact(order)
        typical_cost = impact + order.shares * (config.half_spread + self._move(tape) / 2)
        scale = typical_cost / self.cost_unit
        if not config.is_urgency_relative:
            return Stakes(tape.get(term_column("risk_aversion"), constant(config.risk_aversion))[:1], scale)
        weight = tape[term_column("urgency")][:1] + (config.benchmark != "arrival")
        return Stakes(weight * impact / self._usual_variance(order), scale)

    def columns(self, tape: Tape, penalty: float) -> Tape:
        """What `row` and `features` name. `penalty` is the task's, which each episode has a multiple of."""
        config = self.config
        order = self.on(tape)
        price = tape["price"]
        tracking = order.tracking(config.benchmark)
        squared_move = self._expected_squares(tape)
        if not config.is_urgency_relative:
            squared_move = np.square(next_row(price) - price)
        columns = {
            "friction": depth.friction(config, self.clock, tape),
            "allowance": order.is_open * order.shares,
            "order_shares": order.shares,
            "order_side": order.side,
            "steps_left": (order.end - order.steps).astype(float),
            "time_to_end": np.maximum(order.end - order.steps, 0) / self.clock.steps,
            "price_move": (price - order.price_by(order.first)) * (order.side / self._move(tape)),
            "benchmark": tracking.mark,
            "benchmark_fixed": tracking.fixed.astype(float),
            "squared_move": squared_move,
        }
        if order.cap is not None:
            columns["allowance"] = np.minimum(depth.allowance(config, order.cap, order.volume), order.shares)
            columns["per_capacity"] = 1 / np.maximum(order.cap * order.later_volume, _NO_ROOM)
        if tracking.revision is not None:
            columns |= _vwap_columns(order, tracking.revision, squared_move)
        return columns | self._plan(order, penalty * tape.get(AVERSION, 1.0))

    def unhurried(self, order: Order) -> Array:
        """The share of each order left at each price, at the pace that has the least impact."""
        follows_volume = self.config.impact_scale == "volume" or self.config.benchmark == "vwap"
        return order.volume_left if follows_volume else order.time_left

    def towards_benchmark(self, left: Array, hurry: Numbers) -> Array:
        """A schedule of the shares `left`, drawn towards the arrival or the close. VWAP draws it nowhere."""
        if self.config.benchmark == "vwap":
            return left
        return hurried(left, hurry) if self.config.benchmark == "arrival" else 1 - hurried(1 - left, hurry)

    def _plan(self, order: Order, aversion: Numbers) -> Tape:
        """Almgren and Chriss's curve on the clock of `unhurried`, with impact taken as a parabola there."""
        exponent = self.config.impact_exponent
        curvature = self._usual_impact(order) * exponent * (1 + exponent) / 2
        at_stake = aversion * order.shares**2 * self._window_variance(order)
        hurry = np.sqrt(at_stake / np.maximum(curvature, _NO_ROOM))
        plan = self.towards_benchmark(self.unhurried(order), hurry)
        left = next_row(plan)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_odds = np.nan_to_num(np.log((plan - left) / left), nan=BOUND)
        return {"hurry": hurry, "plan_left": left, "pace": log_odds.clip(-BOUND, BOUND)}

    def _move(self, tape: Tape) -> Array:
        return self.move * tape.get("price_level", constant(1.0))[:1]

    def _expected_squares(self, tape: Tape) -> Array:
        """The expected square of each step's move."""
        return self._move(tape) ** 2 * tape.get("variance_share", 1 / self.clock.steps)

    def _window_variance(self, order: Order) -> Array:
        variance = (self._expected_squares(order.tape) * order.is_open).sum(axis=0, keepdims=True)
        return np.maximum(variance, _LEAST_VARIANCE * self._move(order.tape) ** 2 / self.clock.steps)

    def _usual_variance(self, order: Order) -> Array:
        """Of the order's cost against its benchmark, if it has no hurry."""
        return order.shares**2 * self._window_variance(order) * _USUAL_STRAYING[self.config.benchmark]

    def _usual_impact(self, order: Order) -> Array:
        """What the impact that a schedule can change costs, if it has no hurry and volume is as expected."""
        config = self.config
        room = (order.end - order.first) * self.clock.step_days
        if config.impact_scale == "volume":
            room = order.volume_to_come[:1]
        level = self._move(order.tape) / self.move
        temporary = config.temporary_impact * level * (order.shares / room) ** config.impact_exponent
        return order.shares * (temporary + config.transient_impact * order.shares / 2)


def _vwap_columns(order: Order, revision: Array, squared_move: Array) -> Mapping[str, Array]:
    so_far = order.earlier_volume
    due_squares = sum_before(squared_move * (so_far + order.volume) ** 2)
    per_volume = order.shares / (so_far + order.volume_to_come)
    expected = order.volume_to_come[:1] - order.volume_to_come
    surprise = np.log(np.maximum(so_far, _NO_ROOM) / np.maximum(expected, _NO_ROOM))
    return {
        "revision": revision,
        "revised": (revision**2 - 1) * due_squares * per_volume**2,
        "order_surprise": surprise,
    }
