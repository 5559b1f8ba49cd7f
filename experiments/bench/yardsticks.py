"""What agents are measured against on a problem, worked out once for all of them."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from ...agents.streams import TEST, stream
from ...envs import Task
from ...envs.core.tape import Array
from ...envs.markets import Merton
from ...envs.rollout import Episodes, Outcome
from ...storage.envelope import Format, Record
from ..evaluation.lineup import line_up
from ..evaluation.measures import Measured
from ..evaluation.scoring import play_all
from ..evaluation.statistics import Dependence
from ..jobs.job import Files
from ..rows import HINDSIGHT, OPTIMAL
from ..runs.config import read_config
from ..runs.contest import check_episodes
from ..runs.problem import Fitted, pose
from .problems import BenchProblem
from .store import Store, work_key

SEED = 0
"""Of the paths that tune the baselines and, from another stream, those that score everyone."""
EPISODES = 100_000
MOST_STEPS = 8_000_000
"""Long episodes get fewer, so that none takes more than seconds to play."""
FOR_JUMPS = 4
"""Times as many, since a few jumps carry most of the risk."""
TAIL_EPISODES = 3_000
"""A CVaR gets enough episodes to have so many beyond its level."""
LEAST_BASE = 0.5
"""The base of a percentage is at least this share of the yardstick's trading cost and charge for risk."""

_SINGLE = np.dtype("<f4")


def _from_text(given: str | Array) -> Array:
    if isinstance(given, str):
        return np.frombuffer(base64.b64decode(given), _SINGLE)
    return given.astype(_SINGLE)


PerEpisode = Annotated[
    Array,
    PlainValidator(_from_text),
    PlainSerializer(lambda values: base64.b64encode(values.tobytes()).decode()),
]
"""A number for each episode, in single precision; on disk, their bytes in base 64."""


class Played(Record):
    """What one policy did on a problem's held-out episodes, in currency."""

    cost: PerEpisode
    squared_pnl: PerEpisode
    trading_cost: float
    """The mean."""

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        trading_cost = float(outcome.trading_cost.mean())
        return cls(cost=outcome.cost, squared_pnl=outcome.squared_pnl, trading_cost=trading_cost)

    def measured(self, task: Task) -> Measured:
        cost = self.cost.astype(float)
        trading_cost = np.full_like(cost, self.trading_cost)
        outcome = Outcome(cost, trading_cost, self.squared_pnl.astype(float), np.empty((0, len(cost))))
        return Measured(outcome, task.config.objective, task.config.risk_aversion, Dependence())


class Yardstick(Record):
    """A policy to measure against.

    Attributes:
        name: the baseline's name, or the method behind the optimum.
        objective: its score on the held-out episodes, in currency.
        base: what gaps are a percentage of. That is the size of the objective, unless gains from the
            market's moves cancel most of it.
        played: its episodes, to pair an agent's with.
    """

    name: str
    objective: float
    base: float
    played: Played

    @classmethod
    def of(cls, name: str, outcome: Outcome, task: Task) -> Self:
        played = Played.of(outcome)
        measured = played.measured(task)
        objective = float(measured.terms.mean())
        before_gains = objective - float(measured.timing.mean())
        base = max(abs(objective), LEAST_BASE * before_gains)
        return cls(name=name, objective=objective, base=base, played=played)


class Yardsticks(Record):
    """A problem's best tuned baseline, and its optimum if that is known.

    Attributes:
        fitted: what a run fits before its agent learns: features, anchors and the baselines' parameters.
        objective: the objective in words.
        episodes: how many were held out.
        baselines: every baseline's objective on them.
    """

    fitted: Fitted
    objective: str
    episodes: int
    baselines: dict[str, float]
    baseline: Yardstick
    optimum: Yardstick | None


YARDSTICKS_FORMAT = Format("qdesk-bench-yardsticks", Yardsticks, checksum=True)


def held_out(task: Task, count: int) -> Episodes:
    """The episodes that score every policy, whatever its own seed."""
    return Episodes(task, count, stream(SEED, TEST))


def _episode_count(task: Task) -> int:
    objective = task.config.objective
    count = min(EPISODES, MOST_STEPS // task.clock.steps)
    if isinstance(task.market, Merton):
        count *= FOR_JUMPS
    if objective.kind == "cvar":
        return max(count, round(TAIL_EPISODES / (1 - objective.level)))
    return count


@dataclass(frozen=True)
class YardstickJob:
    """Tune a problem's baselines, solve it, and play both. `episodes` overrides the count that suits it."""

    problem: BenchProblem
    episodes: int | None = None
    inputs = ()

    def __post_init__(self) -> None:
        check_episodes(self.episodes)

    @property
    def key(self) -> str:
        request = [self.problem.config(), self.episodes]
        return work_key(request, ("envs", "agents/baselines", "agents/optima"))

    def run(self, files: Files) -> Yardsticks:
        posed = pose(read_config(self.problem.config(), {"seed": SEED}), ask_agent=False)
        task = posed.task()
        episodes = held_out(task, self.episodes or _episode_count(task))
        lineup = line_up(task, {}, posed.fitted.tuned)
        rivals = {name: policy for name, policy in lineup.policies.items() if name != HINDSIGHT}
        outcomes = {name: played.outcome for name, played in play_all(episodes, rivals).items()}
        optimum = None
        if lineup.optimum:
            optimum = Yardstick.of(lineup.optimum.method, outcomes.pop(OPTIMAL), task)
        if not outcomes:
            raise ValueError(f"{task.id} has no baseline to measure against")
        baselines = {name: Yardstick.of(name, outcome, task) for name, outcome in outcomes.items()}
        return Yardsticks(
            fitted=posed.fitted,
            objective=task.config.objective.describe(task.config.risk_aversion),
            episodes=episodes.count,
            baselines={name: each.objective for name, each in baselines.items()},
            baseline=min(baselines.values(), key=lambda each: each.objective),
            optimum=optimum,
        )


def yardsticks_of(
    problem: BenchProblem, folder: str | Path | None = None, *, episodes: int | None = None
) -> Yardsticks:
    """A problem's yardsticks, worked out in this process.

    Args:
        problem: from `SUITE` or `draw_problems`, or your own.
        folder: where to keep them, and to find them next time.
        episodes: how many to hold out, in place of the count that suits the problem.
    """
    job = YardstickJob(problem, episodes)
    if folder is None:
        return job.run({})
    store = Store(Path(folder), YARDSTICKS_FORMAT)
    return store.finished(job.key) or store.keep(job.key, job.run({}))
