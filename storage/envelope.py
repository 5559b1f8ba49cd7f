"""The envelope around everything that qdesk saves: a typed record under a format's name and version.

    class Fit(Record):
        weights: list[float]

    FIT = Format("qdesk.fit", Fit, version=2, migrations={1: rename_coefficients})
    FIT.write(path, Fit(weights=[0.5]))
    FIT.read(path).weights

Documents are plain JSON, so opening one never runs code.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from .atomic import write_bytes

MAX_JSON_BYTES = 200_000_000
"""Parsing takes several times a document's size in memory."""
HEADER = ("format", "version", "checksum")

Document = dict[str, Any]
"""JSON as it is on disk."""
Migration = Callable[[Document], Document]
R = TypeVar("R")


class UnreadableError(ValueError):
    """Something saved is missing, damaged, of another kind, or from a newer qdesk."""


class Record(BaseModel):
    """The base of saved records: frozen, and with no unknown fields. Validators raise `ValueError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants")


@dataclass(frozen=True)
class Format(Generic[R]):
    """One kind of saved thing.

    Attributes:
        name: what the document's `format` says.
        record: the type of its content: a `Record`, or any other type that pydantic can check.
        version: the version that is written.
        migrations: for each older version, a function from its content to the next version's.
        checksum: whether the document carries a hash of its content, so that an edit is refused.
    """

    name: str
    record: type[R]
    version: int = 1
    migrations: Mapping[int, Migration] = field(default_factory=dict)
    checksum: bool = False

    def __post_init__(self) -> None:
        if set(self.migrations) != set(range(1, self.version)):
            raise ValueError(f"{self.name} needs one migration from each version before {self.version}")

    @cached_property
    def _adapter(self) -> TypeAdapter[R]:
        return TypeAdapter(self.record)

    def seal(self, record: R) -> Document:
        """The record as plain JSON values, under the header."""
        content = self._adapter.dump_python(record, mode="json", by_alias=True)
        header = {"format": self.name, "version": self.version}
        if self.checksum:
            header["checksum"] = digest(content)
        return header | content

    def unseal(self, document: object, source: str | Path | None = None) -> R:
        """The record in a document of this version or an older one. Errors name `source`."""
        source = source or f"the saved {self.name}"
        content, version = self._opened(document, source)
        try:
            for older in range(version, self.version):
                content = self.migrations[older](content)
            return self._adapter.validate_python(content)
        except ValidationError as error:
            raise UnreadableError(f"{source} is damaged: {_first_fault(error)}") from None
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise UnreadableError(f"{source} is damaged: {error!r:.200}") from None

    def write(self, path: str | Path, record: R) -> None:
        """Save the record as a JSON file, whole or not at all."""
        write_bytes(path, json.dumps(self.seal(record), indent=1).encode())

    def read(self, path: str | Path) -> R:
        """The record in a JSON file."""
        return self.unseal(read_document(path), path)

    def _opened(self, document: object, source: str | Path) -> tuple[Document, int]:
        """The content and the version, once the header has been checked."""
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise UnreadableError(f"{source} is damaged, or is not a {self.name} file")
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise UnreadableError(f"{source} is damaged: its format version is {version!r:.20}")
        if version > self.version:
            raise UnreadableError(
                f"{source} has format version {version}, newer than {self.version}; upgrade qdesk"
            )
        content = {key: value for key, value in document.items() if key not in HEADER}
        if self.checksum and document.get("checksum") != digest(content):
            raise UnreadableError(f"{source} is damaged, or was edited: its checksum does not match")
        return content, version


def unchanged(content: Document) -> Document:
    """The migration to a version that only adds fields with defaults."""
    return content


def digest(content: object) -> str:
    """The SHA-256 of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read_document(path: str | Path) -> Any:
    """The JSON in a file, unchecked."""
    try:
        if Path(path).stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"it is past the limit of {MAX_JSON_BYTES:,} bytes")
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise UnreadableError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{path} is damaged: {error}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    where = ".".join(str(part) for part in fault["loc"])
    what = fault["msg"].removeprefix("Value error, ")
    return f"{where}: {what:.300}" if where else f"{what:.300}"
