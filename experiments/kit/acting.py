"""What `act` needs to know of a task: how a position is given, and how to say what it was taken to be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import numpy as np
from typing_extensions import TypeVar

from ...envs import Task
from ...envs.core.tape import Array, Tape
from ...envs.markets import observed_columns
from ...envs.markets.replayed.paths import checked
from ...storage.config import Config
from ...storage.envelope import Document
from ..data.settings import Files
from ..sources.protocol import Latest, ReadsLatest, Setup, Source, checked_step
from .answer import Answer

TaskType = TypeVar("TaskType", bound=Task, default=Any)
Options = TypeVar("Options", bound=Config, default=Any)
Asked = TypeVar("Asked", bound=Config, default=Any, covariant=True)


class NoOptions(Config):
    """For a task whose `act` takes only what every task's does."""


@dataclass(frozen=True)
class Question(Generic[Asked]):
    """What the user asked; `act` explains each field. `options` are the task's own."""

    position: float
    prices: Sequence[float] | None
    data: Files | None
    settings: Document
    step: int | None
    options: Asked


@dataclass(frozen=True)
class Moment(Generic[TaskType]):
    """An episode at one of its steps.

    Attributes:
        task: what is played: the run's task, unless the question changed its terms.
        tape: one episode, in which the market stands still after `step`.
        scale: the tape's prices over the user's. Amounts of currency follow it.
        unknown: observations that the user must give.
        notes: what to say of the data.
        held: the user's positions in the task's units, where the question's are in others.
    """

    task: TaskType
    tape: Tape
    step: int
    scale: float
    unknown: Sequence[str]
    notes: list[str]
    held: Sequence[float] | None = None

    @property
    def price(self) -> float:
        """The latest price, in the user's currency."""
        return float(self.tape["price"][self.step, 0]) / self.scale

    @property
    def first_price(self) -> float:
        return float(self.tape["price"][0, 0]) / self.scale


@dataclass(frozen=True)
class Decision(Generic[TaskType]):
    """A trade that a policy has just made.

    Attributes:
        tape: the moment's, with the user's observations and the task's own columns.
        before: the positions as `Acting.held` gave them, `(instruments,)`.
        after: the positions as `info` gives them, `(instruments,)`.
        trade_again: makes the next trade with the market standing still, and gives the positions after it.
        by_baselines: gives the positions that each baseline would have traded to instead, by its name.
    """

    moment: Moment[TaskType]
    tape: Tape
    before: Array
    after: Array
    trade_again: Callable[[], Array]
    by_baselines: Callable[[], dict[str, Array]]


class Acting(Generic[TaskType, Options]):
    """`act` for a task with one instrument. A task's own subclass changes what it needs to."""

    options_type: ClassVar[type[Config]] = NoOptions
    """Each field is a keyword of `act` and an option of `qdesk act`. A tuple's option is repeatable."""
    remembered: ClassVar[tuple[str, ...]] = ("cost",)
    """Observations that depend on earlier trades, which the user must give after step 0."""
    known_ahead: ClassVar[tuple[str, ...]] = ()
    """Columns whose later rows are known at the start, and so do not stand still."""

    def moment(self, source: Source, setup: Setup, question: Question[Options]) -> Moment[TaskType]:
        """The episode as far as it has gone, from a list of prices or from the end of the user's data."""
        return self.moment_of(self.latest(source, setup, question), source, setup, question)

    def latest(self, source: Source, setup: Setup, question: Question[Options]) -> Latest:
        """The user's prices as an episode."""
        if question.prices is not None:
            return _from_prices(setup.task, question.prices, question.step)
        if question.data and isinstance(source, ReadsLatest):
            return source.latest(setup, question.data, question.settings, question.step)
        raise ValueError(f"act cannot read --data for {setup.task.id}; give --prices")

    def moment_of(
        self, latest: Latest, source: Source, setup: Setup, question: Question[Options]
    ) -> Moment[TaskType]:
        """That episode at the task's level of prices, with the market standing still from now on."""
        task: Any = setup.task
        unknown = () if question.prices is None else observed_columns(task.market)
        in_currency = isinstance(source, ReadsLatest) and source.in_currency(setup)
        scale = 1.0 if in_currency else task.spot / float(latest.tape["price"][0, 0])
        still = np.minimum(np.arange(task.clock.steps + 1), latest.step)
        tape = dict(latest.tape)
        for name, column in latest.tape.items():
            if len(column) > 1 and name not in self.known_ahead:
                tape[name] = column[still]
        tape["price"] = tape["price"] * scale
        return Moment(task, tape, latest.step, scale, unknown, latest.notes)

    def held(self, task: TaskType, question: Question[Options]) -> Sequence[float]:
        """The user's position in each instrument, as the task keeps it."""
        if task.instruments > 1:
            raise ValueError(f"{task.id} trades several instruments, so act needs an Acting in its kit")
        return [question.position]

    def explain(self, decision: Decision[TaskType], answer: Answer) -> None:
        """Add the task's own keys and sentences to the answer."""

    def headline(self, answer: Answer) -> str:
        """What is said before each trade."""
        return f"Step {answer['step']} of {answer['steps']}"

    def other_trades(self, answer: Answer) -> list[str]:
        """In words, any trade beside the first instrument's."""
        return []


def _from_prices(task: Task, prices: Sequence[float], step: int | None) -> Latest:
    """The episode that has had these prices, one for each step."""
    price = checked("prices", prices)
    if step is not None and step != len(price) - 1:
        raise ValueError(f"--step {step} needs {step + 1} prices, from the episode's start")
    step = checked_step(task, len(price) - 1)
    padded = np.pad(price, (0, task.clock.steps - step), "edge")
    return Latest(task.probe | {"price": padded[:, None]}, step, [])
