"""Brownian prices steered by a second process: switching regimes, or a drift signal."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.tape import Array, Clock, Tape, constant
from .brownian import ArithmeticBrownian, GeometricBrownian, normals, walk

Brownian = Annotated[ArithmeticBrownian | GeometricBrownian, Field(discriminator="kind")]
Positive = Annotated[float, Field(gt=0, le=1e3)]


class Chain(NamedTuple):
    """A market's steering column as a finite Markov chain, for backward induction."""

    column: str
    states: Tape
    """Columns with one entry per state, `(1, states)`."""
    transition: Array
    start: Array


class Regimes(Config):
    """Two equally likely hidden regimes, calm and stressed, that swap with chance `switch` each step.

    `volatility` multiplies the base market's and `liquidity` divides temporary impact, in each regime.
    Agents see only `indicators` columns, each with unit noise and shifted by `shift` under stress.
    On the tape they come in units from 1e-3 to 1e4, as raw data would.
    """

    kind: Literal["regimes"] = "regimes"
    base: Brownian = ArithmeticBrownian.model_construct()
    switch: float = Field(default=0.1, ge=0, le=1)
    volatility: tuple[Positive, Positive] = (1, 1)
    liquidity: tuple[Positive, Positive] = (1, 0.25)
    indicators: int = Field(default=8, ge=0, le=64)
    shift: float = Field(default=1.5, ge=-5, le=5)

    @property
    def units(self) -> dict[str, float]:
        return {f"indicator{k + 1}": 10.0 ** (k % 8 - 3) for k in range(self.indicators)}

    @property
    def observed(self) -> tuple[str, ...]:
        return tuple(self.units)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        chance = np.r_[0.5, np.full(clock.steps, self.switch)][:, None]
        stressed = np.logical_xor.accumulate(rng.random((clock.steps + 1, episodes)) < chance, axis=0)
        tape = self._columns(stressed.astype(float))
        tape["price"] = self.base.prices(clock, normals(rng, clock.steps, episodes), self._scale(tape))
        # The true volatility would give the regime away, so the column holds the long-run level.
        level = np.sqrt(np.mean(np.square(self.volatility)))
        tape["volatility"] = constant(self.base.annual_volatility(clock) * level)
        shift = self.shift * tape["true_regime"]
        for name, unit in self.units.items():
            column = tape[name] = normals(rng, clock.steps + 1, episodes)
            column += shift
            column *= unit
        return tape

    def _columns(self, stressed: Array) -> Tape:
        calm, dry = self.liquidity
        return {"true_regime": stressed, "liquidity": calm + (dry - calm) * stressed}

    def _scale(self, tape: Tape) -> Array:
        calm, wild = self.volatility
        return calm + (wild - calm) * tape["true_regime"][:-1]

    def moments(self, clock: Clock, tape: Tape) -> tuple[Any, Any]:
        return self.base.moments(clock, tape, self._scale(tape))

    def chain(self, clock: Clock) -> Chain:
        transition = np.where(np.eye(2), 1 - self.switch, self.switch)
        return Chain("true_regime", self._columns(np.array([[0.0, 1.0]])), transition, np.full(2, 0.5))


class Signal(Config):
    """An observed Ornstein-Uhlenbeck `signal` of unit variance that predicts the price.

    Each unit of signal adds a return of `strength` a day; it fades with `half_life` days.
    """

    kind: Literal["signal"] = "signal"
    base: Brownian = ArithmeticBrownian.model_construct()
    strength: float = Field(default=0.01, ge=-1, le=1)
    half_life: float = Field(default=2, gt=0, le=1e6)

    observed: ClassVar = ("signal",)

    def _memory(self, clock: Clock) -> float:
        return 0.5 ** (clock.step_days / self.half_life)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        memory, start = self._memory(clock), normals(rng, 1, episodes)[0]
        signal = walk(rng, (clock.steps + 1, episodes), start, memory, 0.0, (1 - memory**2) ** 0.5)
        price = self.base.prices(clock, normals(rng, clock.steps, episodes), push=self.strength * signal[:-1])
        return {"price": price, "signal": signal, "volatility": constant(self.base.annual_volatility(clock))}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Any, Any]:
        return self.base.moments(clock, tape, push=self.strength * tape["signal"][:-1])

    def chain(self, clock: Clock) -> Chain:
        memory, levels = self._memory(clock), np.linspace(-4.5, 4.5, 181)
        exponent = (levels - memory * levels[:, None]) ** 2 / (2 * (1 - memory**2))
        weights, start = np.exp(exponent.min(axis=1, keepdims=True) - exponent), np.exp(-(levels**2) / 2)
        transition = weights / weights.sum(axis=1, keepdims=True)
        return Chain("signal", {"signal": levels[None]}, transition, start / start.sum())
