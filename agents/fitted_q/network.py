"""A small multilayer perceptron in NumPy. At this size it is faster than torch, and needs no install."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...envs.core.tape import Array
from ..activations import add_and_squash

BIAS_SPREAD = 0.5
"""The s.d. of the first biases, which spreads the units' bends over the inputs' range."""

# Adam's usual rates of forgetting, for the mean of the gradient and of its square.
MEAN_RATE = 0.1
SQUARE_RATE = 0.001
TINY = 1e-12
"""Keeps a weight with no gradient from dividing by zero."""


class Layer(NamedTuple):
    """`matrix` is `(outputs, inputs)` and `bias` is `(outputs, 1)`."""

    matrix: Array
    bias: Array


def weight_count(sizes: Sequence[int]) -> int:
    """How many weights a network has, given the width of its inputs, hidden layers and outputs."""
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


class Network:
    """tanh layers over `(inputs, rows)`.

    Args:
        sizes: the width of the inputs, of each hidden layer, and of the outputs.
        weights: one flat array, of which the layers are views. Zeros by default.
    """

    def __init__(self, sizes: Sequence[int], weights: Array | None = None) -> None:
        self.sizes = sizes
        self.weights = np.zeros(weight_count(sizes), np.float32) if weights is None else weights
        self.layers = self._split(self.weights)

    def _split(self, flat: Array) -> list[Layer]:
        layers = []
        start = 0
        for inputs, outputs in pairwise(self.sizes):
            middle = start + inputs * outputs
            end = middle + outputs
            layers.append(Layer(flat[start:middle].reshape(outputs, inputs), flat[middle:end, None]))
            start = end
        return layers

    def randomise(self, rng: np.random.Generator) -> None:
        """Draw the hidden layers. The last stays at zero, so that a new network adds nothing."""
        for matrix, bias in self.layers[:-1]:
            matrix[:] = rng.normal(0, matrix.shape[1] ** -0.5, matrix.shape)
            bias[:] = rng.normal(0, BIAS_SPREAD, bias.shape)

    def forward(self, inputs: Array) -> list[Array]:
        """The activations, each `(width, rows)`: the inputs, each hidden layer, and last the outputs."""
        activations = [inputs]
        *hidden, last = self.layers
        for matrix, bias in hidden:
            activations.append(matrix @ activations[-1])
            add_and_squash(activations[-1], bias.ravel())
        return [*activations, last.matrix @ activations[-1] + last.bias]

    def gradient(self, activations: list[Array], slope: Array) -> Array:
        """The gradient of a loss in the flat weights.

        Args:
            activations: what `forward` returned.
            slope: the loss's derivative in the outputs, `(outputs, rows)`.
        """
        gradient = np.empty_like(self.weights)
        parts = self._split(gradient)
        ones = np.ones((slope.shape[1], 1), slope.dtype)
        for k in reversed(range(len(self.layers))):
            np.matmul(slope, activations[k].T, out=parts[k].matrix)
            np.matmul(slope, ones, out=parts[k].bias)
            if k > 0:
                slope = self.layers[k].matrix.T @ slope
                slope *= 1 - activations[k] ** 2
        return gradient


class Adam(NamedTuple):
    """Kingma and Ba's optimiser: the flat `weights`, and running means of their gradient and its square."""

    weights: Array
    mean: Array
    square: Array

    def step(self, gradient: Array, rate: float, count: int) -> None:
        """Move the weights in place. `count` is the number of this step, from 1."""
        weights, mean, square = self
        mean += MEAN_RATE * (gradient - mean)
        square += SQUARE_RATE * (gradient**2 - square)
        unbiased_rate = rate * (1 - (1 - SQUARE_RATE) ** count) ** 0.5 / (1 - (1 - MEAN_RATE) ** count)
        weights -= unbiased_rate * mean / (np.sqrt(square) + TINY)
