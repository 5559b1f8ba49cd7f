"""A network that Stable-Baselines3 trained, in NumPy, so that acting needs no torch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...envs.core.tape import Array
from ..activations import add_and_rectify
from ..storage import Expected, check_arrays

LOWEST_ACTION = "lowest_action"
HIGHEST_ACTION = "highest_action"
"""The arrays that bound a continuous action. All others have the names that torch gives them."""


class Layer(NamedTuple):
    """`matrix` is `(outputs, inputs)` and `bias` is `(outputs,)`."""

    matrix: Array
    bias: Array


def forward(layers: Sequence[Layer], values: Array) -> Array:
    """Pass `(rows, inputs)` through layers that have a ReLU between each two."""
    *hidden, last = layers
    columns = values.T
    for matrix, bias in hidden:
        columns = matrix @ columns
        add_and_rectify(columns, bias)
    return (last.matrix @ columns + last.bias[:, None]).T


class Actor(NamedTuple):
    """The names of an actor's modules among the weights of its policy."""

    extractor: str
    body: str
    head: str

    def outputs(self, arrays: Mapping[str, Array], depth: int, obs: Array) -> Array:
        """`(rows, outputs)` for `(rows, observations)`, through `depth` hidden layers."""
        layers = [Layer(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in self._layers(depth)]
        centred = np.asarray(obs, np.float32) - arrays[f"{self.extractor}.centre"]
        return forward(layers, centred / arrays[f"{self.extractor}.unit"])

    def check(self, arrays: Mapping[str, Array], widths: Sequence[int]) -> None:
        """Raise a ValueError unless `arrays` hold this actor, with these widths from inputs to outputs."""
        unit = f"{self.extractor}.unit"
        each_input = Expected((widths[0],), np.float32)
        expected = {f"{self.extractor}.centre": each_input, unit: each_input}
        for name, (inputs, outputs) in zip(self._layers(len(widths) - 2), pairwise(widths), strict=True):
            expected[f"{name}.weight"] = Expected((outputs, inputs), np.float32)
            expected[f"{name}.bias"] = Expected((outputs,), np.float32)
        check_arrays({name: arrays[name] for name in arrays if name in expected}, expected)
        if arrays[unit].min() <= 0:
            raise ValueError(f"array {unit!r} must be above zero")

    def _layers(self, depth: int) -> list[str]:
        return [*(f"{self.body}.{2 * k}" for k in range(depth)), self.head]  # torch numbers the ReLUs too
