"""Tabular Monte Carlo control and TD Q-learning, for qdesk's tasks and any Gymnasium env."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ...envs import Task
from ...envs.core.bins import Bins
from ...envs.core.tape import Array
from ...envs.policies import Predictor
from ...envs.rollout import Episodes
from ..agent import EndRound, Row
from ..course import needs_reference
from ..discretiser import BLEND, Discretiser, choose_bins
from ..model_free import AIDS, ModelFree
from ..reference import Reference
from ..sources import Source, source_of
from ..spaces import Actions
from ..storage import Expected, check_arrays
from . import updates
from .defaults import (
    MONTE_CARLO_PLANS,
    TD_PLANS,
    Blend,
    Plans,
    correction_bins,
    default_bins,
    default_plan,
    indicator_blend,
)
from .fallback import Counted, Fallback, classical_actions
from .lanes import Lanes
from .settings import MonteCarloSettings, Plan, TabularSettings
from .table import MAX_CELLS, Layout, Table
from .training import Trainer, Update

if TYPE_CHECKING:
    from pandas import DataFrame

MARGIN = 0.01
"""The share of the validation objective within which two rounds count as level."""
MOSTLY = 0.5
"""A round in which the fallback took more than this share of the decisions is the fallback's work."""
UNTRIED = -1e3
"""With a reference, the Q of any other action until it has been tried, so that it is never the greedy one."""
LABEL_DIGITS = 6
REFERENCE = "reference"
"""The array that holds the reference for rewards, if there is one, in the middle of each state."""


class Action(int):
    """An action's number, which prints as its `label`."""

    label: str

    @classmethod
    def called(cls, number: int, label: str) -> "Action":
        action = cls(number)
        action.label = label
        return action

    def __repr__(self) -> str:
        return self.label

    __str__ = __repr__


class Tabular(ModelFree):
    """A table of Q(s, a), learned model-free from lanes of a vector env."""

    settings: TabularSettings  # pyright: ignore[reportIncompatibleVariableOverride]
    plans: ClassVar[Plans]

    @property
    def table(self) -> Table:
        """The agent's arrays, as a typed record."""
        return Table._make(self.arrays[name] for name in Table._fields)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(**{name: value for name, value in self.layout.items() if name != AIDS})

    @cached_property
    def discretiser(self) -> Discretiser:
        return Discretiser(self.observation_names, self._layout.bins, self._layout.blend)

    @property
    def learned(self) -> bool:
        if not (super().learned and self.table.visited.any()):
            return False
        return self.log[self.best_round].get("fallback_share", 0) <= MOSTLY

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if not self.log and task.discrete:
            self._bins(source_of(task).with_control_variate())

    def _plan(self, source: Source) -> Plan:
        measured = self._aids.measured if self.log else needs_reference(source.task)
        return default_plan(self.plans, source, measured=measured).overridden(self.settings)

    def _default_timesteps(self, source: Source) -> int:
        return self._plan(source).timesteps

    def _actions(self, source: Source) -> Actions:
        if self._corrections:
            return Actions(type="discrete", size=len(self._corrections))
        actions = source.spaces.actions
        if actions is None or actions.type != "discrete":
            raise ValueError(f"{self.kind} needs discrete actions, not {actions}")
        return actions

    def _bins(self, source: Source, blend: Blend | None = None) -> dict[str, Bins]:
        actions = self._actions(source).size
        if source.task and self._corrections:
            default = correction_bins(source.task, self._seen_untrained(source.task))
        else:
            default = default_bins(self._plan(source), source)
        bins = choose_bins(source.spaces.names, default, self.settings.bins)
        if blend:
            bins = {name: each for name, each in bins.items() if name not in blend.parts} | {
                BLEND: blend.bins
            }
        counts = {name: each.count for name, each in bins.items()}
        if math.prod(counts.values()) * actions > MAX_CELLS:
            raise ValueError(
                f"bins {counts} and {actions} actions make a table past the limit of {MAX_CELLS:,} cells; "
                "lower the counts in bins, or use a network"
            )
        return bins

    def _learn(self, env: Any, end_round: EndRound) -> None:
        source = self.source
        plan = self._plan(source)
        if not self.log:
            self._start(source)
        elif not (source.task or source.wrapped) and self._bins(source) != self._layout.bins:
            raise ValueError("the agent learned on observations with other ranges than this env's")

        rounds = self.settings.rounds
        timesteps = math.ceil(self.timesteps / rounds)
        if source.task:
            course = self._course(source.task)
            lanes = Lanes.of_course(course, plan.lanes, timesteps)
            if course.reference and not self.log:
                self._start_from(course.reference)
        else:
            lanes = Lanes.of_env(source, plan.lanes, timesteps)
        if not self.log:
            end_round()

        trainer = Trainer(
            lanes=lanes,
            discretiser=self.discretiser,
            first_action=self._layout.first_action,
            plan=plan,
            rounds=rounds,
            initial_value=float(self.settings.initial_value),
        )
        rates = updates.Rates(float(plan.discount), float(plan.step_size or 0), float(plan.memory))
        # With no rule to fall back on, any estimate is better than none.
        min_visits = self.settings.min_visits if self._layout.has_fallback else 1
        while not self.finished:
            table = self.table
            update = self._update(table, rates, trainer.lanes)
            episode_reward = trainer.play_round(table.q, update, len(self.log), self.round_seed())
            table.update_policy(min_visits)
            end_round(episode_reward=episode_reward)

    def _start(self, source: Source) -> None:
        self._choose_aids(source.task)
        actions = self._actions(source)
        blend = self._blend(source.task) if source.task and self._aids.measured else None
        weights = blend.weights if blend else None
        bins = self._bins(source, blend)
        self.discretiser = Discretiser(source.spaces.names, bins, weights)
        classical = None
        if source.task and self.settings.fallback:
            rule_itself = np.zeros(self.discretiser.states)
            classical = rule_itself if self._corrections else classical_actions(source.task, self.discretiser)
        self._layout = Layout(
            bins=bins, first_action=actions.first, has_fallback=classical is not None, blend=weights
        )
        self.layout |= self._layout.model_dump()
        fallback = np.zeros(self.discretiser.states) if classical is None else classical
        self.arrays |= Table.untrained(fallback, actions.size, self.settings.initial_value)._asdict()

    def _blend(self, task: Task) -> Blend | None:
        """None also where the setting `bins` names one of its parts."""
        blend = indicator_blend(task, self._seen_untrained(task))
        return None if blend is None or self.settings.bins.keys() & blend.parts else blend

    def _start_from(self, reference: Reference) -> None:
        """Note V in the middle of each state, and have exploration start from the reference's choice.

        Added to the table, V gives Q in the env's rewards. Exploration that started anywhere would sell a
        long order out in its first steps, and never see the rest. With no classical rule behind it, the table
        also makes that choice in a state that it never met, where the first action would stop trading.
        """
        obs = self.discretiser.middles().T.copy()
        steps = len(reference.weights) - 1
        step = np.clip(np.rint((1 - obs[0]) * steps), 0, steps - 1).astype(int)
        values = np.empty(len(step))
        for t in np.unique(step):
            values[step == t] = reference.value(t, np.ascontiguousarray(obs[:, step == t]))
        self.arrays[REFERENCE] = values
        table = self.table
        planned = reference.choices[step]
        if not self._layout.has_fallback:
            table.fallback[:] = planned
            table.policy[:] = planned
        if not (self._corrections or self.settings.step_size):  # a constant step would not forget UNTRIED
            table.q[np.arange(table.q.shape[1]) != planned[:, None]] = UNTRIED

    @abstractmethod
    def _update(self, table: Table, rates: updates.Rates, lanes: Lanes) -> Update:
        """The function that learns from each vector step of one round."""

    def _scores(self, scored: Mapping[str, Episodes]) -> Row:
        if self._corrections or not (scored and self._layout.has_fallback):
            return super()._scores(scored)
        counted = Counted(self.predict, self.unvisited)
        scores = {name: episodes.score(counted) for name, episodes in scored.items()}
        return scores | {"fallback_share": counted.fell_back / counted.decisions}

    def _rank(self, row: Row) -> tuple[float, ...]:
        """A trained table is kept if it is level with round 0. One that the fallback mostly plays is level
        with it for no merit of its own, so it is kept only if it is better."""
        if self._corrections:
            return super()._rank(row)
        score = row.get("validation", 0)
        margin = MARGIN * abs(score)
        if row["round"] == 0:
            return score + margin, 0
        if row.get("fallback_share", 0) > MOSTLY:
            return score + 2 * margin, 1
        return score, 0

    def _choose(self, obs: Array) -> Array:
        return self.table.policy[self.discretiser(obs)] + np.int64(self._layout.first_action)

    def _check_learned(self, arrays: Mapping[str, Array]) -> Actions:
        if not self._layout.bins or self._layout.bins.keys() != self.discretiser.bins.keys():
            raise ValueError("its bins do not fit its observations")
        if self._aids.measured:
            check_arrays(
                {REFERENCE: arrays[REFERENCE]}, {REFERENCE: Expected((self.discretiser.states,), float)}
            )
            arrays = {name: each for name, each in arrays.items() if name != REFERENCE}
        table = Table(**arrays)
        actions = table.q.shape[-1]
        table.check(self.discretiser.states, actions)
        return Actions(type="discrete", size=actions, first=self._layout.first_action)

    def unvisited(self, obs: Any) -> Array:
        """Whether each observation is in a state that training saw too seldom to act on its Q."""
        rows, _ = self.spaces.rows(obs)
        return ~self.table.visited[self.discretiser(rows)]

    def fallback_policy(self) -> Predictor | None:
        """The classical rule that decides in unvisited states, played alone; or None if there is none."""
        spaces = self.spaces
        if self._corrections or not self._layout.has_fallback:
            return super().fallback_policy()
        return Fallback(spaces, self.discretiser, self.table.fallback + np.int64(self._layout.first_action))

    def q_values(self) -> "DataFrame":
        """Q(s, a) of every visited state, indexed by the middles of its bins; NaN where never tried.

        The columns are the actions' numbers. On a qdesk task they print as `action_labels`.
        """
        import pandas as pd

        centres = self.discretiser.centres()
        states = pd.DataFrame(centres).round(LABEL_DIGITS).set_index(list(centres)).index
        table = self.table
        actions = pd.RangeIndex(table.q.shape[1], name="action") + self._layout.first_action
        if labels := self.action_labels:
            actions = pd.Index([*map(Action.called, actions, labels)], dtype=object, name="action")
        q = table.q + self.arrays[REFERENCE][:, None] if self._aids.measured else table.q
        return pd.DataFrame(np.where(table.visits > 0, q, np.nan), states, actions).dropna(how="all")

    def values(self) -> "DataFrame":
        """V(s) = max Q(s, a)."""
        return self.q_values().max(axis=1).to_frame("value")

    def policy(self) -> "DataFrame":
        """The greedy `action` in every visited state and, on a qdesk task, its `meaning`."""
        policy = self.q_values().idxmax(axis=1).astype(int).to_frame("action")
        if labels := self.action_labels:
            policy["meaning"] = np.take(labels, policy["action"])
        return policy


class TD(Tabular):
    """Temporal-difference Q-learning: Q <- Q + alpha (r + discount * max Q' - Q)."""

    kind = "td"
    settings_type = TabularSettings
    plans = TD_PLANS

    def _update(self, table: Table, rates: updates.Rates, lanes: Lanes) -> Update:
        return lambda step: updates.temporal_difference(table.q, table.visits, step, rates)


class MonteCarlo(Tabular):
    """Monte Carlo control, first-visit or every-visit: Q <- Q + alpha (G - Q)."""

    kind = "mc"
    settings_type = MonteCarloSettings
    settings: MonteCarloSettings  # pyright: ignore[reportIncompatibleVariableOverride]
    plans = MONTE_CARLO_PLANS

    def _update(self, table: Table, rates: updates.Rates, lanes: Lanes) -> Update:
        trail = updates.Trail.empty(lanes.envs.num_envs, lanes.horizon)
        seen = np.zeros(table.q.shape if self.settings.visits == "first" else (0, 0), bool)
        return lambda step: updates.monte_carlo(table.q, table.visits, step, rates, trail, seen)
