"""Settings of the hedging task and of the options in its book."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..core.config import Config
from ..core.task import TaskConfig


class Option(Config):
    """One leg of a book. A bare string stands for `{"kind": string}`.

    `quantity` is negative when short. The strike is `strike` in currency, or else `moneyness` times the
    episode's first price; a `barrier` is in the same units as the strike. It knocks the option out, paying
    `rebate`, at the first step whose price is at or beyond it. `days` to expiry default to the episode's.
    A digital pays one unit of currency for each unit of `quantity`.
    """

    kind: Literal["call", "put", "digital-call", "digital-put"] = "call"
    quantity: float = Field(default=-1, ge=-1e12, le=1e12)
    strike: float | None = Field(default=None, gt=0, le=1e12)
    moneyness: float = Field(default=1, gt=0, le=1e6)
    days: float | None = Field(default=None, gt=0, le=25_000)
    barrier: float | None = Field(default=None, gt=0, le=1e12)
    knock_out: Literal["down", "up"] | None = None
    rebate: float = Field(default=0, ge=0, le=1e12)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.quantity:
            raise ValueError("quantity must not be zero")
        if self.strike is not None and self.moneyness != 1:
            raise ValueError("give strike or moneyness, not both")
        if (self.barrier is None) != (self.knock_out is None):
            raise ValueError("barrier and knock_out ('down' or 'up') go together")
        if self.rebate and self.barrier is None:
            raise ValueError("rebate needs a barrier")
        return self

    @property
    def sign(self) -> float:
        return 1.0 if self.kind.endswith("call") else -1.0

    @property
    def digital(self) -> bool:
        return self.kind.startswith("digital")


class HedgingConfig(TaskConfig):
    """The defaults are Cao, Chen, Hull and Poulos's case. docs/hedging.md explains each setting."""

    days: float = Field(default=20, gt=0, le=25_000)
    risk_aversion: float = Field(default=1, ge=0, le=1e12)
    volatility: float | None = Field(default=None, ge=0, le=10)
    book: tuple[Option, ...] = Field(default=(Option.model_construct(),), min_length=1, max_length=64)
    strike: float | None = Field(default=None, gt=0, le=1e12)
    marks: Literal["model", "realised", "implied"] = "model"
    rate: float = Field(default=0, ge=-1, le=1)
    dividend: float = Field(default=0, ge=-1, le=1)
    cost_rate: float = Field(default=0.01, ge=0, lt=1)
    fixed_cost: float = Field(default=0, ge=0, le=1e12)
    quadratic_cost: float = Field(default=0, ge=0, le=1e12)
    position_limits: tuple[float, float] | None = None
    unwind: bool = True
    hedge_option: Option | None = None
    option_cost_rate: float = Field(default=0.01, ge=0, lt=1)
    option_limits: tuple[float, float] | None = None
    action_scheme: Literal["gap", "offset", "grid"] = "gap"
    reward: Literal["pnl", "cash-flow"] = "pnl"

    @field_validator("book", mode="before")
    @classmethod
    def _one_leg(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | dict | Option) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in ("position_limits", "option_limits"):
            low, high = getattr(self, name) or (0, 1)
            if not (low <= 0 <= high and low < high):
                raise ValueError(f"{name} must run from low to high and include 0, not {low:g} to {high:g}")
        if self.strike is not None and (
            len(self.book) > 1 or any(leg.strike or leg.moneyness != 1 for leg in self.book)
        ):
            raise ValueError("strike is for a book of one leg with no strike of its own; set it on each leg")
        for leg in self.book:
            step = (leg.days or self.days) * self.steps / self.days
            if step < self.steps and abs(step - max(round(step), 1)) > 1e-9:
                raise ValueError(f"a leg with days={leg.days:g} expires between steps")
        hedge = self.hedge_option
        if hedge is None and self.option_limits:
            raise ValueError("option_limits needs a hedge_option")
        if hedge and (
            hedge.barrier or hedge.digital or (hedge.days or self.days) < self.days or hedge.quantity != -1
        ):
            raise ValueError("hedge_option must be a call or put that outlives the episode, with no quantity")
        if self.reward == "cash-flow" and self.objective.terminal:
            raise ValueError(
                f"reward='cash-flow' does not go with the terminal objective {self.objective.kind!r}"
            )
        return self

    @property
    def legs(self) -> tuple[Option, ...]:
        return (
            self.book if self.strike is None else (self.book[0].model_copy(update={"strike": self.strike}),)
        )
