"""Fit a rule's free parameters to the task's objective on training episodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np

from ...envs.core.batch import Batch
from ...envs.core.cores import Share, in_processes
from ...envs.core.tape import Array
from ...envs.rollout import Episodes, Outcome, Rule

Tuned = dict[str, list[float]]
"""Each tuned rule's parameters by its name, as a run stores them."""

_MOST_TRIALS = 200
"""Of one simplex search. The parameters have all but settled by then."""
_SETTLED = 1e-4
"""Of the objective: a search stops when its simplex differs by less."""
_EPISODES_A_PROCESS = 1500
"""With fewer, a step's time is mostly Python's, which does not shrink with the share."""


def scorer(training: Episodes) -> Callable[[Rule], float]:
    """A function that gives a rule's objective on the episodes, up to a constant.

    Where the market knows its own shocks, what a rule happened to earn on them is taken out of a
    per-step objective. That has a mean of zero, and a search would otherwise chase it.
    """
    try_rule = _trials(training)
    return lambda rule: _loss(training, [try_rule(rule)])


@contextmanager
def family_loss(training: Episodes, family: Callable[[Array], Rule]) -> Iterator[Callable[[Array], float]]:
    """`scorer` as a function of a rule's parameters, for a long search: each core plays some episodes."""
    _, packed = next(iter(training.keep()))
    Batch(training.task, packed)  # compiles once, for all the workers

    @cache
    def trials(share: Share) -> Callable[[Rule], _Trial]:
        return _trials(training.share(share))

    def work(parameters: Array, share: Share) -> _Trial:
        return trials(share)(family(parameters))

    with in_processes(work, training.count // _EPISODES_A_PROCESS) as ask:
        yield lambda parameters: _loss(training, ask(parameters))


class _Trial(NamedTuple):
    """What a rule did in each episode, and what it earned there by luck."""

    outcome: Outcome
    luck: Array


def _trials(episodes: Episodes) -> Callable[[Rule], _Trial]:
    tapes = [tape for tape, _ in episodes.keep()]
    if episodes.task.config.objective.terminal or "shock" not in tapes[0]:
        return lambda rule: _Trial(episodes.play(rule), np.zeros(episodes.count))
    shocks = np.concatenate([tape["shock"][:-1] for tape in tapes], axis=1)

    def try_rule(rule: Rule) -> _Trial:
        outcome = episodes.play(rule, trace=True)
        luck = np.einsum("te,te->e", outcome.positions, shocks)
        return _Trial(outcome._replace(positions=outcome.positions[:0]), luck)

    return try_rule


def _loss(training: Episodes, trials: Sequence[_Trial]) -> float:
    outcome = Outcome.join([trial.outcome for trial in trials])
    luck = np.concatenate([trial.luck for trial in trials])
    return float(training.terms(outcome).mean() + luck.mean())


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
