"""Settings of the order-book task."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, field_validator, model_validator

from ..core.layout import MAX_LEVELS
from ..core.tape import MAX_AMOUNT, MAX_STEPS
from ..core.task_config import TaskConfig
from .flows import PoissonFlow, named_flow
from .orders import Order
from .replay import MAX_SECONDS, BookReplay, Side
from .replaying import FillRule

_ROUNDING = 1e-9
_ELSEWHERE = {
    "days": "an order book's episode lasts for `seconds`",
    "spot": "set it in the market",
    "drift": "an order book's prices come from its flow",
    "volatility": "an order book's prices come from its flow",
    "lot_size": "set the market's `lot`",
    "action_levels": "give `actions`",
}


class OrderBookConfig(TaskConfig):
    """The defaults are Cheridito and Weiss's task. A replay sets `seconds`, `steps` and `side`."""

    steps: int = Field(default=10, ge=1, le=MAX_STEPS, description="decisions, spread evenly over the time")
    seconds: float = Field(default=150, ge=1e-3, le=MAX_SECONDS, description="until the deadline")
    lots: int = Field(default=20, ge=1, le=10**6, description="the size of the order; on a replay, 1")
    side: Side = Field(default="sell", description="'sell', 'buy', or 'both' for either in each episode")
    latency: float = Field(default=0, ge=0, description="seconds until an order reaches the book")
    maker_fee: float = Field(
        default=0, ge=-MAX_AMOUNT, le=MAX_AMOUNT, description="currency a share; a rebate is negative"
    )
    taker_fee: float = Field(default=0, ge=-MAX_AMOUNT, le=MAX_AMOUNT, description="currency a share")
    fill_rule: FillRule | None = Field(
        default=None, description="on a replay: by default 'exact' with order ids, and otherwise 'trades'"
    )
    actions: tuple[Order, ...] | None = Field(
        default=None, min_length=2, max_length=MAX_LEVELS, description="the Order behind each discrete action"
    )

    @field_validator("market", mode="before")
    @classmethod
    def _build_market(cls, given: object) -> PoissonFlow | BookReplay | None:
        if given is None or isinstance(given, PoissonFlow | BookReplay):
            return given
        if isinstance(given, str | Mapping):
            return named_flow(given)
        raise ValueError(f"an order book needs a PoissonFlow or a BookReplay, not {type(given).__name__}")

    @model_validator(mode="before")
    @classmethod
    def _follow_replay(cls, given: dict[str, object]) -> dict[str, object]:
        market = given.get("market")
        if not isinstance(market, BookReplay):
            return given
        own = {"seconds": market.seconds, "steps": market.steps, "side": market.side}
        for name, value in own.items():
            if given.get(name, value) != value:
                raise ValueError(f"the replay was cut for {name}={value!r}; give {name} to BookReplay")
        return {"lots": 1} | own | given

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, value in self:
            if name in _ELSEWHERE and value != type(self).model_fields[name].default:
                raise ValueError(f"{name} does not apply: {_ELSEWHERE[name]}")
        if self.control_variate:
            raise ValueError("control_variate needs noise known to have zero mean, which a book has not")
        if self.latency >= self.seconds / self.steps:
            raise ValueError(f"latency must be shorter than a step, {self.seconds / self.steps:g} s")
        if self.fill_rule and not isinstance(self.market, BookReplay):
            raise ValueError("fill_rule needs a replay; a simulated market matches every order itself")
        if self.actions and self.action_type == "continuous":
            raise ValueError("actions needs action_type='discrete'")
        for order in self.actions or ():
            is_numeric = all(isinstance(share, int | float) for share in order)
            if not (is_numeric and min(order) >= 0 and sum(order) - order.leave <= 1 + _ROUNDING):
                raise ValueError(f"an action's shares must be from 0 to 1 in all, not {order}")
        return self
