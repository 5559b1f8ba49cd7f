"""Write price files' features, cleaning report and pictures."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_set, set_tables


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="price files or folders")
    add_set(parser, "features.regimes=3")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: NAME-features")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the features of another file, or of other settings"
    )


def run(args: Namespace) -> None:
    from ..reports.features import write_features

    out = args.out or Path(f"{args.files[0].resolve().stem}-features")
    print(write_features(args.files, out, set_tables(args, "data", "features"), overwrite=args.overwrite))
