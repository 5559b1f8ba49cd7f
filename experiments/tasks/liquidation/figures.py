"""The report's figures of an order."""

from typing import cast

import numpy as np
from matplotlib.ticker import PercentFormatter

from ....envs.core.tape import Array
from ....envs.liquidation.config import LiquidationConfig
from ....envs.markets import observed_columns
from ...features.pictures import GREY, ORANGE
from ...figures.behaviour import PATHS_CAPTION, draw_paths, policy_map
from ...figures.canvas import Panel, canvas, finish, whole_steps
from ...figures.sample import Sample
from ...rows import AGENT

PACE_CELLS = 20
"""Along each side of the map of pace."""
PACE_EPISODES = 100
"""Each cell is a mean over so many states of the market."""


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


def _order(sample: Sample) -> LiquidationConfig:
    return cast(LiquidationConfig, sample.task.config)


def _shares_left(sample: Sample, policy: str) -> Array:
    """Before the first trade and after each one, `(steps + 1, episodes)`."""
    order = _order(sample)
    positions = sample.positions(policy)
    return order.shares - positions if order.side == "buy" else positions


def _midpoints(edges: Array) -> Array:
    return (edges[1:] + edges[:-1]) / 2
