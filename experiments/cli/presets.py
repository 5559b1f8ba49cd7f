"""List the presets, or print one as TOML."""

from argparse import ArgumentParser, Namespace

from ..presets import PRESETS, descriptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=list(PRESETS), metavar="NAME")


def run(args: Namespace) -> None:
    if args.name:
        print(PRESETS[args.name].read_text("utf-8"), end="")
        return
    width = max(map(len, PRESETS))
    for name, text in descriptions().items():
        print(f"{name:{width}}  {text}")
