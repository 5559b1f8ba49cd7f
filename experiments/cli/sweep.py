"""Train a grid of settings and seeds, pick on validation, and test the winner."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_workers, shows_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.toml")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the sweep's folder (default: runs/NAME)")
    add_workers(parser)
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> None:
    from ..sweeps.description import describe
    from ..sweeps.sweep import sweep
    from ..sweeps.winner import WINNER

    out = args.out or Path("runs") / args.file.stem
    result = sweep(
        args.file, out, workers=args.workers, ray=args.ray, imports=args.imports, progress=shows_progress()
    )
    if args.json:
        print(json.dumps(result, indent=1))
    else:
        print(f"{describe(result)}\n\nSaved in {out / WINNER}")
