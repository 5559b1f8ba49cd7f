"""The policy: a small network and its head, from observations to actions. Acting needs only NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from ...envs.core.rules import Number
from ...envs.core.tape import Array
from ...storage.envelope import Record
from .heads import Head, Maths, gradual_gate

ROOT_TIME = "root of time_left"
"""An input beside the observations, since an option's Greeks move with the root of its life."""

_BIAS_SPREAD = 0.5
"""The s.d. of the first biases, which spreads the units' bends over the inputs' range."""
_CACHED_ROWS = 5120
"""So many rows go through the network together, and their activations stay in the processor's cache."""


def _relu(values: Array) -> Array:
    """In place. NumPy uses vector instructions against a row of zeros, and not against a single one."""
    return np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values)


NUMPY = Maths(
    exp=np.exp,
    sign=np.sign,
    relu=_relu,
    beyond=lambda distance, _: _relu(distance),
    given=lambda values: values,
    gate=lambda _, urge: urge > 1,
)
_PRACTICE = NUMPY._replace(gate=lambda _, urge: gradual_gate(urge))


class Input(Record):
    """The network takes this observation less `centre`, over `spread`."""

    name: str
    centre: float
    spread: PositiveFloat


class Layout(Record):
    """What is fixed when learning starts."""

    steps: PositiveInt
    inputs: tuple[Input, ...] = Field(min_length=1)
    hidden: tuple[PositiveInt, ...] = Field(min_length=1)
    head: Annotated[Head, Field(discriminator="kind")]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Of the parts of the flat weights: the levels, the shortcut, then each layer's matrix."""
        outputs = self.head.outputs
        inputs = 1 + len(self.inputs)
        layers = [(after, before) for before, after in pairwise([inputs, *self.hidden, outputs])]
        return [(outputs, self.steps), (outputs, inputs), *layers]

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes)


def _parts(layout: Layout, weights: Number) -> list[Number]:
    parts = []
    start = 0
    for shape in layout.shapes:
        parts.append(weights[start : start + math.prod(shape)].reshape(shape))
        start += math.prod(shape)
    return parts


class Network(NamedTuple):
    """Views of the flat weights, as arrays or as tensors. The outputs are the sum of three parts.

    The first input is a constant 1, and each layer's first unit starts by passing that on. So a matrix's
    first column is its bias, which then takes no pass of its own through the activations.
    """

    levels: Number
    """`(outputs, steps)`: a number for each step, which can hold any fixed schedule exactly."""
    shortcut: Number
    """`(outputs, inputs)`: a linear map."""
    layers: list[Number]
    """The matrix of each layer of a perceptron."""

    @classmethod
    def of(cls, layout: Layout, weights: Number) -> "Network":
        levels, shortcut, *layers = _parts(layout, weights)
        return cls(levels, shortcut, layers)

    def randomise(self, rng: np.random.Generator) -> None:
        """Draw the hidden layers. The last stays at zero, so that a new network adds nothing."""
        for matrix in self.layers[:-1]:
            matrix[:] = rng.normal(0, matrix.shape[1] ** -0.5, matrix.shape)
            matrix[:, 0] = rng.normal(0, _BIAS_SPREAD, len(matrix))
            matrix[0] = 0
            matrix[0, 0] = 1

    def fade(self, outputs: Array, share: float) -> None:
        """Keep only a share of some `outputs`, which draws the policy back towards its head's plain rule."""
        for part in (self.levels, self.shortcut, self.layers[-1]):
            part[outputs] *= share

    def shifts(self, maths: Maths, inputs: Number) -> Number:
        """What `(1 + inputs, rows)` add to the levels, `(outputs, rows)`."""
        values = inputs
        for matrix in self.layers[:-1]:
            values = maths.relu(matrix @ values)
        return self.layers[-1] @ values + self.shortcut @ inputs


@dataclass
class Policy:
    """`weights` is one flat float32 array, which training changes in place."""

    names: Sequence[str]
    """Of the observations."""
    layout: Layout
    weights: Array

    def __post_init__(self) -> None:
        inputs = self.layout.inputs
        self.network = Network.of(self.layout, self.weights)
        sources = ["time_left" if each.name == ROOT_TIME else each.name for each in inputs]
        self._sources = np.array([self.names.index(name) for name in sources])
        self._rooted = [k for k, each in enumerate(inputs) if each.name == ROOT_TIME]
        self._centres = np.array([[each.centre] for each in inputs], np.float32)
        self._spreads = np.array([[each.spread] for each in inputs], np.float32)

    def copy(self) -> "Policy":
        return Policy(self.names, self.layout, self.weights.copy())

    def widened(self, inputs: Sequence[Input]) -> "Policy":
        """A policy that acts as this one does, with further inputs that it has yet to learn to use."""
        layout = self.layout.model_copy(update={"inputs": (*self.layout.inputs, *inputs)})
        wide = Policy(self.names, layout, np.zeros(layout.size, np.float32))
        for old, new in zip(_parts(self.layout, self.weights), _parts(layout, wide.weights), strict=True):
            new[:, : old.shape[1]] = old
        return wide

    def inputs(self, obs: Array) -> Array:
        """The layout's `(inputs, rows)`, standardised, from `(observations, rows)`."""
        return self.network_inputs(obs)[1:]

    def network_inputs(self, obs: Array) -> Array:
        """The same, after a row of ones."""
        stacked = np.empty((1 + len(self._sources), obs.shape[1]), np.float32)
        stacked[0] = 1
        inputs = obs.take(self._sources, axis=0, out=stacked[1:], mode="clip")  # "raise" would copy twice
        for k in self._rooted:
            inputs[k] = np.sqrt(np.abs(inputs[k]))
        inputs -= self._centres
        inputs /= self._spreads
        return stacked

    def _levels_at(self, time_left: Array) -> Array:
        """Each row's levels, as `(outputs, rows)`; or as one column, if the rows are in lockstep."""
        if (time_left == time_left[:1]).all():
            time_left = time_left[:1]
        step = np.rint((1 - time_left) * self.layout.steps).astype(np.intp)
        return self.network.levels.take(step, axis=1, mode="clip")

    def __call__(self, rows: Array) -> Array:
        """The env's `(rows, instruments)` actions for `(rows, observations)`."""
        return self._actions(rows, NUMPY)

    def practise(self, rows: Array) -> Array:
        """The actions to differentiate, which differ only under a fixed cost."""
        return self._actions(rows, _PRACTICE)

    def _actions(self, rows: Array, maths: Maths) -> Array:
        obs = np.asarray(rows.T, np.float32)
        seen = dict(zip(self.names, obs, strict=True))
        inputs = self.network_inputs(obs)
        outputs = np.empty((self.layout.head.outputs, len(rows)), np.float32)
        for first in range(0, len(rows), _CACHED_ROWS):
            part = slice(first, first + _CACHED_ROWS)
            outputs[:, part] = self.network.shifts(maths, inputs[:, part])
        outputs += self._levels_at(seen["time_left"])
        head = self.layout.head
        shares = head.actions(maths, outputs, seen, [seen[name] for name in head.positions])
        return (2 * np.array(shares, np.float32) - 1).clip(-1, 1).T
