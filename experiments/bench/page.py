"""A bench's result as one self-contained HTML page."""

from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from ..features.pictures import BLUE, GREY, ORANGE
from ..figures.canvas import GREEN, INK, Panel, finish
from ..reports.rendering import house_style, render
from . import table
from .results import BenchResult, ProblemResult

WIDTH = 5.6
ROW_HEIGHT = 0.23
MARGIN = 1.1
"""Of a figure, in inches, as are the two above."""
LINEAR_WITHIN = 1.0
"""Percent. The axis is logarithmic beyond, since gaps run from hundredths to hundreds."""
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", INK, "#56b4e9")
MARKERS = "osD^vP<>"


def page(result: BenchResult) -> bytes:
    by_task: dict[str, list[ProblemResult]] = {}
    for problem in result.problems:
        by_task.setdefault(problem.config["env"].get("id", ""), []).append(problem)
    with house_style():
        return render(
            Path(__file__).with_name("bench.html"),
            result=result,
            heading=table.heading(result),
            summaries={agent: table.summary_cells(summary) for agent, summary in result.summary.items()},
            reasons=[line for agent in result.summary for line in table.reasons(result, agent)],
            unlearned_note=table.UNLEARNED_NOTE,
            by_task=by_task,
            panels=[_gaps(task, problems) for task, problems in by_task.items()],
        )


def _gaps(task: str, problems: list[ProblemResult]) -> Panel:
    figure = Figure(figsize=(WIDTH, MARGIN + ROW_HEIGHT * len(problems)), layout="constrained")
    axes = figure.subplots()
    for agent, colour, marker in zip(problems[0].agents, cycle(COLOURS), cycle(MARKERS)):
        gaps = {row: gap for row, problem in enumerate(problems) if (gap := problem.agents[agent].gap)}
        percents = [gap.percent for gap in gaps.values()]
        axes.plot(percents, list(gaps), marker, color=colour, markersize=5, alpha=0.85, label=agent)
        for row, gap in gaps.items():
            if gap.low is not None and gap.high is not None:
                axes.hlines(row, gap.low, gap.high, color=colour, linewidth=1)
    axes.axvline(0, color=INK, linewidth=1)
    axes.set_xscale("symlog", linthresh=LINEAR_WITHIN)
    reach = 2 * LINEAR_WITHIN
    axes.set_xlim(min(2 * axes.dataLim.xmin, -reach), max(2 * axes.dataLim.xmax, reach))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda percent, _: f"{percent:,.0f}%"))
    labels = [problem.name + (" •" if problem.optimum else "") for problem in problems]
    axes.set_yticks(range(len(problems)), labels, fontsize=8.5)
    axes.set(xlabel="← better   ·   worse →", ylim=(len(problems) - 0.4, -0.6))
    axes.grid(color=GREY, alpha=0.25, linewidth=0.6)
    caption = "Each agent's gap to the optimum (•), or else to the best baseline. The axis is logarithmic "
    caption += f"beyond {LINEAR_WITHIN:g}%. An agent that refused or failed has no mark."
    return finish(figure, task, caption)
