"""Train one agent on one problem, and measure it against the problem's yardsticks."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from ...agents import agent_type
from ...envs import Task
from ...storage.envelope import Document, Format, Record
from ..evaluation.measures import Measured
from ..jobs.job import Files
from ..runs.config import read_config
from ..runs.problem import Problem
from .problems import BenchProblem
from .suite import select
from .yardsticks import Played, Yardstick, Yardsticks, held_out, yardsticks_of

ROUNDING = 0.005
"""A gap of less, in percent, prints as zero. Observations in single precision alone can cause one."""


class Gap(Record):
    """An agent's objective less a yardstick's, in percent of the yardstick's `base`; lower is better.

    `low` and `high` are the ends of a 95% interval, or None if the episodes cannot give one.
    """

    percent: float
    low: float | None
    high: float | None

    @property
    def ahead(self) -> bool:
        """Whether the agent is better beyond noise."""
        return self.high is not None and self.high < -ROUNDING

    @property
    def behind(self) -> bool:
        """Whether the agent is worse beyond noise."""
        return self.low is not None and self.low > ROUNDING

    @property
    def size(self) -> str:
        return f"{self.percent:+z,.2f}%"

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return "no interval"
        return f"{self.low:+z,.2f} to {self.high:+z,.2f}"

    def __str__(self) -> str:
        return f"{self.size} ({self.interval})"


class Score(Record):
    """One agent on one problem with one seed.

    Attributes:
        objective: on the held-out episodes, in currency.
        to_baseline: the gap to the best tuned baseline.
        to_optimum: the gap to the optimum, where that is known.
        learned: False if the agent kept the policy that it started with.
        seconds: how long it trained, by the clock.
        cpu_seconds: the same in processor time, which other work on the machine hardly changes.
    """

    objective: float
    to_baseline: Gap
    to_optimum: Gap | None
    learned: bool
    seconds: float
    cpu_seconds: float

    @property
    def gap(self) -> Gap:
        """To the optimum, or else to the best baseline."""
        return self.to_optimum or self.to_baseline

    def __str__(self) -> str:
        optimum = self.to_optimum or "unknown"
        note = "" if self.learned else "; not learned"
        return f"to baseline {self.to_baseline}; to optimum {optimum}; {self.cpu_seconds:.1f} CPU s{note}"


SCORE_FORMAT = Format("qdesk-bench-score", Score, checksum=True)


def without_fallback(agent: str, settings: Mapping[str, object]) -> Document:
    """The settings, with the classical fallback off if the agent has one and they do not say."""
    switch = agent_type(agent).settings_type.model_fields.get("fallback")
    if switch and switch.annotation is bool:
        return {"fallback": False, **settings}
    return dict(settings)


@dataclass(frozen=True)
class Entry:
    """An agent of some kind, with its settings and seed, on a problem."""

    problem: BenchProblem
    yardsticks: Yardsticks
    agent: str
    settings: Document
    seed: int

    def posed(self) -> Problem:
        """The problem as a run would pose it for this agent, with nothing fitted again."""
        tables = self.problem.config() | {"agent": self.agent, self.agent: self.settings, "seed": self.seed}
        return Problem(read_config(tables), self.yardsticks.fitted).with_agents_actions()

    def refusal(self) -> str | None:
        """Why the agent will not take the problem, if it will not."""
        try:
            posed = self.posed()
            posed.new_agent().check_task(posed.task())
        except ValueError as error:
            return str(error)
        return None

    def score(self) -> Score:
        posed = self.posed()
        task = posed.task()
        agent = posed.new_agent()
        began = time.perf_counter()
        cpu_began = time.process_time()
        posed.learn(agent)
        cpu_seconds = time.process_time() - cpu_began
        seconds = time.perf_counter() - began

        outcome = held_out(task, self.yardsticks.episodes).play(agent)
        measured = Played.of(outcome).measured(task)
        optimum = self.yardsticks.optimum
        return Score(
            objective=float(measured.terms.mean()),
            to_baseline=_gap(measured, self.yardsticks.baseline, task),
            to_optimum=_gap(measured, optimum, task) if optimum else None,
            learned=agent.learned,
            seconds=seconds,
            cpu_seconds=cpu_seconds,
        )


@dataclass(frozen=True)
class ScoreJob:
    key: str
    entry: Entry
    inputs = ()

    def run(self, files: Files) -> Score:
        return self.entry.score()


def _gap(agent: Measured, yardstick: Yardstick, task: Task) -> Gap:
    if not yardstick.base:
        raise ValueError(f"{yardstick.name} costs nothing here, so a gap to it has no percentage")
    difference = agent.gap(yardstick.played.measured(task))
    unit = yardstick.base / 100
    if difference.low is None or difference.high is None:
        return Gap(percent=difference.value / unit, low=None, high=None)
    return Gap(percent=difference.value / unit, low=difference.low / unit, high=difference.high / unit)


def score_agent(
    agent: str,
    problem: BenchProblem | str,
    *,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    yardsticks: Yardsticks | None = None,
) -> Score:
    """Train an agent on one problem in this process, and score it. Its refusal is a `ValueError`.

    Args:
        agent: its kind, such as "td".
        problem: a problem, or the name of one in the suite.
        seed: the agent's. The held-out episodes are the same for every seed.
        settings: the agent's. Its classical fallback is off unless they turn it on.
        yardsticks: from `yardsticks_of(problem)`, to save working them out again.
    """
    if isinstance(problem, str):
        problem, *others = select([problem])
        if others:
            raise ValueError(f"name one problem, not {len(others) + 1}")
    settings = without_fallback(agent, settings or {})
    return Entry(problem, yardsticks or yardsticks_of(problem), agent, settings, seed).score()
