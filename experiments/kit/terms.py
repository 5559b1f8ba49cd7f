"""Terms as the command line gives them, such as `kind=put,strike=500`."""

from collections.abc import Mapping
from typing import Any


def named_values(text: str, aliases: Mapping[str, str], if_repeated: str) -> dict[str, Any]:
    """Each value of `NAME=VALUE,...` as text, for a config to check.

    Args:
        text: as the user typed it.
        aliases: the proper name for each other one that is accepted.
        if_repeated: what to advise when a name comes twice.
    """
    values = {}
    for part in text.split(","):
        name, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals:
            raise ValueError(f"{part!r} is not NAME=VALUE; write numbers with no thousands separator")
        name = aliases.get(name, name)
        if name in values:
            raise ValueError(f"{name} is given twice; {if_repeated}")
        values[name] = value
    return values


def from_percent(given: object) -> object:
    """`15%` as 0.15."""
    return float(given[:-1]) / 100 if isinstance(given, str) and given.endswith("%") else given
