"""Brownian prices whose drift follows an observed signal."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.tape import Clock, Numbers, Tape, constant
from .brownian import ArithmeticBrownian, GeometricBrownian, normals, walk
from .chain import Chain

_CHAIN_REACH = 4.5
"""In standard deviations: the signal is beyond it in one step of 150,000."""
_CHAIN_STATES = 181
"""One for every twentieth of a standard deviation."""


class Signal(Config):
    """An observed Ornstein-Uhlenbeck `signal` of unit variance that predicts the price.

    Attributes:
        base: The market to which the signal adds its drift.
        strength: The return that each unit of signal adds, per day.
        half_life: The days in which the signal is expected to halve.
    """

    kind: Literal["signal"] = "signal"
    base: Annotated[ArithmeticBrownian | GeometricBrownian, Field(discriminator="kind")] = (
        ArithmeticBrownian.model_construct()
    )
    strength: float = Field(default=0.01, ge=-1, le=1)
    half_life: float = Field(default=2, gt=0, le=1e6)

    observed: ClassVar = ("signal",)

    def memory(self, clock: Clock) -> float:
        """The share of the signal that is expected to remain after one step."""
        return 0.5 ** (clock.step_days / self.half_life)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price`, `signal` and `volatility`."""
        memory = self.memory(clock)
        start = normals(rng, 1, episodes)[0]
        shape = (clock.steps + 1, episodes)
        signal = walk(rng, shape, start, keep=memory, drift=0.0, scale=(1 - memory**2) ** 0.5)
        shocks = normals(rng, clock.steps, episodes)
        price = self.base.prices(clock, shocks, push=self.strength * signal[:-1])
        return {"price": price, "signal": signal, "volatility": constant(self.base.annual_volatility(clock))}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Numbers, Numbers]:
        """The mean and the variance of each price change, given the signal."""
        return self.base.moments(clock, tape, push=self.strength * tape["signal"][:-1])

    def chain(self, clock: Clock) -> Chain:
        """The signal on an even grid."""
        memory = self.memory(clock)
        levels = np.linspace(-_CHAIN_REACH, _CHAIN_REACH, _CHAIN_STATES)
        surprise = levels - memory * levels[:, None]
        exponent = surprise**2 / (2 * (1 - memory**2))
        weights = np.exp(exponent.min(axis=1, keepdims=True) - exponent)  # each row's largest is 1
        transition = weights / weights.sum(axis=1, keepdims=True)
        density = np.exp(-(levels**2) / 2)
        return Chain("signal", {"signal": levels[None]}, transition, start=density / density.sum())
