"""A delimited text file, workbook or Parquet file as grids of text cells."""

import csv
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet
from pandas.io.common import get_handle
from python_calamine import CalamineError, CalamineWorkbook

from .cells import TEXT

MAX_FILE_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
_SEPARATORS = "\t;|,@"  # the comma comes late: it also marks decimals and thousands
_DAMAGE = (
    OSError,
    csv.Error,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowException,
    RuntimeError,
    EOFError,
    ImportError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
)


@dataclass(frozen=True)
class Grid:
    """Trimmed cells, indexed by line from 1. An empty cell is ``""``; one past the end of its line is NA."""

    cells: pd.DataFrame
    sheet: str = ""
    sep: str | None = None  # None where the format stores numbers as numbers


def read_grids(path: Path, sep: str | None = None, encoding: str | None = None) -> list[Grid]:
    """One grid per sheet. The format is told from the content, since exports are often misnamed."""
    try:
        if not path.is_file():
            raise ValueError("no such file")
        _limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
        with get_handle(path, "rb", compression="infer", is_text=False) as file:
            content = file.handle.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MAX_FILE_BYTES:,} bytes; split the file")
        if content.startswith(b"PAR1"):
            return [_parquet(content)]
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook(content)
        return [_delimited(_decode(content, encoding), sep)]
    except _DAMAGE as error:
        raise ValueError(f"not readable as CSV, Excel or Parquet ({error})") from error


def _limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise ValueError(f"{count:,} {unit} is over the limit of {limit:,}; split the file")


def _grid(table: pa.Table, sheet: str = "", sep: str | None = None) -> Grid:
    cells = table.to_pandas(types_mapper=lambda _: TEXT)
    trimmed = pd.DataFrame({i: column.str.strip() for i, (_, column) in enumerate(cells.items())})
    return Grid(trimmed.set_axis(pd.RangeIndex(1, len(trimmed) + 1)), sheet, sep)


def _from_rows(rows: list[list[str]], width: int) -> pa.Table:
    columns = ([row[i] if i < len(row) else None for row in rows] for i in range(width))
    return pa.table({str(i): pa.array(column, pa.string()) for i, column in enumerate(columns)})


def _parquet(content: bytes) -> Grid:
    file = parquet.ParquetFile(pa.BufferReader(content))
    _limit(file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
    table = file.read()
    names = [re.sub(r"^__index_level_\d+__$", "", name) for name in table.column_names]
    columns = [
        pa.chunked_array([[name], *column.cast(pa.string()).fill_null("").chunks], pa.string())
        for name, column in zip(names, table.columns, strict=True)
    ]
    return _grid(pa.table({str(i): column for i, column in enumerate(columns)}))


def _workbook(content: bytes) -> list[Grid]:
    if content.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        _limit(sum(member.file_size for member in members), MAX_FILE_BYTES, "bytes unpacked")
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    grids = []
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        _limit(sheet.total_height * sheet.total_width, MAX_CELLS, "cells")
        rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        grids.append(_grid(_from_rows(rows, max(map(len, rows), default=1)), name))
    return grids


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _decode(content: bytes, encoding: str | None) -> str:
    try:
        return content.decode(
            encoding
            or chardet.detect(content, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)["encoding"]
            or "utf-8"
        )
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"not text, Excel or Parquet ({error}); unpack it, or pass encoding=") from error


def _usual_width(head: str, sep: str) -> tuple[int, float]:
    """The commonest number of fields among the first lines, and the share of lines that have it."""
    rows = islice(csv.reader(io.StringIO(head, newline=""), delimiter=sep), 300)
    widths = [len(row) for row in rows if "".join(row).strip()]
    counts = Counter(width for width in widths if width > 1).most_common(1)
    return (counts[0][0], counts[0][1] / len(widths)) if counts else (1, 0.0)


def _delimited(text: str, sep: str | None) -> Grid:
    """Arrow parses the lines of the usual width. The few others (titles, notes) are padded and put back."""
    head = text[:100_000]
    if not head.strip():
        raise ValueError("the file is empty")
    if sep is None:  # the first that splits most lines alike, else the one that comes closest
        sep = max(_SEPARATORS, key=lambda mark: min(_usual_width(head, mark)[1], 0.6))
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        raise ValueError(f"sep must be one character, not {sep!r}")
    if sep == " ":
        text = re.sub(r"(?m)^ +| +(?=[ \r\n])", "", text)
    elif f'{sep} "' in head:
        text = re.sub(re.escape(sep) + ' +"(?!")', sep + '"', text)
    usual, _ = _usual_width(text[:100_000], sep)
    lines = max(text.count("\n"), text.count("\r")) + (text[-1] not in "\r\n")
    _limit(usual, MAX_COLUMNS, "columns")
    _limit(lines * usual, MAX_CELLS, "cells")

    odd: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(i) for i in range(usual)]
    table = arrow_csv.read_csv(
        pa.BufferReader(text.encode() + b"\n" * (text[-1] not in "\r\n")),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        arrow_csv.ParseOptions(
            delimiter=sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    count = table.num_rows + len(odd)
    if count < lines:
        _check_quotes(text, sep)
    if odd:
        rows = [next(csv.reader([line], delimiter=sep)) for line in odd.values()]
        width = max(map(len, rows))
        _limit(width, MAX_COLUMNS, "columns")
        _limit(count * width, MAX_CELLS, "cells")
        table = pa.concat_tables([table, _from_rows(rows, width)], promote_options="default")
        places = np.concatenate([np.delete(np.arange(count), list(odd)), list(odd)])
        table = table.take(np.argsort(places, kind="stable"))
    return _grid(table, sep=sep)


def _check_quotes(text: str, sep: str) -> None:
    """A cell may span lines, but a quote left open would swallow the rows after it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=sep, strict=True)
    line = 0
    try:
        for _ in reader:
            line = reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line + 1} has a quote that is not closed properly") from error
