"""Brownian prices under two hidden regimes that switch."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.compiled import disjoint_kernel
from ...core.tape import Array, Clock, Numbers, Tape, constant
from .brownian import ArithmeticBrownian, GeometricBrownian, normals
from .chain import Chain
from .stream import Stream, drawing, normal, uniform

Positive = Annotated[float, Field(gt=0, le=1e3)]

_UNIT_EXPONENTS = range(-3, 5)
"""Indicators come in these powers of ten in turn, as raw data would, so that scaling them matters."""


class Regimes(Config):
    """Two equally likely hidden regimes, calm and stressed.

    Agents see only noisy indicators of the regime. The tape's `true_regime` is 1 under stress.

    Attributes:
        base: The market whose volatility the regime scales.
        switch: The chance that the regime changes, each step.
        volatility: Multiplies the base market's, when calm and when stressed.
        liquidity: Divides temporary impact, when calm and when stressed.
        indicators: How many there are. Each has unit noise, and is written in a unit from 1e-3 to 1e4.
        shift: How far stress moves each indicator, in standard deviations of its noise.
    """

    kind: Literal["regimes"] = "regimes"
    base: Annotated[ArithmeticBrownian | GeometricBrownian, Field(discriminator="kind")] = (
        ArithmeticBrownian.model_construct()
    )
    switch: float = Field(default=0.1, ge=0, le=1)
    volatility: tuple[Positive, Positive] = (1, 1)
    liquidity: tuple[Positive, Positive] = (1, 0.25)
    indicators: int = Field(default=8, ge=0, le=64)
    shift: float = Field(default=1.5, ge=-5, le=5)

    @property
    def units(self) -> dict[str, float]:
        """The unit of each indicator."""
        exponents = _UNIT_EXPONENTS
        return {f"indicator{k + 1}": 10.0 ** exponents[k % len(exponents)] for k in range(self.indicators)}

    @property
    def observed(self) -> tuple[str, ...]:
        """The indicators."""
        return tuple(self.units)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with `price`, `volatility`, `liquidity`, `true_regime` and the indicators."""
        stressed = np.empty((clock.steps + 1, episodes))
        drawing(rng, _switch, stressed, float(self.switch))
        tape = self._columns(stressed)
        tape["price"] = self.base.prices(clock, normals(rng, clock.steps, episodes), self._scale(tape))
        # The true volatility would give the regime away, so the column holds the long-run level.
        level = np.sqrt(np.mean(np.square(self.volatility)))
        tape["volatility"] = constant(self.base.annual_volatility(clock) * level)
        units = self.units
        indicators = np.empty((len(units), *stressed.shape))
        drawing(rng, _indicate, indicators, stressed, float(self.shift), np.array(list(units.values())))
        return tape | dict(zip(units, indicators, strict=True))

    def moments(self, clock: Clock, tape: Tape) -> tuple[Numbers, Numbers]:
        """The mean and the variance of each price change, given the true regime."""
        return self.base.moments(clock, tape, self._scale(tape))

    def chain(self, clock: Clock) -> Chain:
        """The true regime: calm, then stressed."""
        states = self._columns(np.array([[0.0, 1.0]]))
        transition = np.where(np.eye(2), 1 - self.switch, self.switch)
        return Chain("true_regime", states, transition, start=np.full(2, 0.5))

    def _columns(self, stressed: Array) -> Tape:
        calm, dry = self.liquidity
        return {"true_regime": stressed, "liquidity": calm + (dry - calm) * stressed}

    def _scale(self, tape: Tape) -> Numbers:
        calm, wild = self.volatility
        return calm if calm == wild else calm + (wild - calm) * tape["true_regime"][:-1]


@disjoint_kernel
def _switch(stream: Stream, stressed: Array, chance: float) -> None:
    for i in range(stressed.shape[1]):
        stressed[0, i] = uniform(stream) < 0.5  # either regime is as likely at the start
    for t in range(1, len(stressed)):
        for i in range(stressed.shape[1]):
            stressed[t, i] = abs(stressed[t - 1, i] - (uniform(stream) < chance))


@disjoint_kernel
def _indicate(stream: Stream, indicators: Array, stressed: Array, shift: float, units: Array) -> None:
    for k in range(len(indicators)):
        for t in range(len(stressed)):
            for i in range(stressed.shape[1]):
                indicators[k, t, i] = (normal(stream) + shift * stressed[t, i]) * units[k]
