"""The positions that `fitted-q` plans over, and what it costs to trade between them."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...envs import Task
from ...envs.core.planning import Plannable
from ...envs.core.tape import Array
from ..optima.bellman import padded

COST_TERMS = 3
"""A trade costs the sum of so many terms, each times a scale that the market sets. `padded` fills them up."""


class PlannableTask(Task, Plannable):
    """The type of a task that is also `Plannable`, for annotations."""


class Axis(NamedTuple):
    """For one instrument: how many `nodes` W is learned at, among how many `points` of the fine grid."""

    nodes: int
    points: int


class PositionGrid(NamedTuple):
    """With several instruments, nodes and points are every combination of the axes' own.

    Attributes:
        limits: each instrument's lowest and highest position, `(instruments, 2)`.
        grid: the points, from 0 at the lower limit to 1 at the upper, `(instruments, points)`.
        nodes: the nodes, in shares or options, `(instruments, nodes)`.
        spline: carries values at the nodes to the points, `(points, nodes)`.
        terms: the cost terms of a trade from a point to a point, `(COST_TERMS, points, points)`.
        node_terms: from a node to a point, `(COST_TERMS, nodes, points)`.
        final_terms: from a node to no position, `(COST_TERMS, nodes, 1)`.
    """

    limits: Array
    grid: Array
    nodes: Array
    spline: Array
    terms: Array
    node_terms: Array
    final_terms: Array


def position_grid(task: PlannableTask, axes: Sequence[Axis]) -> PositionGrid:
    """The grid between the limits of `task`, with one of `axes` for each instrument."""
    from scipy.interpolate import CubicSpline

    point_lines = []
    node_lines = []
    splines = []
    for (low, high), axis in zip(task.limits, axes, strict=True):
        line = np.linspace(low, high, axis.points)
        knots = line[np.rint(np.linspace(0, axis.points - 1, axis.nodes)).astype(int)]
        point_lines.append(line)
        node_lines.append(knots)
        splines.append(CubicSpline(knots, np.eye(axis.nodes))(line))
    points = _combinations(point_lines)
    nodes = _combinations(node_lines)

    def cost_terms(held: Array, target: Array) -> Array:
        return padded(task.cost_terms(held, target) / task.cost_unit, np.float32)

    return PositionGrid(
        limits=task.limits,
        grid=(points - task.limits[:, :1]) / np.diff(task.limits),
        nodes=nodes,
        spline=reduce(np.kron, splines).astype(np.float32),
        terms=cost_terms(points, points),
        node_terms=cost_terms(nodes, points),
        final_terms=cost_terms(nodes, np.zeros((len(axes), 1))),
    )


def _combinations(lines: list[Array]) -> Array:
    return np.reshape(np.meshgrid(*lines, indexing="ij"), (len(lines), -1))
