"""Saved agents: an `.npz` of plain arrays and one JSON header. Loading never runs code."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, JsonValue, model_validator

from ..envs.core.tape import Array
from ..storage.atomic import atomic
from ..storage.envelope import Document, Format, Record, UnreadableError, digest
from .spaces import Spaces

MAX_BYTES = 2**32
"""The most that a saved agent may unpack to."""

_HEADER = "header"
_CURRENT = "current."
_BEST = "best."
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    EOFError,
    RuntimeError,
    AttributeError,
    SyntaxError,
    MemoryError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
"""What NumPy and zipfile raise on a broken archive."""


class Header(Record):
    """All of a saved agent but its arrays. `settings` and `layout` are checked by the agent's own class."""

    kind: str
    seed: int = Field(ge=0)
    settings: dict[str, JsonValue]
    spaces: Spaces
    timesteps: int = Field(ge=0)
    layout: dict[str, JsonValue]
    log: list[dict[str, int | float]] = Field(min_length=1)
    finished: bool
    fingerprint: str | None
    """The SHA-256 of the other fields and of the arrays. None in a file of format 1."""

    @model_validator(mode="after")
    def _check_log(self) -> Self:
        for number, row in enumerate(self.log):
            if row.get("round") != number or not {"timesteps", "seconds"} <= row.keys():
                raise ValueError(f"the log has no whole row for round {number}")
        return self


class Saved(NamedTuple):
    """The header, the agent's `arrays` and, in a checkpoint, the `best` ones so far."""

    header: Header
    arrays: dict[str, Array]
    best: dict[str, Array]


class Expected(NamedTuple):
    """The shape and type that a saved array must have."""

    shape: tuple[int, ...]
    dtype: DTypeLike


def check_arrays(arrays: Mapping[str, Array], expected: Mapping[str, Expected]) -> None:
    """Refuse arrays that are not the expected ones, or not finite. Compiled code checks no bounds."""
    if odd := sorted(arrays.keys() ^ expected.keys()):
        raise ValueError(f"the arrays {odd} are missing, or do not belong")
    for name, (shape, dtype) in expected.items():
        array = arrays[name]
        if array.shape != shape or array.dtype != dtype:
            raise ValueError(
                f"array {name!r} is {array.dtype} {array.shape}, but must be {np.dtype(dtype)} {shape}"
            )
        if not np.isfinite(array).all():
            raise ValueError(f"array {name!r} is not finite")


def _from_version_1(content: Document) -> Document:
    """Version 1 kept the facts that every agent has in `layout`, and numbered fitted-q's observations."""
    layout = dict(content["layout"])
    names = layout["names"]
    shared = {
        "spaces": {"names": names, "shape": layout["shape"], "actions": None},
        "timesteps": layout["timesteps"],
        "finished": len(content["log"]) > content["settings"]["rounds"],
        "fingerprint": None,
    }
    if content["kind"] in ("td", "mc"):
        has_fallback = content["settings"]["fallback"] and names[0] == "time_left"
        layout = {
            "bins": layout["bins"],
            "first_action": layout["first_action"],
            "has_fallback": has_fallback,
        }
    elif content["kind"] == "fitted-q":
        layout = {name: layout[name] for name in ("steps", "points", "heads", "sizes")} | {
            "position_kind": "inventory" if layout["selling"] else "hedge",
            "inputs": [names[k] for k in layout["inputs"]],
            "held": [names[k] for k in layout["held"]],
        }
    return content | shared | {"layout": layout}


FORMAT = Format("qdesk-agent", Header, version=2, migrations={1: _from_version_1})


def write(path: str | Path, saved: Saved) -> None:
    """Write an agent whole or not at all, with its fingerprint."""
    members: dict[str, Any] = {_CURRENT + name: np.asarray(each) for name, each in saved.arrays.items()}
    members |= {_BEST + name: np.asarray(each) for name, each in saved.best.items()}
    for name, array in members.items():
        if array.dtype.hasobject:
            raise ValueError(
                f"arrays[{name.partition('.')[2]!r}] holds Python objects, which cannot be saved"
            )
    document = FORMAT.seal(saved.header)
    document["fingerprint"] = _fingerprint(document, members)
    members[_HEADER] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    with atomic(path) as file:
        np.savez(file, **members)


def read(path: str | Path) -> Saved:
    """The content of an agent's file of any version. One that was changed since it was saved is refused."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if archive.zip and sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
            members = {name: np.asarray(member) for name, member in archive.items()}
        document = json.loads(members.pop(_HEADER).tobytes())
    except FileNotFoundError:
        raise UnreadableError(f"{path} does not exist") from None
    except _DAMAGE as error:
        raise UnreadableError(f"{path} is damaged, or is not a saved agent: {error}") from None

    header = FORMAT.unseal(document, path)
    if document["version"] > 1 and header.fingerprint != _fingerprint(document, members):
        raise UnreadableError(f"{path} is damaged, or was edited: its fingerprint does not match")
    saved = Saved(header, arrays={}, best={})
    for name, array in members.items():
        if name.startswith(_BEST):
            saved.best[name.removeprefix(_BEST)] = array
        else:
            saved.arrays[name.removeprefix(_CURRENT)] = array
    return saved


def _fingerprint(document: Document, members: Mapping[str, Array]) -> str:
    forms = {name: (array.dtype.str, array.shape) for name, array in members.items()}
    total = hashlib.sha256(digest([document | {"fingerprint": None}, forms]).encode())
    for name in sorted(members):
        total.update(members[name].tobytes())
    return total.hexdigest()
