"""Score an agent beside the baselines and the optimum, on the same held-out episodes."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...agents import Optimum, baselines, optimum
from ...agents.agent import TEST, VALIDATION, stream
from ...envs import Task
from ...envs.core.tape import Array
from ...envs.rollout import Episodes, Outcome, play
from ..data.new_data import task_on_file
from ..runs.config import MAX_EPISODES, Settings
from ..runs.problem import Span
from ..runs.run import Run
from .statistics import difference, summarise


@dataclass
class Contest:
    """Every policy's outcomes, in chunks of the same episodes."""

    task: Task
    best: Optimum | None = None
    outcomes: dict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))
    measures: dict[str, list[dict[str, Array]]] = field(default_factory=lambda: defaultdict(list))
    unvisited: list[float] = field(default_factory=list)

    def play(self, run: Run, episodes: Episodes, only: tuple[str, ...] | None = None) -> None:
        task = episodes.task
        policies = {"agent": _Watched(run.agent, self.unvisited)} | baselines(
            task, run.problem.fitted["tuned"]
        )
        if only is None or "optimal" in only:
            self.best = optimum(task)
            policies |= {"optimal": self.best.rule} if self.best else {}
        if missing := [name for name in only or () if name not in policies]:
            raise ValueError(f"no policy {missing[0]!r} for this run; choose from {', '.join(policies)}")
        for tape, packed in episodes:
            for name in only or policies:
                outcome = play(task, tape, packed, policies[name])
                self.outcomes[name].append(outcome)
                self.measures[name].append(task.measures(tape, outcome.cost))

    def result(self) -> Settings:
        task, config, overlap = self.task, self.task.config, getattr(self.task.market, "overlap", 0)
        outcomes = {name: Outcome.join(self.outcomes.pop(name)) for name in list(self.outcomes)}
        rows: dict[str, Settings] = {}
        for name, outcome in outcomes.items():
            parts = self.measures.pop(name)
            measures = {
                key: np.concatenate([part[key] for part in parts])
                for key in parts[0]
                if all(key in part for part in parts)
            }
            rows[name] = summarise(task, outcome, measures, overlap)
        result: Settings = {
            "objective": config.objective.describe(config.risk_aversion),
            "episodes": len(next(iter(outcomes.values())).cost),
            "overlap": overlap,
            "policies": rows,
        }
        if "agent" not in rows:
            return result
        for name in rows.keys() - {"agent"}:
            rows[name]["agent_gap"] = difference(
                task, config.objective, outcomes["agent"], outcomes[name], overlap
            )
        if classical := [name for name in rows if name not in ("agent", "optimal")]:
            result["best_baseline"] = min(classical, key=lambda name: rows[name]["objective"])
        if self.best:
            gap = difference(task, self.best.objective, outcomes["agent"], outcomes["optimal"], overlap)
            result["optimum"] = {
                "method": self.best.method,
                "objective": self.best.objective.describe(config.risk_aversion),
            } | gap
        if self.unvisited:
            result["unvisited"] = float(np.divide(*np.reshape(self.unvisited, (-1, 2)).sum(axis=0)))
        return result


@dataclass
class _Watched:
    """An agent that logs, for each batch, its decisions in unvisited states and all its decisions."""

    agent: Any
    log: list[float]

    def predict(self, obs: Array) -> Any:
        if hasattr(self.agent, "unvisited"):
            self.log += [np.count_nonzero(self.agent.unvisited(obs)), len(obs)]
        return self.agent.predict(obs)


def evaluate(
    run: Run,
    *,
    data: str | Path | None = None,
    settings: Settings | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    span: Span = "test",
    policies: tuple[str, ...] | None = None,
) -> Settings:
    """The table of `qdesk evaluate --json`, as a dict; docs/runs.md lists its keys.

    `data` is a new price file, read with any `[data]` `settings`, and its features are as fitted.
    `policies` limits the table to those named.
    """
    count, seed = (
        run.config.episodes if episodes is None else episodes,
        run.config.seed if seed is None else seed,
    )
    if not 2 <= count <= MAX_EPISODES or seed < 0:
        raise ValueError(
            f"episodes must be from 2 to {MAX_EPISODES:,} and seed from 0 up, not {count} and {seed}"
        )
    task, about = (
        task_on_file(run, Path(data), settings or {}) if data else (run.task(span), _about(run, span))
    )
    if episodes is None:  # long episodes get fewer, so that the default takes seconds
        count = getattr(task.market, "rows", min(count, max(100 * count // task.clock.steps, 2)))
    contest = Contest(task)
    contest.play(run, Episodes(task, count, stream(seed, TEST if span == "test" else VALIDATION)), policies)
    left_out = getattr(task.market, "left_out", None)
    return (
        {"env": run.config.env["id"], "agent": run.agent.kind}
        | about
        | contest.result()
        | ({"left_out": left_out} if left_out else {})
    )


def _about(run: Run, span: Span) -> Settings:
    table, fitted = run.problem.table, run.problem.fitted
    if table is None:
        return {"source": "fresh simulated paths"}
    times = table.index[slice(*fitted["spans"][span])]
    return {
        "source": f"the {span} span, {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}",
        "cleaning": fitted["cleaning"],
    }
