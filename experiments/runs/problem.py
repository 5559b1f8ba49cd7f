"""A config made concrete: everything fitted before learning, and the tasks for each span."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
from pydantic import Field

from ...agents import AGENTS, Agent, FittedQ, ModelFree, Pathwise, baselines, tune_baselines
from ...agents.baselines.tuning import Tuned
from ...agents.streams import TUNING, sample_size, stream
from ...agents.tabular.learner import Tabular
from ...envs import Task, make_task
from ...envs.core.planning import SuggestsLevels
from ...envs.core.tape import Array, Tape
from ...envs.markets import Featured, Market, Mirrored, Replay, observed_columns, offered
from ...envs.markets.projection import Projection
from ...envs.rollout import Episodes
from ...storage.envelope import Document, Record
from ..evaluation.entropic import check_risk_aversion
from ..features.evidence import Evidence, weigh
from ..features.fitted import FittedFeatures
from ..features.settings import FeatureConfig
from ..features.state import FittedState, fit_state
from ..kit.kit import Kit
from ..sources.protocol import SPANS, About, HasFeatures, HasGroups, Past, Setup, Span
from .config import RunConfig
from .signals import idle_signals, keeping_direction, table_bins
from .twin import hiding, settings_without

TUNING_STEPS = 300_000  # of training episodes, on which the baselines are tuned
FEATURE_STEPS = 20_000  # of simulated paths, on which the market state is fitted


class Fitted(Record):
    """What is settled before learning, beside a history run's `Past`."""

    env: Document
    """The env's id and keywords, with those derived from data or from the agent."""
    state: Document | None = None
    """On a simulated market with features: the frozen scaling, PCA and K-means."""
    tuned: Tuned = Field(default_factory=dict)
    """The parameters of the tuned baselines."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A run before it has an agent.

    `past` is None on a simulated market. `hidden` names the features that a twin does not observe.
    """

    config: RunConfig
    fitted: Fitted
    past: Past | None = None
    _tasks: dict[Span, Task] = field(default_factory=dict, repr=False)
    hidden: tuple[str, ...] = ()

    @property
    def kit(self) -> Kit:
        return self.config.kit

    @property
    def setup(self) -> Setup:
        """The problem as its kit is told of it."""
        return Setup(self.config.recipe, self.fitted.env, self.task(), self.past)

    @cached_property
    def state(self) -> FittedState | None:
        """The market state that is fitted to a simulated market's indicators."""
        return FittedState.from_dict(self.fitted.state) if self.fitted.state else None

    @property
    def regimes(self) -> int | None:
        """How many values the observation `regime` takes, if the run has fitted one."""
        if self.past:
            return self.past.regimes
        return self.state.regimes if self.state else None

    @property
    def features(self) -> FittedFeatures | None:
        """Those that were fitted to price bars."""
        return self.past.features if isinstance(self.past, HasFeatures) else None

    @cached_property
    def evidence(self) -> Evidence:
        """What the signals predict on the training span. It follows from the table, and so is not saved."""
        if not (self.past and self.features and self.features.signals):
            return Evidence((), {})
        market = cast(Replay, self.past.market("training"))
        grouped = offered(market, HasGroups)
        groups = grouped.groups if grouped else None
        return weigh(market, self.task("training").clock, self.features.signals, groups)

    @cached_property
    def twin(self) -> "Problem":
        """The same episodes and baselines, with the features and the user's own columns hidden."""
        names = observed_columns(self.task().market)
        if self.past and isinstance(self.past, HasFeatures):  # a session also shows its volume so far
            names = tuple(name for name in names if name in self.past.table)
        elif not self.config.features:
            names = ()
        if not names:
            raise ValueError("a twin is trained without the run's features, and this run has none")
        return replace(self, hidden=names, _tasks={})

    def about(self, span: Span = "test") -> About:
        """Where a span's episodes come from, and what an output should say of them."""
        if self.past is None:
            return About(source="fresh simulated paths")
        return self.past.about(span, self.task(span).market)

    def task(self, span: Span = "test") -> Task:
        """The task on a span of history, or on what the agent learns from. Simulated spans are all alike."""
        if self.past is None:
            span = "test"
        if span not in ("learning", *SPANS):
            raise ValueError(f"span must be learning, training, validation or test, not {span!r}")
        if span not in self._tasks:
            env = dict(self.fitted.env)
            if market := self._market(span):
                env["market"] = hiding(market, self.hidden) if self.hidden else market
            self._tasks[span] = make_task(env.pop("id"), **env)
        return self._tasks[span]

    def _market(self, span: Span) -> Market | Replay | None:
        """The market that takes the place of the one in the env's settings, if any does."""
        if self.past:
            market = self.past.market(span)
            return self._keeping_direction(market) if span == "learning" else market
        if self.state is None:
            return None
        keywords = dict(self.fitted.env)
        simulator = cast(Market, make_task(keywords.pop("id"), **keywords).market)
        return _featured(simulator, self.state)

    def _keeping_direction(self, market: Market | Replay) -> Market | Replay:
        is_table = issubclass(AGENTS[self.config.agent], Tabular)
        return keeping_direction(market, self.evidence.drift, memorises=is_table)

    def new_agent(self) -> Agent:
        learner = AGENTS[self.config.agent]
        settings = self.config.agent_settings()
        if issubclass(learner, Tabular):
            bins = table_bins(self.evidence, self.regimes)
            settings["bins"] = bins | settings.get("bins", {})
        if issubclass(learner, FittedQ) and (idle := idle_signals(self.evidence)):
            settings.setdefault("ignore", [*learner().settings.ignore, *idle])
        return learner(seed=self.config.seed, **settings_without(settings, self.hidden))

    def with_agents_actions(self) -> "Problem":
        """This problem with the actions that suit its agent, unless the config has chosen."""
        if "action_type" in self.config.env:
            return self
        agent = self.new_agent()
        env = self.fitted.env | {"action_type": agent.action_type or "discrete"}
        levels_chosen = "action_levels" in self.config.env
        if not levels_chosen:
            env.pop("action_levels", None)  # they were another agent's
        if isinstance(agent, ModelFree):
            task = self.task("training")
            env["action_type"] = agent.action_type_for(task)
            if not levels_chosen and isinstance(task, SuggestsLevels) and (levels := task.suited_levels()):
                env["action_levels"] = levels
        return Problem(self.config, self.fitted.model_copy(update={"env": env}), self.past)

    def scored(self, span: Span) -> Task:
        """The task that scores checkpoints. An agent that learns on mirrored prices is scored on them too,
        or the noise in a few real sessions would pick the checkpoint."""
        task = self.task(span)
        if isinstance(self.task("learning").market, Mirrored) and isinstance(task.market, Replay):
            return task.replace(market=self._keeping_direction(Mirrored(task.market)))
        return task

    def learn(self, agent: Agent, on_round: Callable[[Agent], object] | None = None) -> Agent:
        task = self.task("learning")
        if isinstance(agent, ModelFree | Pathwise):
            agent.tuned = self.fitted.tuned
        if isinstance(agent, Pathwise):
            agent.proven = self.evidence.telling("direction")
        if self.past is None:
            return agent.learn(task, on_round=on_round)
        training = self.scored("training")
        return agent.learn(task, training=training, validation=self.scored("validation"), on_round=on_round)


@dataclass(frozen=True)
class _Transform:
    """A fitted state as a function of arrays, which pickles as a closure would not."""

    state: FittedState

    def __call__(self, rows: Array) -> Array:
        return np.asarray(self.state.model.transform(rows), dtype=float)


def _featured(base: Market, state: FittedState) -> Featured:
    """A simulated market that shows the fitted state in place of its indicators."""
    inputs = tuple(state.model.feature_names_in_)
    outputs = tuple(state.model.get_feature_names_out())
    transform = _Transform(state) if state.model.anomaly else Projection(*state.model.folded())
    return Featured(base=base, transform=transform, inputs=inputs, outputs=outputs)


def pose(config: RunConfig, past: Past | None = None, *, ask_agent: bool = True) -> Problem:
    """Fit features, derived settings and baselines, on training rows or training paths only.

    Args:
        config: the run's.
        past: in place of the one that the task's source would fit to `config.data`.
        ask_agent: whether the config's agent may refuse the task before anything is tuned.
    """
    if config.data and past is None:
        past = config.kit.source.fit(config.recipe)
    env = dict(past.env if past else config.env)
    state = None
    if config.features and past is None:
        plain = Problem(config, Fitted(env=env)).task()
        state = _simulated_state(plain, config.features, config.seed).to_dict()
    untuned = Problem(config, Fitted(env=env, state=state), past).with_agents_actions()
    env = dict(untuned.fitted.env)

    task = untuned.task("training")
    if ask_agent:
        untuned.new_agent().check_task(task)
    training = Episodes(task, sample_size(task, TUNING_STEPS), stream(config.seed, TUNING))
    tuned = tune_baselines(training)
    built = untuned._tasks
    if task.config.objective.terminal:
        env["objective"] = _anchored_objective(training, tuned)
        built = {}
    problem = Problem(config, Fitted(env=env, state=state, tuned=tuned), past, built)
    for span in ("learning", *SPANS):  # so that a span too short for an episode is refused before training
        if isinstance(market := problem.task(span).market, Replay) and market.rows < 2:
            raise ValueError(f"the {span} span holds only one episode; use more history")
    if config.twin:
        problem.twin.task()  # so is a twin that would differ in nothing
    return problem


def _anchored_objective(training: Episodes, tuned: Tuned) -> Document:
    """A terminal objective's settings, anchored at the costs of the best baseline, or else of no trade."""
    config = training.task.config
    rules = list(baselines(training.task, tuned).values()) or [_no_trade]
    check_risk_aversion(training, rules)
    best = min(rules, key=training.score)
    return config.objective.anchored(training.play(best).scaled_cost, config.risk_aversion).model_dump()


def _no_trade(tape: Tape, t: int, held: Array) -> Array:
    return held


def _simulated_state(task: Task, features: FeatureConfig, seed: int) -> FittedState:
    import pandas as pd

    observed = observed_columns(task.market)
    if len(observed) < 2:
        raise ValueError("features needs data, or a market with several observed indicators such as regimes")
    rng = np.random.default_rng(stream(seed, TUNING, 1))
    tape = task.sample(sample_size(task, FEATURE_STEPS), rng)
    return fit_state(features, pd.DataFrame({name: tape[name].ravel() for name in observed}))
