"""The report's figures of how an agent works an order in a book."""

from typing import NamedTuple

import numpy as np
from matplotlib.ticker import PercentFormatter

from ....envs.core.tape import Array
from ...features.pictures import BLUE, GREY, ORANGE
from ...figures.behaviour import PATHS_CAPTION, draw_paths
from ...figures.canvas import GREEN, Panel, canvas, finish, whole_steps
from ...figures.sample import Sample

IMBALANCE_EDGES = np.linspace(-1, 1, 9)
FEWEST_DECISIONS = 20
"""In a bin of imbalance, for it to be drawn."""


class _Lots(NamedTuple):
    """The agent's lots at the start and after each step, `(steps + 1, episodes)`."""

    passive: Array
    at_market: Array
    resting: Array
    left: Array


def _lots(sample: Sample) -> _Lots:
    left = sample.held()
    passive = np.array([state.outcome.passive for state in sample.states])
    resting = np.array([state.outcome.resting for state in sample.states])
    return _Lots(passive, left[0] - left - passive, resting, left)


def lots_left(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    paths = {}
    for name in sample.costs:
        positions = sample.positions(name)
        paths[name] = np.abs(positions - positions[-1])
    draw_paths(axes, sample, paths)
    axes.set(xlabel="step", ylabel="lots left to trade")
    return finish(figure, "Lots left", PATHS_CAPTION)


def whereabouts(sample: Sample) -> Panel:
    lots = _lots(sample)
    parts = {
        "filled as a maker": lots.passive,
        "traded at market": lots.at_market,
        "resting": lots.resting,
        "held back": lots.left - lots.resting,
    }
    figure, (axes,) = canvas()
    means = [part.mean(axis=1) for part in parts.values()]
    axes.stackplot(range(len(lots.left)), means, labels=list(parts), colors=[GREEN, ORANGE, BLUE, GREY])
    axes.set(xlabel="step", ylabel="lots")
    axes.margins(0)
    whole_steps(axes)
    caption = "The agent's lots after each step, on average. The last step includes the forced trade."
    return finish(figure, "Where the lots are", caption)


def by_imbalance(sample: Sample) -> Panel | None:
    """What became of the lots left in each step but the last, by the imbalance that the agent saw."""
    lots = _lots(sample)
    left = lots.left[:-2]
    is_open = left > 0
    imbalance = np.array([state.seen.imbalance for state in sample.states])[:-2][is_open]
    decisions = np.histogram(imbalance, IMBALANCE_EDGES)[0]
    is_drawn = decisions >= FEWEST_DECISIONS
    if not is_drawn.any():
        return None
    middles = (IMBALANCE_EDGES[1:] + IMBALANCE_EDGES[:-1]) / 2
    figure, (axes,) = canvas()
    for label, traded, colour in (
        ("filled as a maker", lots.passive, GREEN),
        ("traded at market", lots.at_market, ORANGE),
    ):
        shares = np.diff(traded[:-1], axis=0)[is_open] / left[is_open]
        sums = np.histogram(imbalance, IMBALANCE_EDGES, weights=shares)[0]
        axes.plot(middles[is_drawn], sums[is_drawn] / decisions[is_drawn], "o-", color=colour, label=label)
    axes.set(xlabel="imbalance, in the agent's favour", ylabel="of the lots left")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    caption = "What traded in the next step. To the left, the price is likely to move against the agent."
    return finish(figure, "Trades by imbalance", caption)
