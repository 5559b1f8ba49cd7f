"""A config made concrete: everything fitted before learning, and the tasks for each span."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...agents import AGENTS, Agent, baselines, tune_baselines
from ...agents.streams import TUNING, sample_size, stream
from ...agents.tabular.learner import Tabular
from ...envs import Task, make_task
from ...envs.core.tape import Array
from ...envs.markets import Featured, Market, Mirrored, Replay
from ...envs.rollout import Episodes
from ..data import history
from ..data.dataset import Dataset, load_dataset
from ..data.facts import Facts
from ..data.notes import About, about_history, cleaning_notes
from ..evaluation.entropic import check_risk_aversion
from ..features.fitted import FittedFeatures, fit_features
from ..features.state import FittedState, fit_state
from .config import RunConfig, Settings

if TYPE_CHECKING:
    import pandas as pd

Span = Literal["learning", "training", "validation", "test"]
SPANS: tuple[Span, ...] = ("training", "validation", "test")
TUNING_STEPS = 300_000  # of training episodes, on which the baselines are tuned
FEATURE_STEPS = 20_000  # of simulated paths, on which the market state is fitted


@dataclass
class Problem:
    """`fitted` is JSON-able, and `table` holds a history run's bars and features.

    | Key of `fitted` | Holds |
    |---|---|
    | `env` | the env's id and keywords, with those derived from data or from the agent |
    | `features` | the frozen scaling, PCA, K-means and other features, if any |
    | `tuned` | the parameters of the tuned baselines |
    | `facts`, `spans`, `data_sha256`, `cleaning` | history only: how bars become episodes, and their origin |
    """

    config: RunConfig
    fitted: Settings
    table: pd.DataFrame | None = None
    _tasks: dict[Span, Task] = field(default_factory=dict, repr=False)

    @cached_property
    def facts(self) -> Facts:
        """How a history run's bars become episodes."""
        return Facts.from_dict(self.fitted["facts"])

    @cached_property
    def history_features(self) -> FittedFeatures | None:
        saved = self.fitted.get("features")
        return FittedFeatures.from_dict(saved) if saved and self.table is not None else None

    @cached_property
    def features(self) -> FittedState | None:
        """The fitted market state, on history or on a simulated market's indicators."""
        if self.history_features:
            return self.history_features.state
        saved = self.fitted.get("features")
        return FittedState.from_dict(saved) if saved else None

    def rows(self, span: Span) -> slice:
        """A span's rows of `table`. The agent learns from the training rows."""
        if span not in ("learning", *SPANS):
            raise ValueError(f"span must be learning, training, validation or test, not {span!r}")
        return slice(*self.fitted["spans"]["training" if span == "learning" else span])

    def about(self, span: Span = "test") -> About:
        """Where a span's episodes come from, and what an output should say of them."""
        if self.table is None:
            return About(source="fresh simulated paths")
        rows = self.table.iloc[self.rows(span)]
        source = f"the {span} span, {rows.index[0]:%Y-%m-%d} to {rows.index[-1]:%Y-%m-%d}"
        return about_history(source, rows, self.facts, self.task(span).market, self.fitted["cleaning"])

    def task(self, span: Span = "test") -> Task:
        """The task on a span of history, or on what the agent learns from. Simulated spans are all alike."""
        span = "test" if self.table is None else span
        if span not in self._tasks:
            env = dict(self.fitted["env"])
            if market := self._market(span):
                env["market"] = market
            self._tasks[span] = make_task(env.pop("id"), **env)
        return self._tasks[span]

    def _market(self, span: Span) -> Market | Replay | None:
        """The market that takes the place of the one in the env's settings, if any does."""
        env = self.fitted["env"]
        if self.table is None:
            return _featured(env["market"], self.features) if self.features else None
        rows = self.rows(span)
        try:
            replay = history.market(self.table, env, self.facts, rows)
        except ValueError as error:
            raise ValueError(f"{span} span: {error}") from None
        if span != "learning":
            return replay
        return history.learning_market(replay, self.table.iloc[rows], env, self.facts, self.config.history)

    def new_agent(self) -> Agent:
        learner = AGENTS[self.config.agent]
        settings = self.config.agent_settings()
        if self.features and issubclass(learner, Tabular):
            count = len(self.features.model.kmeans_.cluster_centers_)
            regimes = {"regime": {"count": count, "low": -0.5, "high": count - 0.5}}
            settings["bins"] = regimes | settings.get("bins", {})
        return learner(seed=self.config.seed, **settings)

    def scored(self, span: Span) -> Task:
        """The task that scores checkpoints. An agent that learns on mirrored prices is scored on them too,
        or the noise in a few real sessions would pick the checkpoint."""
        task = self.task(span)
        if isinstance(self.task("learning").market, Mirrored):
            return task.replace(market=Mirrored(task.market))
        return task

    def learn(self, agent: Agent, on_round: Any = None) -> Agent:
        spans = {} if self.table is None else {span: self.scored(span) for span in SPANS[:2]}
        return agent.learn(self.task("learning"), **spans, on_round=on_round)


@dataclass(frozen=True)
class _Transform:
    """A fitted state as a function of arrays, which pickles as a closure would not."""

    state: FittedState

    def __call__(self, rows: Array) -> Array:
        return np.asarray(self.state.model.transform(rows), dtype=float)


def _featured(base: object, state: FittedState) -> Featured:
    """A simulated market that shows the fitted state in place of its indicators."""
    inputs = tuple(state.model.feature_names_in_)
    outputs = tuple(state.model.get_feature_names_out())
    return Featured(base=base, transform=_Transform(state), inputs=inputs, outputs=outputs)


def pose(
    config: RunConfig, dataset: Dataset | None = None, spans: tuple[slice, ...] | None = None
) -> Problem:
    """Fit features, derived settings and baselines, on training rows or training paths only."""
    if config.data:
        problem = _from_history(config, dataset or load_dataset(config.data), spans)
    else:
        problem = _simulated(config)
    env = problem.fitted["env"]
    env.setdefault("action_type", AGENTS[config.agent].action_type or "discrete")
    task = problem.task("training")
    problem.new_agent().check_task(task)
    training = Episodes(task, sample_size(task, TUNING_STEPS), stream(config.seed, TUNING))
    problem.fitted["tuned"] = tune_baselines(training)
    if task.config.objective.terminal:
        rules = baselines(task, problem.fitted["tuned"]).values()
        check_risk_aversion(training, rules)
        best = min(rules, key=training.score)
        env["objective"] = task.config.objective.anchored(
            training.play(best).cost, task.config.risk_aversion
        ).model_dump()
        problem = Problem(config, problem.fitted, problem.table)
    for span in ("learning", *SPANS):  # so that a span too short for an episode is refused before training
        if isinstance(market := problem.task(span).market, Replay) and market.rows < 2:
            raise ValueError(f"the {span} span holds only one episode; use more history")
    return problem


def _simulated(config: RunConfig) -> Problem:
    fitted: Settings = {"env": dict(config.env)}
    if config.features:
        import pandas as pd

        task = Problem(config, fitted).task()
        observed = getattr(task.market, "observed", ())
        if len(observed) < 2:
            raise ValueError(
                "features needs data, or a market with several observed indicators such as regimes"
            )
        tape = task.sample(
            sample_size(task, FEATURE_STEPS), np.random.default_rng(stream(config.seed, TUNING, 1))
        )
        fitted["features"] = fit_state(
            config.features, pd.DataFrame({name: tape[name].ravel() for name in observed})
        ).to_dict()
    return Problem(config, fitted)


def _from_history(config: RunConfig, dataset: Dataset, spans: tuple[slice, ...] | None) -> Problem:
    from ..data.derived import derive

    spans = spans or dataset.spans
    if dataset.stale and dataset.bars["broken"].iloc[spans[-1]].mean() > 0.5:
        raise ValueError(dataset.stale)
    features = fit_features(config.features, dataset, *spans[:2]) if config.features else None
    table = history.tabulate(dataset, features)
    env, facts = derive(config, table, spans[0], dataset.calendar)
    fitted = {
        "env": env,
        "features": features and features.to_dict(),
        "facts": facts.to_dict(),
        "spans": {name: [int(rows.start), int(rows.stop)] for name, rows in zip(SPANS, spans, strict=True)},
        "data_sha256": dataset.sha256,
        "cleaning": cleaning_notes(dataset),
    }
    return Problem(config, fitted, table)
