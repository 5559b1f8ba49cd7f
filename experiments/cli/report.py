"""Write a run's report, as one HTML page in its folder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR")


def run(args: Namespace) -> None:
    from ..reports.page import report

    print(f"Wrote {report(args.run)}")
