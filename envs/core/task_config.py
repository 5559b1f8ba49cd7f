"""The settings that every task has."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, SkipValidation, field_validator, model_validator

from ...storage.config import Config
from ..markets import HasMoments, Market, Replay, as_market, offered
from .cases import check_case_fits
from .draws import Draw, Drawable, Draws, Value
from .layout import MAX_LEVELS
from .objectives import Objective
from .tape import MAX_AMOUNT, MAX_DAYS, MAX_STEPS

Days = Annotated[float, Field(gt=0, le=MAX_DAYS, description="trading days in an episode")]
RiskAversion = Annotated[float, Field(ge=0, le=MAX_AMOUNT, description="per unit of currency")]
Amount = Annotated[float, Field(ge=0, le=MAX_AMOUNT)]
PositiveAmount = Annotated[float, Field(gt=0, le=MAX_AMOUNT)]


class TaskConfig(Config):
    """Settings of every task; docs/environments.md explains each."""

    drawable: ClassVar[Mapping[str, Drawable]] = {}
    """The terms that `draw` may name."""

    days: Days = 1
    steps: int = Field(default=20, ge=1, le=MAX_STEPS, description="decisions, spread evenly over the days")
    days_per_year: float = Field(default=250, ge=1, le=366, description="trading days in a year")
    market: SkipValidation[Market | Replay | None] = Field(
        default=None, description="a market's name, a dict with its kind, or an object"
    )
    spot: PositiveAmount | None = Field(default=None, description="the default market's first price")
    drift: float | None = Field(default=None, description="of the default market")
    volatility: float | None = Field(
        default=None, ge=0, description="of the default market; beside market=, what the desk assumes"
    )
    action_type: Literal["discrete", "continuous"] = Field(
        default="discrete", description="'discrete', or 'continuous' for Box(-1, 1)"
    )
    action_levels: tuple[float, ...] | None = Field(
        default=None, min_length=2, max_length=MAX_LEVELS, description="what the discrete actions stand for"
    )
    lot_size: float | None = Field(default=None, gt=0, description="positions are whole lots of this size")
    objective: Objective = Field(
        default=Objective.model_construct(),
        description="'cost', 'mean-variance', 'mean-std', 'entropic', 'cvar', or a dict with its kind",
    )
    risk_aversion: RiskAversion = 0
    reward_scale: float | None = Field(
        default=None, gt=0, description="divides rewards; by default they are of order one"
    )
    control_variate: bool = Field(default=False, description="take noise of zero mean out of rewards")
    draw: dict[str, Draw] = Field(
        default={}, description="terms drawn for each episode: a list of choices, or {'low', 'high', 'log'}"
    )
    pin: dict[str, Value] = Field(default={}, description="drawn terms to hold at one value")

    @field_validator("market", mode="before")
    @classmethod
    def _build_market(cls, given: object) -> Market | Replay | None:
        return None if given is None else as_market(given)

    @model_validator(mode="after")
    def _check_shared(self) -> Self:
        if self.market is not None:
            self._check_market(self.market)
        if self.action_levels and self.action_type == "continuous":
            raise ValueError("action_levels needs action_type='discrete'")
        if self.objective.kind == "entropic" and not (self.risk_aversion or self.draw):
            raise ValueError("objective 'entropic' needs a risk_aversion above 0")
        if self.draws and self.objective.terminal:
            check_case_fits(self.objective, self.steps)
        return self

    @property
    def draws(self) -> Draws:
        return Draws(self.drawable, self.draw, self.pin)

    def _check_market(self, market: Market | Replay) -> None:
        for name in self.given("spot", "drift"):
            raise ValueError(f"{name} belongs to the default market; with market=, set it there")
        if self.control_variate and not offered(market, HasMoments):
            raise ValueError(
                f"control_variate needs noise known to have zero mean, which {type(market).__name__} "
                "cannot vouch for"
            )

    def given(self, *names: str) -> dict[str, float]:
        """Those of the named numeric settings that are not None."""
        return {name: value for name, value in self if name in names and value is not None}
