"""A bench's result as lines of aligned figures."""

import json
from collections import defaultdict

from ..evaluation.table import aligned
from .results import BenchResult, ProblemResult, Spread, Standing, Summary

UNLEARNED = "*"
UNLEARNED_NOTE = (
    f"{UNLEARNED} On some seed, training did not improve on the policy that the agent started with."
)


def describe(result: BenchResult) -> str:
    """What `qdesk bench` prints: a table for each agent, then all of them summed up."""
    lines = [*heading(result), ""]
    for agent, summary in result.summary.items():
        lines += aligned([_cells(problem, agent) for problem in result.problems])
        if summary.unlearned:
            lines.append(UNLEARNED_NOTE)
        lines += [*reasons(result, agent), ""]
    summaries = [{"agent": agent} | summary_cells(summary) for agent, summary in result.summary.items()]
    return "\n".join([*lines, *aligned(summaries)])


def heading(result: BenchResult) -> list[str]:
    """What was run, and how to read a gap."""
    seeds = ", ".join(map(str, result.seeds))
    versions = f"qdesk {result.qdesk}, suite {result.suite_version}"
    lines = [f"{versions}; problems: {len(result.problems)}; seeds: {seeds}"]
    for agent, settings in result.settings.items():
        if settings:
            pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
            lines.append(f"{agent}: {', '.join(pairs)}")
    lines.append("Gaps are in percent, with 95% intervals, on held-out paths; lower is better.")
    if len(result.seeds) > 1:
        lines.append("Each is the mean over seeds, and its range holds every seed's interval.")
    return lines


def summary_cells(summary: Summary) -> dict[str, str]:
    """An agent's line of the summary, by the title of its column."""
    times = ""
    if summary.median_seconds is not None:
        times = f"{summary.median_seconds:,.1f} / {summary.most_seconds:,.1f}"
    return {
        "scored": str(summary.scored),
        "refused": str(summary.refused),
        "failed": str(summary.failed),
        "ahead": str(summary.ahead),
        "behind": str(summary.behind),
        "to baseline: median / worst": _spread(summary.to_baseline),
        "to optimum: median / worst": _spread(summary.to_optimum),
        "seconds: median / most": times,
    }


def reasons(result: BenchResult, agent: str) -> list[str]:
    """Each reason for which an agent was not scored, once, with its problems."""
    problems: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for problem in result.problems:
        standing = problem.agents[agent]
        if standing.status != "scored":
            problems[standing.status, standing.reason].append(problem.name)
    return [f"{agent} {status} {', '.join(names)}: {reason}" for (status, reason), names in problems.items()]


def seconds(standing: Standing) -> str:
    return "" if standing.seconds is None else f"{standing.seconds:,.1f}"


def _cells(problem: ProblemResult, agent: str) -> dict[str, str]:
    standing = problem.agents[agent]
    return {
        f"{agent} on": problem.name + (f" {UNLEARNED}" if standing.learned is False else ""),
        "best baseline": problem.baseline.name if problem.baseline else "",
        "gap to it": str(standing.to_baseline or standing.status),
        "gap to the optimum": str(standing.to_optimum or ""),
        "seconds": seconds(standing),
    }


def _spread(spread: Spread | None) -> str:
    return f"{spread.median:+z,.2f}% / {spread.worst:+z,.2f}%" if spread else ""
