"""The report's figure of what an agent does in each regime of a real book."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from ...features.pictures import BLUE, GREY, ORANGE
from ...figures.canvas import GREEN, Panel, canvas, finish
from ...figures.sample import Sample


def orders_by_regime(sample: Sample) -> Panel | None:
    """What became of the lots left in each step but the last, whose trade is forced."""
    if "regime" not in sample.tape or sample.task.clock.steps < 2:
        return None
    left = sample.held()[:-1]
    passive = np.diff([state.outcome.passive for state in sample.states[:-1]], axis=0)
    resting = np.array([state.outcome.resting for state in sample.states[1:-1]])
    fates = {
        "crossed the spread": (-np.diff(left, axis=0) - passive, ORANGE),
        "posted and filled": (passive, GREEN),
        "posted, still resting": (resting, BLUE),
        "held back": (left[1:] - resting, GREY),
    }
    is_open = left[:-1] > 0
    seen, regime = np.unique(sample.column("regime")[:-1][is_open].astype(int), return_inverse=True)
    decisions = np.bincount(regime)

    figure, (axes,) = canvas()
    below = np.zeros(len(seen))
    for label, (lots, colour) in fates.items():
        shares = np.bincount(regime, lots[is_open] / left[:-1][is_open]) / decisions
        axes.bar(range(len(seen)), shares, bottom=below, color=colour, label=label)
        below += shares
    labels = [f"{each}\n{count / decisions.sum():.0%}" for each, count in zip(seen, decisions, strict=True)]
    axes.set_xticks(range(len(seen)), labels)
    axes.set(xlabel="regime, and its share of the decisions", ylabel="of the lots left")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    caption = "What became of the agent's lots in the step after a decision. The last step is left out."
    return finish(figure, "What it does in each regime", caption)
