"""What a run minimises: the measures of cost, and the rewards whose sum estimates them."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from .compiled import rule
from .config import Config
from .tape import Array

PER_STEP, MEAN_STD, ENTROPIC, CVAR = range(4)
_CODES = {"mean-std": MEAN_STD, "entropic": ENTROPIC, "cvar": CVAR}


class Objective(Config):
    """A measure of an episode's cost C, in currency. A bare string stands for `{"kind": string}`.

    | kind | measure |
    |---|---|
    | `cost` | E[C] |
    | `mean-variance` | E[C + risk_aversion * sum of pnl^2] |
    | `mean-std` | E[C] + weight * s.d.[C] |
    | `entropic` | log E[exp(risk_aversion * C)] / risk_aversion |
    | `cvar` | the mean of the worst `1 - level` of C |

    The last three are terminal. Each is the least expected `utility` over its anchors, so rewards
    need the anchors: `centre` is the mean of C (for `cvar`, its quantile at `level`) and `spread` its
    s.d., under a good policy. The task guesses them when they are left out.
    """

    kind: Literal["cost", "mean-variance", "mean-std", "entropic", "cvar"] = "mean-variance"
    weight: float = Field(default=1.5, ge=0)
    level: float = Field(default=0.95, gt=0, lt=1)
    centre: float | None = None
    spread: float | None = Field(default=None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given

    @property
    def code(self) -> int:
        return _CODES.get(self.kind, PER_STEP)

    @property
    def terminal(self) -> bool:
        return self.code != PER_STEP

    def describe(self, risk_aversion: float) -> str:
        kind = "cost" if self.kind == "mean-variance" and not risk_aversion else self.kind
        return {
            "cost": "expected cost",
            "mean-variance": f"expected cost + {risk_aversion:g} * sum of squared step P&L",
            "mean-std": f"mean + {self.weight:g} s.d. of cost",
            "entropic": f"entropic risk of cost at risk aversion {risk_aversion:g}",
            "cvar": f"CVaR of cost at {self.level:.4g}",
        }[kind]

    def anchored(self, cost: Array) -> "Objective":
        """This objective with any missing anchor taken from a sample of costs."""
        centre = np.quantile(cost, self.level) if self.kind == "cvar" else cost.mean()
        found = {"centre": float(centre), "spread": float(cost.std()) or None}
        return self.model_copy(update={k: v for k, v in found.items() if getattr(self, k) is None})

    def terms(self, cost: Array, squared_pnl: Array, risk_aversion: float) -> Array:
        """One number per episode whose mean is the measure and whose scatter is its sampling error."""
        if self.kind == "cost":
            return cost
        if self.kind == "mean-variance":
            return cost + risk_aversion * squared_pnl
        if self.kind == "entropic":
            centre = cost.max() + np.log(np.exp(risk_aversion * (cost - cost.max())).mean()) / risk_aversion
        elif self.kind == "cvar":
            centre = np.quantile(cost, self.level, method="inverted_cdf")
        else:
            centre = cost.mean()
        return utility(self.code, cost, centre, cost.std() or 1.0, self.coefficient(risk_aversion))

    def coefficient(self, risk_aversion: float) -> float:
        """The one number that `utility` needs beside the anchors."""
        return {"mean-std": self.weight, "cvar": 1 / (1 - self.level)}.get(self.kind, risk_aversion)


@rule
def utility(code: int, cost: Any, centre: Any, spread: Any, coefficient: float) -> Any:
    """u(C) for a terminal objective; for `cvar` it is Rockafellar and Uryasev's."""
    excess = cost - centre
    if code == MEAN_STD:
        return cost + coefficient * (excess * excess / spread + spread) / 2
    if code == CVAR:
        return centre + coefficient * np.maximum(excess, 0.0)
    power = np.minimum(coefficient * excess, 30.0)  # linear beyond e^30, so that rewards stay finite
    return centre + (np.exp(power) * (1 + coefficient * excess - power) - 1) / coefficient
