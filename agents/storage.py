"""Saved agents: a versioned `.npz` of plain arrays and one JSON text. Loading never runs code."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from ..envs.tape import Array

FORMAT, VERSION = "qdesk-agent", 1
MAX_BYTES = 2**32
"""The most that a saved agent may unpack to."""


@contextmanager
def atomic(path: str | Path) -> Iterator[IO[bytes]]:
    """Open a file for writing so that it appears whole or not at all."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_format(path: str | Path, content: Any, name: str, version: int) -> None:
    """Refuse a document that is not of the named format, or that a newer qdesk wrote."""
    if (
        not isinstance(content, dict)
        or content.get("format") != name
        or type(content.get("version")) is not int
    ):
        raise ValueError(f"{path} is damaged, or is not a {name} file")
    if content["version"] > version:
        raise ValueError(
            f"{path} has format version {content['version']}, newer than {version}; upgrade qdesk"
        )


def write(path: str | Path, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION} | header)
    content: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    with atomic(path) as file:
        np.savez(file, **content)


def read(path: str | Path) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as saved:
            if saved.zip and sum(member.file_size for member in saved.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
            arrays = dict(saved)
        header = json.loads(arrays.pop("header").tobytes())
    except FileNotFoundError:
        raise ValueError(f"{path} does not exist") from None
    except (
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
    ) as error:
        raise ValueError(f"{path} is damaged, or is not a saved agent: {error}") from None
    check_format(path, header, FORMAT, VERSION)
    return header, arrays
