"""On real data, which of the market's columns the network gets.

A network can memorise a few hundred episodes through any column, noise included. So each must first pass a
score test: at the baseline, would leaning on it lower the objective by more than chance allows?
"""

from collections.abc import Callable, Mapping
from statistics import NormalDist

import numpy as np

from ...envs.core.tape import Array

FALSE_ALARMS = 0.02
"""The chance that any column of noise gets in, however many there are."""
_NOTHING_NEW = 1e-5
"""Columns are of order one, and in single precision."""


def useful(columns: Mapping[str, Array], inputs: Array, slopes: Array, independent: float) -> list[str]:
    """The columns that tell something new, the strongest first. One that only echoes another is left out.

    Args:
        columns: the candidates by name, each `(steps, episodes)`.
        inputs: what the network has already, `(inputs, steps, episodes)`.
        slopes: of a loss in what the policy gives, `(outputs, steps, episodes)`.
        independent: how many real episodes these were drawn from.
    """
    slopes = slopes - slopes.mean(axis=2, keepdims=True)  # the levels can learn each step's mean
    tests = max(len(columns), 1) * len(slopes) * (len(inputs) + 2)
    threshold = -NormalDist().inv_cdf(FALSE_ALARMS / (2 * tests))
    chosen: list[str] = []
    left = list(columns)
    while left:
        known = np.array([np.ones(slopes.shape[1:]), *inputs, *(columns[name] for name in chosen)])
        unexplained = _residuals_of(known)
        scores = {name: _score(columns[name], unexplained, inputs, slopes, independent) for name in left}
        left = sorted((name for name in left if scores[name] > threshold), key=scores.__getitem__)
        if left:
            chosen.append(left.pop())
    return chosen


def _residuals_of(known: Array) -> Callable[[Array], Array]:
    """A function that takes out of a column all that is linear in the `known` ones."""
    known = known.reshape(len(known), -1)
    inverse = np.linalg.pinv(known @ known.T, hermitian=True)
    return lambda column: column - (inverse @ (known @ column.ravel()) @ known).reshape(column.shape)


def _score(
    column: Array, unexplained: Callable[[Array], Array], inputs: Array, slopes: Array, independent: float
) -> float:
    """In standard errors, the most that a column tells: by its value, by its size, or with an input."""
    news = unexplained(column)
    if news.std() < _NOTHING_NEW:
        return 0.0
    shapes = [news, unexplained(np.abs(news)), *(news * inputs)]
    scores = np.array([(slopes * shape).sum(axis=1) for shape in shapes])
    errors = scores.std(axis=2) * (1 / independent + 1 / slopes.shape[2]) ** 0.5
    ratios = np.divide(scores.mean(axis=2), errors, out=np.zeros_like(errors), where=errors > 0)
    return float(np.abs(ratios).max())
