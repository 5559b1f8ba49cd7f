"""Settings of the hedging task."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from ..core.draws import Drawable
from ..core.tape import MAX_DAYS, Clock
from ..core.task_config import Amount, Days, PositiveAmount, RiskAversion, TaskConfig
from ..instruments import Instrument, Option, as_instrument
from ..instruments.marks import expiry_step
from .hedge_config import HedgeConfig, check_limits, is_struck_afresh

MAX_LEGS = 64
MAX_HEDGES = 16
MAX_DISCRETE_HEDGES = 3
"""Discrete actions are every combination of a level for each instrument."""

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
    hedges: tuple[HedgeConfig, ...] = Field(
        default=(),
        max_length=MAX_HEDGES,
        description="instruments beside the shares, such as [{'kind': 'variance-swap', 'cost_rate': 0.02}]",
    )
    client_option: SerializeAsAny[Option] | None = Field(
        default=None, description="what each of the market's client_orders is for; by default, one call"
    )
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

    @field_validator("hedges", mode="before")
    @classmethod
    def _list_hedges(cls, given: object) -> object:
        return [given] if isinstance(given, str | Mapping | Instrument | HedgeConfig) else given

    @field_validator("hedge_option", "client_option", mode="before")
    @classmethod
    def _build_hedge(cls, given: object) -> Instrument | None:
        return None if given is None else as_instrument(given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_limits("position_limits", self.position_limits)
        check_limits("option_limits", self.option_limits)
        self._check_book()
        self._check_hedge()
        self._check_hedges()
        if self.client_option:
            self.check_issued("client_option", self.client_option)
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

    def _check_hedges(self) -> None:
        if self.hedges and self.hedge_option:
            raise ValueError("give hedge_option or hedges, not both")
        if len(self.hedges) > MAX_DISCRETE_HEDGES and self.action_type == "discrete":
            raise ValueError(f"more than {MAX_DISCRETE_HEDGES} hedges need action_type='continuous'")
        if any(hedge.renewed for hedge in self.hedges[:-1]):
            raise ValueError("only the last of hedges can be renewed")
        for hedge in self.hedges:
            if hedge.renewed:
                self.check_issued("a renewed hedge", hedge.instrument)
                if self.lot_size:
                    raise ValueError("lot_size does not go with a renewed hedge, whose position is a Greek")
            elif (hedge.instrument.days or self.days) < self.days:
                raise ValueError("a hedge must live to the episode's end, unless it is renewed")

    def check_issued(self, name: str, option: Instrument) -> None:
        """Refuse settings under which `option` cannot be struck afresh at each step."""
        if not is_struck_afresh(option):
            raise ValueError(f"{name} is a call or a put, with moneyness in place of a strike")
        life = expiry_step(option, Clock(self.steps, self.days))
        if life % 1 or not life:
            raise ValueError(f"{name} must live for whole steps, not days={option.days:g}")
        if self.reward == "cash-flow" or self.marks == "quoted" or self.draw:
            raise ValueError(f"{name} does not go with reward='cash-flow', marks='quoted' or draw")

    def _check_aversion(self) -> None:
        is_relative = self.relative_risk_aversion is not None or "relative_risk_aversion" in self.draw
        is_absolute = "risk_aversion" in {*self.model_fields_set, *self.draw}
        if is_relative and is_absolute:
            raise ValueError("give risk_aversion or relative_risk_aversion, not both")
        if self.objective.kind == "entropic" and self.relative_risk_aversion == 0:
            raise ValueError("objective 'entropic' needs a relative_risk_aversion above 0")

    def _check_contract(self) -> None:
        leg, *others = self.legs
        if others or not isinstance(leg, Option) or not leg.plain or self.other_hedges:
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

    @property
    def shares_are_free(self) -> bool:
        """Whether trading them costs nothing."""
        return not (self.cost_rate or self.fixed_cost or self.quadratic_cost)

    @property
    def other_hedges(self) -> tuple[HedgeConfig, ...]:
        """What is traded beside the shares: `hedges`, or else any `hedge_option`."""
        if self.hedge_option is None:
            return self.hedges
        option = HedgeConfig(
            instrument=self.hedge_option, cost_rate=self.option_cost_rate, limits=self.option_limits
        )
        return (option,)

    @property
    def named_instruments(self) -> tuple[Instrument, ...]:
        """The legs, then the instruments that hedge them."""
        return (*self.legs, *(hedge.instrument for hedge in self.other_hedges))
