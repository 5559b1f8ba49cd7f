"""What `td`, `mc` and `dqn` share: a few actions to choose from, and help from the classical rules.

A rule helps in two ways, and in neither may its work pass for learning. On a hedge with continuous actions,
the agent's actions are corrections to the best rule, and it has `learned` only if it beats that rule. Where
the value is steep or noisy, rewards are measured against a reference, which changes no policy's rank.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from pydantic import Field

from ..envs import Task
from ..envs.core.batch import Batch
from ..envs.core.planning import HasActionLabels
from ..envs.core.tape import Array
from ..envs.policies import Predictor, Rule
from ..envs.rollout import Episodes
from ..storage.envelope import Record
from .agent import Agent, Row
from .baselines.band_scale import needs_corrections, takes_corrections
from .baselines.table import baselines, tune_baselines
from .baselines.tuning import Tuned
from .corrections.bands import CorrectionLayout, Corrections, Uncorrected
from .corrections.copying import copy_rule
from .course import Course, needs_reference
from .settings import Settings
from .sources import Source
from .spaces import Actions, ActionType
from .streams import TUNING, sample_size, stream

AIDS = "aids"
"""The key of `Aids` in the layout."""
RULE = "rule"
"""The array that holds the classical rule under the corrections."""
TUNING_STEPS = 300_000
"""Of training episodes, on which the rules are tuned and the best is copied."""
CLEAR = 2
"""A gain over the rule counts once it is so many of its standard errors."""


class ModelFreeSettings(Settings):
    fallback: bool = Field(
        default=True, description="whether a classical rule decides where learning has not shown better"
    )


class Aids(Record):
    """The part of a model-free agent's layout that says how it is helped. Format 1 had no help.

    Attributes:
        corrections: what its actions are, unless they are the env's own.
        tuned: with corrections, the classical rules' parameters.
        measured: whether its rewards are measured against a reference.
        labels: each action in the desk's words, if the task has them.
    """

    corrections: CorrectionLayout | None = None
    tuned: Tuned | None = None
    measured: bool = False
    labels: tuple[str, ...] | None = None


@runtime_checkable
class FallsBack(Protocol):
    def fallback_policy(self) -> Predictor | None:
        """The classical rule behind the agent, played alone; or None if there is none."""
        ...


class ModelFree(Agent):
    """An agent that learns from rewards alone which of a few actions to take."""

    action_type = "discrete"
    settings: ModelFreeSettings
    tuned: Tuned | None = None
    """The classical rules' parameters, if they have been tuned already. Otherwise the agent tunes them."""

    def _forget(self) -> None:
        super()._forget()
        self._aids = Aids()
        self._corrections: Corrections | None = None

    def _begin(self, source: Source) -> None:
        super()._begin(source)
        self._rule_terms: Array | None = None

    def action_type_for(self, task: Task) -> ActionType:
        """The actions that a run gives this agent, where the config has not chosen."""
        chosen = task.config.model_fields_set & {"action_levels", "action_scheme"}
        return "continuous" if not chosen and needs_corrections(task) else "discrete"

    def check_task(self, task: Task) -> None:
        if not takes_corrections(task):
            super().check_task(task)

    @property
    def action_labels(self) -> tuple[str, ...] | None:
        """Each of the agent's actions in the desk's words, or None if its env has no words for them."""
        return self._aids.labels

    @property
    def learned(self) -> bool:
        if self._corrections:
            return bool(self.log) and _beats_rule(self.log[self.best_round])
        return super().learned

    def fallback_policy(self) -> Predictor | None:
        """The classical rule behind the agent, played alone; or None if there is none."""
        return self._rule

    @property
    def _rule(self) -> Uncorrected | None:
        return Uncorrected(self.spaces, self._corrections) if self._corrections else None

    def _choose_aids(self, task: Task | None) -> None:
        """Before round 0: set `layout` and `arrays` to the help that the source's task calls for."""
        self.arrays = {}
        if task and not task.discrete:
            self._correct_best_rule(task)
        elif task:
            labels = None
            if isinstance(task, HasActionLabels):
                labels = tuple(map(task.action_label, range(task.choices)))
            self._aids = Aids(measured=needs_reference(task), labels=labels)
        self.layout = {AIDS: self._aids.model_dump()}

    def _correct_best_rule(self, task: Task) -> None:
        training = Episodes(task, sample_size(task, TUNING_STEPS), stream(self.seed, TUNING)).keep()
        tuned = self.tuned or tune_baselines(training)
        rules = baselines(task, tuned)
        best = min(rules, key=lambda name: training.score(rules[name]))
        self._corrections = copy_rule(best, cast(Rule, rules[best]), training)
        layout = self._corrections.layout
        self._aids = Aids(corrections=layout, tuned=tuned, measured=True, labels=tuple(layout.labels()))
        self.arrays[RULE] = self._corrections.cells

    def _seen_untrained(self, task: Task) -> Array:
        """What is observed on some training episodes under choice 0, `(observations, rows)`."""
        course = Course(task, self._corrections)
        _, packed = next(iter(self.episodes(task, "training")))
        batch = Batch(task, packed)
        seen = []
        while not batch.done:
            seen.append(batch.obs)
            course.step(batch, np.zeros(batch.lanes, int))
        return np.concatenate(seen, axis=1)

    def _course(self, task: Task) -> Course:
        """What the agent trains on. It follows from the seed, so a resumed run gets the same."""
        if not self._aids.measured:
            return Course(task)
        config = task.config
        if (rule := self._rule) and config.objective.terminal:  # its rewards need anchors from a good policy
            cost = self.episodes(task, "training").play(rule).scaled_cost
            task = task.replace(objective=config.objective.anchored(cost, config.risk_aversion))
        rng = np.random.default_rng(stream(self.seed, TUNING, 2))
        return Course(task, self._corrections).measured(rng, self._improved)

    def _improved(self, obs: Array, planned: Array) -> Array:
        """The greedy choices for `(rows, observations)`; until something is learned, those `planned`."""
        return self._choose(obs) if len(self.log) > 1 else planned

    def _act(self, obs: Array) -> Array:
        choices = self._choose(obs)
        return self._corrections.actions(obs, choices) if self._corrections else choices

    def _scores(self, scored: Mapping[str, Episodes]) -> Row:
        """With corrections, also the `gain` over the rule on validation, and its standard error."""
        if self._rule is None or "validation" not in scored:
            return super()._scores(scored)
        episodes = scored["validation"]
        own = episodes.terms(episodes.play(self))
        gains = self._to_beat(self._rule, episodes) - own
        scores = super()._scores({name: each for name, each in scored.items() if name != "validation"})
        scores["validation"] = float(own.mean())
        scores["gain"] = float(gains.mean())
        scores["gain_error"] = float(gains.std() / len(gains) ** 0.5)
        return scores

    def _to_beat(self, copy: Uncorrected, episodes: Episodes) -> Array:
        """The objective's terms for the rule or its copy, whichever is better. Mending a copy is no gain."""
        if self._rule_terms is None:
            original = baselines(episodes.task, self._aids.tuned).get(copy.corrections.layout.rule, copy)
            terms = [episodes.terms(episodes.play(rule)) for rule in (original, copy)]
            self._rule_terms = min(terms, key=np.ndarray.mean)
        return self._rule_terms

    def _rank(self, row: Row) -> tuple[float, ...]:
        """With corrections, round 0 is the rule. As a fallback it stands until a round clearly beats it."""
        if "gain" not in row:
            return super()._rank(row)
        if self.settings.fallback:
            return row["round"] > 0 and not _beats_rule(row), row["validation"]
        return row["round"] == 0, row["validation"]

    def _check_saved(self, arrays: Mapping[str, Array]) -> Actions:
        self._aids = Aids.model_validate(self.layout.get(AIDS, {}))
        if layout := self._aids.corrections:
            self._corrections = Corrections(self.observation_names, layout, arrays[RULE])
        actions = self._check_learned(self._learned(arrays))
        for listed in (self._aids.labels, self._corrections):
            if listed is not None and len(listed) != actions.size:
                raise ValueError(f"its arrays are for {actions.size} actions, not {len(listed)}")
        return Actions(type="continuous", size=len(layout.bands)) if layout else actions

    def _learned(self, arrays: Mapping[str, Array]) -> dict[str, Any]:
        """`arrays` less the classical rule."""
        return {name: each for name, each in arrays.items() if name != RULE or not self._corrections}

    @abstractmethod
    def _choose(self, obs: Array) -> Array:
        """The greedy choice for each of `(rows, observations)`."""

    @abstractmethod
    def _check_learned(self, arrays: Mapping[str, Array]) -> Actions:
        """Raise a ValueError if what was learned does not fit `layout`. Return the choices that it is for."""


def _beats_rule(row: Row) -> bool:
    return "gain" in row and row["gain"] > CLEAR * row["gain_error"]
