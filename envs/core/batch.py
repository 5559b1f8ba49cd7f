"""Episodes in lockstep, and the supply of episodes that feeds them."""

from typing import Any

import numpy as np

from . import ledger
from .tape import MAX_CELLS, Array, chunks
from .task import Task


class Batch:
    """`lanes` episodes of a packed tape, from `first` on, all at the same step."""

    def __init__(self, task: Task, packed: Array, first: int, lanes: int) -> None:
        self.task, self.packed, self.first, self.t = task, packed, first, 0
        self.state = np.empty((ledger.ROWS, lanes))
        self.obs = np.empty((len(task.observation_names), lanes), np.float32)
        """The latest observations, one column per lane. Each step makes a new array."""
        task.rules.begin(task.parameters, packed, self.state, self.obs, first)

    @property
    def done(self) -> bool:
        return self.t == self.task.clock.steps

    @property
    def held(self) -> Array:
        """The position that the next trade starts from, `(instruments, lanes)`."""
        return self.state[ledger.HELD : ledger.HELD + self.task.instruments]

    def step(self, actions: Any) -> None:
        """Take one action per lane. An illegal action changes nothing."""
        task, lanes = self.task, self.state.shape[1]
        width = 1 if task.discrete else task.instruments
        given = np.asarray(actions)
        if given.shape != (lanes, width) and (width > 1 or given.shape != (lanes,)):
            raise ValueError(f"expected {width} action value(s) for each of {lanes} lanes, not {given.shape}")
        if given.dtype.kind not in "iufb":
            raise task.refuse(actions)
        self.state[ledger.ORDER : ledger.ORDER + width] = given.T
        self._advance(task.parameters, actions)

    def trade(self, target: Any) -> None:
        """Trade straight to positions that broadcast to `(instruments, lanes)`, within the rules' limits."""
        direct = self.task.parameters.copy()
        direct["action_kind"] = ledger.DIRECT
        self.state[ledger.ORDER : ledger.ORDER + self.task.instruments] = target
        self._advance(direct, target)

    def _advance(self, parameters: Array, actions: Any) -> None:
        obs = np.empty_like(self.obs)
        if not self.task.rules.step(parameters, self.packed, self.state, obs, self.t, self.first):
            raise self.task.refuse(actions)
        self.obs = obs
        self.t += 1

    def place(self, t: int, held: Any) -> None:
        """Jump to step t, holding the given positions."""
        self.t, self.held[:] = t, held
        self.task.rules.observe(self.task.parameters, self.packed, self.state, self.obs, t, self.first)

    def info(self) -> dict[str, Array]:
        rows = {"position": ledger.POSITION, "cost": ledger.COST}
        if self.task.instruments > 1:
            rows["option_position"] = ledger.SECOND
        return {name: self.state[row].copy() for name, row in rows.items()}

    def keep(self, lanes: Array) -> None:
        """Drop all lanes but these."""
        self.packed, self.first = np.ascontiguousarray(self.packed[:, :, self.first + lanes]), 0
        self.state, self.obs = self.state.take(lanes, axis=1), self.obs.take(lanes, axis=1)


class Supply:
    """Episodes in the market's order, drawn ahead in blocks that grow, so a seeded reset stays cheap."""

    def __init__(self, task: Task, lanes: int) -> None:
        if isinstance(lanes, bool) or not isinstance(lanes, int | np.integer) or lanes < 1:
            raise ValueError(f"num_envs must be a whole number above 0, not {lanes!r}")
        self._shape = (task.clock.steps + 1, len(task.columns + task.features))
        if int(lanes) * (self._shape[0] * self._shape[1] + ledger.ROWS) > MAX_CELLS:
            raise ValueError(
                f"{lanes:,} lanes x {self._shape[0]:,} prices x {self._shape[1]} columns is past the limit "
                f"of {MAX_CELLS:,} values; lower num_envs or steps"
            )
        self.task = task
        self._ahead = min(2048, chunks(2048, task.clock.steps)[0].stop)
        self.restart()

    def restart(self) -> None:
        self._block, self._used, self._drawn = np.empty((*self._shape, 0)), 0, 0

    def take(self, episodes: int, rng: np.random.Generator) -> tuple[Array, int]:
        """A packed tape, and where in it the next `episodes` episodes start."""
        if self._used + episodes > self._block.shape[2]:
            self._refill(episodes * max(1, min(7 * self._drawn, self._ahead) // episodes), rng)
        self._used += episodes
        return self._block, self._used - episodes

    def _refill(self, episodes: int, rng: np.random.Generator) -> None:
        spare = self._block.shape[2] - self._used
        block = np.empty((*self._shape, spare + episodes))
        block[:, :, :spare] = self._block[:, :, self._used :]
        for part in chunks(episodes, self.task.clock.steps):
            tape = self.task.sample(part.stop - part.start, rng, self._drawn + part.start, rich=False)
            self.task.pack(tape, block[:, :, spare + part.start : spare + part.stop])
        self._block, self._used, self._drawn = block, 0, self._drawn + episodes
