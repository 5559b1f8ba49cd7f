"""Give the trade for a position and the latest prices."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_set, set_tables, setting


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR")
    parser.add_argument("--position", type=float, required=True, metavar="SHARES", help="the shares held now")
    parser.add_argument("--option-position", type=float, default=0.0, metavar="OPTIONS")
    parser.add_argument(
        "--prices", type=float, nargs="+", metavar="PRICE", help="one per step, from the episode's start"
    )
    parser.add_argument("--data", metavar="FILE", help="a price file that ends now")
    add_set(parser, "data.dayfirst=true")
    parser.add_argument(
        "--step", type=int, metavar="N", help="with daily --data: steps since the episode began"
    )
    parser.add_argument(
        "--observe",
        type=setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="what prices cannot tell",
    )
    parser.add_argument("--policy", default="agent", metavar="NAME", help="any row of the evaluation")
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> None:
    from ..runs.act import act
    from ..runs.act_answer import answer_text
    from ..runs.run import load

    observe = dict(args.observe)
    if len(observe) < len(args.observe):
        raise ValueError("--observe gives the same observation twice")
    answer = act(
        load(args.run),
        args.position,
        prices=args.prices,
        data=args.data,
        settings=set_tables(args, "data").get("data"),
        step=args.step,
        option_position=args.option_position,
        observe=observe,
        policy=args.policy,
    )
    print(json.dumps(answer, indent=1) if args.json else answer_text(answer))
