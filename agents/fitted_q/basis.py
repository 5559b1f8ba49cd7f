"""How `fitted-q`'s outputs make a value at each node."""

from typing import Any

import numpy as np

from ...envs.core.tape import Array


class Basis:
    """A few smooth functions of the position, for a batch of observations, `(observations, ...)`.

    The network gives their coefficients. With a free output for each node instead, the minimum in the
    Bellman step would seek out the nodes whose errors are lowest, and the values would spiral down.

    Values and coefficients are stacked head by head, with the three cost scales last.
    """

    def __init__(self, layout: dict[str, Any], arrays: dict[str, Array], obs: Array) -> None:
        self.heads, self.rows, self.selling = layout["heads"], obs.shape[1:], layout["selling"]
        make = _inventory_shapes if self.selling else _hedge_shapes
        self.shapes, self.weight = make(layout["names"], arrays, obs.reshape(len(obs), -1))
        """The functions, `(functions, nodes, rows)`, and how much an error at each node counts."""
        self.mix = arrays.get("mix", np.eye(len(self.shapes)))

    def whitening(self) -> Array:
        """The `mix` of the functions that is orthonormal over these observations."""
        gram = self._gram()
        return np.linalg.inv(np.linalg.cholesky(gram + 1e-6 * np.diag(np.diag(gram)))).astype(np.float32)

    def _gram(self) -> Array:
        flat = (self.shapes * np.sqrt(self.weight)).reshape(len(self.shapes), -1).astype(float)
        return flat @ flat.T / self.weight.shape[1]

    def expand(self, coefficients: Array) -> Array:
        """Values at the nodes."""
        coefficients = np.broadcast_to(coefficients, (len(coefficients), *self.rows))
        mixed = self.mix.T @ coefficients[:-3].reshape(self.heads, len(self.mix), -1)
        values = np.einsum("hbr,bnr->hnr", mixed, self.shapes)
        return np.concatenate([values.reshape(-1, *self.rows), coefficients[-3:]])

    def project(self, errors: Array) -> Array:
        """The slope of the weighted squared error in each coefficient."""
        weighted = errors[:-3].reshape(self.heads, len(self.weight), -1) * self.weight
        slopes = self.mix @ np.einsum("hnr,bnr->hbr", weighted, self.shapes)
        return np.concatenate([slopes.reshape(-1, *self.rows), errors[-3:]])

    def fit(self, values: Array) -> Array:
        """The one set of coefficients, less the scales, that fits all rows best."""
        means = self.project(values)[:-3].reshape(self.heads, len(self.mix), -1).mean(axis=2, dtype=float)
        return np.linalg.solve(
            self.mix @ self._gram() @ self.mix.T + 1e-4 * np.eye(len(self.mix)), means.T
        ).T.ravel()

    def room(self, errors: Array) -> Array:
        """How far the network may move each coefficient, from its scatter over the rows."""
        scales = self.project(errors)[:-3].reshape(self.heads, len(self.mix), -1).std(axis=2, dtype=float)
        if self.selling:  # errors are divided by the room, so no coefficient may have next to none
            return np.maximum(scales, 0.2 * scales.max(axis=1, keepdims=True)).ravel()
        scales *= np.where(np.arange(len(self.mix)) < 3, 0.5, 0.15)  # a hedge's scatter is mostly noise
        scales[-1, 0] = 0  # the level matters only where a variance is taken about it
        return scales.ravel()


def _inventory_shapes(names: list[str], arrays: dict[str, Array], obs: Array) -> tuple[Array, Array]:
    """Powers of the inventory. Small inventories have small values, so their errors count for more."""
    share = (arrays["nodes"][0] / arrays["limits"][0, 1]).astype(np.float32)[:, None]
    weight = 1 / (share + 0.1) ** 3
    return np.array([share**power for power in (2, 1, 1.5, 3)]), weight / weight.sum()


def _hedge_shapes(names: list[str], arrays: dict[str, Array], obs: Array) -> tuple[Array, Array]:
    """Functions of the distance from delta. Errors count most near delta, where the choices are made.

    The first is a constant, and the rest are centred on it: the level of the value changes no choice, and
    its noise must not leak into the shape.
    """
    limits, nodes = arrays["limits"].astype(np.float32), arrays["nodes"].astype(np.float32)[:, :, None]
    (low, high), two = limits[0], len(limits) > 1
    gap = (nodes[0] - low) / (high - low) - obs[names.index("delta")]
    if two:
        gap += nodes[1] / (high - low) * obs[names.index("option_delta")]
    square = gap * gap
    kink = np.sqrt(square + 0.015)
    shapes = [np.ones_like(gap), gap, square, kink, gap / kink, gap * square]
    if low < 0 < high:  # the unwind's kink
        shapes.append(np.abs(nodes[0]) / (high - low) + 0 * gap)
    if two:
        span = limits[1, 1] - limits[1, 0]
        other = (nodes[1] - limits[1, 0]) / span - obs[names.index("option_target")]
        shapes += [
            other,
            other * other,
            other * gap,
            np.sqrt(other * other + 0.01),
            np.abs(nodes[1]) / span + 0 * gap,
        ]
    weight = 1 / (square + 0.03)
    weight /= weight.sum(axis=0)
    stacked = np.array(shapes)
    stacked[1:] -= np.einsum("bnr,nr->br", stacked[1:], weight)[:, None]
    if "relative_volatility" in names:  # risk goes with variance, which history moves a hundredfold
        size = np.exp(2 * np.clip(obs[names.index("relative_volatility")], -1.5, 2))
        return stacked * size, weight / size**2
    return stacked, weight
