"""Rewards measured against a reference: a simple policy that makes one fixed choice at each step.

Each step is also played by a twin that makes the reference's choice, from the same state and on the same
market move. The agent is paid its own r + V(s') less the twin's, where V is what the reference would earn
from there to the end. That is its action's advantage. The steep part of the value and most of the market's
noise cancel, and what is left to learn is the little by which each action is better or worse.

V is fitted to rewards alone, backwards in time, as one small polynomial of the observations for each step.
Where that is not close enough, `playouts.py` finds V by trial.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..envs.core.batch import Batch
from ..envs.core.tape import Array
from .polynomial import Terms

RIDGE = 1e-9
"""For each lane. It only settles terms that do not vary, as at the start."""
SHARED = 0.01
"""What a pair of lanes has in common counts this much. That settles the terms which no action moves."""

Step = Callable[[Batch, Array], None]
"""Steps a batch on a choice for each lane."""


class Reference(NamedTuple):
    """The policy and its V.

    Attributes:
        choices: `(steps,)`.
        terms: of the polynomial.
        weights: of the terms in V, `(steps + 1, terms)`; zero at the end.
    """

    choices: Array
    terms: Terms
    weights: Array

    def value(self, t: int, obs: Array) -> Array:
        """V at step t, for `(observations, lanes)`."""
        return self.terms.total(obs, self.weights[t])

    def worth(self, batch: Batch) -> Array:
        """r + V(s') of the step that the batch has just taken."""
        return batch.reward + self.value(batch.t, batch.obs)

    def twin_worth(self, batch: Batch, step: Step, choice: int) -> Array:
        """r + V(s') if every lane made this choice. The batch stays as it is."""
        twin = batch.copy()
        step(twin, np.full(batch.lanes, choice))
        return self.worth(twin)


class Roaming(NamedTuple):
    """How the states on which V is fitted are reached.

    Attributes:
        choices: `(steps, lanes)`.
        weight: how much each lane counts.
        paired: whether lanes 2k and 2k + 1 share their market's path.
    """

    choices: Array
    weight: Array
    paired: bool = False


def fit_reference(start: Batch, step: Step, roaming: Roaming, candidates: Array, terms: Terms) -> Reference:
    """From the last step back: take the choice that is worth most on average, and fit V to its worth.

    Args:
        start: a batch at its first step, which stays there.
        step: plays choices.
        roaming: spreads the states out.
        candidates: `(steps, count)`: the choices among which the reference's is found.
        terms: of V.
    """
    batches = [start]
    for choices in roaming.choices[:-1]:
        batches.append(batches[-1].copy())
        step(batches[-1], choices)

    steps = len(batches)
    reference = Reference(np.zeros(steps, int), terms, np.zeros((steps + 1, terms.count)))
    ridge = RIDGE * start.lanes * np.eye(terms.count)
    for batch in reversed(batches):
        worths = np.array([reference.twin_worth(batch, step, choice) for choice in candidates[batch.t]])
        best = (worths @ roaming.weight).argmax()
        inputs = terms.values(batch.obs)
        worth = worths[best]
        if roaming.paired:
            inputs = _within_pairs(inputs)
            worth = _within_pairs(worth)
        weighted = inputs * roaming.weight
        reference.choices[batch.t] = candidates[batch.t, best]
        reference.weights[batch.t] = np.linalg.solve(weighted @ inputs.T + ridge, weighted @ worth)
    return reference


def _within_pairs(values: Array) -> Array:
    """`(..., lanes)` with nearly all of each pair's mean taken out.

    A hedge's gap moves with the market. In a plain fit it would stand in for whatever the polynomial misses
    of the market's part in V, and actions would be paid for that. Within a pair only the actions differ.
    """
    pairs = values.reshape(*values.shape[:-1], -1, 2)
    return (pairs - (1 - SHARED) * pairs.mean(axis=-1, keepdims=True)).reshape(values.shape)
