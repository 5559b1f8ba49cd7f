"""Play what an induction found: look up the best trades at the nodes nearby, and blend them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...envs.core.batch import Batch
from ...envs.core.compiled import kernel
from ...envs.core.tape import Array, Tape
from .lattice import Lattice, Solvable, has_tickets


class Trades(NamedTuple):
    """One step's best trades."""

    sizes: Array
    """Signed, in single precision, `(states, positions, costs)`."""
    origins: Array
    """The cost so far that each state and position's first cost stands for, `(states, positions)`."""

    @classmethod
    def at_any_cost(cls, sizes: Array) -> "Trades":
        """From `(states, positions)`, where the cost so far does not matter."""
        return cls(np.ascontiguousarray(sizes[..., None], np.float32), np.zeros(sizes.shape))


@dataclass(frozen=True)
class TradeTable:
    """A policy that sees the market's state, the position and the cost so far."""

    task: Solvable
    lattice: Lattice
    grid: Array
    steps: list[Trades]
    """For each step before the task's last trade."""
    cost_spacing: float = 1.0

    def targets(self, tape: Tape, t: int, held: Array) -> Array:
        """As a `Rule`, where neither the cost so far nor a push matters."""
        return self._targets(t, self.lattice.locate(tape, t), held, 0.0)

    def take_step(self, batch: Batch, tape: Tape) -> None:
        push = self.lattice.push
        state = push.locate(batch.state) if push else self.lattice.locate(tape, batch.t)
        batch.trade(self._targets(batch.t, state, batch.held, batch.cost))

    def _targets(self, t: int, state: Array, held: Array, cost: Array | float) -> Array:
        if t >= len(self.steps):
            return np.zeros_like(held[0])
        place = np.empty((3, held.shape[1]))
        place[0] = state
        place[1] = held[0]
        place[2] = cost
        targets = np.empty(held.shape[1])
        spacings = (float(self.grid[1] - self.grid[0]), self.cost_spacing)
        _blend(*self.steps[t], float(self.grid[0]), spacings, has_tickets(self.task), place, targets)
        return targets


@kernel
def _blend(
    sizes: Array,
    origins: Array,
    first: float,
    spacings: tuple[float, float],
    tickets: bool,
    place: Array,
    targets: Array,
) -> None:
    """Interpolate linearly. With tickets, a sliver of a trade would be costly, so the nodes vote instead."""
    states, positions, costs = sizes.shape
    spacing, cost_spacing = spacings
    for n in range(targets.size):
        state = place[0, n]
        held = place[1, n]
        position = min(max((held - first) / spacing, 0.0), positions - 1)
        trade = 0.0
        votes = 0.0
        voted_target = 0.0
        for s in range(int(state), min(int(state) + 2, states)):
            for i in range(int(position), min(int(position) + 2, positions)):
                nearness = (1 - abs(state - s)) * (1 - abs(position - i))
                cost = min(max((place[2, n] - origins[s, i]) / cost_spacing, 0.0), costs - 1)
                for c in range(int(cost), min(int(cost) + 2, costs)):
                    weight = nearness * (1 - abs(cost - c))
                    size = sizes[s, i, c]
                    trade += weight * size
                    if tickets and size != 0:
                        votes += weight
                        voted_target += weight * (first + i * spacing + size)
        if tickets:
            targets[n] = voted_target / votes if votes > 0.5 else held
        else:
            targets[n] = held + trade
