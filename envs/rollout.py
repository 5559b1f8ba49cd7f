"""Play policies over given episodes, so that all are scored on the same paths."""

import copy
import time
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from .core.batch import Batch
from .core.cases import cases_of, multiples, within_cases
from .core.cores import Share, in_processes
from .core.objectives import Objective
from .core.stakes import AVERSION
from .core.tape import Array, Tape, chunks
from .core.task import Task
from .markets import Replay
from .policies import PolicyLike, Rule, as_policy

__all__ = ["Episodes", "Outcome", "Rule", "play", "rollout"]

Result = TypeVar("Result")

_SECONDS_A_PROCESS = 0.1
"""Less work than this would not repay a fork."""


class Outcome(NamedTuple):
    """What a policy did, in currency; the last axis is the episode."""

    cost: Array
    trading_cost: Array
    squared_pnl: Array
    """Summed over the steps, or else the rules' own `risk`. With drawn terms, times the episode's risk
    aversion over the config's."""
    positions: Array
    """The first instrument's position after each trade, `(steps, episodes)`; empty unless asked for."""
    cases: Array = np.empty((0, 0))
    """Under a terminal objective with drawn terms, which episodes share theirs. See `core/cases.py`."""

    def terms(self, objective: Objective, risk_aversion: float) -> Array:
        """One number per episode whose mean is the objective."""
        if not (len(self.cases) and objective.terminal):
            return objective.terms(self.cost, self.squared_pnl, risk_aversion)
        terms = within_cases(lambda cost: objective.terms(cost, cost, risk_aversion), self.cost, self.cases)
        return terms / multiples(self.cases)

    @property
    def scaled_cost(self) -> Array:
        """The cost that a terminal objective's anchors apply to. With no drawn terms, it is `cost`."""
        return self.cost * multiples(self.cases)

    @staticmethod
    def join(parts: Sequence["Outcome"]) -> "Outcome":
        return Outcome(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def rollout(batch: Batch, tape: Tape, policy: PolicyLike) -> Iterator[Batch]:
    """Play a batch to its end, pausing after each step. Every kind of policy is played by this loop."""
    player = as_policy(policy)
    while not batch.done:
        player.take_step(batch, tape)
        yield batch


def play(batch: Batch, tape: Tape, policy: PolicyLike, *, trace: bool = False) -> Outcome:
    """Play a fresh batch to its end, in which state it is left. With `trace`, keep the positions."""
    trading_cost = np.zeros(batch.lanes)
    squared_pnl = np.zeros(batch.lanes)
    positions = np.empty((batch.task.clock.steps if trace else 0, batch.lanes))
    for _ in rollout(batch, tape, policy):
        trading_cost += batch.trading_cost
        squared_pnl += batch.pnl**2
        if trace:
            positions[batch.t - 1] = batch.positions[0]
    if own_risk := batch.task.rules.risk:
        squared_pnl[:] = own_risk(batch.task.terms, batch.state)
    if batch.task.draws:
        squared_pnl *= tape[AVERSION][0]
    return Outcome(batch.cost.copy(), trading_cost, squared_pnl, positions, cases_of(tape))


class Episodes:
    """`count` fixed episodes of a task, in chunks. Replayed rows come in order, each at most once."""

    def __init__(self, task: Task, count: int, seed: int | np.random.SeedSequence) -> None:
        if count < 2:
            raise ValueError(f"episodes must be at least 2, not {count}")
        if isinstance(task.market, Replay):
            count = min(count, task.market.rows)
            if task.market.shuffle:
                task = task.replace(market=task.market.shuffled(False))
        self.task = task
        self.count = count
        self._seed = seed
        self._chunks = chunks(count, task.clock.steps)
        self._kept: list[tuple[Tape, Array]] = []

    def fewer(self, count: int) -> "Episodes":
        """At most `count` episodes from the same seed."""
        return Episodes(self.task, min(count, self.count), self._seed)

    def keep(self) -> Self:
        """Hold the episodes in memory, for a set that is played many times."""
        self._kept = list(self)
        return self

    def share(self, share: Share) -> "Episodes":
        """One worker's run of the episodes, kept as one chunk so that a step takes the fewest calls."""
        wanted = share.of(self.count)
        tapes, packs = zip(*self.keep(), strict=True)
        part = copy.copy(self)
        part.count = len(wanted)
        part._chunks = [slice(0, part.count)]
        names = [name for name in tapes[0] if all(name in tape for tape in tapes)]
        tape = {name: self._run_of([tape[name] for tape in tapes], wanted) for name in names}
        part._kept = [(tape, self._run_of(packs, wanted))]
        return part

    def _run_of(self, columns: Sequence[Array], wanted: range) -> Array:
        """Some episodes of a column that is given by chunk. One that is the same for all stays as it is."""
        first = columns[0]
        if first.shape[-1] == 1 and all(np.array_equal(column, first) for column in columns):
            return first
        pieces = []
        for chunk, column in zip(self._chunks, columns, strict=True):
            whole = np.broadcast_to(column, (*column.shape[:-1], chunk.stop - chunk.start))
            pieces.append(whole[..., max(wanted.start - chunk.start, 0) : max(wanted.stop - chunk.start, 0)])
        return np.concatenate(pieces, axis=-1)

    def __iter__(self) -> Iterator[tuple[Tape, Array]]:
        """Each chunk's tape, and the same packed for a `Batch`."""
        return self._drawn(range(len(self._chunks)))

    def map(self, job: Callable[[Tape, Array], Result]) -> list[Result]:
        """What a job with no side effects makes of each chunk. A long one is shared among the cores."""
        began = time.perf_counter()
        first = job(*next(iter(self)))
        rest = range(1, len(self._chunks))
        seconds_left = (time.perf_counter() - began) * len(rest)

        def work(_: None, share: Share) -> list[Result]:
            return [job(*chunk) for chunk in self._drawn(rest[share.number :: share.workers])]

        with in_processes(work, min(len(rest), int(seconds_left / _SECONDS_A_PROCESS))) as ask:
            shares = ask(None)
        dealt = (divmod(turn, len(shares)) for turn in range(len(rest)))
        return [first, *(shares[worker][place] for place, worker in dealt)]

    def _drawn(self, numbers: Container[int]) -> Iterator[tuple[Tape, Array]]:
        """The chunks with these numbers. The random numbers of the others are drawn and dropped."""
        if self._kept:
            yield from (chunk for number, chunk in enumerate(self._kept) if number in numbers)
            return
        rng = np.random.default_rng(self._seed)
        for number, part in enumerate(self._chunks):
            if number in numbers:
                tape = self.task.sample(part.stop - part.start, rng, part.start)
                yield tape, self.task.pack(tape)
            else:
                self.task.sample_market(part.stop - part.start, rng, part.start)

    def play(self, policy: PolicyLike, *, trace: bool = False) -> Outcome:
        """The outcome of anything with `predict`, a function of the observations, or a `Rule`."""
        player = as_policy(policy)
        return Outcome.join(
            [play(Batch(self.task, packed), tape, player, trace=trace) for tape, packed in self]
        )

    def terms(self, outcome: Outcome) -> Array:
        """One number per episode whose mean is the task's objective."""
        config = self.task.config
        return outcome.terms(config.objective, config.risk_aversion)

    def score(self, policy: PolicyLike) -> float:
        """The task's objective under a policy; lower is better."""
        return float(self.terms(self.play(policy)).mean())
