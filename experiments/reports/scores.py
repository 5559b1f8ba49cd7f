"""The report's figures of how well the agent did, and the look that all its figures share."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from scipy.special import stdtrit

from ..evaluation.verdict import number
from ..features.pictures import BLUE, GREY, ORANGE
from ..runs.config import Settings
from .sample import Sample, validation_episodes

GREEN, INK = "#009e73", "#444444"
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


def errors95(result: Settings) -> float:
    """Half a 95% interval in standard errors: Student's t, as a test span may hold only a few sessions."""
    return float(stdtrit(result["episodes"] - 1, 0.975))


def canvas(rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=SIZE, layout="constrained")
    figure.subplots(rows, sharex=True)
    return figure, figure.axes


def finish(figure: Figure, title: str, caption: str) -> Panel:
    """Put the legend under the figure, and write large ticks as 500k or 1.5M."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if np.abs(axis.get_view_interval()).max() >= 1e4:
                axis.set_major_formatter(EngFormatter(sep=""))
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if labels:
        figure.legend(handles, labels, loc="outside lower center", ncols=2 if len(labels) == 4 else 3)
    return Panel(title, caption, figure)


def colour(sample: Sample, name: str) -> str:
    own = {sample.textbook: INK, sample.best_baseline: ORANGE, "agent": BLUE, "optimal": GREEN}
    return own.get(name, GREY)


def learning_curve(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    agent, episodes = sample.run.agent, validation_episodes(sample.run)
    curve = agent.curve.filter(["training", "validation"])
    for name, shade in zip(curve, ("#8fc4e3", BLUE), strict=True):
        axes.plot(curve[name], "o-", color=shade, markersize=3, label=name)
    kept = curve["validation"].loc[[agent.best_round]]
    axes.plot(
        kept, "*", color=BLUE, markeredgecolor="white", markersize=16, label=f"kept: round {agent.best_round}"
    )
    levels = {
        name: episodes.score(sample.rules[name])
        for name in (sample.best_baseline, "optimal")
        if name in sample.rules
    }
    for name, level in levels.items():
        axes.axhline(level, color=colour(sample, name), linestyle="--", linewidth=1.3, label=name)
    caption = "The objective after each round. Dashed lines are scored on the same validation episodes; "
    caption += "training episodes are other paths, so their level differs."
    shown = [*curve.iloc[1:].to_numpy().ravel(), *kept, *levels.values()]
    if 0 < 2 * np.ptp(shown) < curve.iloc[0].max() - max(shown):
        axes.set_ylim(min(shown) - 0.08 * np.ptp(shown), max(shown) + 0.25 * np.ptp(shown))
        caption += " The untrained agent, round 0, is off the scale."
    axes.set(xlabel="round", ylabel="objective")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(figure, "Learning curve", caption)


def gaps(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    others = {name: row["agent_gap"] for name, row in sample.result["policies"].items() if name != "agent"}
    z = errors95(sample.result)
    nearest = sorted(abs(gap["gap"]) + z * gap["gap_se"] for gap in others.values())[1]
    reach = 8 * max(nearest / 2, abs(others[sample.best_baseline]["gap"]))
    near = [name for name in others if abs(others[name]["gap"]) <= reach or name == "optimal"]
    near.sort(key=lambda name: others[name]["gap"])
    for y, name in enumerate(near):
        gap = others[name]
        axes.errorbar(gap["gap"], y, xerr=z * gap["gap_se"], fmt="o", capsize=4, color=colour(sample, name))
    axes.axvline(0, color=BLUE, linewidth=1)
    axes.set_yticks(range(len(near)), near)
    axes.set(xlabel="← agent better   ·   agent worse →", ylim=(-0.6, len(near) - 0.4))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    caption = "The agent's objective less each policy's, paired episode by episode, with 95% intervals."
    if far := [name for name in others if name not in near]:
        caption += f" Off the scale: {', '.join(far)}."
    return finish(figure, "Gap to each policy", caption)


def distributions(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    span = np.quantile(list(sample.costs.values()), [0.002, 0.998])
    edges = np.histogram_bin_edges(span, int(np.clip(sample.count**0.5, 8, 50)))
    for name, cost in sample.costs.items():
        shares, shade = 100 * np.histogram(cost, edges)[0] / len(cost), colour(sample, name)
        axes.stairs(shares, edges, color=shade, linewidth=1.4, label=name, zorder=2 + (name == "agent"))
        if name == "agent":
            axes.stairs(shares, edges, color=shade, fill=True, alpha=0.15)
        tail = sample.result["policies"][name]["cvar95"]
        axes.plot(tail, 0, "^", color=shade, markeredgecolor="white", markersize=9, clip_on=False, zorder=4)
    axes.set(xlabel="cost of an episode", ylabel="% of episodes")
    caption = f"Over {sample.count:,} held-out episodes. Triangles mark the mean of the worst 5%."
    return finish(figure, "Cost distributions", caption)


def cost_and_risk(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    rows, caption = sample.result["policies"], "Down and to the left is better; bars are 95% intervals."
    for (name, row), marker in zip(rows.items(), cycle("osD^vP<>X")):
        if name not in sample.costs and row["objective"] > 2 * abs(rows["agent"]["objective"]):
            mean, risk = (number(row[key], rows["agent"]["objective"]) for key in ("mean", "std"))
            caption += f" Off the scale: {name}, with mean {mean} and s.d. {risk}."
            continue
        shade, (size, order) = colour(sample, name), (9, 4) if name == "agent" else (7, 3)
        axes.plot(row["std"], row["mean"], marker, color=shade, markersize=size, zorder=order, label=name)
        axes.errorbar(
            row["std"], row["mean"], errors95(sample.result) * row["mean_se"], color=shade, linewidth=1
        )
    axes.set(xlabel="risk: s.d. of cost", ylabel="mean cost")
    return finish(figure, "Cost against risk", caption)
