"""How `fitted-q`'s outputs make a value at each node."""

from typing import Any

import numpy as np

from ..envs.tape import Array


class Basis:
    """The basis for a batch of observations, `(observations, ...)`.

    In liquidation each node has an output of its own. A hedge's value is close to a smooth function of its
    distance from delta, so there the outputs are coefficients of such functions, and errors count most
    near delta, where the choices are made. The first function is a constant, and the rest are centred on
    it: the level of the value changes no choice, and its noise must not leak into the shape.

    Values and coefficients are stacked head by head, with the three cost scales last.
    """

    def __init__(self, layout: dict[str, Any], arrays: dict[str, Array], obs: Array) -> None:
        self.heads, self.rows, self.mix = layout["heads"], obs.shape[1:], arrays.get("mix", np.eye(0))
        self.plain: bool = layout["selling"]
        if not self.plain:
            names, obs = layout["names"], obs.reshape(len(obs), -1)
            self.shapes, self.weight = _shapes(names, arrays, obs)
            if "relative_volatility" in names:  # risk goes with variance, which history moves a hundredfold
                size = np.exp(2 * np.clip(obs[names.index("relative_volatility")], -1.5, 2))
                self.shapes *= size
                self.weight /= size**2

    @staticmethod
    def whitening(layout: dict[str, Any], arrays: dict[str, Array], obs: Array) -> Array:
        """The `mix` of the functions that is orthonormal over these observations."""
        basis = Basis(layout, arrays, obs)
        if basis.plain:
            return np.eye(arrays["nodes"].shape[1], dtype=np.float32)
        gram = basis._gram()
        return np.linalg.inv(np.linalg.cholesky(gram + 1e-6 * np.eye(len(gram)))).astype(np.float32)

    def _gram(self) -> Array:
        flat = (self.shapes * np.sqrt(self.weight)).reshape(len(self.shapes), -1).astype(float)
        return flat @ flat.T / self.weight.shape[1]

    def expand(self, coefficients: Array) -> Array:
        """Values at the nodes."""
        coefficients = np.broadcast_to(coefficients, (len(coefficients), *self.rows))
        if self.plain:
            return coefficients.copy()
        mixed = self.mix.T @ coefficients[:-3].reshape(self.heads, len(self.mix), -1)
        values = np.einsum("hbr,bnr->hnr", mixed, self.shapes)
        return np.concatenate([values.reshape(-1, *self.rows), coefficients[-3:]])

    def project(self, errors: Array) -> Array:
        """The slope of the weighted squared error in each coefficient."""
        if self.plain:
            return errors
        weighted = errors[:-3].reshape(self.heads, *self.weight.shape) * self.weight
        slopes = self.mix @ np.einsum("hnr,bnr->hbr", weighted, self.shapes)
        return np.concatenate([slopes.reshape(-1, *self.rows), errors[-3:]])

    def fit(self, values: Array) -> Array:
        """The one set of coefficients, less the scales, that fits all rows best."""
        means = self.project(values)[:-3].reshape(self.heads, len(self.mix), -1).mean(axis=2, dtype=float)
        if not self.plain:
            means = np.linalg.solve(
                self.mix @ self._gram() @ self.mix.T + 1e-4 * np.eye(len(self.mix)), means.T
            ).T
        return means.ravel()

    def scatter(self, errors: Array) -> Array:
        """The scale of each coefficient's variation over the rows."""
        scales = self.project(errors)[:-3].reshape(self.heads, len(self.mix), -1).std(axis=2, dtype=float)
        if not self.plain:  # most of a hedge's scatter is noise, and the finer shapes need the least room
            scales *= np.where(np.arange(len(self.mix)) < 3, 0.5, 0.15)
            scales[-1, 0] = 0  # a level matters only where a variance is taken about it
        return scales.ravel()


def _shapes(names: list[str], arrays: dict[str, Array], obs: Array) -> tuple[Array, Array]:
    """The functions, `(functions, nodes, rows)`, and the nodes' weights, which sum to one in each row."""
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
    return stacked, weight
