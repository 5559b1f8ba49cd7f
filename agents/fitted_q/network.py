"""A small multilayer perceptron in NumPy. At this size it is faster than torch, and needs no install."""

from itertools import pairwise

import numpy as np

from ...envs.core.tape import Array


class Network:
    """tanh layers over `(inputs, rows)`, whose weights are views of one flat float32 array."""

    def __init__(self, sizes: list[int], weights: Array | None = None) -> None:
        self.sizes = sizes
        count = sum((a + 1) * b for a, b in pairwise(sizes))
        self.weights = np.zeros(count, np.float32) if weights is None else weights
        self.layers = self._split(self.weights)

    def _split(self, flat: Array) -> list[tuple[Array, Array]]:
        layers, at = [], 0
        for a, b in pairwise(self.sizes):
            layers.append(
                (flat[at : at + a * b].reshape(b, a), flat[at + a * b : at + (a + 1) * b].reshape(b, 1))
            )
            at += (a + 1) * b
        return layers

    def randomise(self, rng: np.random.Generator) -> None:
        """Random hidden layers under an output of zero."""
        for matrix, bias in self.layers[:-1]:
            matrix[:] = rng.normal(0, matrix.shape[1] ** -0.5, matrix.shape)
            bias[:] = rng.normal(0, 0.5, bias.shape)

    def forward(self, inputs: Array) -> list[Array]:
        """The inputs, each hidden layer, and last the outputs."""
        values = [inputs]
        for k, (matrix, bias) in enumerate(self.layers, 1):
            out = matrix @ values[-1]
            out += bias
            values.append(np.tanh(out, out=out) if k < len(self.layers) else out)
        return values

    def gradient(self, values: list[Array], slope: Array) -> Array:
        """The flat gradient of a loss whose derivative in the outputs of `forward` is `slope`."""
        flat = np.empty_like(self.weights)
        for k, (matrix, bias) in reversed(list(enumerate(self._split(flat)))):
            np.matmul(slope, values[k].T, out=matrix)
            np.matmul(slope, np.ones_like(slope[:1].T), out=bias)
            if k:
                slope = self.layers[k][0].T @ slope
                slope *= 1 - values[k] ** 2
        return flat


def adam(weights: Array, moments: Array, gradient: Array, rate: float, step: int) -> None:
    """One step of Kingma and Ba's Adam, counting from 1, in place. `moments` is `(2, weights)`."""
    moments[0] += 0.1 * (gradient - moments[0])
    moments[1] += 0.001 * (gradient**2 - moments[1])
    weights -= rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * moments[0] / (np.sqrt(moments[1]) + 1e-12)
