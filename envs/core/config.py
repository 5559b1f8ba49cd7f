"""The base of every config: frozen, checked once, and refusing a bad key or value by name."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError


class Config(BaseModel):
    """Keyword settings. A nested config may be given as a plain dict, as TOML and JSON give it."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, arbitrary_types_allowed=True
    )

    if not TYPE_CHECKING:  # type checkers keep the signature that they derive from the fields

        def __init__(self, /, **settings: Any) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                faults = (_explain(fault, list(type(self).model_fields)) for fault in error.errors())
                raise ValueError("; ".join(dict.fromkeys(faults))) from None


def _explain(fault: Any, known: list[str]) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        return unknown("setting", key, known)
    if fault["type"] == "missing":
        return f"{key} is required"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}" if key else str(fault["ctx"]["error"])
    return f"{key}: {fault['msg'][0].lower()}{fault['msg'][1:]}, not {fault['input']!r:.60}"


def unknown(what: str, name: object, known: list[str]) -> str:
    """The message for a name that is not one of `known`."""
    close = get_close_matches(str(name), known, n=1, cutoff=0.7)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return f"unknown {what} {name!r} ({hint})"
