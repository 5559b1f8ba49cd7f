"""The report's figures of an order."""

from typing import cast

import numpy as np
from matplotlib.ticker import PercentFormatter

from ....envs import Liquidation
from ....envs.core.tape import Array
from ....envs.liquidation.config import LiquidationConfig
from ....envs.markets import observed_columns
from ...features.pictures import BLUE, GREY, ORANGE
from ...figures.behaviour import PATHS_CAPTION, draw_paths, policy_map
from ...figures.canvas import Panel, canvas, finish, whole_steps
from ...figures.sample import Sample
from ...rows import AGENT

PACE_CELLS = 20
"""Along each side of the map of pace."""
PACE_EPISODES = 100
"""Each cell is a mean over so many states of the market."""
QUARTILES = (0.25, 0.5, 0.75)


def inventory_paths(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    order = _order(sample)
    if "twap" not in sample.costs:
        axes.plot([0, order.steps], [order.shares, 0], ":", color=GREY, label="twap")
    draw_paths(axes, sample, {name: _shares_left(sample, name) for name in sample.costs})
    axes.set_ylabel(f"shares left to {order.side}")
    return finish(figure, "Inventory against Almgren-Chriss", PATHS_CAPTION)


def pace_map(sample: Sample) -> Panel:
    """The share of what is left that the agent trades, by step and inventory."""
    order = _order(sample)
    last_choice = max(order.steps - 2, 0)  # the last step must trade all that is left
    steps = np.linspace(0, last_choice, min(last_choice + 1, PACE_CELLS)).round().astype(int)
    step_edges = np.concatenate([[-0.5], _midpoints(steps), [last_choice + 0.5]])
    left_edges = np.linspace(0, order.shares, PACE_CELLS + 1)
    left = _midpoints(left_edges)
    traded = np.array([-sample.trades(t, left, PACE_EPISODES).mean(axis=1) for t in steps])

    figure, (axes,) = canvas()
    mesh = axes.pcolormesh(step_edges, left_edges, (traded / left).T, cmap="YlGnBu", vmin=0, rasterized=True)
    figure.colorbar(mesh, label="share of it traded", format=PercentFormatter(1))
    path = _shares_left(sample, AGENT).mean(axis=1)[: last_choice + 1]
    axes.plot(path, ".-", color=ORANGE, markersize=4, label="the agent's mean path")
    axes.set(xlabel="step", ylabel=f"shares left to {order.side}")
    whole_steps(axes)
    caption = "How much of what is left the agent trades, averaged over market states. "
    caption += "Far from its path it has had little practice."
    return finish(figure, "Policy map", caption)


def trade_map(sample: Sample) -> Panel | None:
    """The agent's trade early in the order, by what is left and by the market's first observed column."""
    observed = observed_columns(sample.task.market)
    if not observed:
        return None
    name = observed[0]
    t = sample.task.clock.steps // 4
    figure, (axes,) = canvas()
    mapped = policy_map(sample, t, sample.column(name)[t], *sample.task.limits[0])
    mapped.draw(figure, "shares traded", selling_only=True)
    axes.set(xlabel=name, ylabel=f"shares left to {_order(sample).side}")
    caption = f"The agent's mean trade at step {t}, by what is left and by the market's {name}."
    return finish(figure, f"Policy map by {name}", caption)


def has_many_orders(sample: Sample) -> bool:
    """Whether the orders come from the tape, so that they have no one size, side or window to draw."""
    return not _order(sample).is_plain


def share_paths(sample: Sample) -> Panel:
    """The share of each order that is left, over the episodes that have the longest window."""
    order = cast(Liquidation, sample.task).order(sample.tape)
    lengths = np.broadcast_to(order.end - order.first, (1, sample.count))[0]
    longest = lengths == lengths.max()
    paths = {}
    for name in sample.costs:
        owned = sample.positions(name) / order.shares
        paths[name] = np.where(order.side < 0, 1 - owned, owned)[:, longest]
    figure, (axes,) = canvas()
    draw_paths(axes, sample, paths)
    axes.set_ylabel("share of the order left")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return finish(figure, "Inventory of the longest orders", PATHS_CAPTION)


def pace_by_market(sample: Sample) -> Panel | None:
    """The agent's slices against its plan's, by the market's first observed column."""
    observed = observed_columns(sample.task.market)
    held = sample.held()
    is_free = (sample.column("allowance") > 0) & (sample.column("steps_left") > 1) & (held[:-1] > 0)
    if not observed or not is_free.any():
        return None
    planned = held[:-1] / (1 + np.exp(-sample.column("pace")))
    multiple = -np.diff(held, axis=0)[is_free] / planned[is_free]
    state = sample.column(observed[0])[is_free]
    groups = np.array_split(np.argsort(state), min(PACE_CELLS, len(state)))
    centres = [np.median(state[group]) for group in groups]
    low, middle, high = np.transpose([np.quantile(multiple[group], QUARTILES) for group in groups])

    figure, (axes,) = canvas()
    axes.fill_between(centres, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(centres, middle, color=BLUE, label=AGENT)
    axes.axhline(1, linestyle=":", color=GREY, label="the plan")
    axes.set(xlabel=observed[0], ylabel="slice, as a multiple of the plan's")
    caption = "The plan follows the volume profile and the order's urgency. "
    caption += "The line is the agent's median slice against it, and the shading holds half of them."
    return finish(figure, f"Pace by {observed[0]}", caption)


def _order(sample: Sample) -> LiquidationConfig:
    return cast(LiquidationConfig, sample.task.config)


def _shares_left(sample: Sample, policy: str) -> Array:
    """Before the first trade and after each one, `(steps + 1, episodes)`."""
    order = _order(sample)
    positions = sample.positions(policy)
    return order.shares - positions if order.side == "buy" else positions


def _midpoints(edges: Array) -> Array:
    return (edges[1:] + edges[:-1]) / 2
