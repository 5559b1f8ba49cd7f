"""Settings of the liquidation task."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from ..core.draws import Draw, Drawable
from ..core.task_config import Amount, Days, RiskAversion, TaskConfig
from ..markets import ArithmeticBrownian
from .draws import DRAWABLE, OrderDraws

Benchmark = Literal["arrival", "vwap", "close"]

_ROUNDING = 1e-9  # of a number of lots
_ONE_BP_OF_50 = 0.005


class LiquidationConfig(TaskConfig):
    """The defaults are Almgren and Chriss's example. docs/liquidation.md has the formulas."""

    drawable: ClassVar[Mapping[str, Drawable]] = DRAWABLE

    days: Days = 5
    risk_aversion: RiskAversion = 1e-6
    shares: float = Field(default=1_000_000, gt=0, le=1e15, description="the size of the order")
    side: Literal["sell", "buy"] = Field(default="sell", description="'sell' or 'buy'")
    order_share: float | None = Field(
        default=None, gt=0, le=10, description="in place of shares: the share of a day's expected volume"
    )
    start: float = Field(
        default=0, ge=0, le=1, description="when the order starts, as a share of the horizon"
    )
    end: float = Field(default=1, ge=0, le=1, description="when it must be done, likewise")
    benchmark: Benchmark = Field(
        default="arrival", description="what cost and risk are measured against: 'arrival', 'vwap' or 'close'"
    )
    urgency: float | None = Field(
        default=None, ge=0, le=1e6, description="in place of risk_aversion, and alike for orders of any size"
    )
    half_spread: Amount = Field(default=0.0625, description="currency a share")
    fee: Amount = Field(default=0, description="currency a share")
    fee_rate: float = Field(default=0, ge=0, lt=1, description="share of the value traded")
    temporary_impact: Amount = Field(default=2.5e-6, description="currency a share, at a rate of one")
    impact_exponent: float = Field(default=1, gt=0, le=2, description="0.5 is the square-root law")
    impact_scale: Literal["time", "volume"] = Field(
        default="time", description="the rate is shares a day, or with 'volume' the share of the market's"
    )
    permanent_impact: Amount = Field(default=2.5e-7, description="currency a share, for each share traded")
    transient_impact: Amount = Field(default=0, description="the same, but fading")
    resilience: float = Field(default=1, ge=0, description="the rate, per day, at which that fades")
    participation_cap: float | None = Field(
        default=None, gt=0, le=1, description="the most of a step's volume that may be traded"
    )
    remainder: Literal["sweep", "block"] = Field(
        default="sweep", description="whether the last shares past the cap 'sweep' or cross as a 'block'"
    )
    block_discount: float = Field(default=0.02, ge=0, lt=1, description="a block's share of the price")

    @property
    def sized_by_volume(self) -> bool:
        return self.order_share is not None or "order_share" in self.draw

    @property
    def capped(self) -> bool:
        return self.participation_cap is not None or "participation_cap" in self.draw

    @property
    def is_urgency_relative(self) -> bool:
        """Whether `urgency` sets risk aversion, as it does by default where VWAP or the close is tracked."""
        if self.urgency is not None or "urgency" in self.draw:
            return True
        is_absolute = "risk_aversion" in self.model_fields_set or "risk_aversion" in self.draw
        return self.benchmark != "arrival" and self.objective.kind == "mean-variance" and not is_absolute

    @property
    def is_plain(self) -> bool:
        """Whether every episode is the same number of shares, over the whole horizon, against arrival."""
        is_whole = (self.start, self.end) == (0, 1)
        return is_whole and self.benchmark == "arrival" and not (self.draws or self.sized_by_volume)

    @property
    def draws(self) -> OrderDraws:
        """A constant urgency counts as drawn, since the risk aversion that it comes to varies by episode."""
        urgency: dict[str, Draw] = {"urgency": [self.urgency or 0.0]} if self.is_urgency_relative else {}
        constants = {"order_share": 0.0, "participation_cap": 1.0}
        constants |= self.given("start", "end", "order_share", "participation_cap")
        return OrderDraws(urgency | self.draw, self.pin, constants, self.days)

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        given = self.model_fields_set | self.draw.keys()
        for name in sorted(self.model_fields_set & self.draw.keys()):
            raise ValueError(f"{name} is drawn for each episode; to hold it at one value, set pin.{name}")
        if "shares" in given and self.sized_by_volume:
            raise ValueError("order_share sets the size of the order, so shares cannot be given too")
        if "risk_aversion" in given and self.is_urgency_relative:
            raise ValueError("urgency sets the risk aversion, so risk_aversion cannot be given too")
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.lot_size and not self.sized_by_volume and "shares" not in self.draw:
            lots = self.shares / self.lot_size
            if abs(lots - max(round(lots), 1)) > _ROUNDING:
                raise ValueError(
                    f"shares={self.shares:g} is not a whole number of lots of lot_size={self.lot_size:g}"
                )
        changes_units = self.impact_exponent != 1 or self.impact_scale != "time"
        if changes_units and "temporary_impact" not in self.model_fields_set:
            raise ValueError(
                "impact_exponent and impact_scale change the units of temporary_impact, so give it too; "
                "impact_from_bars derives it from prices"
            )
        if self.remainder == "block" and not self.capped:
            raise ValueError("remainder='block' needs a participation_cap")
        if self.action_levels and min(self.action_levels) < 0:
            raise ValueError("action_levels are multiples of TWAP's pace and cannot be negative")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _with_implied_settings(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Settings that others imply. They do not count as given, so another market must state its own."""
        if not isinstance(given, dict):
            return validate(given)
        given = _with_benchmark(given)
        implied = _square_root_law(given) if _is_set("order_share", given) else {}
        config = validate(implied | given)
        config.model_fields_set.difference_update(implied.keys() - given.keys())
        return config


def _is_set(name: str, given: Mapping[str, Any]) -> bool:
    draw = given.get("draw")
    return given.get(name) is not None or (isinstance(draw, Mapping) and name in draw)


def _with_benchmark(given: dict[str, Any]) -> dict[str, Any]:
    """`objective="vwap"` names the benchmark. A risk aversion of 0 gives way to one, and to an urgency."""
    given = dict(given)
    if given.get("objective") in ("vwap", "close"):
        given["benchmark"] = given.pop("objective")
    minds_risk = given.get("benchmark", "arrival") != "arrival" or _is_set("urgency", given)
    if minds_risk and given.get("risk_aversion") == 0:
        del given["risk_aversion"]
    return given


def _square_root_law(given: Mapping[str, Any]) -> dict[str, object]:
    """The defaults of an order that is sized by volume: one day, at daily volatility x sqrt(n / volume)."""
    defaults: dict[str, object] = {"days": 1, "half_spread": _ONE_BP_OF_50, "permanent_impact": 0}
    if "impact_exponent" in given or "impact_scale" in given:
        return defaults
    volatility = given.get("volatility") or ArithmeticBrownian.model_construct().volatility
    return defaults | {"impact_exponent": 0.5, "impact_scale": "volume", "temporary_impact": volatility}
