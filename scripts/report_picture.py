"""Train the `hedging` preset and remake the manual's two pictures: the README's, and part of a report."""

import io
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from qdesk.agents import baselines
from qdesk.envs.rollout import Episodes
from qdesk.experiments import Run, evaluate, train
from qdesk.experiments.evaluation.results import Evaluation
from qdesk.experiments.features.pictures import BLUE, ORANGE
from qdesk.experiments.figures.canvas import GREEN, INK, STYLE, whole_steps
from qdesk.experiments.reports.page import sections

DOCS = Path(__file__).parents[1] / "docs"
DPI = 110
REPORT_PANELS = ("Learning curve", "Cost distributions", "Policy map")
BARS = {
    "delta": ("textbook (delta)", INK),
    "band": ("best tuned rule", ORANGE),
    "agent": ("agent", BLUE),
    "optimal": ("true optimum", GREEN),
}


def draw_holdings(axes: Axes, run: Run) -> None:
    """Of a thousand episodes, the one in which delta's trading cost is the median."""
    task = run.task()
    episodes = Episodes(task, 1001, seed=0).keep()
    delta = episodes.play(baselines(task)["delta"], trace=True)
    agent = episodes.play(run.agent, trace=True)
    typical = np.argsort(delta.trading_cost)[episodes.count // 2]
    for name, outcome in {"delta": delta, "agent": agent}.items():
        label, colour = BARS[name]
        axes.stairs(outcome.positions[:, typical], baseline=None, label=label, color=colour, linewidth=2)
    axes.set(title="A typical episode", xlabel="day", ylabel="shares held against the option")
    whole_steps(axes)
    axes.legend()


def draw_scores(axes: Axes, metrics: Evaluation) -> None:
    assert metrics["best_baseline"] in BARS, "the picture must show the strongest baseline"
    for name, (label, colour) in BARS.items():
        bar = axes.barh(label, metrics["policies"][name]["objective"], color=colour, height=0.6)
        axes.bar_label(bar, fmt="%.2f", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.14)
    axes.set_title(f"On {metrics['episodes']:,} new episodes")
    axes.set_xlabel("mean cost plus a charge for risk (lower is better)")


def save_result(run: Run, metrics: Evaluation) -> None:
    figure = Figure(figsize=(9.5, 2.9), layout="constrained")
    left, right = figure.subplots(ncols=2, gridspec_kw={"wspace": 0.08})
    draw_holdings(left, run)
    draw_scores(right, metrics)
    figure.savefig(DOCS / "result.png", dpi=DPI)


def save_report(run: Run, metrics: Evaluation) -> None:
    figures = {panel.title: panel.figure for part in sections(run, metrics).values() for panel in part}
    tiles = []
    for title in REPORT_PANELS:
        content = io.BytesIO()
        figures[title].suptitle(title, fontweight="bold")
        figures[title].savefig(content, dpi=DPI)
        tiles.append(np.asarray(Image.open(content).convert("RGB")))
    Image.fromarray(np.hstack(tiles)).save(DOCS / "report.png", optimize=True)


if __name__ == "__main__":
    run = train("hedging")
    metrics = evaluate(run)
    with style.context(["default", STYLE]):
        save_result(run, metrics)
        save_report(run, metrics)
