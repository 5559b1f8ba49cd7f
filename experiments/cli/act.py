"""Give the trade for a position and the latest prices."""

from __future__ import annotations

import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, get_origin

from .options import add_data, add_set, set_tables, setting

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR")
    parser.add_argument("--position", type=float, required=True, metavar="SHARES", help="the shares held now")
    parser.add_argument(
        "--prices", type=float, nargs="+", metavar="PRICE", help="one per step, from the episode's start"
    )
    add_data(parser, "a price file that ends now")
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
    own = parser.add_argument_group("for some tasks only")
    for name, field in _task_options().items():
        flag = f"--{name.replace('_', '-')}"
        if get_origin(field.annotation) is tuple:
            own.add_argument(flag, action="append", help=field.description, default=SUPPRESS)
        else:
            own.add_argument(flag, help=field.description, default=SUPPRESS)


def _task_options() -> dict[str, FieldInfo]:
    """The options that any task's kit adds. Their values stay text until that kit checks them."""
    from ..tasks.registry import KITS

    options = {}
    for kit in KITS.values():
        options |= kit.acting.options_type.model_fields
    return options


def run(args: Namespace) -> None:
    from ..act.text import answer_text
    from ..act.trade import act
    from ..runs.run import load

    observe = dict(args.observe)
    if len(observe) < len(args.observe):
        raise ValueError("--observe gives the same observation twice")
    saved = load(args.run)
    given = vars(args)
    answer = act(
        saved,
        args.position,
        prices=args.prices,
        data=args.data,
        settings=set_tables(args, "data").get("data"),
        step=args.step,
        observe=observe,
        policy=args.policy,
        **{name: given[name] for name in _task_options() if name in given},
    )
    print(json.dumps(answer, indent=1) if args.json else answer_text(saved, answer))
