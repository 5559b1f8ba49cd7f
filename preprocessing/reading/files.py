"""A file, packed or not, as one grid of text cells for each of its sheets."""

import csv
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

import chardet
import pyarrow as pa
from pandas.io.common import get_handle  # pyright: ignore[reportMissingImports]
from python_calamine import CalamineError

from . import limits
from .delimited import read_delimited
from .grid import Grid
from .parquet import PARQUET_START, read_parquet
from .workbooks import WORKBOOK_STARTS, read_workbook

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,  # an archive with a password
    ImportError,  # .zst without the zstandard package
    csv.Error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    CalamineError,
    pa.ArrowException,
)


def read_grids(path: Path, sep: str | None, encoding: str | None) -> list[Grid]:
    """The sheets of a file. Packing is told from its name; the format, often misnamed, from its content.

    Args:
        path: the file.
        sep: the field separator of delimited text, or None to find it.
        encoding: its encoding, or None to find it.
    """
    try:
        content = _unpacked(path)
        if content.startswith(PARQUET_START):
            return [read_parquet(content)]
        if content.startswith(WORKBOOK_STARTS):
            return read_workbook(content)
        content = _as_utf8(content, encoding)
        return [read_delimited(content, sep)]
    except DAMAGE as error:
        raise ValueError(f"not readable as CSV, Excel or Parquet ({error})") from error


def _unpacked(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError("no such file")
    limits.check_bytes(path.stat().st_size)
    with get_handle(path, "rb", compression="infer", is_text=False) as file:
        content = file.handle.read(limits.MAX_FILE_BYTES + 1)
    limits.check_unpacked(len(content))
    return content


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding is None and content.isascii() and b"\0" not in content:
        return content  # as it is, since a look at every byte would take as long as the parsing
    if encoding is None:
        encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)[
            "encoding"
        ]
    try:
        return content.decode(encoding or "utf-8").encode()
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"not text, Excel or Parquet ({error}); unpack it, or pass encoding=") from error
