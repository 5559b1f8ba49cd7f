"""The report's figures of how well the agent did."""

from itertools import cycle

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..evaluation.formatting import number
from ..evaluation.results import Evaluation, Gap, Row
from ..features.pictures import BLUE
from ..figures.canvas import Panel, canvas, colour, finish, whole_steps
from ..figures.sample import Sample
from ..rows import AGENT, OPTIMAL
from ..runs.run import Run
from .sample import validation_episodes

PALE_BLUE = "#8fc4e3"
GAP_REACH = 8
"""A gap over so many times the nearest ones would flatten the figure, and is named in the caption."""


def learning_curve(sample: Sample, run: Run) -> Panel:
    figure, (axes,) = canvas()
    agent = run.agent
    episodes = validation_episodes(run)
    curve = agent.curve.filter(["training", "validation"])
    for name, shade in zip(curve, (PALE_BLUE, BLUE), strict=True):
        axes.plot(curve[name], "o-", color=shade, markersize=3, label=name)
    kept = curve["validation"].loc[[agent.best_round]]
    axes.plot(
        kept, "*", color=BLUE, markeredgecolor="white", markersize=16, label=f"kept: round {agent.best_round}"
    )
    levels = {
        name: episodes.score(sample.rules[name])
        for name in (sample.best_baseline, OPTIMAL)
        if name and name in sample.rules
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
    whole_steps(axes)
    return finish(figure, "Learning curve", caption)


def gaps(sample: Sample, result: Evaluation) -> Panel | None:
    others = {name: row["agent_gap"] for name, row in result["policies"].items() if "agent_gap" in row}
    if not others:
        return None
    figure, (axes,) = canvas()
    second_nearest = sorted(_extent(gap) for gap in others.values())[:2][-1]
    to_the_best = abs(others[sample.best_baseline]["gap"]) if sample.best_baseline else 0.0
    reach = GAP_REACH * max(second_nearest / 2, to_the_best)
    near = [name for name in others if abs(others[name]["gap"]) <= reach or name == OPTIMAL]
    near.sort(key=lambda name: others[name]["gap"])
    for y, name in enumerate(near):
        gap = others[name]
        bars = _bars(gap["gap"], gap["low"], gap["high"])
        shade = colour(sample, name)
        fill = "white" if bars is None else shade
        axes.errorbar(gap["gap"], y, xerr=bars, fmt="o", capsize=4, color=shade, markerfacecolor=fill)
    axes.axvline(0, color=BLUE, linewidth=1)
    axes.set_yticks(range(len(near)), near)
    axes.set(xlabel="← agent better   ·   agent worse →", ylim=(-0.6, len(near) - 0.4))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    caption = "The agent's objective less each policy's, paired episode by episode. Bars are 95% intervals."
    if any(others[name]["low"] is None for name in near):
        caption += " A hollow mark has too few episodes for one, and is no evidence either way."
    if far := [name for name in others if name not in near]:
        caption += f" Off the scale: {', '.join(far)}."
    return finish(figure, "Gap to each policy", caption)


def _extent(gap: Gap) -> float:
    """How far from zero a gap and its interval reach."""
    return max(abs(end) for end in (gap["gap"], gap["low"], gap["high"]) if end is not None)


def _bars(value: float, low: float | None, high: float | None) -> list[list[float]] | None:
    """An interval as Matplotlib takes it: the distances down and up."""
    if low is None or high is None:
        return None
    return [[value - low], [high - value]]


def distributions(sample: Sample, result: Evaluation) -> Panel:
    figure, (axes,) = canvas()
    span = np.quantile(list(sample.costs.values()), [0.002, 0.998])
    edges = np.histogram_bin_edges(span, int(np.clip(sample.count**0.5, 8, 50)))
    for name, cost in sample.costs.items():
        shares = 100 * np.histogram(cost, edges)[0] / len(cost)
        shade = colour(sample, name)
        axes.stairs(shares, edges, color=shade, linewidth=1.4, label=name, zorder=3 if name == AGENT else 2)
        if name == AGENT:
            axes.stairs(shares, edges, color=shade, fill=True, alpha=0.15)
        tail = result["policies"][name]["cvar95"]
        axes.plot(tail, 0, "^", color=shade, markeredgecolor="white", markersize=9, clip_on=False, zorder=4)
    axes.set(xlabel="cost of an episode", ylabel="% of episodes")
    caption = f"Over {sample.count:,} held-out episodes. Triangles mark the mean of the worst 5%."
    return finish(figure, "Cost distributions", caption)


def cost_and_risk(sample: Sample, result: Evaluation) -> Panel:
    figure, (axes,) = canvas()
    rows = result["policies"]
    own = rows[AGENT]["objective"]
    caption = "Down and to the left is better; bars are 95% intervals, where the episodes can give them."
    rivals = [row for name, row in rows.items() if name in sample.costs or row["objective"] <= 2 * abs(own)]
    for (name, row), marker in zip(rows.items(), cycle("osD^vP<>X*h")):
        if _is_off_the_scale(row, rivals):
            mean = number(row["mean"], own)
            caption += f" Off the scale: {name}, with mean {mean} and s.d. {number(row['std'], own)}."
            continue
        shade = colour(sample, name)
        (mark,) = axes.plot(row["std"], row["mean"], marker, color=shade, markersize=7, zorder=3, label=name)
        if name == AGENT:
            mark.set(markersize=9, zorder=4)
        bars = _bars(row["mean"], row["mean_low"], row["mean_high"])
        axes.errorbar(row["std"], row["mean"], bars, color=shade, linewidth=1)
    axes.set(xlabel="risk: s.d. of cost", ylabel="mean cost")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return finish(figure, "Cost against risk", caption)


def _is_off_the_scale(row: Row, rivals: list[Row]) -> bool:
    """Whether a policy's point would stretch either axis to over twice what the rivals need."""
    for measure in ("mean", "std"):
        values = [rival[measure] for rival in rivals]
        if np.ptp([*values, row[measure]]) > 2 * np.ptp(values):
            return True
    return False
