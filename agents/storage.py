"""Saved agents: a versioned `.npz` of plain arrays and one JSON text. Loading never runs code."""

import json
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..envs.core.tape import Array
from ..storage.atomic import atomic
from ..storage.envelope import check_format

FORMAT, VERSION = "qdesk-agent", 1
MAX_BYTES = 2**32
"""The most that a saved agent may unpack to."""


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
