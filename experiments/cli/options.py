"""What the commands share: a parser that ignores no option, and `--set`."""

import sys
import tomllib
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any


class _StoreOnce(Action):
    """argparse's `store`, which would let a second value silently replace the first."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: object, option_string: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("_given", set())
        if self.dest in given:
            raise ArgumentError(self, "may be given only once")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


class Parser(ArgumentParser):
    """A parser that refuses the repetition of an option that takes one value."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)


def setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


def add_set(parser: ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"a setting, such as {example}; repeatable",
    )


def add_data(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--data", action="append", metavar="FILE", help=f"{what}, or a folder; repeatable")


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="jobs at once (default: one for each core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT, or auto")


def overrides(args: Namespace, options: dict[str, object]) -> dict[str, Any]:
    """The `--set` values by dotted key, with those of the `options` that were given, by the key each sets."""
    given = {key: value for key, value in options.items() if value is not None}
    for key, _ in args.set:
        if key in given:
            raise ValueError(f"{key} is given twice, by its own option and by --set")
    return given | dict(args.set)


def set_tables(args: Namespace, *allowed: str) -> dict[str, Any]:
    """The `--set` values as nested tables, of which only the `allowed` may be set."""
    from ..runs.config import nested

    tables = nested(dict(args.set))
    for name, table in tables.items():
        if name not in allowed or not isinstance(table, dict):
            keys = " and ".join(f"{each}.KEY" for each in allowed)
            raise ValueError(f"--set {name}: this command takes only {keys}")
    if "file" in tables.get("data", {}):
        raise ValueError("--set data.file: this command takes its price file as an argument")
    return tables


def shows_progress() -> bool:
    return sys.stderr.isatty()
