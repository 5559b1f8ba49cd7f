"""All that `fitted-q` holds, and the way from observations to the coefficients of the cost to go."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from ...envs.core.tape import Array
from ...storage.envelope import Record
from ..storage import Expected
from .basis import Basis, Outputs
from .grid import COST_TERMS, PositionGrid
from .hedge import Hedge
from .inventory import Inventory
from .network import Adam, Network, weight_count
from .positions import PositionKind, Seen

POSITION_KINDS: dict[str, PositionKind] = {"inventory": Inventory(), "hedge": Hedge()}
FORMAT_1_KINDS = POSITION_KINDS | {"hedge": Hedge(near_delta=0.03, steepness=1)}
"""A saved agent's coefficients are those of the functions that it was fitted with."""

VIEWS_OF_TIME = 2
"""The inputs that `network_inputs` adds to the market's observations."""


class Layout(Record):
    """What is fixed when learning starts.

    Attributes:
        position_kind: a key of `POSITION_KINDS`.
        steps: in an episode.
        inputs: the observations that the network gets.
        held: for each instrument, the observation that gives the position.
        points: for each instrument, the points of the fine grid.
        heads: 1 for the mean of the cost to go; 2, for a terminal objective, adds its variance.
        sizes: the width of the network's inputs, hidden layers and outputs.
        between_points: whether a hedge's shares may lie between the points. In format 1 they could not.
    """

    position_kind: str
    steps: PositiveInt
    inputs: tuple[str, ...]
    held: tuple[str, ...] = Field(min_length=1)
    points: tuple[PositiveInt, ...]
    heads: Literal[1, 2]
    sizes: tuple[PositiveInt, ...] = Field(min_length=2)
    between_points: bool = False


class Aversion(NamedTuple):
    """For a terminal objective: the `price` of variance, and the mean and s.d. of an episode's cost."""

    price: float = 0.0
    expected_cost: float = 0.0
    deviation: float = 0.0


class Stance(NamedTuple):
    """Four corrections to mean + price x variance, tuned against the terminal objective itself.

    Attributes:
        boost: the log of a factor on the price of variance.
        lean: how much that log falls for each s.d. by which the episode is heading above its expected cost.
        ageing: how much higher that log is at the start of an episode than at its end.
        caution: the `amount` for `PositionKind.cautious`.
    """

    boost: float = 0.0
    lean: float = 0.0
    ageing: float = 0.0
    caution: float = 0.0


class Learned(NamedTuple):
    """What learning sets, in place. At step t the outputs are level[t] + spread[t] x the network's.

    Attributes:
        mix: the basis's whitening, `(functions, functions)`.
        input_scaling: the shift and then the factor for each input, `(2, inputs, 1)`.
        level: `(outputs, steps + 1, 1)`.
        spread: `(outputs, steps + 1, 1)`.
        weights: those that the agent acts on, a running mean of the trainer's.
        trainer: the fields of `Adam`, stacked.
        least_scales: a floor on the predicted cost scales, `(COST_TERMS, 1)`.
        aversion: the fields of `Aversion`.
        stance: the fields of `Stance`.
    """

    mix: Array
    input_scaling: Array
    level: Array
    spread: Array
    weights: Array
    trainer: Array
    least_scales: Array
    aversion: Array
    stance: Array


def network_inputs(seen: Seen, names: tuple[str, ...], steps: int) -> Array:
    """The observations in `names`, and two views of time that help near the end, `(inputs, rows)`."""
    time_left = np.abs(seen["time_left"])
    return np.array([*(seen[name] for name in names), np.sqrt(time_left), 1 / (1 + time_left * steps)])


def by_name(names: tuple[str, ...], obs: Array) -> Seen:
    """`(observations, ...)` as flat rows by name."""
    return dict(zip(names, obs.reshape(len(names), -1), strict=True))


@dataclass(frozen=True)
class Model:
    """A view of the agent's layout and arrays. `names` are those of the observations."""

    names: tuple[str, ...]
    layout: Layout
    grid: PositionGrid
    learned: Learned

    @classmethod
    def of(cls, names: tuple[str, ...], layout: Layout, arrays: Mapping[str, Array]) -> "Model":
        grid = PositionGrid._make(arrays[name] for name in PositionGrid._fields)
        learned = Learned._make(arrays[name] for name in Learned._fields)
        return cls(names, layout, grid, learned)

    @property
    def kind(self) -> PositionKind:
        kinds = POSITION_KINDS if self.layout.between_points else FORMAT_1_KINDS
        return kinds[self.layout.position_kind]

    @property
    def has_variance(self) -> bool:
        return self.layout.heads == 2

    @property
    def aversion(self) -> Aversion:
        return Aversion(*self.learned.aversion.tolist())

    @property
    def stance(self) -> Stance:
        return Stance(*self.learned.stance.tolist())

    def basis(self, obs: Array) -> Basis:
        """The basis for `(observations, *rows)`."""
        shapes = self.kind.shapes(self.grid, by_name(self.names, obs))
        return Basis(shapes, self.learned.mix, obs.shape[1:])

    def inputs(self, obs: Array) -> Array:
        """What the network gets for `(observations, *rows)`, `(inputs, flat rows)`."""
        shift, factor = self.learned.input_scaling
        raw = network_inputs(by_name(self.names, obs), self.layout.inputs, self.layout.steps)
        return (raw - shift) * factor

    def outputs(self, obs: Array) -> Outputs:
        """The coefficients and cost scales for `(observations, rows)`, each row at its own step."""
        steps = self.layout.steps
        time_left = obs[self.names.index("time_left")]
        step = np.clip(np.rint((1 - time_left) * steps), 0, steps).astype(int)
        if step.min() == step.max():  # lanes in lockstep need only one column of each table
            step = step[:1]
        network = Network(self.layout.sizes, self.learned.weights)
        added = network.forward(self.inputs(obs))[-1]
        return Outputs.of(self.learned.level[:, step, 0] + self.learned.spread[:, step, 0] * added)

    def plausible(self, scales: Array) -> Array:
        """Predicted `(COST_TERMS, rows)`, kept above a floor: one near zero makes a huge trade look free."""
        return np.maximum(scales, self.learned.least_scales)


def expected_arrays(names: tuple[str, ...], layout: Layout) -> dict[str, Expected]:
    """The shape and type of each saved array. Raises a ValueError if `layout` is at odds with itself."""
    if layout.position_kind not in POSITION_KINDS:
        raise ValueError(f"it has the unknown kind of position {layout.position_kind!r}")
    instruments = len(layout.held)
    axes = POSITION_KINDS[layout.position_kind].axes(layout.steps, instruments)
    inputs = len(layout.inputs) + VIEWS_OF_TIME
    outputs = layout.sizes[-1]
    functions, left_over = divmod(outputs - COST_TERMS, layout.heads)
    if (
        not {*layout.inputs, *layout.held} <= set(names)
        or layout.points != tuple(axis.points for axis in axes)
        or len(axes) != instruments
        or layout.sizes[0] != inputs
        or left_over
    ):
        raise ValueError("its layout does not fit its observations")

    points = math.prod(layout.points)
    nodes = math.prod(axis.nodes for axis in axes)
    weights = weight_count(layout.sizes)
    return {
        "limits": Expected((instruments, 2), np.float64),
        "grid": Expected((instruments, points), np.float64),
        "nodes": Expected((instruments, nodes), np.float64),
        "spline": Expected((points, nodes), np.float32),
        "terms": Expected((COST_TERMS, points, points), np.float32),
        "node_terms": Expected((COST_TERMS, nodes, points), np.float32),
        "final_terms": Expected((COST_TERMS, nodes, 1), np.float32),
        "mix": Expected((functions, functions), np.float32),
        "input_scaling": Expected((2, inputs, 1), np.float32),
        "level": Expected((outputs, layout.steps + 1, 1), np.float32),
        "spread": Expected((outputs, layout.steps + 1, 1), np.float32),
        "weights": Expected((weights,), np.float32),
        "trainer": Expected((len(Adam._fields), weights), np.float32),
        "least_scales": Expected((COST_TERMS, 1), np.float32),
        "aversion": Expected((len(Aversion._fields),), np.float64),
        "stance": Expected((len(Stance._fields),), np.float64),
    }
