"""What a batch of paths teaches `fitted-q` about every position, and the Bellman targets that follow."""

from typing import NamedTuple

import numpy as np

from ...envs.core import planning
from ...envs.core.batch import Batch
from ...envs.core.objectives import step_charge
from ...envs.core.tape import Array, Tape
from ..optima.bellman import best_trades, padded
from .grid import PlannableTask
from .model import Model


class Lessons(NamedTuple):
    """A run of `steps` market moves, and the decisions before and after each.

    Attributes:
        obs: `(observations, steps + 1, episodes)`.
        scales: the true cost scales, `(COST_TERMS, steps + 1, episodes)`.
        pnl: of holding each node over each move, `(nodes, steps, episodes)`.
        cost: the same as a cost, with the per-step penalty and less any noise known to have zero mean.
    """

    obs: Array
    scales: Array
    pnl: Array
    cost: Array

    def episodes(self, which: slice) -> "Lessons":
        return Lessons._make(each[..., which] for each in self)

    def move(self, t: int) -> "Lessons":
        """Only the move from step t to the next."""
        both_ends = slice(t, t + 2)
        start = slice(t, t + 1)
        return Lessons(
            self.obs[:, both_ends], self.scales[:, both_ends], self.pnl[:, start], self.cost[:, start]
        )


def read_lessons(task: PlannableTask, tape: Tape, nodes: Array) -> Lessons:
    """The lessons of a prepared `tape` up to the last trade, for positions `(instruments, nodes)`."""
    moves = task.last_trade
    unit = np.float32(task.cost_unit)
    held = nodes.T.astype(np.float32)

    before = {name: tape[name][:moves] for name in task.columns}
    after = {name: tape[name][1 : moves + 1] for name in task.columns}
    base, gain = planning.exposure(task, before, after)
    pnl = base.astype(np.float32) / unit + np.tensordot(held, gain.astype(np.float32) / unit, 1)

    penalty = np.float32(task.penalty)
    cost = step_charge(0.0, pnl, float(penalty * unit))
    if task.config.control_variate:
        before = {name: column.astype(np.float32) for name, column in before.items()}
        exposure = planning.price_exposure(task, before, held.T[:, :, None, None])
        penalty_noise = exposure * (penalty / unit * before["excess_variance"])
        cost += exposure * (before["shock"] / unit - penalty_noise)

    scales = padded(task.cost_scales(tape)[:, : moves + 1], np.float32)
    return Lessons(_observations(task, tape), scales, pnl, cost)


def _observations(task: PlannableTask, tape: Tape) -> Array:
    """Those of an agent that never trades. The market's own are the same whatever is traded."""
    batch = Batch(task, task.pack(tape))
    seen = [batch.obs]
    for _ in range(task.last_trade):
        batch.trade(batch.held)
        seen.append(batch.obs)
    return np.stack(seen, axis=1)


def targets(model: Model, lessons: Lessons, values: Array, scales: Array, *, final: bool = True) -> Array:
    """For each move: its cost, plus the best trade after it, plus the value after that trade.

    Args:
        model: gives the grid and the price of variance.
        lessons: of `steps` moves.
        values: the present guesses, `(heads, nodes, steps + 1, episodes)`.
        scales: the guessed cost scales, which broadcast to `(COST_TERMS, steps + 1, episodes)`.
        final: whether the trade after the last move is the forced one, to no position.

    Returns:
        What the values before each move should be, `(heads, nodes, steps, episodes)`.
    """
    grid = model.grid
    nodes, steps, episodes = lessons.pnl.shape
    next_values = values[:, :, 1:].reshape(len(values), nodes, -1)
    next_scales = np.broadcast_to(scales[:, 1:], (len(scales), steps, episodes))
    next_scales = model.plausible(next_scales.reshape(len(scales), -1))

    next_mean = grid.spline @ next_values[0]
    if model.has_variance:
        next_variance = grid.spline @ next_values[1]
        price = np.float32(model.aversion.price)
        least, chosen = best_trades(next_mean + price * next_variance, next_scales, grid.node_terms)
        chosen_variance = np.take_along_axis(next_variance, chosen, axis=0)
        to_go = np.array([least - price * chosen_variance, chosen_variance])
    else:
        to_go, _ = best_trades(next_mean, next_scales, grid.node_terms)
    to_go = to_go.reshape(-1, nodes, steps, episodes)

    mean = to_go[0]
    if final:
        to_go[:, :, -1] = 0
        mean[:, -1] = grid.final_terms[:, :, 0].T @ lessons.scales[:, -1]
    if model.has_variance:  # the law of total variance
        surprise = mean - lessons.pnl - values[0, :, :-1]
        to_go[1] += surprise**2
    mean += lessons.cost
    return to_go
