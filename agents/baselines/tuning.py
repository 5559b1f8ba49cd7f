"""Fit a rule's free parameters to the task's objective on training episodes."""

from collections.abc import Callable

import numpy as np

from ...envs.core.tape import Array
from ...envs.rollout import Episodes, Rule

Tuned = dict[str, list[float]]
"""Each tuned rule's parameters by its name, as a run stores them."""

_MOST_TRIALS = 200
"""Of one simplex search. The parameters have all but settled by then."""
_SETTLED = 1e-4
"""Of the objective: a search stops when its simplex differs by less."""


def scorer(training: Episodes) -> Callable[[Rule], float]:
    """A function that gives a rule's objective on the episodes, up to a constant.

    Where the market knows its own shocks, what a rule happened to earn on them is taken out of a
    per-step objective. That has a mean of zero, and a search would otherwise chase it.
    """
    tapes = [tape for tape, _ in training.keep()]
    if training.task.config.objective.terminal or "shock" not in tapes[0]:
        return training.score
    shocks = np.concatenate([tape["shock"][:-1] for tape in tapes], axis=1)

    def score(rule: Rule) -> float:
        outcome = training.play(rule, trace=True)
        luck = np.vdot(outcome.positions, shocks) / training.count
        return float(training.terms(outcome).mean() + luck)

    return score


def best_number(loss: Callable[[float], float], candidates: Array) -> float:
    """The best of rising `candidates`, improved between its neighbours.

    A loss is often flat towards both ends, where a search alone would stall.
    """
    from scipy import optimize

    losses = [loss(candidate) for candidate in candidates]
    best = int(np.argmin(losses))
    low = candidates[max(best - 1, 0)]
    high = candidates[min(best + 1, len(candidates) - 1)]
    found, least, *_ = optimize.fminbound(loss, low, high, xtol=(high - low) / 50, full_output=True)
    return float(found if least < losses[best] else candidates[best])


def best_vector(loss: Callable[[Array], float], start: Array, strides: Array) -> list[float]:
    """The best parameters by Nelder and Mead's search, which is never worse than its `start`.

    Args:
        loss: Of the parameters.
        start: Where the search begins.
        strides: The size of its first move in each parameter. One whose stride is 0 is left as it is.
    """
    from scipy import optimize

    directions = np.diag(strides)[strides != 0]
    count = len(directions)
    found = optimize.minimize(
        lambda moves: loss(start + moves @ directions),
        np.zeros(count),
        method="Nelder-Mead",
        options={
            "initial_simplex": np.vstack([np.zeros(count), np.eye(count)]),
            "maxfev": _MOST_TRIALS,
            "xatol": 1.0,
            "fatol": _SETTLED * abs(loss(start)),
        },
    )
    return (start + found.x @ directions).tolist()
