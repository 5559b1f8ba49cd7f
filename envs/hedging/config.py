"""Settings of the hedging task."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from ..core.draws import Drawable
from ..core.tape import MAX_DAYS, Clock
from ..core.task_config import Amount, Days, PositiveAmount, RiskAversion, TaskConfig
from ..instruments import Instrument, Option, as_instrument
from ..instruments.marks import expiry_step

MAX_LEGS = 64

_DRAWABLE = {
    "kind": Drawable(words={"call": 1.0, "put": -1.0}),
    "side": Drawable(words={"short": -1.0, "long": 1.0}),
    "moneyness": Drawable(low=0.1, high=10, shown=False),
    "strike": Drawable(low=1e-6, shown=False),
    "expiry": Drawable(low=1, high=MAX_DAYS, whole=True, shown=False),
    "volatility": Drawable(low=0.001, high=10, shown=False),
    "drift": Drawable(low=-10, high=10, shown=False),
    "cost_rate": Drawable(high=0.5),
    "risk_aversion": Drawable(),
    "relative_risk_aversion": Drawable(),
}


class HedgingConfig(TaskConfig):
    """The defaults are Cao, Chen, Hull and Poulos's case. docs/hedging.md has the formulas."""

    drawable: ClassVar[Mapping[str, Drawable]] = _DRAWABLE

    days: Days = 20
    risk_aversion: RiskAversion = 1
    relative_risk_aversion: Amount | None = Field(
        default=None, description="risk_aversion times the book's notional, so that it suits any size"
    )
    volatility: float | None = Field(
        default=None, ge=0, le=10, description="of the default market; beside market=, the one to mark at"
    )
    book: tuple[SerializeAsAny[Instrument], ...] = Field(
        default=(Option.model_construct(),),
        min_length=1,
        max_length=MAX_LEGS,
        description="a leg or a list of them, such as {'kind': 'put', 'moneyness': 0.95, 'quantity': -100}",
    )
    strike: PositiveAmount | None = Field(default=None, description="in currency, for a book of one option")
    marks: Literal["model", "realised", "implied", "quoted"] = Field(
        default="model", description="what marks come from: 'model', 'realised', 'implied' or 'quoted'"
    )
    rate: float = Field(default=0, ge=-1, le=1, description="interest, continuous, a year")
    dividend: float = Field(default=0, ge=-1, le=1, description="continuous, a year")
    cost_rate: float = Field(default=0.01, ge=0, lt=1, description="share of the value of shares traded")
    fixed_cost: Amount = Field(default=0, description="currency for each trade")
    quadratic_cost: Amount = Field(default=0, description="times the price and the square of the trade")
    position_limits: tuple[float, float] | None = Field(
        default=None, description="(low, high) in shares; by default the range of the book's delta"
    )
    unwind: bool = Field(default=True, description="whether closing the hedge at the end is charged")
    hedge_option: SerializeAsAny[Option] | None = Field(
        default=None, description="a call or put that lives to the end, as a second instrument"
    )
    option_cost_rate: float = Field(default=0.01, ge=0, lt=1, description="share of the premium traded")
    option_limits: tuple[float, float] | None = Field(default=None, description="(low, high) in options")
    action_scheme: Literal["gap", "offset", "grid"] = Field(
        default="gap", description="what a discrete action's level is: 'gap', 'offset' or 'grid'"
    )
    reward: Literal["pnl", "cash-flow"] = Field(
        default="pnl", description="'pnl', or 'cash-flow' for what changed hands in the step"
    )

    @field_validator("book", mode="before")
    @classmethod
    def _build_book(cls, given: object) -> object:
        legs = [given] if isinstance(given, str | Mapping | Instrument) else given
        return [as_instrument(leg) for leg in legs] if isinstance(legs, list | tuple) else legs

    @field_validator("hedge_option", mode="before")
    @classmethod
    def _build_hedge(cls, given: object) -> Instrument | None:
        return None if given is None else as_instrument(given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, limits in (
            ("position_limits", self.position_limits),
            ("option_limits", self.option_limits),
        ):
            low, high = limits or (0, 1)
            if not (low <= 0 <= high and low < high):
                raise ValueError(f"{name} must run from low to high and include 0, not {low:g} to {high:g}")
        self._check_book()
        self._check_hedge()
        self._check_aversion()
        if self.draw:
            self._check_contract()
        if self.reward == "cash-flow" and self.objective.terminal:
            raise ValueError(
                f"reward='cash-flow' does not go with the terminal objective {self.objective.kind!r}"
            )
        return self

    def _check_book(self) -> None:
        first = self.book[0]
        takes_strike = isinstance(first, Option) and first.strike is None and first.moneyness == 1
        if self.strike is not None and (len(self.book) > 1 or not takes_strike):
            raise ValueError("strike is for a book of one leg with no strike of its own; set it on each leg")
        for leg in self.book:
            step = expiry_step(leg, Clock(self.steps, self.days))
            if step < self.steps and (step % 1 or not step):
                raise ValueError(f"a leg with days={leg.days:g} expires between steps")

    def _check_hedge(self) -> None:
        hedge = self.hedge_option
        if hedge is None:
            if self.option_limits:
                raise ValueError("option_limits needs a hedge_option")
        elif not hedge.plain or (hedge.days or self.days) < self.days or hedge.quantity != -1:
            raise ValueError("hedge_option must be a call or put that outlives the episode, with no quantity")

    def _check_aversion(self) -> None:
        is_relative = self.relative_risk_aversion is not None or "relative_risk_aversion" in self.draw
        is_absolute = "risk_aversion" in {*self.model_fields_set, *self.draw}
        if is_relative and is_absolute:
            raise ValueError("give risk_aversion or relative_risk_aversion, not both")
        if self.objective.kind == "entropic" and self.relative_risk_aversion == 0:
            raise ValueError("objective 'entropic' needs a relative_risk_aversion above 0")

    def _check_contract(self) -> None:
        leg, *others = self.legs
        if others or not isinstance(leg, Option) or not leg.plain or self.hedge_option:
            raise ValueError("draw needs a book of one call or put, hedged with shares alone")
        strikes = [name for name in ("moneyness", "strike") if name in self.draw]
        if len(strikes) + (leg.strike is not None or leg.moneyness != 1) > 1:
            raise ValueError("give the strike once: on the book, or in draw as moneyness or as strike")
        if "drift" in self.draw and self.market is not None:
            raise ValueError("a drawn drift belongs to the default market, so it does not go with market=")
        if "expiry" in self.draw and self.steps % self.days:
            raise ValueError("a drawn expiry is in whole days, so steps must be a multiple of days")
        for name in self.given("volatility", "drift", "cost_rate", "risk_aversion", "relative_risk_aversion"):
            if name in self.draw and name in self.model_fields_set:
                raise ValueError(f"{name} is drawn for each episode; to hold it at one value, set pin.{name}")

    @property
    def legs(self) -> tuple[Instrument, ...]:
        """The book, with any `strike` put on its one leg."""
        if self.strike is None:
            return self.book
        return (self.book[0].model_copy(update={"strike": self.strike}),)
