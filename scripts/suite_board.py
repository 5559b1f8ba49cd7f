"""Print the results of `qdesk bench` as the tables of docs/results/suite.md.

    python scripts/suite_board.py TABLE [--drawn N] [--agent KIND] [--problem NAME] [--seeds N ...]

It runs the bench first, which skips the work that its folder already holds.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from markdown_table import Row, print_table

from qdesk.experiments.bench import SUITE, draw_problems, run_bench, select
from qdesk.experiments.bench.results import BenchResult, Spread, Standing

AGENTS = ("td", "mc", "dqn", "fitted-q")
FRESH_DRAWS = 7
"""The seed of drawn problems that no default was tuned on."""


def summary(result: BenchResult) -> Iterator[Row]:
    """Each agent over all the problems."""
    yield "Agent", "Scored", "Ahead", "Behind", "To the best baseline", "To the optimum"
    for kind, each in result.summary.items():
        spreads = map(_spread, (each.to_baseline, each.to_optimum))
        yield f"`{kind}`", each.scored, each.ahead, each.behind, *spreads


def problems(result: BenchResult) -> Iterator[Row]:
    """Every agent on each problem."""
    yield "Problem", "Best baseline", *(f"`{kind}`" for kind in result.summary)
    for problem in result.problems:
        baseline = problem.baseline.name if problem.baseline else ""
        yield f"`{problem.name}`", baseline, *map(_gaps, problem.agents.values())


def seeds(result: BenchResult) -> Iterator[Row]:
    """Every seed's gap to the best baseline."""
    yield "Problem", *(f"`{kind}`" for kind in result.summary)
    for problem in result.problems:
        yield f"`{problem.name}`", *map(_by_seed, problem.agents.values())


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return ""
    return f"median {spread.median:+z.2f}, worst {spread.worst:+z.2f} (`{spread.worst_problem}`)"


def _gaps(standing: Standing) -> str:
    if standing.to_baseline is None:
        return standing.status
    text = f"{standing.to_baseline.percent:+z.1f}"
    if standing.to_optimum:
        text += f" ({standing.to_optimum.percent:+z.1f})"
    return text if standing.learned else f"{text} \\*"


def _by_seed(standing: Standing) -> str:
    return ", ".join(f"{score.to_baseline.percent:+z.1f}" for score in standing.seeds) or standing.status


def main() -> None:
    tables = {table.__name__: table for table in (summary, problems, seeds)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--drawn", type=int, default=0, help="so many fresh draws, in place of the suite")
    parser.add_argument("--agent", action="append", help=f"repeatable (default: {', '.join(AGENTS)})")
    parser.add_argument("--problem", action="append", default=[], help="repeatable")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, default=Path("runs/bench"))
    args = parser.parse_args()
    chosen = select(args.problem) + draw_problems(args.drawn, FRESH_DRAWS) or list(SUITE.values())
    result = run_bench(args.agent or AGENTS, args.out, problems=chosen, seeds=args.seeds)
    print_table(tables[args.table](result))


if __name__ == "__main__":
    main()
