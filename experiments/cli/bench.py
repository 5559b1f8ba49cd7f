"""Score agents on a suite of problems, against the optimum or the best tuned baseline."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_set, add_workers, set_tables, shows_progress

FAILED = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--agent", action="append", metavar="KIND", help="repeatable (default: td)")
    parser.add_argument(
        "--problem",
        action="append",
        default=[],
        metavar="NAME",
        help="a problem of the suite, or a pattern such as 'hedging-*'; repeatable",
    )
    parser.add_argument(
        "--drawn", type=int, metavar="N", help="N random problems, in place of the suite or beside --problem"
    )
    parser.add_argument("--draw-seed", type=int, metavar="N", help="picks those problems (default: 0)")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[0], metavar="N", help="train with each (default: 0)"
    )
    add_set(parser, "td.timesteps=1000000, or agent.rounds=5 for every agent")
    parser.add_argument(
        "--episodes", type=int, metavar="N", help="held-out episodes (default: what suits each problem)"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("runs/bench"), metavar="DIR", help="(default: runs/bench)"
    )
    add_workers(parser)
    parser.add_argument("--list", action="store_true", help="name the problems, and run nothing")
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> int | None:
    from ..bench import SUITE, draw_problems, run_bench, select
    from ..bench.results import RESULT_FORMAT
    from ..bench.running import PAGE
    from ..bench.table import describe
    from ..runs.config import merge

    problems = select(args.problem)
    if args.drawn is not None:
        problems += draw_problems(args.drawn, args.draw_seed or 0)
    elif args.draw_seed is not None:
        raise ValueError("--draw-seed needs --drawn")
    elif not problems:
        problems = list(SUITE.values())

    if args.list and args.json:
        print(json.dumps({problem.name: problem.config() for problem in problems}, indent=1))
    elif args.list:
        width = max((len(problem.name) for problem in problems), default=0)
        print("\n".join(f"{problem.name:{width}}  {problem.description}" for problem in problems))
    if args.list:
        return None

    agents = args.agent or ["td"]
    tables = set_tables(args, "agent", *agents)
    result = run_bench(
        agents,
        args.out,
        problems=problems,
        seeds=args.seeds,
        settings={kind: merge(tables.get("agent", {}), tables.get(kind, {})) for kind in agents},
        episodes=args.episodes,
        workers=args.workers,
        ray=args.ray,
        imports=args.imports,
        progress=shows_progress(),
    )
    if args.json:
        print(json.dumps(RESULT_FORMAT.seal(result), indent=1))
    else:
        print(f"{describe(result)}\n\nThe page is {args.out / PAGE}")
    return FAILED if any(summary.failed for summary in result.summary.values()) else None
