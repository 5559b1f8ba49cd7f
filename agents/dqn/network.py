"""`dqn`'s trained network in NumPy, so that acting needs no torch."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...envs.core.tape import Array
from ..sb3.network import Layer, forward
from ..storage import Expected, check_arrays
from .settings import DQNSettings

STOCK_HIDDEN = (64, 64)
"""SB3's own hidden layers."""

# The arrays have the names that torch gives them.
CENTRE = "features_extractor.centre"
UNIT = "features_extractor.unit"


class QNetwork(NamedTuple):
    """Layers with a ReLU between each two, over observations less `centre`, in `unit`s."""

    centre: Array | float
    unit: Array | float
    layers: list[Layer]

    @classmethod
    def of(cls, arrays: Mapping[str, Array], settings: DQNSettings) -> "QNetwork":
        names = map(_layer_names, range(len(_hidden(settings)) + 1))
        layers = [Layer(arrays[matrix], arrays[bias]) for matrix, bias in names]
        if settings.stock:
            return cls(0.0, 1.0, layers)
        return cls(arrays[CENTRE], arrays[UNIT], layers)

    def q_values(self, obs: Array) -> Array:
        """`(rows, actions)` for `(rows, observations)`."""
        return forward(self.layers, (np.asarray(obs, np.float32) - self.centre) / self.unit)


def check_network(
    arrays: Mapping[str, Array], settings: DQNSettings, observations: int, actions: int
) -> None:
    """Raise a ValueError unless `arrays` are a network from so many observations to so many actions."""
    expected: dict[str, Expected] = {}
    if not settings.stock:
        expected[CENTRE] = Expected((observations,), np.float32)
        expected[UNIT] = Expected((observations,), np.float32)
    for k, (inputs, outputs) in enumerate(pairwise((observations, *_hidden(settings), actions))):
        matrix, bias = _layer_names(k)
        expected[matrix] = Expected((outputs, inputs), np.float32)
        expected[bias] = Expected((outputs,), np.float32)
    check_arrays(arrays, expected)
    if np.min(QNetwork.of(arrays, settings).unit) <= 0:
        raise ValueError(f"array {UNIT!r} must be above zero")


def _hidden(settings: DQNSettings) -> tuple[int, ...]:
    return STOCK_HIDDEN if settings.stock else settings.hidden


def _layer_names(layer: int) -> tuple[str, str]:
    place = 2 * layer  # torch numbers the ReLUs too
    return f"q_net.{place}.weight", f"q_net.{place}.bias"
