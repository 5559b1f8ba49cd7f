"""A task as a model-free agent trains on it: with the agent's own actions, and measured rewards."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..envs import Task
from ..envs.core.batch import Batch
from ..envs.core.planning import HasClassicalAction
from ..envs.core.tape import Array
from .corrections.bands import Corrections
from .reference import Reference, Roaming, cubic_terms, fit_reference
from .streams import sample_size

MEASURED_DISCOUNT = 0.2
"""A measured reward already holds the reference's whole future, so this discounts only what the agent gains
over the reference later on. That is mostly noise, and hardly depends on the action now."""
REFERENCE_STEPS = 400_000
MIN_REFERENCE_EPISODES = 1000
"""Enough for a few dozen weights at each step."""
STRAY = 4
"""The states on which a reference is fitted come from actions up to so many places from its own."""
FAR_SHARE = 0.3
FAR_WEIGHT = 0.05
"""Some lanes go far from it and count little. They keep V sound wherever one wild action may lead."""
FAILED = 0.05
"""A reference that earns this share less than the classical schedule gives way to that schedule."""
SHORT = 30
"""Up to so many steps, a value with no noise is learned well with no reference."""


class Course(NamedTuple):
    """A `task`, the `corrections` that are the agent's actions, and the `reference` for its rewards.

    Without corrections the actions are the task's own, and without a reference so are the rewards.
    """

    task: Task
    corrections: Corrections | None = None
    reference: Reference | None = None

    @property
    def choices(self) -> int:
        return len(self.corrections) if self.corrections else self.task.choices

    def step(self, batch: Batch, choices: Array) -> None:
        """Step the batch on a choice for each lane."""
        batch.step(self.corrections.actions(batch.obs.T, choices) if self.corrections else choices)

    def reward(self, batch: Batch, choices: Array) -> Array:
        """Step the batch, and give each lane's reward, measured against the reference if there is one."""
        reference = self.reference
        if reference is None:
            self.step(batch, choices)
            return batch.reward
        par = reference.twin_worth(batch, self.step, reference.choices[batch.t])
        self.step(batch, choices)
        return reference.worth(batch) - par

    def measured(self, rng: np.random.Generator) -> "Course":
        """This course with a reference: the uncorrected rule, or else the best fixed choice at each step."""
        task = self.task
        tape = task.sample(max(sample_size(task, REFERENCE_STEPS), MIN_REFERENCE_EPISODES), rng, rich=False)
        start = Batch(task, task.pack(tape))
        shape = (task.clock.steps, start.lanes)
        alike = np.ones(start.lanes)
        if self.corrections:
            roaming = Roaming(rng.integers(self.choices, size=shape), alike)
            rule = np.zeros((task.clock.steps, 1), int)
            return self._replace(reference=fit_reference(start, self.step, roaming, rule, self._terms("gap")))

        # First over all positions, and then again over those that the first reference goes near.
        terms = self._terms(task.position_names[0])
        steady = np.broadcast_to(rng.integers(self.choices, size=start.lanes), shape)
        every = np.tile(np.arange(self.choices), (task.clock.steps, 1))
        rough = fit_reference(start, self.step, Roaming(steady, alike), every, terms)
        far = rng.random(start.lanes) < FAR_SHARE
        nearby = self.near(rough.choices[:, None], start.lanes, rng)
        roaming = Roaming(np.where(far, steady, nearby), np.where(far, FAR_WEIGHT, 1))
        reference = fit_reference(start, self.step, roaming, every, terms)

        # No cubic fits both wild and sensible trading where cost is very convex, and the search then fails.
        if isinstance(task, HasClassicalAction):
            _, found = _play(start, lambda batch: reference.choices[batch.t])
            classical, usual = _play(start, lambda batch: task.classical_action(batch.obs.T[:1])[0])
            if found < usual - FAILED * abs(usual):
                roaming = Roaming(self.near(classical[:, None], start.lanes, rng), alike)
                reference = fit_reference(start, self.step, roaming, classical[:, None], terms)
        return self._replace(reference=reference)

    def near(self, choices: Array, lanes: int, rng: np.random.Generator) -> Array:
        """`choices`, each lane moved by its own few places. All corrections count as near each other."""
        moved = choices + rng.integers(-STRAY, STRAY + 1, lanes)
        return moved % self.choices if self.corrections else moved.clip(0, self.choices - 1)

    def _terms(self, position: str) -> Array:
        names = self.task.observation_names
        others = [names.index(name) for name in state_names(self.task) - {position, "time_left"}]
        return cubic_terms(names.index(position), sorted(others))


def _play(start: Batch, choose: Callable[[Batch], int]) -> tuple[Array, float]:
    """The choice at each step, which all lanes make, and the mean of the rewards that they earn in all."""
    batch = start.copy()
    choices = []
    earned = 0.0
    while not batch.done:
        choices.append(choose(batch))
        batch.step(np.full(batch.lanes, choices[-1]))
        earned += float(batch.reward.mean())
    return np.array(choices), earned


def state_names(task: Task) -> set[str]:
    """The observations that the task says a table should tell apart."""
    return {name for name, bins in task.bins.items() if bins.count > 1}


def is_quiet(task: Task) -> bool:
    """Whether the control variate takes out the market's noise, and only time and position are left."""
    position_alone = state_names(task) <= {"time_left", *task.position_names}
    return task.config.control_variate and not task.features and position_alone


def needs_reference(task: Task | None) -> bool:
    """Whether the differences between actions would be lost in the value, unless that is taken out."""
    if task is None or task.draws:  # no one reference suits terms that differ by episode
        return False
    if not task.discrete:
        return True
    runs_down = task.steep and task.position_kind == "inventory"
    return runs_down and not (is_quiet(task) and task.clock.steps <= SHORT)
