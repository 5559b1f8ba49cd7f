"""A config made concrete: everything fitted before learning, and the tasks for each span."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...agents import AGENTS, Agent, baselines, tune_baselines
from ...agents.agent import TUNING, sample_size, stream
from ...agents.tabular.learner import Tabular
from ...envs import Task, make_task
from ...envs.core.tape import Array
from ...envs.markets import Featured, Mirrored, Replay
from ...envs.rollout import Episodes
from ..data import history
from ..data.dataset import Dataset, load_dataset
from ..features.fitted import FittedFeatures, FittedState, fit_features, fit_state
from .config import RunConfig, Settings

if TYPE_CHECKING:
    import pandas as pd

Span = Literal["learning", "training", "validation", "test"]
SPANS: tuple[Span, ...] = ("training", "validation", "test")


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
    def features(self) -> Any:
        saved = self.fitted.get("features")
        return saved and (FittedState if self.table is None else FittedFeatures).from_dict(saved)

    def task(self, span: Span = "test") -> Task:
        """The task on a span of history, or on what the agent learns from. Simulated spans are all alike."""
        span = "test" if self.table is None else span
        if span not in self._tasks:
            env = dict(self.fitted["env"])
            market = self._market(span)
            self._tasks[span] = make_task(env.pop("id"), **env | ({"market": market} if market else {}))
        return self._tasks[span]

    def _market(self, span: Span) -> Any:
        env = self.fitted["env"]
        if self.table is None:
            if not self.features:
                return None
            transform, inputs = _Transform(self.features), tuple(self.features.model.feature_names_in_)
            outputs = tuple(self.features.model.transform(np.zeros((1, len(inputs)))).columns)
            return Featured(base=env["market"], transform=transform, inputs=inputs, outputs=outputs)
        if span not in ("learning", *SPANS):
            raise ValueError(f"span must be learning, training, validation or test, not {span!r}")
        rows = slice(*self.fitted["spans"]["training" if span == "learning" else span])
        try:
            replay = history.market(self.table, env, self.fitted["facts"], rows)
        except ValueError as error:
            raise ValueError(f"{span} span: {error}") from None
        if span != "learning":
            return replay
        return history.learning_market(
            replay, self.table.iloc[rows], env, self.fitted["facts"], self.config.history
        )

    def new_agent(self) -> Agent:
        learner, settings = AGENTS[self.config.agent], self.config.agent_settings()
        if self.features and issubclass(learner, Tabular):
            count = len(getattr(self.features, "state", self.features).model.kmeans_.cluster_centers_)
            regimes = {"regime": {"count": count, "low": -0.5, "high": count - 0.5}}
            settings["bins"] = regimes | settings.get("bins", {})
        return learner(seed=self.config.seed, **settings)

    def scored(self, span: Span) -> Task:
        """The task that scores checkpoints. An agent that learns on mirrored prices is scored on them too,
        or the noise in a few real sessions would pick the checkpoint."""
        task = self.task(span)
        return (
            task.replace(market=Mirrored(task.market))
            if isinstance(self.task("learning").market, Mirrored)
            else task
        )

    def learn(self, agent: Agent, on_round: Any = None) -> Agent:
        spans = {} if self.table is None else {span: self.scored(span) for span in SPANS[:2]}
        return agent.learn(self.task("learning"), **spans, on_round=on_round)


@dataclass(frozen=True)
class _Transform:
    """A fitted state as a function of arrays, which pickles as a closure would not."""

    state: FittedState

    def __call__(self, rows: Array) -> Array:
        return self.state.model.transform(rows).to_numpy(float)


def pose(
    config: RunConfig, dataset: Dataset | None = None, spans: tuple[slice, ...] | None = None
) -> Problem:
    """Fit features, derived settings and baselines, on training rows or training paths only."""
    problem = (
        _from_history(config, dataset or load_dataset(config.data), spans)
        if config.data
        else _simulated(config)
    )
    env = problem.fitted["env"]
    env.setdefault("action_type", "continuous" if config.agent == "fitted-q" else "discrete")
    task = problem.task("training")
    training = Episodes(task, sample_size(task, 300_000), stream(config.seed, TUNING))
    problem.fitted["tuned"] = tune_baselines(training)
    if task.config.objective.terminal:
        best = min(baselines(task, problem.fitted["tuned"]).values(), key=training.score)
        env["objective"] = task.config.objective.anchored(training.play(best).cost).model_dump()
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
        tape = task.sample(sample_size(task, 20_000), np.random.default_rng(stream(config.seed, TUNING, 1)))
        fitted["features"] = fit_state(
            config.features, pd.DataFrame({name: tape[name].ravel() for name in observed})
        ).to_dict()
    return Problem(config, fitted)


def _from_history(config: RunConfig, dataset: Dataset, spans: tuple[slice, ...] | None) -> Problem:
    spans = spans or dataset.spans
    features = fit_features(config.features, dataset, *spans[:2]) if config.features else None
    table = history.tabulate(dataset, features)
    env, facts = history.derive(config, table.iloc[spans[0]], dataset.intraday)
    fitted = {
        "env": env,
        "features": features and features.to_dict(),
        "facts": facts,
        "spans": {name: [int(rows.start), int(rows.stop)] for name, rows in zip(SPANS, spans, strict=True)},
        "data_sha256": dataset.sha256,
        "cleaning": history.cleaning_notes(dataset),
    }
    return Problem(config, fitted, table)
