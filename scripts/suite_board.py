"""Print the results of `qdesk bench` as the tables of docs/results/suite.md.

    python scripts/suite_board.py TABLE [--drawn N] [--agent KIND] [--problem NAME] [--seeds N ...]

It runs the bench first, which skips the work that its folder already holds.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from markdown_table import Row, print_table

from qdesk.experiments.bench import SUITE, draw_problems, run_bench, select
from qdesk.experiments.bench.results import BenchResult, Standing

AGENTS = ("td", "mc", "dqn", "fitted-q", "pathwise")
FRESH_DRAWS = 7
"""The seed of drawn problems that no default was tuned on."""


def summary(result: BenchResult) -> Iterator[Row]:
    """Each agent over all the problems, and over every seed."""
    yield "Agent", "Scored", "Ahead", "Behind", "To the best baseline", "To the optimum", "Seconds"
    for kind, each in result.summary.items():
        trained = [
            (problem.name, score) for problem in result.problems for score in problem.agents[kind].seeds
        ]
        to_baseline = [(score.to_baseline.percent, name) for name, score in trained]
        to_optimum = [(score.to_optimum.percent, name) for name, score in trained if score.to_optimum]
        seconds = [score.cpu_seconds for _, score in trained]
        timing = f"median {median(seconds):.0f}, most {max(seconds):.0f}" if seconds else ""
        yield (
            f"`{kind}`",
            each.scored,
            each.ahead,
            each.behind,
            _spread(to_baseline),
            _spread(to_optimum),
            timing,
        )


def problems(result: BenchResult) -> Iterator[Row]:
    """Every agent's worst seed on each problem."""
    yield "Problem", "Best baseline", *(f"`{kind}`" for kind in result.summary)
    for problem in result.problems:
        baseline = problem.baseline.name if problem.baseline else ""
        yield f"`{problem.name}`", baseline, *map(_gaps, problem.agents.values())


def _spread(gaps: list[tuple[float, str]]) -> str:
    """Of gaps in percent, each with its problem's name."""
    if not gaps:
        return ""
    worst, name = max(gaps)
    return f"median {median(gap for gap, _ in gaps):+z.2f}, worst {worst:+z.2f} (`{name}`)"


def _gaps(standing: Standing) -> str:
    if not standing.seeds:
        return standing.status
    worst = max(standing.seeds, key=lambda score: score.objective)
    text = f"{worst.to_baseline.percent:+z.1f}"
    if worst.to_optimum:
        text += f" ({worst.to_optimum.percent:+z.1f})"
    return text if standing.learned else f"{text} \\*"


def main() -> None:
    tables = {table.__name__: table for table in (summary, problems)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--drawn", type=int, default=0, help="so many fresh draws, in place of the suite")
    parser.add_argument("--agent", action="append", help=f"repeatable (default: {', '.join(AGENTS)})")
    parser.add_argument("--problem", action="append", default=[], help="repeatable")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("runs/bench"))
    args = parser.parse_args()
    chosen = select(args.problem) + draw_problems(args.drawn, FRESH_DRAWS) or list(SUITE.values())
    result = run_bench(args.agent or AGENTS, args.out, problems=chosen, seeds=args.seeds)
    print_table(tables[args.table](result))


if __name__ == "__main__":
    main()
