"""What a batch of paths teaches `fitted-q` about every position, and the targets that follow."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.tape import Array, Tape
from ..optima.bellman import best_trades, padded


class Lessons(NamedTuple):
    """The last two axes are the step, up to the last trade, and the episode. Money is in cost units."""

    obs: Array
    scales: Array
    pnl: Array
    """Of holding each node over each step."""
    cost: Array
    """The same as a cost, with the per-step penalty and less any noise known to have zero mean."""

    def episodes(self, which: slice) -> "Lessons":
        return Lessons(*(each[..., which] for each in self))

    def step(self, t: int) -> "Lessons":
        return Lessons(*(each[:, t : t + (2 if k < 2 else 1)] for k, each in enumerate(self)))


def geometry(task: Task) -> tuple[list[int], dict[str, Array]]:
    """The fine grid's points on each axis, and the arrays that tie it to the nodes and to the cost rules.

    `grid` (as shares of the range) and `nodes` are `(instruments, n)`; `spline` carries values at the nodes
    to the grid; the `terms` price a trade from the grid, from a node, and from a node to nothing.
    """
    from scipy.interpolate import CubicSpline

    steps = task.clock.steps
    shape = [(13, 61)] if task.instruments == 1 else [(9, 33), (7, 25)]
    if task.name == "liquidation":  # a grid that holds TWAP
        shape = [(11, steps * math.ceil(200 / steps) + 1)]
    lines, knots, splines = [], [], []
    for (low, high), (count, points) in zip(task.limits, shape, strict=True):
        lines.append(np.linspace(low, high, points))
        knots.append(lines[-1][np.rint(np.linspace(0, points - 1, count)).astype(int)])
        splines.append(CubicSpline(knots[-1], np.eye(count))(lines[-1]))
    grid, nodes = (np.reshape(np.meshgrid(*axes, indexing="ij"), (len(shape), -1)) for axes in (lines, knots))
    trades = {"terms": (grid, grid), "node_terms": (nodes, grid), "final_terms": (nodes, 0 * grid[:, :1])}
    arrays = {
        name: padded(task.cost_terms(*ends) / task.cost_unit, np.float32) for name, ends in trades.items()
    }
    arrays |= {"grid": (grid - task.limits[:, :1]) / np.diff(task.limits), "limits": task.limits}
    arrays |= {"nodes": nodes, "spline": reduce(np.kron, splines).astype(np.float32)}
    return [points for _, points in shape], arrays


def read(task: Task, tape: Tape, nodes: Array) -> Lessons:
    """The lessons of a prepared tape."""
    last, unit = task.last_trade, np.float32(task.cost_unit)
    batch = Batch(task, task.pack(tape), 0, tape["price"].shape[1])
    seen = [batch.obs]
    for _ in range(last):  # the market's observations are the same whatever is traded
        batch.trade(batch.held)
        seen.append(batch.obs)
    now, then = ({name: tape[name][t : last + t] for name in task.columns} for t in (0, 1))
    base, gain = (each.astype(np.float32) / unit for each in task.exposure(now, then, np.arange(last)))
    now, held = {name: column.astype(np.float32) for name, column in now.items()}, nodes.T.astype(np.float32)
    pnl = base + np.tensordot(held, gain, 1)
    penalty = np.float32(task.penalty)
    cost = pnl * (penalty * unit * pnl - 1)
    if task.config.control_variate:
        exposure = task.price_exposure(now, held[:, :, None, None])
        cost += exposure * (now["shock"] / unit - exposure * (penalty / unit * now["excess_variance"]))
    scales = padded(task.cost_scales(tape)[:, : last + 1], np.float32)
    return Lessons(np.stack(seen, axis=1), scales, pnl, cost)


def plausible(arrays: dict[str, Array], scales: Array) -> Array:
    """Predicted cost scales, kept above a floor: one near zero would make a huge trade look free."""
    return np.maximum(scales, arrays["least_scales"])


def targets(arrays: dict[str, Array], lessons: Lessons, guess: Array, *, final: bool = True) -> Array:
    """One-step targets for the values at every step but the last, given `guess`, the present ones.

    The values are the mean cost to go at each node; for a terminal objective, its variance at each node;
    and the three cost scales. With `final`, the last step is the one that trades everything away.
    """
    nodes, steps, episodes = lessons.pnl.shape
    ahead, both = guess[:, 1:].reshape(len(guess), -1), len(guess) > nodes + 3
    value, scales = arrays["spline"] @ ahead[:nodes], plausible(arrays, ahead[-3:])
    if both:
        variance, aversion = arrays["spline"] @ ahead[nodes:-3], np.float32(arrays["aversion"][0])
        least, chosen = best_trades(value + aversion * variance, scales, arrays["node_terms"])
        variance = np.take_along_axis(variance, chosen, axis=0)
        to_go = np.array([least - aversion * variance, variance])
    else:
        to_go = best_trades(value, scales, arrays["node_terms"])[0]
    to_go = to_go.reshape(-1, nodes, steps, episodes)
    if final:
        to_go[:, :, -1] = 0
        to_go[0, :, -1] = arrays["final_terms"][:, :, 0].T @ lessons.scales[:, -1]
    if both:  # the law of total variance
        to_go[1] += (to_go[0] - lessons.pnl - guess[:nodes, :-1]) ** 2
    to_go[0] += lessons.cost
    return np.concatenate([*to_go, lessons.scales[:, :-1]])
