"""Rewards measured against a reference: a simple policy that makes one fixed choice at each step.

Each step is also played by a twin that makes the reference's choice, from the same state and on the same
market move. The agent is paid its own r + V(s') less the twin's, where V is what the reference would earn
from there to the end. That is its action's advantage. The steep part of the value and most of the market's
noise cancel, and what is left to learn is the little by which each action is better or worse.

V is fitted to rewards alone, backwards in time, as one small polynomial of the observations for each step.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..envs.core.batch import Batch
from ..envs.core.compiled import kernel
from ..envs.core.tape import Array

RIDGE = 1e-9
"""For each lane. It only settles terms that do not vary, as at the start."""
ONE = -1
"""In place of an observation's column, for a term of less than the third degree."""

Step = Callable[[Batch, Array], None]
"""Steps a batch on a choice for each lane."""


class Reference(NamedTuple):
    """The policy and its V.

    Attributes:
        choices: `(steps,)`.
        terms: `(terms, 3)`: each is the product of the observations in these columns.
        weights: of the terms in V, `(steps + 1, terms)`; zero at the end.
    """

    choices: Array
    terms: Array
    weights: Array

    def value(self, t: int, obs: Array) -> Array:
        """V at step t, for `(observations, lanes)`."""
        value = np.zeros(obs.shape[1])
        _add_terms(obs, self.terms, self.weights[t], value)
        return value

    def worth(self, batch: Batch) -> Array:
        """r + V(s') of the step that the batch has just taken."""
        return batch.reward + self.value(batch.t, batch.obs)

    def twin_worth(self, batch: Batch, step: Step, choice: int) -> Array:
        """r + V(s') if every lane made this choice. The batch stays as it is."""
        twin = batch.copy()
        step(twin, np.full(batch.lanes, choice))
        return self.worth(twin)


def cubic_terms(position: int, others: Sequence[int]) -> Array:
    """Products up to the third degree of the observation in column `position` and one of the `others`."""
    x = position
    terms = [(ONE, ONE, ONE), (x, ONE, ONE), (x, x, ONE), (x, x, x)]
    for y in others:
        terms += [(y, ONE, ONE), (y, y, ONE), (y, y, y), (x, y, ONE), (x, x, y), (x, y, y)]
    return np.array(terms)


class Roaming(NamedTuple):
    """The `choices`, `(steps, lanes)`, that lead to the states on which V is fitted; each lane's `weight`."""

    choices: Array
    weight: Array


def fit_reference(start: Batch, step: Step, roaming: Roaming, candidates: Array, terms: Array) -> Reference:
    """From the last step back: take the choice that is worth most on average, and fit V to its worth.

    Args:
        start: a batch at its first step, which stays there.
        step: plays choices.
        roaming: spreads the states out.
        candidates: `(steps, count)`: the choices among which the reference's is found.
        terms: see `Reference`.
    """
    batches = [start]
    for choices in roaming.choices[:-1]:
        batches.append(batches[-1].copy())
        step(batches[-1], choices)

    steps = len(batches)
    reference = Reference(np.zeros(steps, int), terms, np.zeros((steps + 1, len(terms))))
    ridge = RIDGE * start.lanes * np.eye(len(terms))
    for batch in reversed(batches):
        worths = np.array([reference.twin_worth(batch, step, choice) for choice in candidates[batch.t]])
        best = (worths @ roaming.weight).argmax()
        with_ones = np.vstack([batch.obs, np.ones(batch.lanes)])
        inputs = with_ones[terms].prod(axis=1)
        weighted = inputs * roaming.weight
        reference.choices[batch.t] = candidates[batch.t, best]
        reference.weights[batch.t] = np.linalg.solve(weighted @ inputs.T + ridge, weighted @ worths[best])
    return reference


@kernel
def _add_terms(obs: Array, terms: Array, weights: Array, value: Array) -> None:
    for k in range(len(terms)):
        first, second, third = terms[k]
        x = obs[first]
        y = obs[second]
        z = obs[third]
        weight = weights[k]
        for lane in range(value.size):
            product = weight * (1.0 if first == ONE else x[lane])
            product *= 1.0 if second == ONE else y[lane]
            value[lane] += product * (1.0 if third == ONE else z[lane])
