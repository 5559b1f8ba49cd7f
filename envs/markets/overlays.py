"""Markets that add columns to another simulated market."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, SkipValidation, field_validator

from ...storage.config import Config
from ..core.tape import Array, Clock, Tape
from .projection import Projection
from .protocol import Layer, Market, Replay, observed_columns
from .registry import as_market, register_market
from .simulated.brownian import ArithmeticBrownian, normals

_U_CURVE = (12, 9, 7.5, 6.5, 5.5, 5, 5, 5, 5.5, 6, 7, 9, 17)
"""A typical percentage of a day's volume in each half hour of a New York session."""


class Overlay(Config, Layer):
    """Passes on what its `base` market says of prices."""

    base: SkipValidation[Market] = ArithmeticBrownian.model_construct()

    @field_validator("base", mode="before")
    @classmethod
    def _build_base(cls, given: object) -> Market:
        base = as_market(given)
        if isinstance(base, Replay):
            raise ValueError(f"{cls.__name__} needs a simulated market; give Paths the columns instead")
        return base

    def beneath(self) -> Market:
        return self.base


@register_market("volume")
class VolumeCurve(Overlay):
    """Adds traded volume: an intraday curve times lognormal noise that persists from step to step.

    Agents see `volume_surprise`, the log of the last step's volume against its forecast, and never the
    volume still to come.

    Attributes:
        base: The market that makes the prices.
        daily_volume: The shares expected to trade in a day.
        curve: The relative volume of equal parts of a day; by default the usual U.
        noise: The standard deviation of the log of a step's volume.
        memory: The correlation of that noise from one step to the next.
    """

    kind: Literal["volume"] = "volume"
    daily_volume: float = Field(default=5_000_000, gt=0, le=1e15)
    curve: tuple[Annotated[float, Field(gt=0)], ...] = Field(default=_U_CURVE, min_length=1)
    noise: float = Field(default=0.3, ge=0, le=2)
    memory: float = Field(default=0.6, ge=0, le=1)

    @property
    def observed(self) -> tuple[str, ...]:
        return (*observed_columns(self.base), "volume_surprise")

    def expected_volume(self, clock: Clock) -> Array:
        """The shares expected to trade in the step that follows each price, `(steps + 1, 1)`."""
        whole_days, time_of_day = np.divmod(np.arange(clock.steps + 2) * clock.step_days, 1)
        share_by_part = np.r_[0, np.cumsum(self.curve)] / sum(self.curve)
        share_of_day = np.interp(time_of_day, np.linspace(0, 1, len(share_by_part)), share_by_part)
        return self.daily_volume * np.diff(whole_days + share_of_day)[:, None]

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """The base market's episodes, with `volume`, `expected_volume` and `volume_surprise`."""
        tape = self.base.sample(clock, episodes, rng)
        surprise = self.noise * normals(rng, clock.steps + 2, episodes)  # row 0 is the step before the start
        for t in range(1, len(surprise)):
            surprise[t] = self.memory * surprise[t - 1] + (1 - self.memory**2) ** 0.5 * surprise[t]
        expected = self.expected_volume(clock)
        volume = expected * np.exp(surprise[1:] - self.noise**2 / 2)
        return tape | {"volume": volume, "expected_volume": expected, "volume_surprise": surprise[:-1]}


class Unobserved:
    """A simulated market with nothing observed and no model given away, to stand in for real prices."""

    def __init__(self, base: Market) -> None:
        self.base = base

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        tape = self.base.sample(clock, episodes, rng)
        return {name: column for name, column in tape.items() if name != "volatility"}


class Featured(Overlay):
    """Shows agents `transform` of the base market's `inputs` columns in their place, row by row.

    Attributes:
        base: The market that makes the prices and the inputs.
        transform: Maps `(rows, inputs)` to `(rows, outputs)`; a fitted PCA and K-means state, for example.
        inputs: The names of the columns that it reads.
        outputs: The names of the columns that it writes.
    """

    transform: Callable[[Array], Array]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @property
    def observed(self) -> tuple[str, ...]:
        kept = (name for name in observed_columns(self.base) if name not in self.inputs)
        return (*kept, *self.outputs)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        tape = self.base.sample(clock, episodes, rng)
        inputs = [tape[name].ravel() for name in self.inputs]
        if isinstance(self.transform, Projection):  # it needs no copy of the columns side by side
            outputs = self.transform.of_columns(inputs)
        else:
            outputs = self.transform(np.array(inputs).T).T
        return tape | {name: outputs[k].reshape(-1, episodes) for k, name in enumerate(self.outputs)}
