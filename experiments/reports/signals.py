"""The report's figures of the user's signals: what followed each value, and what the agent did about it."""

import numpy as np
from matplotlib.axes import Axes

from ...envs.core.tape import Array
from ..evaluation.results import Evaluation
from ..features.pictures import BLUE
from ..figures.canvas import INK, Panel, canvas, finish
from ..figures.sample import Sample
from ..rows import AGENT

MOST_SHOWN = 4
BINS = 7
BASIS_POINTS = 1e4


def signal_panels(sample: Sample, result: Evaluation) -> list[Panel]:
    """One for each of the first few observed signals, those that predict something first."""
    signals = result.get("signals", {})
    ranked = sorted(signals, key=lambda name: not signals[name]["tells"])
    shown = [(name, column) for name in ranked if (column := signals[name]["observed_as"])]
    return [_panel(sample, name, column) for name, column in shown[:MOST_SHOWN]]


def _panel(sample: Sample, name: str, column: str) -> Panel:
    figure, (above, below) = canvas(rows=2)
    values = sample.column(column)
    price = sample.tape["price"]
    _draw_means(above, values, BASIS_POINTS * np.diff(price, axis=0) / price[:-1], INK)
    above.set_ylabel("next move, bp")

    positions = sample.positions(AGENT)[1:]
    usual = positions.mean(axis=1, keepdims=True)
    rival = "its usual one at that step"
    if sample.best_baseline:
        usual = sample.positions(sample.best_baseline)[1:]
        rival = f"that of {sample.best_baseline}"
    _draw_means(below, values, positions - usual, BLUE)
    below.set(xlabel="the signal, in standard deviations", ylabel="extra shares")
    caption = (
        "By the signal's value at each decision of the test episodes: the mean return over the next step, "
        f"and the agent's mean position less {rival}."
    )
    return finish(figure, f"The signal {name}", caption)


def _draw_means(axes: Axes, values: Array, outcomes: Array, shade: str) -> None:
    """The mean outcome in bins of the values, which hold about as many each."""
    edges = np.unique(np.quantile(values, np.arange(1, BINS) / BINS))
    place = np.searchsorted(edges, values)
    members = [place == each for each in np.unique(place)]
    centres = [values[member].mean() for member in members]
    axes.plot(centres, [outcomes[member].mean() for member in members], "o-", color=shade)
    axes.axhline(0, color=INK, linewidth=0.5)
