"""The commands put together, and the exit status of one."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Protocol

from ..imports import import_user_module
from . import act, bench, evaluate, features, golden, presets, report, sweep, train
from .options import Parser

BAD_INPUT = 2
INTERRUPTED = 130


class Command(Protocol):
    """A module that is one subcommand. Its docstring is its line in `--help`."""

    def add_arguments(self, parser: ArgumentParser) -> None: ...

    def run(self, args: Namespace) -> int | None: ...


COMMANDS: dict[str, Command] = {
    "train": train,
    "evaluate": evaluate,
    "act": act,
    "features": features,
    "report": report,
    "sweep": sweep,
    "bench": bench,
    "golden": golden,
    "presets": presets,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for a failed check."""
    early = _early_parser().parse_known_args(argv)[0]
    try:
        for module in early.imports:
            import_user_module(module)
        args = _parser(early.name).parse_args(argv)
        args.imports = early.imports
        return args.command.run(args) or 0
    except BrokenPipeError:
        return 0
    except (ValueError, OSError, MemoryError) as error:
        print(f"qdesk: {str(error) or 'out of memory'}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _early_parser() -> ArgumentParser:
    """Finds the command's name and the user's modules, whose tasks may add to the command's options."""
    parser = Parser(prog="qdesk", add_help=False)
    parser.add_argument("name", nargs="?")
    _add_import(parser)
    return parser


def _parser(chosen: str | None) -> ArgumentParser:
    """Only the `chosen` command gets its arguments, since those of `act` need every task loaded."""
    parser = Parser(
        prog="qdesk", description="Reinforcement learning for selling a block and hedging a derivative."
    )
    _add_import(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(command=command)
        if name == chosen:
            command.add_arguments(subparser)
        _add_import(subparser)
    return parser


def _add_import(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="a dotted name or .py file that defines your own agents, tasks or markets; repeatable",
    )
