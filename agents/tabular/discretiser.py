"""Observations to table rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, model_validator

from ...envs.core.compiled import kernel, rule
from ...envs.core.config import Config, unknown
from ...envs.core.tape import Array


class Bins(Config):
    """`count` equal bins from `low` to `high`; values beyond fall in the end bins.

    With `root`, bins are equal in the signed square root, so they are finest near zero.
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

    def ends(self) -> tuple[float, float]:
        return (_root(self.low), _root(self.high)) if self.root else (self.low, self.high)

    def centres(self) -> Array:
        middles = np.linspace(*self.ends(), 2 * self.count + 1)[1::2]
        return middles * np.abs(middles) if self.root else middles


def whole(count: Any, start: Any = 0) -> Bins:
    """One bin for each of `count` whole numbers."""
    return Bins(count=int(count), low=start - 0.5, high=start + count - 0.5)


class Discretiser:
    """Maps `(rows, observations)` to state numbers. Observations with no bins are not part of the state."""

    def __init__(self, names: Sequence[str], bins: Mapping[str, Any]) -> None:
        self.bins = {name: Bins.model_validate(bins[name]) for name in names if name in bins}
        self.states = math.prod(each.count for each in self.bins.values())
        self._plan = np.array(
            [(names.index(name), each.count, *each.ends(), each.root) for name, each in self.bins.items()],
            float,
        ).reshape(-1, 5)

    def __call__(self, obs: Array) -> Array:
        states = np.zeros(len(obs), np.int32)
        _index(np.ascontiguousarray(obs.T, np.float32), self._plan, states)
        return states

    def centres(self) -> dict[str, Array]:
        """The middle of every state's bins, by observation name."""
        mesh = np.meshgrid(*(each.centres() for each in self.bins.values()), indexing="ij")
        return {name: axis.ravel() for name, axis in zip(self.bins, mesh, strict=True)}


@rule
def _root(value: float) -> float:
    return math.copysign(math.sqrt(abs(value)), value)


@kernel
def _index(obs: Array, plan: Array, states: Array) -> None:
    for k in range(len(plan)):
        values, count, low, root = obs[int(plan[k, 0])], np.int32(plan[k, 1]), plan[k, 2], plan[k, 4] != 0
        per_unit, top = count / (plan[k, 3] - low), count - 1.0
        for i in range(states.size):
            place = ((_root(values[i]) if root else values[i]) - low) * per_unit
            place = place if place > 0 else 0.0  # also catches NaN
            states[i] = states[i] * count + np.int32(place if place < top else top)


def space_bins(space: spaces.Space[Any]) -> tuple[list[str], list[int], dict[str, Bins]]:
    """Names, shape and default bins for any discrete or bounded observation space."""
    if isinstance(space, spaces.Discrete):
        return ["state"], [], {"state": whole(int(space.n), int(space.start))}
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        parts: Any = space.spaces
        space = spaces.MultiDiscrete([part.n for part in parts], start=[part.start for part in parts])
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2))
    if isinstance(space, spaces.MultiDiscrete):
        found: list[Any] = [
            whole(n, start) for n, start in zip(space.nvec.flat, space.start.flat, strict=True)
        ]
    elif isinstance(space, spaces.Box):
        ends = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        found = [Bins(count=16, low=low, high=high) if 0 < high - low < 1e30 else None for low, high in ends]
    else:
        raise ValueError(f"a table needs a discrete or bounded observation, not {space}")
    names = [f"x{k}" for k in range(len(found))]
    return names, list(space.shape), {name: each for name, each in zip(names, found, strict=True) if each}


def choose_bins(
    names: Sequence[str], default: dict[str, Bins], given: Mapping[str, int | Bins]
) -> dict[str, Bins]:
    """The default bins with the user's in their place; a bare count keeps the default range."""
    chosen = dict(default)
    for name, each in given.items():
        if name not in names:
            raise ValueError(unknown("observation in bins", name, list(names)))
        if isinstance(each, Bins):
            chosen[name] = each
        elif name in default or each == 1:
            chosen[name] = Bins.model_validate(default.get(name, whole(1)).model_dump() | {"count": each})
    if unbounded := [name for name in names if name not in chosen]:
        raise ValueError(f"observations {unbounded} are unbounded; give each a count, low and high in bins")
    return {name: each for name, each in chosen.items() if each.count > 1} or {names[0]: chosen[names[0]]}
