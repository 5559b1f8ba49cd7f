"""From `fitted-q`'s coefficients to an action: the trade whose cost, plus the value after it, is least."""

import numpy as np

from ...envs.core.tape import Array
from ..optima.bellman import best_trade
from .basis import Basis, Outputs
from .between import best_hedge
from .model import Model, by_name
from .positions import Seen

CHUNK_ROWS = 8192
"""Rows are taken so many at a time, which keeps the network's layers in the CPU's cache."""
MAX_TILT = 3
"""The stance moves the price of variance by at most e to this power, either way."""


def act(model: Model, obs: Array) -> Array:
    """Actions from -1 to 1, `(rows, instruments)`, for `(rows, observations)`."""
    actions = []
    for start in range(0, len(obs), CHUNK_ROWS):
        chunk = np.asarray(obs[start : start + CHUNK_ROWS].T, np.float32)
        actions.append(choose(model, chunk, model.outputs(chunk)))
    return np.concatenate(actions)


def choose(model: Model, obs: Array, outputs: Outputs) -> Array:
    """Actions from -1 to 1, `(rows, instruments)`, for `(observations, rows)` and the model's `outputs`."""
    layout = model.layout
    seen = by_name(model.names, obs)
    held = np.clip([seen[name] for name in layout.held], 0, 1)
    places = np.rint(held * (np.array(layout.points)[:, None] - 1)).astype(int)
    held_point = np.asarray(np.ravel_multi_index(tuple(places), layout.points))

    if model.has_variance:
        at_nodes = _risk_adjusted(model, seen, outputs.coefficients, held_point)
    else:
        (at_nodes,) = model.basis(obs).values(outputs.coefficients)
    scales = model.plausible(outputs.scales)
    if layout.between_points:
        target = best_hedge(model.grid, model.grid.spline @ at_nodes, scales, held, held_point)
    else:
        at_points = at_nodes.T @ model.grid.spline.T
        chosen = best_trade(at_points, scales, model.grid.terms, held_point)
        # Staying at the nearest point means no trade at all, not a small one onto the grid.
        target = np.where(chosen == held_point, held, model.grid.grid[:, chosen])
    share = model.kind.action_share(held, target)
    return np.clip(2 * share - 1, -1, 1).T.astype(np.float32)


def _risk_adjusted(model: Model, seen: Seen, coefficients: Array, held_point: Array) -> Array:
    """Mean + price x variance of the cost to go, `(nodes, rows)`, corrected by the stance."""
    aversion = model.aversion
    stance = model.stance
    if stance.caution:
        seen = model.kind.cautious(seen, stance.caution)
    basis = Basis(model.kind.shapes(model.grid, seen), model.learned.mix, held_point.shape)
    mean, variance = basis.values(coefficients)

    forecast = seen["cost"] + np.einsum("rn,nr->r", model.grid.spline[held_point], mean)
    lean = stance.lean * (forecast - aversion.expected_cost) / aversion.deviation
    tilt = stance.boost + stance.ageing * seen["time_left"] - lean
    price = aversion.price * np.exp(np.clip(tilt, -MAX_TILT, MAX_TILT))
    return mean + price * variance
