"""The look that all of a report's figures share."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, ScalarFormatter

from ..features.pictures import BLUE, GREY, ORANGE
from ..rows import AGENT, OPTIMAL
from .sample import Sample

GREEN = "#009e73"
INK = "#444444"
LARGE_TICK = 10_000
SIZE = (4.9, 3.5)
STYLE = {
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.2,
    "svg.hashsalt": "qdesk",
}


class Panel(NamedTuple):
    """Words stay out of the figure, so that the page can wrap and escape them."""

    title: str
    caption: str
    figure: Figure


def canvas(rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=SIZE, layout="constrained")
    figure.subplots(rows, sharex=True)
    return figure, figure.axes


def finish(figure: Figure, title: str, caption: str) -> Panel:
    """Put the legend under the figure, and write large numbers on its axes as 500k or 1.5M."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            plain_numbers = isinstance(axis.get_major_formatter(), ScalarFormatter)
            if plain_numbers and np.abs(axis.get_view_interval()).max() >= LARGE_TICK:
                axis.set_major_formatter(EngFormatter(sep=""))
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if labels:
        figure.legend(handles, labels, loc="outside lower center", ncols=2 if len(labels) == 4 else 3)
    return Panel(title, caption, figure)


def colour(sample: Sample, name: str) -> str:
    own = {sample.textbook: INK, sample.best_baseline: ORANGE, AGENT: BLUE, OPTIMAL: GREEN}
    return own.get(name, GREY)


def whole_steps(axes: Axes) -> None:
    """Put the ticks of the horizontal axis at whole numbers only."""
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
