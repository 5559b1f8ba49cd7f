"""Markets that add columns to another simulated market."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ..core.config import Config
from ..core.tape import Array, Clock, Tape
from .protocol import Replay
from .simulated.brownian import ArithmeticBrownian, normals


class Overlay(Config):
    """Passes on what its `base` market says of prices."""

    base: Any = ArithmeticBrownian.model_construct()

    @field_validator("base")
    @classmethod
    def _build_base(cls, given: Any) -> Any:
        from . import as_market

        base = as_market(given)
        if isinstance(base, Replay):
            raise ValueError(f"{cls.__name__} needs a simulated market; give Paths the columns instead")
        return base

    def __getattr__(self, name: str) -> Any:
        if name in ("moments", "units", "chain"):
            return getattr(self.base, name)
        raise AttributeError(name)


def underlying(market: Any) -> Any:
    """The market that makes the prices, under any overlays."""
    return underlying(market.base) if isinstance(market, Overlay) else market


class VolumeCurve(Overlay):
    """Adds traded volume: an intraday curve times lognormal noise that persists from step to step.

    `curve` gives the relative volume of equal parts of a day; the default is the usual U. Agents see
    the last step's volume against its forecast, never the volume still to come.
    """

    kind: Literal["volume"] = "volume"
    daily_volume: float = Field(default=5_000_000, gt=0, le=1e15)
    curve: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        default=(12, 9, 7.5, 6.5, 5.5, 5, 5, 5, 5.5, 6, 7, 9, 17), min_length=1
    )
    noise: float = Field(default=0.3, ge=0, le=2)
    memory: float = Field(default=0.6, ge=0, le=1)

    @property
    def observed(self) -> tuple[str, ...]:
        return (*getattr(self.base, "observed", ()), "volume_surprise")

    def expected_volume(self, clock: Clock) -> Array:
        day, part = np.divmod(np.arange(clock.steps + 2) * clock.step_days, 1)
        done = np.r_[0, np.cumsum(self.curve)] / sum(self.curve)
        return self.daily_volume * np.diff(day + np.interp(part, np.linspace(0, 1, len(done)), done))[:, None]

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        tape = self.base.sample(clock, episodes, rng)
        surprise = self.noise * normals(rng, clock.steps + 2, episodes)
        for t in range(1, len(surprise)):
            surprise[t] = self.memory * surprise[t - 1] + (1 - self.memory**2) ** 0.5 * surprise[t]
        expected = self.expected_volume(clock)
        volume = expected * np.exp(surprise[1:] - self.noise**2 / 2)
        return tape | {"volume": volume, "expected_volume": expected, "volume_surprise": surprise[:-1]}


class Unobserved:
    """A simulated market with nothing observed and no model given away, to stand in for real prices."""

    def __init__(self, base: Any) -> None:
        self.base = base

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        tape = self.base.sample(clock, episodes, rng)
        return {name: column for name, column in tape.items() if name != "volatility"}


class Featured(Overlay):
    """Shows agents `transform` of the base market's `inputs` columns in their place, row by row.

    `transform` maps `(rows, inputs)` to `(rows, outputs)`; a fitted PCA and K-means state, for example.
    """

    transform: Callable[[Array], Array]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @property
    def observed(self) -> tuple[str, ...]:
        return (*(name for name in self.base.observed if name not in self.inputs), *self.outputs)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        tape = self.base.sample(clock, episodes, rng)
        values = self.transform(np.array([tape[name].ravel() for name in self.inputs]).T)
        return tape | {name: values[:, k].reshape(-1, episodes) for k, name in enumerate(self.outputs)}
