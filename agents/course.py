"""A task as a model-free agent trains on it: with the agent's own actions, and measured rewards."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..envs import Task
from ..envs.core.batch import Batch
from ..envs.core.tape import Array
from .corrections.bands import Corrections
from .playouts import Playout
from .polynomial import cubic_terms, inventory_terms
from .reference import Reference, Roaming, fit_reference
from .schedule_search import STRAY, best_schedule
from .streams import independent_episodes, sample_size

MEASURED_DISCOUNT = 0.2
"""A measured reward already holds the reference's whole future, so this discounts only what the agent gains
over the reference later on. That is mostly noise, and hardly depends on the action now."""
REFERENCE_STEPS = 400_000
MIN_REFERENCE_EPISODES = 1000
"""Enough for a few dozen weights at each step."""
SHORT = 30
"""Up to so many steps, a value with no noise is learned well with no reference."""
URGENT = 10
"""Beyond this risk aversion, per cost unit, wrong paces lose so much that a network stops weighing them."""
PLAYED_OUT = 60
"""Up to so many steps, playing a reference out at each takes only seconds."""
MOST_PLAYED_OUT = 1000
"""Under a terminal objective, where a fitted V misleads, it is worth the wait up to so many."""

Improvement = Callable[[Array, Array], Array]
"""From `(rows, observations)` and the reference's choices, what an agent has so far learned to choose."""


class Course(NamedTuple):
    """A `task`, the `corrections` that are the agent's actions, and the `reference` for its rewards.

    Without corrections the actions are the task's own, and without a reference so are the rewards.
    A `playout` stands in for the reference's fitted V.
    """

    task: Task
    corrections: Corrections | None = None
    reference: Reference | None = None
    playout: Playout | None = None

    @property
    def choices(self) -> int:
        return len(self.corrections) if self.corrections else self.task.choices

    def step(self, batch: Batch, choices: Array) -> None:
        """Step the batch on a choice for each lane."""
        batch.step(self.corrections.actions(batch.obs.T, choices) if self.corrections else choices)

    def reward(self, batch: Batch, choices: Array) -> Array:
        """Step the batch, and give each lane's reward, measured against the reference if there is one."""
        if self.playout:
            return self.playout.advantage(batch, choices)
        reference = self.reference
        if reference is None:
            self.step(batch, choices)
            return batch.reward
        par = reference.twin_worth(batch, self.step, reference.choices[batch.t])
        self.step(batch, choices)
        return reference.worth(batch) - par

    def measured(self, rng: np.random.Generator, improve: Improvement) -> "Course":
        """This course with a reference: the uncorrected rule, or else the best fixed choice at each step.

        A fixed schedule may be far from the best policy, so its playouts take what the agent can `improve`.
        A rule is close to the best, and would take on more of the agent's noise than of its gains.
        """
        reference = self._fit_reference(rng)

        def choose(batch: Batch) -> Array:
            planned = np.full(batch.lanes, reference.choices[batch.t])
            return planned if self.corrections else improve(batch.obs.T, planned)

        playout = Playout(self.step, choose) if is_played_out(self.task) else None
        return self._replace(reference=reference, playout=playout)

    def _fit_reference(self, rng: np.random.Generator) -> Reference:
        task = self.task
        lanes = max(sample_size(task, REFERENCE_STEPS), MIN_REFERENCE_EPISODES)
        if not self.corrections:
            start = Batch(task, task.pack(task.sample(lanes, rng, rich=False)))
            terms = inventory_terms(*self._columns(task.position_names[0]))
            return best_schedule(start, terms, rng)

        paths = task.pack(task.sample(lanes // 2, rng, rich=False))
        start = Batch(task, paths.repeat(2, axis=2))
        choices = rng.integers(self.choices, size=(task.clock.steps, start.lanes))
        roaming = Roaming(choices, np.ones(start.lanes), paired=True)
        rule = np.zeros((task.clock.steps, 1), int)
        terms = cubic_terms(*self._columns("gap"))
        return fit_reference(start, self.step, roaming, rule, terms)

    def near(self, choices: Array, lanes: int, rng: np.random.Generator) -> Array:
        """`choices`, each lane moved by its own few places. All corrections count as near each other."""
        moved = choices + rng.integers(-STRAY, STRAY + 1, lanes)
        return moved % self.choices if self.corrections else moved.clip(0, self.choices - 1)

    def _columns(self, position: str) -> tuple[int, list[int]]:
        """Of the observations: that of this `position`, and the others that V depends on."""
        names = self.task.observation_names
        others = [names.index(name) for name in state_names(self.task) - {position, "time_left"}]
        return names.index(position), sorted(others)


def state_names(task: Task) -> set[str]:
    """The observations that the task says a table should tell apart."""
    return {name for name, bins in task.bins.items() if bins.count > 1}


def is_quiet(task: Task) -> bool:
    """Whether the control variate takes out the market's noise, and only time and position are left."""
    position_alone = state_names(task) <= {"time_left", *task.position_names}
    return task.config.control_variate and not task.features and position_alone


def is_played_out(task: Task) -> bool:
    """Whether a reference's V is found by playing it out, and not from a polynomial.

    Under a per-step objective the polynomial is good enough for a hedge, and on real prices it keeps an agent
    from memorising where each path ends.
    """
    if task.config.objective.terminal:
        return task.clock.steps <= MOST_PLAYED_OUT
    return task.discrete and task.clock.steps <= PLAYED_OUT and independent_episodes(task.market) is None


def needs_reference(task: Task | None) -> bool:
    """Whether the differences between actions would be lost in the value, unless that is taken out."""
    if task is None or task.draws:  # no one reference suits terms that differ by episode
        return False
    if not task.discrete:
        return True
    runs_down = task.steep and task.position_kind == "inventory"
    is_mild = task.clock.steps <= SHORT and task.penalty * task.cost_unit <= URGENT
    return runs_down and not (is_quiet(task) and is_mild)
