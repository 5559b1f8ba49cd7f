"""What a run minimises: the measures of cost, and the rewards whose sum estimates them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator, model_validator

from ...storage.config import Config, unknown
from .compiled import formula
from .rules import Number, positive_part
from .tape import Array

_LARGEST_EXPONENT = 30.0  # entropic utility is linear beyond e^30, so that rewards stay finite


class Anchors(NamedTuple):
    """What a utility knows beside the cost. `centre` and `spread` are in currency."""

    centre: float
    spread: float
    weight: float
    level: float
    risk_aversion: float


Utility = Callable[[Number, Anchors], Number]
Centre = Callable[[Array, Anchors], float]


def _mean(cost: Array, anchors: Anchors) -> float:
    return float(cost.mean())


class Measure(NamedTuple):
    """One kind of objective. Add your own with `register_objective`."""

    description: str
    """In words, with `{weight}`, `{level}` and `{risk_aversion}` standing for those settings."""
    utility: Utility | None = None
    """u(C), a `@formula` whose mean over episodes is the measure. None for a sum over steps."""
    centre: Centre = _mean
    """The `centre` at which that holds, from a sample of costs. The `spread` is their s.d."""


@formula
def step_charge(trading_cost: Number, pnl: Number, penalty: Number) -> Number:
    """What one step adds to a per-step objective: its change in cost, plus penalty x pnl^2."""
    return trading_cost - pnl + penalty * pnl * pnl


@formula
def _mean_std(cost: Number, anchors: Anchors) -> Number:
    excess = cost - anchors.centre
    return cost + anchors.weight * (excess * excess / anchors.spread + anchors.spread) / 2


@formula
def _entropic(cost: Number, anchors: Anchors) -> Number:
    exponent = anchors.risk_aversion * (cost - anchors.centre)
    capped = np.minimum(exponent, _LARGEST_EXPONENT)
    return anchors.centre + (np.exp(capped) * (1 + exponent - capped) - 1) / anchors.risk_aversion


def _certainty_equivalent(cost: Array, anchors: Anchors) -> float:
    worst = cost.max()  # taken out first, so that no exponential overflows
    weights = np.exp(anchors.risk_aversion * (cost - worst))
    return float(worst + np.log(weights.mean()) / anchors.risk_aversion)


@formula
def _cvar(cost: Number, anchors: Anchors) -> Number:
    """Rockafellar and Uryasev's."""
    return anchors.centre + 1 / (1 - anchors.level) * positive_part(cost - anchors.centre)


def _quantile(cost: Array, anchors: Anchors) -> float:
    return float(np.quantile(cost, anchors.level, method="inverted_cdf"))


OBJECTIVES = {
    "cost": Measure("expected cost"),
    "mean-variance": Measure("expected cost + {risk_aversion:g} * sum of squared step P&L"),
    "mean-std": Measure("mean + {weight:g} s.d. of cost", _mean_std),
    "entropic": Measure(
        "entropic risk of cost at risk aversion {risk_aversion:g}", _entropic, _certainty_equivalent
    ),
    "cvar": Measure("CVaR of cost at {level:.4g}", _cvar, _quantile),
}


def register_objective(kind: str, description: str, utility: Utility, centre: Centre = _mean) -> None:
    """Make `objective=kind` minimise the mean of `utility(cost, anchors)`.

    Args:
        kind: its name in settings.
        description: in words, with `{weight}`, `{level}` and `{risk_aversion}` standing for those settings.
        utility: a `@formula` of an episode's cost and the `Anchors`.
        centre: gives the anchor `centre` from a sample of costs; by default their mean.
    """
    OBJECTIVES[kind] = Measure(description, utility, centre)


class Objective(Config):
    """A measure of an episode's cost C, in currency. A bare string stands for `{"kind": string}`.

    | kind | measure |
    |---|---|
    | `cost` | E[C] |
    | `mean-variance` | E[C + risk_aversion * sum of pnl^2] |
    | `mean-std` | E[C] + weight * s.d.[C] |
    | `entropic` | log E[exp(risk_aversion * C)] / risk_aversion |
    | `cvar` | the mean of the worst `1 - level` of C |

    The last three are terminal: they depend on the final cost alone. Each is the least expected utility
    over its anchors, so rewards need the anchors: `centre` is the mean of C (for `cvar`, its quantile at
    `level`) and `spread` its s.d., under a good policy. The task guesses them when they are left out.
    """

    kind: str = "mean-variance"
    weight: float = Field(default=1.5, ge=0)
    level: float = Field(default=0.95, gt=0, lt=1)
    centre: float | None = None
    spread: float | None = Field(default=None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        return {"kind": given} if isinstance(given, str) else given

    @field_validator("kind")
    @classmethod
    def _known(cls, kind: str) -> str:
        if kind not in OBJECTIVES:
            raise ValueError(unknown("objective", kind, OBJECTIVES))
        return kind

    @property
    def measure(self) -> Measure:
        return OBJECTIVES[self.kind]

    @property
    def terminal(self) -> bool:
        return self.measure.utility is not None

    def penalty(self, risk_aversion: float) -> float:
        """What each step is charged for a unit of squared P&L."""
        return risk_aversion if self.kind == "mean-variance" else 0.0

    def describe(self, risk_aversion: float) -> str:
        """The measure in words."""
        if not self.terminal and not self.penalty(risk_aversion):
            return OBJECTIVES["cost"].description
        return self.measure.description.format(
            weight=self.weight, level=self.level, risk_aversion=risk_aversion
        )

    def anchors(self, risk_aversion: float, guess: float) -> Anchors:
        """The anchors as set, with `guess`, a typical cost, for those left out."""
        centre = guess if self.centre is None else self.centre
        return Anchors(centre, self.spread or guess, self.weight, self.level, risk_aversion)

    def sample_anchors(self, cost: Array, risk_aversion: float) -> Anchors:
        """The anchors at which the mean utility of a sample of costs is its measure."""
        anchors = self.anchors(risk_aversion, 1.0)._replace(spread=float(cost.std()) or 1.0)
        return anchors._replace(centre=self.measure.centre(cost, anchors))

    def anchored(self, cost: Array, risk_aversion: float) -> "Objective":
        """This objective with any missing anchor taken from a sample of costs."""
        found = self.sample_anchors(cost, risk_aversion)
        centre = found.centre if self.centre is None else self.centre
        spread = self.spread or float(cost.std()) or None
        return self.model_copy(update={"centre": centre, "spread": spread})

    def terms(self, cost: Array, squared_pnl: Array, risk_aversion: float) -> Array:
        """One number per episode whose mean is the measure and whose scatter is its sampling error."""
        utility = self.measure.utility
        if utility is None:
            return cost + self.penalty(risk_aversion) * squared_pnl
        return utility(cost, self.sample_anchors(cost, risk_aversion))
