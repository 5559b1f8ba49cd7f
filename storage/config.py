"""The base of every config: frozen, checked once, and refusing a bad key or value by name."""

import inspect
import textwrap
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

_LEAST_LIKENESS = 0.7  # of a known name to a mistyped one, for it to be suggested


class Config(BaseModel):
    """Keyword settings. A nested config may be given as a plain dict, as TOML and JSON give it."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, arbitrary_types_allowed=True
    )

    if not TYPE_CHECKING:  # type checkers keep the signature that they derive from the fields

        def __init__(self, /, **settings: object) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                known = list(type(self).model_fields)
                faults = dict.fromkeys(_explain(fault, known) for fault in error.errors())
                raise ValueError("; ".join(faults)) from None


def _explain(fault: ErrorDetails, known: list[str]) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        return unknown("setting", key, known)
    if fault["type"] == "missing":
        return f"{key} is required"
    if fault["type"] == "value_error":
        reason = str(fault.get("ctx", {})["error"])
        return f"{key}: {reason}" if key else reason
    reason = fault["msg"][0].lower() + fault["msg"][1:]
    return f"{key}: {reason}, not {fault['input']!r:.60}"


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not one of `known`."""
    choices = list(known)
    close = get_close_matches(str(name), choices, n=1, cutoff=_LEAST_LIKENESS)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"
    return f"unknown {what} {name!r} ({hint})"


def show_settings(owner: type, config_type: type[Config], *leading: inspect.Parameter) -> None:
    """Make `help(owner)` and `inspect.signature(owner)` show the keywords that it hands to a config.

    Args:
        owner: a class whose constructor takes `**settings`.
        config_type: the config that checks them. Each field's `description` goes into the docstring.
        leading: the constructor's own parameters.
    """
    parameters = list(leading)
    lines = [inspect.cleandoc(owner.__doc__ or ""), "", "Settings:"]
    for name, field in config_type.model_fields.items():
        default = inspect.Parameter.empty
        if not field.is_required():
            default = field.get_default(call_default_factory=True)
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
        entry = f"{name}: {field.description}" if field.description else name
        lines.append(textwrap.fill(entry, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    owner.__signature__ = inspect.Signature(parameters)
    owner.__doc__ = "\n".join(lines)
