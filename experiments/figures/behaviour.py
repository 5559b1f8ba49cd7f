"""Figures of what an agent does in any task: its paths, and its policy as a map."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...envs.core.tape import Array
from ...envs.markets import observed_columns
from ..features.pictures import BLUE
from ..rows import AGENT
from .canvas import Panel, canvas, colour, finish, whole_steps
from .sample import Sample

PATHS_CAPTION = "Each policy's mean path. The shading holds 90% of the agent's paths."
SHADED = (0.05, 0.95)
BULK = (0.005, 0.995)
"""The quantiles between which a map is drawn."""
MAP_EPISODES = 800
MAP_POSITIONS = 41
MOST_BINS = 30
EPISODES_PER_BIN = 8
LONE_BIN = np.array([-0.05, 0.05])
"""The edges about a state that never varies."""
DOTS = 150


def position_paths(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    draw_paths(axes, sample, {name: sample.positions(name) for name in sample.costs})
    axes.set_ylabel("position")
    return finish(figure, "Positions", PATHS_CAPTION)


def draw_paths(axes: Axes, sample: Sample, paths: dict[str, Array]) -> None:
    """Each policy's mean path, and the spread of the agent's. Paths are `(steps + 1, episodes)`."""
    low, high = np.quantile(paths[AGENT], SHADED, axis=1)
    axes.fill_between(range(len(low)), low, high, color=BLUE, alpha=0.15, linewidth=0)
    for name, path in paths.items():
        line = "-" if name == AGENT else "--"
        width = 2.4 if name == AGENT else 1.3
        axes.plot(path.mean(axis=1), line, color=colour(sample, name), linewidth=width, label=name)
    axes.set_xlabel("trades made")
    whole_steps(axes)


class PolicyMap(NamedTuple):
    """The agent's mean trade at one step, by its position and by one number of the market's.

    Attributes:
        state, held: that number and the position in each episode, `(episodes,)`.
        state_edges, position_edges: of the cells.
        trades: `(positions, bins of the state)`.
    """

    state: Array
    held: Array
    state_edges: Array
    position_edges: Array
    trades: Array

    def draw(self, figure: Figure, label: str, *, selling_only: bool = False) -> None:
        """Buying is blue and selling red or, with `selling_only`, more selling is darker."""
        axes = figure.axes[0]
        cells = (self.state_edges, self.position_edges)
        if selling_only:
            mesh = axes.pcolormesh(*cells, -self.trades, cmap="YlGnBu", vmin=0, rasterized=True)
        else:
            reach = np.abs(self.trades).max() or 1
            mesh = axes.pcolormesh(*cells, self.trades, cmap="RdBu", vmin=-reach, vmax=reach, rasterized=True)
        figure.colorbar(mesh, label=label)
        some = np.linspace(0, len(self.state) - 1, DOTS).astype(int)
        reached = (self.state[some], self.held[some])
        axes.plot(*reached, ".", color="black", markersize=2, alpha=0.5, label="states that it reached")
        axes.set(xlim=self.state_edges[[0, -1]], ylim=self.position_edges[[0, -1]])


def policy_map(sample: Sample, t: int, state: Array, low: float, high: float) -> PolicyMap:
    """Ask the agent at step t, from positions between `low` and `high`. `state` is `(episodes,)`."""
    state = state[:MAP_EPISODES]
    positions = np.linspace(low, high, MAP_POSITIONS)
    midpoints = (positions[1:] + positions[:-1]) / 2
    position_edges = np.concatenate([[low], midpoints, [high]])
    state_edges, trades = _binned(state, sample.trades(t, positions, MAP_EPISODES))
    return PolicyMap(state, sample.held()[t, :MAP_EPISODES], state_edges, position_edges, trades)


def trade_map(sample: Sample) -> Panel | None:
    """The agent's trade halfway through, by its position and by the market's first observed column."""
    observed = observed_columns(sample.task.market)
    if not observed:
        return None
    name = observed[0]
    t = sample.task.clock.steps // 2
    figure, (axes,) = canvas()
    policy_map(sample, t, sample.column(name)[t], *sample.task.limits[0]).draw(figure, "bought")
    axes.set(xlabel=name, ylabel="position before the trade")
    caption = f"The agent's mean trade at step {t}: blue buys and red sells."
    return finish(figure, f"Policy map by {name}", caption)


def _binned(state: Array, values: Array) -> tuple[Array, Array]:
    """Edges of bins of about equal counts over the state's bulk, and each row's mean within them."""
    count = int(np.clip(len(state) // EPISODES_PER_BIN, 2, MOST_BINS))
    edges = np.unique(np.quantile(state, np.linspace(*BULK, count), method="nearest"))
    if len(edges) < 2:
        edges = edges[0] + LONE_BIN
    bin_of = np.searchsorted(edges[1:-1], state, "right")
    member = bin_of[:, None] == np.arange(len(edges) - 1)
    return edges, values @ member / member.sum(axis=0)
