"""The readers' keywords, declared once for Python calls and for a run's config. This loads no pandas."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Number
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, ParamSpec, Protocol, TypeVar, cast
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator


def _as_text(value: object) -> object:
    """A name may be typed as a number, as in ``symbol=10107``."""
    return str(value) if isinstance(value, Number) else value


def as_several(value: object) -> object:
    """One value stands for a list of one."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    return value if is_several else (value,)


Name = Annotated[str, BeforeValidator(_as_text)]
DecimalMark = Literal[".", ","]
Known = Literal["auto", "stamp", "bar", "close", "next_close", "week", "month", "quarter", "year"]
"""When a row becomes known; see ``join_known``."""

SIGNAL_PREFIX = "signal:"
"""Before the name of each further column of the bars, so that it clashes with none of their own."""


class FileKeywords(BaseModel):
    """What any file may leave open. None means that the reader finds it out, or asks."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    date: str | bool | None = Field(
        default=None, description="the date column; False keeps a table in the file's order, with no dates"
    )
    dayfirst: bool | None = Field(default=None, description="whether 01/02/2024 is in February")
    date_format: str | None = Field(
        default=None, description="a ``strptime`` format, for dates that are not recognised"
    )
    timezone: str | None = Field(
        default=None,
        description="the clock of the result, such as 'America/New_York'. Times that carry a zone are "
        "converted to it, and the others are taken to be on it",
    )
    table: int | str | None = Field(
        default=None,
        description="which of several tables or sheets: its position from 0, or part of its title",
    )
    decimal: DecimalMark | None = Field(default=None, description="the decimal mark, '.' or ','")
    missing: Annotated[tuple[str | float, ...], BeforeValidator(as_several)] = Field(
        default=(), description="further missing-value marks, such as -99.99"
    )
    header: int | bool | tuple[Name, ...] | None = Field(
        default=None,
        description="the line that names the columns, from 1; False if none does; or the names, in order",
    )
    sep: str | None = Field(default=None, description="the field separator; ' ' stands for any run of spaces")
    encoding: str | None = Field(
        default=None, description="needed only beyond UTF-8, UTF-16, Windows-1252 and GBK"
    )

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                ZoneInfo(name)
            except (KeyError, ValueError, OSError):
                raise ValueError("should be a zone name like 'America/New_York'") from None
        return name

    @field_validator("header")
    @classmethod
    def _check_header(cls, header: int | tuple[str, ...] | None) -> int | tuple[str, ...] | None:
        if isinstance(header, int) and header is not False and header < 1:
            raise ValueError("should be a line number from 1, False or a list of names")
        return header

    @field_validator("sep")
    @classmethod
    def _check_sep(cls, sep: str | None) -> str | None:
        if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
            raise ValueError("should be one character")
        return sep


class PriceKeywords(FileKeywords):
    """The keywords of ``read_prices``."""

    close: Name | None = Field(default=None, description="the price column, where the names do not tell")
    symbol: Name | tuple[Name, ...] | None = Field(
        default=None,
        description="the instrument to read from a file that holds several, or all the names that it has had",
    )
    duplicates: Literal["first", "last", "sum"] | None = Field(
        default=None,
        description="for rows that share a time: keep the 'first' or the 'last', or 'sum' them as trades",
    )
    columns: Annotated[tuple[Name, ...], BeforeValidator(as_several)] = Field(
        default=(), description="further columns of numbers to read, each as ``signal:NAME``"
    )


class TableKeywords(FileKeywords):
    """The keywords of ``read_table``."""

    text: Annotated[tuple[Name, ...], BeforeValidator(as_several)] = Field(
        default=(), description="columns to leave as text"
    )


Given = ParamSpec("Given")
Keywords = TypeVar("Keywords", bound=FileKeywords)
Result = TypeVar("Result", covariant=True)


class Reader(Protocol[Given, Result]):
    """A function of a path and the keywords of a declaration."""

    def __call__(self, path: str | PathLike[str], *args: Given.args, **keywords: Given.kwargs) -> Result: ...


def reader(
    declaration: Callable[Given, Keywords],
) -> Callable[[Callable[[Path, Keywords], Result]], Reader[Given, Result]]:
    """Turn ``read(path, keywords)`` into ``read(path, **keywords)``, with the file's name before any refusal.

    ``help()`` shows the declared keywords, and their descriptions replace ``{keywords}`` in the docstring.
    """
    fields = cast(type[FileKeywords], declaration).model_fields
    parameters = [inspect.Parameter("path", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    descriptions = []
    for name, field in fields.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default))
        descriptions.append(textwrap.fill(f"{name}: {field.description}.", 100, subsequent_indent="    "))
    signature = inspect.Signature(parameters)
    manual = textwrap.indent("\n".join(descriptions), "    ").lstrip()

    def decorate(read: Callable[[Path, Keywords], Result]) -> Reader[Given, Result]:
        @wraps(read)
        def public(path: str | PathLike[str], *args: Given.args, **keywords: Given.kwargs) -> Result:
            signature.bind(path, *args, **keywords)  # an unknown keyword is a TypeError, as for any function
            try:
                checked = declaration(*args, **keywords)
            except ValidationError as error:
                raise ValueError(_first_fault(error)) from None
            try:
                return read(Path(path).expanduser(), checked)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from error
            finally:
                release_text()

        public.__dict__["__signature__"] = signature
        public.__doc__ = (inspect.getdoc(read) or "").replace("{keywords}", manual)
        return public

    return decorate


def release_text() -> None:
    """Arrow would keep the memory of a file's text, which NumPy cannot use."""
    import pyarrow

    pyarrow.default_memory_pool().release_unused()


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{fault['loc'][0]}={fault['input']!r} {reason}"
