"""Marks of any payoff of the path, by least squares on simulated Black-Scholes paths."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.compiled import disjoint_kernel
from ..core.tape import Array
from .running import running, running_total

PathFunction = Callable[[Array], Array]
"""From `(steps + 1, episodes)` prices to each episode's payment, `(episodes,)`."""

MOST_STEPS = 260
"""A year of days. A fit takes time as the square of the steps."""

_STATE_ROWS = 5
_PATHS = 16_384
_KNOTS = np.linspace(-2.4, 2.4, 9)  # in standard deviations of an index
_TREND_ROWS = ([0, 1, 4], [0, 1, 2, 3, 4])  # of the state: the extremes would bend a mean's trend
_SHARPNESS = 3.0  # a bend is rounded over a third of a standard deviation
_RIDGE = 1e-6  # for each path: early on, the statistics are copies of one another
_LEAST_SPREAD = 1e-9
_SEED = 1_414_213
"""Of the fitting paths. They come from another generator than any market's, so no seed repeats them."""


class World(NamedTuple):
    """Risk-neutral geometric prices."""

    first_price: float
    steps: int
    step_deviation: float
    step_carry: float


class StepFit(NamedTuple):
    """The expected payment at one step: a linear map of the state, plus rounded hinges of other such maps."""

    linear: Array
    """`(state,)`."""
    hinges: Array
    """`(hinges, state)`."""
    weights: Array
    """`(hinges,)`."""

    def quote(self, state: Array) -> Array:
        """The value and its first two derivatives in the state's first row, `(3, episodes)`."""
        state = np.ascontiguousarray(state)
        parts = np.zeros((3, state.shape[1]))
        parts[0] = self.linear @ state
        parts[1] = self.linear[0]
        _add_hinges(self.hinges, self.weights, state, parts)
        return parts


@disjoint_kernel
def _add_hinges(hinges: Array, weights: Array, state: Array, parts: Array) -> None:
    """Add weight x sqrt(1 + index^2) and its two derivatives, where each index is hinge . state."""
    for k in range(len(weights)):
        weight = weights[k]
        slope = hinges[k, 0]
        for i in range(state.shape[1]):
            index = 0.0
            for row in range(_STATE_ROWS):
                index += hinges[k, row] * state[row, i]
            root = math.sqrt(1 + index * index)
            per_root = 1 / root
            parts[0, i] += weight * root
            parts[1, i] += weight * slope * index * per_root
            parts[2, i] += weight * slope * slope * per_root * per_root * per_root


def states(path: Array, spot: Array) -> Array:
    """`(steps + 1, 5, episodes)`: the spot; the path's mean, highest and lowest so far; and a constant."""
    counts = np.arange(1.0, len(path) + 1)[:, None]
    mean = running(np.add, path) / counts
    parts = [spot, mean, running(np.maximum, path), running(np.minimum, path), np.ones(path.shape)]
    return np.stack(parts, axis=1)


@lru_cache(maxsize=64)
def fit(pays: PathFunction, world: World) -> list[StepFit]:
    """A fit for each step before expiry.

    Each path goes on from a jolted price, so that the slope in the spot is told from that in the path's
    statistics, and both ways, which cancels most of the noise.
    """
    rng = np.random.Generator(np.random.SFC64(_SEED))
    drift = world.step_carry - world.step_deviation**2 / 2
    shocks = world.step_deviation * rng.standard_normal((world.steps, _PATHS))
    rising = np.exp(running_total(drift + shocks))
    falling = np.exp(running_total(drift - shocks))
    path = world.first_price * rising
    jolted = path * np.exp(world.step_deviation * rng.standard_normal(_PATHS))
    fits = []
    for t, state in enumerate(states(path, jolted)[:-1]):
        futures = (jolted[t] / each[t] * each[t + 1 :] for each in (rising, falling))
        payment = np.mean([pays(np.vstack([path[: t + 1], future])) for future in futures], axis=0)
        fits.append(_fit_step(state, payment))
    return fits


def _fit_step(state: Array, payment: Array) -> StepFit:
    """Hinges lie along the spot, along its gaps to the statistics, and along the payment's linear trends."""
    scale = state[0].std() + _LEAST_SPREAD
    to_standard = np.eye(len(state)) / scale
    to_standard[:, -1] = -state.mean(axis=1) / scale
    to_standard[-1, -1] = 1.0
    standard = to_standard @ state
    spot, _, highest, lowest, constant = to_standard
    trends = [_least_squares(standard[rows], payment) @ to_standard[rows] for rows in _TREND_ROWS]

    hinges = []
    for direction in (*trends, spot, highest, lowest, highest - spot, spot - lowest):
        index = direction @ state
        if index.std() > _LEAST_SPREAD:
            unit = (direction - index.mean() * constant) / index.std()
            hinges.extend(_SHARPNESS * (unit - knot * constant) for knot in _KNOTS)
    hinges = np.reshape(hinges, (-1, len(state)))
    found = _least_squares(np.vstack([standard, np.hypot(1, hinges @ state)]), payment)
    return StepFit(found[: len(state)] @ to_standard, hinges, found[len(state) :])


def _least_squares(features: Array, target: Array) -> Array:
    gram = features @ features.T + _RIDGE * len(target) * np.eye(len(features))
    return np.linalg.solve(gram, features @ target)
