"""What a report draws: a few policies traced over held-out episodes, and the agent asked what it would do."""

import numpy as np

from ...agents import baselines, optimum
from ...agents.streams import TEST, sample_size, stream
from ...envs.core.batch import Batch
from ...envs.core.tape import Array, full
from ...envs.rollout import Episodes, play, rollout
from ..evaluation.results import Evaluation
from ..runs.run import Run


class Sample:
    """The agent, the best baseline, the textbook rule and any optimum, on the same held-out episodes."""

    def __init__(self, run: Run, result: Evaluation) -> None:
        self.run, self.result, self.task = run, result, run.task()
        task, self.hedging = self.task, self.task.name == "hedging"
        self.rules = baselines(task, run.problem.fitted["tuned"])
        if "optimal" in result["policies"] and (best := optimum(task)):
            self.rules["optimal"] = best.rule
        self.best_baseline: str = result.get("best_baseline", "")
        self.textbook = "delta" if self.hedging else "almgren-chriss"
        shown = [name for name in (self.best_baseline, self.textbook, "optimal") if name in self.rules]
        wanted = getattr(task.market, "rows", sample_size(task, 100_000 // task.instruments**2))
        self.count = min(wanted, sample_size(task, 10**6))
        self.tape = task.sample(self.count, np.random.default_rng(stream(run.config.seed, TEST)))
        self._packed = task.pack(self.tape)
        batch = Batch(task, self._packed)
        self._states = [batch.copy(), *(each.copy() for each in rollout(batch, self.tape, run.agent))]
        """The agent's lanes at each price."""
        self.costs = {"agent": batch.cost}
        self._positions = {"agent": np.array([each.positions[0] for each in self._states[1:]])}
        for name in dict.fromkeys(shown):
            outcome = play(Batch(task, self._packed), self.tape, self.rules[name], trace=True)
            self.costs[name], self._positions[name] = outcome.cost, outcome.positions

    def column(self, name: str) -> Array:
        """A column of the tape at each decision, `(steps, episodes)`."""
        return full(self.tape, name)[:-1]

    def positions(self, name: str) -> Array:
        """A policy's hedge, or its shares left to trade, before the first trade and after each one."""
        after, config = self._positions[name], self.task.config
        if self.hedging:
            return np.r_[np.zeros_like(after[:1]), after]
        left = config.shares - after if config.side == "buy" else after
        return np.r_[np.full_like(after[:1], config.shares), left]

    def option_delta(self, *, traded: bool = False) -> Array:
        """The delta of the agent's hedge options before each decision, or once it has `traded`."""
        if self.task.instruments == 1:
            return np.zeros((self.task.clock.steps, self.count))
        options = np.array([each.held[1] for each in self._states])
        return (options[1:] if traded else options[:-1]) * self.column("option_delta")

    def trades(self, t: int, positions: Array, episodes: int) -> Array:
        """The agent's trade at step t from each position, all else as it was: `(positions, episodes)`."""
        rows = []
        for position in positions:
            batch = self._states[t].copy()
            batch.keep(np.arange(min(episodes, self.count)))
            batch.held[0] = position
            batch.place(t)
            next(rollout(batch, self.tape, self.run.agent))
            rows.append(batch.held[0] - position)
        return np.array(rows)


def validation_episodes(run: Run) -> Episodes:
    """The episodes behind the learning curve's validation scores."""
    return run.agent.episodes(run.problem.scored("validation"), "validation")
