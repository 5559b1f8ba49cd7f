"""Score a saved run on held-out episodes."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_data, add_set, overrides, set_tables, shows_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR")
    add_data(parser, "a file of new prices to score on")
    add_set(parser, "data.dayfirst=true, or env.pin.side=buy to hold a drawn term")
    parser.add_argument("--episodes", type=int, metavar="N")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument(
        "--policy", action="append", default=[], metavar="NAME", help="score only this policy; repeatable"
    )
    parser.add_argument(
        "--walk-forward", type=int, metavar="FOLDS", help="refit features and agent in each fold"
    )
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> None:
    from ..evaluation.verdict import table
    from ..runs.config import read_config
    from ..runs.contest import evaluate
    from ..runs.run import load

    saved = load(args.run)
    tables = set_tables(args, "data", "env")
    settings = tables.get("data")
    env = tables.get("env", {})
    pin = env.get("pin", {})
    if env.keys() - {"pin"} or not isinstance(pin, dict):
        raise ValueError("--set env: this command takes only data.KEY, and env.pin.TERM for a drawn term")
    if args.walk_forward is not None:
        from ..runs.walk_forward import walk_forward

        if args.episodes is not None or args.policy:
            raise ValueError("--walk-forward scores every policy on every episode: drop --episodes, --policy")
        changed = overrides(args, {"seed": args.seed, "data.file": args.data})
        config = read_config(saved.config.to_dict(), changed)
        result = walk_forward(config, args.walk_forward, progress=shows_progress())
    elif settings and not args.data:
        raise ValueError("--set data.KEY says how to read --data, which is not given")
    else:
        only = tuple(args.policy) or None
        result = evaluate(
            saved,
            data=args.data,
            settings=settings,
            episodes=args.episodes,
            seed=args.seed,
            policies=only,
            pin=pin,
        )
    print(json.dumps(result, indent=1) if args.json else table(result))
