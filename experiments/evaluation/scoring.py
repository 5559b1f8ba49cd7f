"""Play named policies on the same episodes of a task, and score them against each other."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from ...agents import Agent, Tabulated
from ...agents.optima.results import Hindsight, Optimum
from ...agents.tabular.fallback import Counted
from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.objectives import Objective
from ...envs.core.tape import Array, Tape
from ...envs.markets import Replay
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes, Outcome, play
from ..kit.columns import Columns
from ..rows import AGENT, HINDSIGHT, NOT_BASELINES, OPTIMAL
from ..tasks.registry import kit_for
from .measures import Measured
from .results import Gap, Row, Scores
from .statistics import Dependence, Estimate, estimate

Y_WEIGHT = 1.5
"""Y is mean + 1.5 s.d., the measure of Cao, Chen, Hull and Poulos."""
_CVAR95 = Objective(kind="cvar", level=0.95)


class Played(NamedTuple):
    """What one policy did. `measures` are the task's own, each `(episodes,)`."""

    outcome: Outcome
    measures: dict[str, Array]
    unvisited: float | None = None
    """For a table, the share of its decisions in states that training did not cover."""

    @staticmethod
    def join(parts: Sequence["Played"]) -> "Played":
        """The parts' episodes one after another, with the measures that all of them have."""
        shared = [key for key in parts[0].measures if all(key in part.measures for part in parts)]
        measures = {key: np.concatenate([part.measures[key] for part in parts]) for key in shared}
        joined = Played(Outcome.join([part.outcome for part in parts]), measures)
        if parts[0].unvisited is None:
            return joined
        shares = [part.unvisited or 0.0 for part in parts]
        episodes = [len(part.outcome.cost) for part in parts]
        return joined._replace(unvisited=float(np.average(shares, weights=episodes)))


def play_all(
    episodes: Episodes, policies: Mapping[str, PolicyLike], *, repeatable: bool = True
) -> dict[str, Played]:
    """Each policy's play, with every chunk of episodes drawn once for all of them.

    Args:
        episodes: what is played.
        policies: by name.
        repeatable: whether no policy keeps a state or draws random numbers. Only then are the cores shared.
    """

    def play_chunk(tape: Tape, packed: Array) -> dict[str, Played]:
        return {name: _play(Batch(episodes.task, packed), tape, policy) for name, policy in policies.items()}

    chunks = episodes.map(play_chunk) if repeatable else [play_chunk(*chunk) for chunk in episodes]
    return {name: Played.join([chunk.pop(name) for chunk in chunks]) for name in policies}


def counting(policy: PolicyLike) -> Counted | None:
    """A table's policy, counting its decisions in states that training did not cover. Otherwise None."""
    if isinstance(policy, Agent) and isinstance(policy, Tabulated):
        return Counted(policy.predict, policy.unvisited)
    return None


def _play(batch: Batch, tape: Tape, policy: PolicyLike) -> Played:
    counted = counting(policy)
    outcome = play(batch, tape, counted or policy)
    measures = batch.task.measures(tape, outcome.cost, batch.state)
    return Played(outcome, measures, counted.fell_back / counted.decisions if counted else None)


def score(
    task: Task,
    played: Mapping[str, Played],
    *,
    optimum: Optimum | None = None,
    hindsight: Hindsight | None = None,
    groups: Array | None = None,
) -> Scores:
    """The table of policies that played the same episodes of a task.

    Args:
        task: gives the objective, and whether the episodes are history and overlap.
        played: from `play_all`. If a policy is named `agent`, every other row gets the agent's gap to it.
        optimum: what the policy named `optimal` is, if there is one.
        hindsight: what the policy named `hindsight` is, if there is one.
        groups: a label for each episode, such as its day, where those with one label move together.
    """
    config = task.config
    columns = kit_for(task).columns
    dependence = Dependence(groups=groups)
    if isinstance(task.market, Replay):
        dependence = Dependence(historical=True, overlap=task.market.overlap, groups=groups)
    measured = {
        name: Measured(each.outcome, config.objective, config.risk_aversion, dependence)
        for name, each in played.items()
    }
    rows = {name: _row(measured[name], played[name].measures, columns) for name in played}
    scores: Scores = {
        "objective": task.objective_in_words,
        "episodes": len(next(iter(played.values())).outcome.cost),
        "overlap": dependence.overlap,
        "policies": rows,
    }
    if AGENT not in rows:
        return scores

    agent = measured.pop(AGENT)
    gaps = {name: _gap(agent.gap(other), rows[name]["objective"]) for name, other in measured.items()}
    for name, other in measured.items():
        rows[name]["agent_gap"] = gaps[name]
        if dependence.historical and columns.timing_apart:
            rows[name]["trading_gap"] = _trading_gap(agent, other)
            rows[name]["timing_gap"] = _mean_gap(agent.timing, other.timing, dependence)
    if baselines := [name for name in rows if name not in NOT_BASELINES]:
        scores["best_baseline"] = min(baselines, key=lambda name: rows[name]["objective"])
    yardstick = columns.yardstick
    if yardstick and yardstick.rule in rows and yardstick.risk in played[AGENT].measures:
        rule = yardstick.rule
        scores["yardstick"] = {"rule": rule, "trading_cost": _trading_gap(agent, measured[rule])}
        if task.penalty:
            risks = [played[name].measures[yardstick.risk] for name in (AGENT, rule)]
            scores["yardstick"]["variance"] = _mean_gap(risks[0], risks[1], dependence)
    if optimum and OPTIMAL in rows:
        scores["optimum"] = {"method": optimum.method, "objective": scores["objective"], **gaps[OPTIMAL]}
    if hindsight and HINDSIGHT in rows:
        gap = gaps[HINDSIGHT] if hindsight.bounds == "objective" else _trading_gap(agent, measured[HINDSIGHT])
        scores["hindsight"] = {"method": hindsight.method, "bounds": hindsight.bounds, **gap}
    return scores


def _row(policy: Measured, measures: Mapping[str, Array], columns: Columns) -> Row:
    outcome = policy.outcome
    objective = policy.level()
    mean = estimate(outcome.cost, policy.dependence)
    deviation = float(outcome.cost.std(ddof=1))
    percentage = columns.y_percentage(measures)
    y_unit = float(measures[percentage.base].mean()) / 100 if percentage else 1.0
    row: Row = {
        "objective": objective.value,
        "objective_se": objective.standard_error,
        "objective_low": objective.low,
        "objective_high": objective.high,
        "mean": mean.value,
        "mean_se": mean.standard_error,
        "mean_low": mean.low,
        "mean_high": mean.high,
        "std": deviation,
        "cvar95": float(_CVAR95.terms(outcome.cost, outcome.squared_pnl, 0).mean()),
        "Y": (mean.value + Y_WEIGHT * deviation) / y_unit,
        "trading_cost": float(outcome.trading_cost.mean()),
    }
    own = {name: float(values.mean()) for name, values in measures.items()}
    for name in columns.counts.keys() & measures.keys():
        own[name] = int(np.count_nonzero(measures[name]))
    if columns.premium in own:
        row["indifference_price"] = own[columns.premium] + objective.value
    return cast(Row, {**own, **row})


def _trading_gap(ours: Measured, theirs: Measured) -> Gap:
    return _mean_gap(ours.outcome.trading_cost, theirs.outcome.trading_cost, ours.dependence)


def _mean_gap(ours: Array, theirs: Array, dependence: Dependence) -> Gap:
    return _gap(estimate(ours - theirs, dependence), float(theirs.mean()))


def _gap(difference: Estimate, theirs: float) -> Gap:
    gap: Gap = {
        "gap": difference.value,
        "gap_se": difference.standard_error,
        "gap_percent": 100 * difference.value / abs(theirs) if theirs else None,
        "low": difference.low,
        "high": difference.high,
    }
    if difference.no_interval:
        gap["no_interval"] = difference.no_interval
    return gap
