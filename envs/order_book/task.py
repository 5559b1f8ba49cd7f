"""The order-book task: what it declares, and the engine that it puts ahead of its rules."""

from functools import cached_property
from typing import cast

import numpy as np

from ..core.bins import UNUSED, Bins
from ..core.rules import State
from ..core.tape import Array, Tape, constant
from ..core.task import Declaration, Task
from . import rules
from .book import SECOND, UNKNOWN
from .config import OrderBookConfig
from .engine import BookEngine, Source
from .flows import PoissonFlow
from .orders import ONE_LOT, SPLITS, Order
from .replay import SIGNS, BookReplay
from .replaying import FillRule
from .stepping import ORDER_SIZE, SETTINGS

_SIMULATED_THRIFT = 10  # a simulated step is about a hundred events

_NO_BINS = dict.fromkeys([*rules.Observation._fields, "pc1", "anomaly"], UNUSED)
_ONE_LOT_BINS = _NO_BINS | {
    "inventory": Bins(count=2, low=-0.99, high=1.01),
    "queue_state": Bins.whole(4),
}
_MANY_LOTS_BINS = _NO_BINS | {
    "inventory": Bins(count=6, low=-0.199, high=1.001),
    "price_move": Bins(count=5, low=-1.5, high=1.5),
}


class OrderBook(Task[OrderBookConfig]):
    """Sell, or buy, `lots` within `seconds`, with market and limit orders.

    The words are a seller's; a buyer sees the market mirrored. A size of n lots is shown as log(1 + n) / 2,
    and the spread, flows and the move on a like scale.

    | Observation | Meaning |
    |---|---|
    | `time_left` | share of the steps still to come |
    | `inventory` | share of the order still to trade |
    | `resting` | share of that which rests in the book |
    | `queue_state` | of the best own order: 0 none; 1 front or 2 back half of the best ask; 3 behind it |
    | `queue` | the lots that must trade before it does |
    | `own_1` to `own_3` | share of the inventory that rests 1 to 3 ticks above the best bid |
    | `ahead_1` to `ahead_3` | the lots ahead of it there, or ahead of a new order |
    | `ask_1` to `ask_3` | others' lots at those prices |
    | `bid_1` to `bid_3` | the lots at the best bid and the two ticks below |
    | `spread` | ticks beyond the first |
    | `imbalance` | bids less asks over their sum, weighted towards the best prices |
    | `flow`, `mean_flow` | what others bought less sold at market: in the last step, and a step so far |
    | `mean_backing` | what others bid less offered at the best prices, a step so far |
    | `price_move` | ticks that the bid has risen since arrival |
    | `cost` | with a terminal objective: cost so far, in ticks a lot |
    | others | a replay's features |

    An action is an `Order`. A discrete action picks one of `task.actions`. A continuous action a gives its
    shares as (a + 1) / 2, scaled down if they pass 1 in all, and leaves resting orders alone if its last
    number is above 0. After the last step, what is left is sold at market. Once nothing is left, the book
    stands still. The reward is minus the change in cost, in ticks a lot, with the inventory marked at
    the bid.
    """

    id = "qdesk/OrderBook-v0"
    config_type = OrderBookConfig
    own_names = (*rules.Observation._fields, "cost")
    market: PoissonFlow | BookReplay

    def default_market(self) -> PoissonFlow:
        return PoissonFlow()

    def declare(self) -> Declaration:
        config = self.config
        usual = tuple(ONE_LOT.values()) if config.lots == 1 else SPLITS
        self.actions: tuple[Order, ...] = config.actions or usual
        """What each discrete action asks for."""
        self.fill_rule: FillRule = self._fill_rule()
        self._lot_units = 1
        if isinstance(self.market, BookReplay):
            self._lot_units = self.market.lot
            self._check_depth(self.market)
        else:
            self.thrift = _SIMULATED_THRIFT
        tick_on_order = config.lots * self.market.lot * self.market.tick
        self._source = self._flow_source()
        return Declaration(
            rules=rules.RULES,
            terms=rules.Terms(float(config.lots)),
            row=rules.Row._make(rules.Row._fields),
            observation=rules.Observation._make(rules.Observation._fields),
            limits=[(0.0, config.lots)],
            levels=range(len(self.actions)),
            cost_unit=tick_on_order,
            reward_scale=tick_on_order,
            bins=_ONE_LOT_BINS if config.lots == 1 else _MANY_LOTS_BINS,
            engine_orders=ORDER_SIZE,
        )

    def _fill_rule(self) -> FillRule:
        given = self.config.fill_rule
        if not isinstance(self.market, BookReplay) or self.market.has_ids:
            return given or "exact"
        if given == "exact":
            raise ValueError("fill_rule='exact' needs order ids on every day; use 'trades'")
        return given or "trades"

    def _check_depth(self, market: BookReplay) -> None:
        usual = min(market.depth, UNKNOWN) / market.lot
        if self.config.lots > usual:
            raise ValueError(
                f"lots={self.config.lots} is too large for the depth on file, where a market order can "
                f"usually reach {usual:g} lots of {market.lot} shares; lower lots or lot, or use deeper data"
            )

    def _flow_source(self) -> Source:
        if isinstance(self.market, BookReplay):
            return self.market.source(self.fill_rule)
        return self.market.source(self.config.seconds)

    def derive(self, tape: Tape, *, rich: bool) -> Tape:
        if "side" in tape:
            return {}
        if self.config.side == "both":
            return {"side": np.where(tape["draw"][:1] % 2, -1.0, 1.0)}
        return {"side": constant(SIGNS[self.config.side][0])}

    def action_label(self, action: int) -> str:
        """A discrete action in words, such as `post` or `25% market, 75% limit_1`."""
        order = self.actions[action]
        for name, usual in ONE_LOT.items():
            if order == usual:
                return name
        shares = [f"{share:.0%} {name}" for name, share in order._replace(leave=0)._asdict().items() if share]
        return ("add " if order.leave else "") + ", ".join(shares)

    def classical_action(self, obs: Array) -> Array:
        """The peg, or else the first action."""
        post = ONE_LOT["post"]
        return np.full(len(obs), self.actions.index(post) if post in self.actions else 0)

    def engine(self) -> BookEngine:
        return BookEngine(self._source, self._engine_settings, self._action_table, self.market.tick)

    @cached_property
    def _action_table(self) -> Array:
        return np.array(self.actions, dtype=float)

    @cached_property
    def _engine_settings(self) -> Array:
        config = self.config
        shares_a_unit = self.market.lot / self._lot_units
        settings = np.zeros(1, SETTINGS)
        settings["steps"] = config.steps
        settings["step_time"] = round(config.seconds * SECOND / config.steps)
        settings["latency"] = round(config.latency * SECOND)
        settings["units"] = config.lots * self._lot_units
        settings["lot"] = self._lot_units
        settings["tick_value"] = self.market.tick * shares_a_unit
        settings["maker_fee"] = config.maker_fee * shares_a_unit
        settings["taker_fee"] = config.taker_fee * shares_a_unit
        settings["action_row"] = self.layout.action.start
        settings["order_row"] = self.layout.order.start
        settings["state_row"] = self.layout.state.start
        return settings

    def measures(self, tape: Tape, cost: Array, state: State) -> dict[str, Array]:
        outcome = cast(rules.State, state).outcome
        ticks = cost / self.cost_unit
        return {
            "ticks_vs_mid": ticks,
            "ticks_vs_touch": ticks - outcome.arrival_spread / 2,
            "passive_share": outcome.passive / self.config.lots,
            "beyond_depth": outcome.beyond / self.config.lots,
        }
