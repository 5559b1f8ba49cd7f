"""A quick, rough solution that says where the cost is heading and how widely it scatters.

It takes at each step the node with the least mean + aversion x variance of the cost to go. The exact
solver lays its grid of costs around that mean, in units of that scatter.
"""

from typing import NamedTuple

import numpy as np

from ...envs.core.tape import Array
from .lattice import ROUNDING, Branches, Lattice, Solvable, at_opening, position_limits
from .push import recovered


class Moments(NamedTuple):
    """Of the cost to go, each `(states, positions)`."""

    mean: Array
    variance: Array


class Means(NamedTuple):
    """The mean cost to go at each point of one step, `(states, positions)`."""

    before_trade: Array
    before_move: Array
    before_news: Array


class Guide(NamedTuple):
    steps: list[Means]
    """For each step before the task's last trade."""
    closing: Array
    """The mean cost of that last trade."""
    mean: float
    spread: float
    """The mean and the s.d. of an episode's cost."""


class TradeCosts:
    """The cost of every trade between the nodes of a grid, from the task's own step."""

    def __init__(self, task: Solvable, lattice: Lattice, grid: Array) -> None:
        self._terms = task.cost_terms(grid[None], grid[None])
        self._scales = task.cost_scales(lattice.columns)
        self._pushed = lattice.push.costs(grid) if lattice.push else None
        self.closing = self.at(task.last_trade)[:, :, np.abs(grid).argmin()]
        """Of the last trade, to zero, `(true states, held)`."""

    def at(self, t: int) -> Array:
        """`(true states, held, targets)`."""
        costs = np.tensordot(self._scales[:, t].T, self._terms, axes=1)
        return costs if self._pushed is None else costs + self._pushed


def guide(task: Solvable, lattice: Lattice, grid: Array, aversion: float) -> Guide:
    """Follow mean + `aversion` x variance, in currency, back from the last trade."""
    costs = TradeCosts(task, lattice, grid)
    truth = lattice.truth
    low, high = position_limits(task)
    slack = ROUNDING * (high - low)
    barred = np.where((grid < low - slack) | (grid > high + slack), np.inf, 0.0)

    to_go = _before(truth, costs.closing[truth.leads_to], np.zeros_like(costs.closing))
    closing = to_go.mean
    recovery = lattice.push.recovery(grid) if lattice.push else None
    steps = []
    for t in reversed(range(task.last_trade)):
        if recovery is None:
            informed = _before(lattice.news, to_go.mean[lattice.news.leads_to], to_go.variance)
        else:
            informed = Moments(recovered(recovery, to_go.mean), recovered(recovery, to_go.variance))
        outcomes = informed.mean[lattice.moves.leads_to] - lattice.exposure(t).pnl(grid)
        moved = _before(lattice.moves, outcomes, informed.variance)

        trade = costs.at(t)
        charge = trade + (moved.mean + aversion * moved.variance)[:, None]
        if lattice.hides_state:
            charge = truth.expected(charge.reshape(len(charge), -1)).reshape(-1, *charge.shape[1:])
        charge += barred
        target = charge.argmin(axis=2)
        true_state = truth.leads_to[..., None]
        outcomes = trade[true_state, np.arange(len(grid)), target] + moved.mean[true_state, target]
        to_go = _moments(truth.chance, outcomes, moved.variance[true_state, target])
        steps.append(Means(to_go.mean, moved.mean, informed.mean))

    at_start = (at_opening(task, grid, part)[:, None, None] for part in to_go)
    mean, variance = _moments(lattice.start[:, None], *at_start)
    return Guide(steps[::-1], closing, mean.item(), variance.item() ** 0.5)


def _before(event: Branches, outcomes: Array, variance: Array) -> Moments:
    """From each branch's mean, `(branches, states, positions)`, and the variance in each state led to."""
    mean, scatter = _moments(event.chance, outcomes, 0.0)
    return Moments(mean, scatter + event.expected(variance))


def _moments(chance: Array, means: Array, variances: Array | float) -> Moments:
    """The law of total variance, over the first axis."""
    mean = np.einsum("bs,bsp->sp", chance, means)
    return Moments(mean, np.einsum("bs,bsp->sp", chance, (means - mean) ** 2 + variances))
