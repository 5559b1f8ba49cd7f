"""How an observation is cut into bins for a table."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ...storage.config import Config
from .compiled import formula
from .tape import Array


@formula
def signed_root(value: float) -> float:
    return math.copysign(math.sqrt(abs(value)), value)


class Bins(Config):
    """`count` equal bins from `low` to `high`; values beyond fall in the end bins.

    With `root`, bins are equal in the signed square root, so they are finest near zero.
    A count of 1 leaves the observation out of a table's state.
    """

    count: int = Field(ge=1, le=10_000_000)
    low: float
    high: float
    root: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low < self.high:
            raise ValueError(f"low must be below high, not {self.low:g} and {self.high:g}")
        return self

    @classmethod
    def whole(cls, count: int, start: int = 0) -> Self:
        """One bin for each of `count` whole numbers."""
        return cls(count=count, low=start - 0.5, high=start + count - 0.5)

    def ends(self) -> tuple[float, float]:
        """`low` and `high`, on the scale on which the bins are equal."""
        if self.root:
            return signed_root(self.low), signed_root(self.high)
        return self.low, self.high

    def centres(self) -> Array:
        middles = np.linspace(*self.ends(), 2 * self.count + 1)[1::2]
        return middles * np.abs(middles) if self.root else middles


_MOST_TIME_BINS = 100
_FEATURE = Bins(count=3, low=-1.5, high=1.5)
UNUSED = _FEATURE.model_copy(update={"count": 1})
_SHARED = {
    "cost": Bins(count=5, low=-0.5, high=2),
    "signal": Bins(count=9, low=-2.5, high=2.5),
    "volatility": Bins(count=3, low=0.7, high=1.3),
    "volume_surprise": Bins(count=3, low=-0.5, high=0.5),
    "regime": Bins.whole(2),
}
_NUMBERED_KEPT = {"pc": 1, "indicator": 3}
"""How many of a numbered family of features a table has room for."""


def usual_bins(name: str, steps: int) -> Bins:
    """The bins of an observation that tasks share, or else of a feature of order one."""
    if name == "time_left":
        half_step = 0.5 / steps
        return Bins(count=min(steps, _MOST_TIME_BINS), low=half_step, high=1 + half_step)
    family = name.rstrip("0123456789")
    if family != name and int(name.removeprefix(family)) > _NUMBERED_KEPT.get(family, math.inf):
        return UNUSED
    return _SHARED.get(name, _FEATURE)
