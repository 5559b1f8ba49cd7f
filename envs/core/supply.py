"""The supply of episodes that feeds an env."""

import numpy as np

from .tape import MAX_CELLS, Array, Tape, chunks
from .task import Task

_MOST_AHEAD = 2048  # episodes: enough for array speed
_GROWTH = 7  # each block is this many times all that was drawn before, so a seeded reset stays cheap


class Supply:
    """Episodes in the market's order, drawn ahead in blocks."""

    def __init__(self, task: Task, lanes: int) -> None:
        if isinstance(lanes, bool) or not isinstance(lanes, int | np.integer) or lanes < 1:
            raise ValueError(f"num_envs must be a whole number above 0, not {lanes!r}")
        prices = task.clock.steps + 1
        columns = len(task.columns + task.features)
        if int(lanes) * (prices * columns + task.layout.rows) > MAX_CELLS:
            raise ValueError(
                f"{lanes:,} lanes x {prices:,} prices x {columns} columns is past the limit "
                f"of {MAX_CELLS:,} values; lower num_envs or steps"
            )
        self.task = task
        self._most_ahead = chunks(_MOST_AHEAD, task.clock.steps)[0].stop
        self._empty = np.empty((prices, columns, 0))
        self._restart(None)

    def take(self, episodes: int, rng: np.random.Generator) -> tuple[Array, int]:
        """A packed tape, and where in it the next `episodes` episodes start.

        A new generator starts the supply afresh: what the old one drew ahead is thrown away.
        """
        if rng is not self._rng:
            self._restart(rng)
        if self._used + episodes > self._block.shape[2]:
            ahead = min(_GROWTH * self._drawn, self._most_ahead)
            self._refill(episodes * max(1, ahead // episodes), rng)
        self._used += episodes
        return self._block, self._used - episodes

    def take_on_terms(self, episodes: int, rng: np.random.Generator, chosen: Tape) -> tuple[Array, int]:
        """As `take`, with the same market, but on the terms that `Draws.chosen` gives."""
        block, first = self.take(episodes, rng)
        if not chosen:
            return block, first
        tape = {name: column[:, first : first + episodes] for name, column in self._drawn_ahead.items()}
        tape |= {name: np.where(np.isnan(values), tape[name], values) for name, values in chosen.items()}
        return self.task.pack(self._prepared(tape)), 0

    def _prepared(self, tape: Tape) -> Tape:
        return self.task.prepare(tape | self.task.market_under_terms(tape), rich=False)

    def _restart(self, rng: np.random.Generator | None) -> None:
        self._rng = rng
        self._block = self._empty
        self._drawn_ahead: Tape = {}
        """With drawn terms: the block's episodes as `Task.sample_market` gave them."""
        self._used = 0
        self._drawn = 0

    def _forget_used(self) -> None:
        """This frees their memory for the next episodes, while it is still in the processor's cache."""
        self._drawn_ahead = {name: column[:, self._used :] for name, column in self._drawn_ahead.items()}
        self._block = self._block[:, :, self._used :].copy()
        self._used = 0

    def _refill(self, episodes: int, rng: np.random.Generator) -> None:
        if self._used:
            self._forget_used()
        prices, columns, spare = self._block.shape
        block = np.empty((prices, columns, spare + episodes))
        if spare:
            block[:, :, :spare] = self._block
        parts = [self._drawn_ahead]
        for part in chunks(episodes, prices - 1):
            count = part.stop - part.start
            if self.task.draws:
                drawn = self.task.sample_market(count, rng, self._drawn + part.start)
                parts.append({name: np.broadcast_to(own, (len(own), count)) for name, own in drawn.items()})
                tape = self._prepared(drawn)
            else:
                tape = self.task.sample(count, rng, self._drawn + part.start, rich=False)
            self.task.pack(tape, block, spare + part.start)
        if self.task.draws:
            self._drawn_ahead = {
                name: np.hstack([part[name] for part in parts if part]) for name in parts[-1]
            }
        self._block = block
        self._drawn += episodes
