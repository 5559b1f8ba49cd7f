"""A long delimited file, packed or not, as batches of typed rows indexed by their lines."""

import csv
import io
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import databento_dbn
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
from pandas.io.common import get_handle, infer_compression  # pyright: ignore[reportMissingImports]

from ..reading.cells import quoted, refuse
from ..reading.delimited import find_separator
from ..reading.files import DAMAGE

NUMBER = pa.float64()
WHOLE = pa.uint64()
LABEL = pa.dictionary(pa.int32(), pa.string())
STAMP = pa.timestamp("ns", "UTC")

_CHUNK_BYTES = 2_000_000  # parsed at a time, and so the longest line
_HEAD_BYTES = 100_000  # in which the header is looked for
_DBN_START = b"DBN"
_STARTS_WITH_NUMBER = re.compile(r"\s*[-+]?\d")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})|-?\d{4,},\d+")  # and not one between thousands
_ARROW_ROW = re.compile(r"(?:column #(?P<column>\d+): )?Row #(?P<row>\d+): (?P<reason>.*)", re.DOTALL)
_ARROW_VALUE = re.compile(r"(?:invalid value|timestamp) '(.*)'", re.DOTALL)
_WITH_GAPS = {WHOLE: pd.UInt64Dtype()}  # or one empty cell would round every 64-bit id to a float


class Column(NamedTuple):
    """A column's position from 0, and the type to read it as."""

    position: int
    type: pa.DataType


@dataclass(frozen=True)
class Text:
    """What the start of a file shows.

    Attributes:
        path: the file.
        sep: its field separator.
        decimal: its decimal mark.
        header: the names of its columns in lower case with underscores, if it has any.
        first: the cells of its first row of data; none if it is not delimited text.
        above: how many lines come before that row.
        lines: about how many lines it has.
    """

    path: Path
    sep: str
    decimal: str
    header: tuple[str, ...]
    first: tuple[str, ...]
    above: int
    lines: int


class _Chunk(NamedTuple):
    text: bytes
    share_read: float  # of the file as it is stored


def peek(path: Path, sep: str | None) -> Text:
    """Look at the start of a file. Lines above its table, such as a title, are passed over."""
    with closing(_chunks(path)) as chunks:
        start = next(chunks, _Chunk(b"", 1.0))
    if not start.text.strip():
        raise ValueError("the file is empty")
    head = start.text[:_HEAD_BYTES]
    sep = sep or find_separator(head)
    lines = [line.decode("utf-8-sig", "replace") for line in head.splitlines()]
    rows = [next(csv.reader([line.replace("\0", "?")], delimiter=sep), []) for line in lines]
    length = round(start.text.count(b"\n") / start.share_read)
    above = next((number for number, row in enumerate(rows) if _is_data(row)), None)
    if above is None:
        return Text(path, sep, ".", (), (), 0, length)

    headers = [row for row in rows[:above] if len(row) == len(rows[above]) and any(row[1:])]
    header = tuple(name.strip().lower().replace(" ", "_") for name in headers[-1]) if headers else ()
    first = tuple(cell.strip() for cell in rows[above])
    has_comma = any(_DECIMAL_COMMA.fullmatch(cell) for row in rows[above:] for cell in row)
    return Text(path, sep, "," if has_comma and sep != "," else ".", header, first, above, length)


def _is_data(row: list[str]) -> bool:
    return sum(bool(_STARTS_WITH_NUMBER.match(cell)) for cell in row) > 1


def batches(text: Text, columns: Mapping[str, Column]) -> Iterator[pd.DataFrame]:
    """The rows of these columns, indexed by line, without empty ones. Stamps become nanoseconds."""
    lines_read = text.above
    for number, chunk in enumerate(_whole_lines(text.path)):
        skipped = text.above if number == 0 else 0
        try:
            table = _parsed(chunk, text, columns, skipped)
        except pa.ArrowInvalid as error:
            raise ValueError(_fault(str(error), text, columns, lines_read - skipped)) from None
        rows = table.to_pandas(types_mapper=_WITH_GAPS.get, use_threads=False)
        rows.index = pd.RangeIndex(lines_read + 1, lines_read + 1 + len(rows))
        lines_read += len(rows)
        if all(column.null_count for column in table.columns):
            rows = rows.dropna(how="all")
        if len(rows):
            yield rows


def _parsed(chunk: bytes, text: Text, columns: Mapping[str, Column], skipped: int) -> pa.Table:
    types = {str(column.position): column.type for column in columns.values()}
    table = arrow_csv.read_csv(
        pa.BufferReader(chunk),
        arrow_csv.ReadOptions(
            column_names=[str(position) for position in range(len(text.first))],
            skip_rows=skipped,
            use_threads=False,
            block_size=len(chunk) + 1,
        ),
        arrow_csv.ParseOptions(delimiter=text.sep, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=text.decimal,
        ),
    )
    values = [_nanoseconds(column) if column.type == STAMP else column for column in table.columns]
    return pa.table(values, names=list(columns))


def _nanoseconds(stamps: pa.ChunkedArray) -> pa.ChunkedArray:
    return stamps.cast(pa.int64()).cast(WHOLE, safe=False)


def _fault(complaint: str, text: Text, columns: Mapping[str, Column], lines_before: int) -> str:
    """Arrow's complaint about a chunk, by the line of the file."""
    found = _ARROW_ROW.search(complaint)
    if not found:
        return f"after line {lines_before}: {quoted(complaint)}"
    line = lines_before + int(found["row"])
    if found["column"] is None:
        return f"line {line} does not have {len(text.first)} fields, as line {text.above + 1} has"
    names = {column.position: name for name, column in columns.items()}
    value = _ARROW_VALUE.search(found["reason"])
    shown = quoted(value[1]) if value else "the value"
    return f"line {line}: {shown} in column {names[int(found['column'])]!r} is not as the layout writes it"


def _whole_lines(path: Path) -> Iterator[bytes]:
    rest = b""
    for chunk in _chunks(path):
        text = rest + chunk.text
        end = (text.rfind(b"\n") + 1) or (text.rfind(b"\r") + 1)
        rest = text[end:]
        if len(rest) > _CHUNK_BYTES:
            raise ValueError(f"a line is over the limit of {_CHUNK_BYTES:,} bytes")
        if end:
            yield text[:end]
    if rest:
        yield rest + b"\n"


def _chunks(path: Path) -> Generator[_Chunk]:
    """The file's text. Packing is told from its name, and DBN is turned into Databento's own CSV."""
    try:
        size = path.stat().st_size
        with path.open("rb") as stored, _unpacked(stored, path) as file:
            for text in _as_text(file):
                yield _Chunk(text, max(stored.tell(), 1) / size)
    except (*DAMAGE, databento_dbn.DBNError) as error:
        raise ValueError(f"the file cannot be read ({error})") from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # DBN's library, on a record of the wrong length
            raise
        raise ValueError(f"the file cannot be read ({error})") from None


@contextmanager
def _unpacked(stored: IO[bytes], path: Path) -> Iterator[IO[bytes]]:
    packing = infer_compression(str(path), "infer")
    if packing == "zstd":  # the library that pandas uses for it takes a file that was cut short to be whole
        yield pa.CompressedInputStream(stored, "zstd")
        return
    with get_handle(stored, "rb", compression=packing, is_text=False) as file:
        yield file.handle


def _as_text(file: IO[bytes]) -> Iterator[bytes]:
    content = file.read(_CHUNK_BYTES)
    if not content.startswith(_DBN_START):
        while content:
            yield content
            content = file.read(_CHUNK_BYTES)
        return

    written = io.BytesIO()
    transcoder = databento_dbn.Transcoder(
        written, databento_dbn.Encoding("csv"), databento_dbn.Compression("none")
    )
    while content:
        transcoder.write(content)
        transcoder.flush()
        yield written.getvalue()
        written.seek(0)
        written.truncate()
        content = file.read(_CHUNK_BYTES)
    if transcoder.buffer():
        raise ValueError("the file is cut short, in the middle of a record")


def numbers(cells: pd.Series, low: float, high: float, what: str) -> np.ndarray:
    """A column's values. One that is empty or beyond `low` and `high` is refused as not being `what`."""
    values = cells.to_numpy(float, na_value=np.nan)
    if np.isnan(values).any():
        raise ValueError(
            f"line {cells.index[np.isnan(values).argmax()]} lacks {what} in column {cells.name!r}"
        )
    refuse(cells, ~((low <= values) & (values <= high)), f"is not {what}")
    return values


def whole_numbers(cells: pd.Series, low: float, high: float, what: str) -> np.ndarray:
    """As `numbers`, as integers."""
    values = numbers(cells, low, high, what)
    refuse(cells, values != np.floor(values), f"is not {what}")
    return values.astype(np.int64)


def identifiers(cells: pd.Series) -> np.ndarray:
    """A column of the type `WHOLE`, with all of its 64 bits."""
    refuse(cells, cells.isna().to_numpy(), "is missing")
    return cells.to_numpy(np.uint64).view(np.int64)


class Order:
    """Refuses a row that is earlier than the one before it, across the batches of a file."""

    def __init__(self) -> None:
        self._latest = 0

    def check(self, cells: pd.Series, times: np.ndarray) -> None:
        """`times` are those of `cells`, in nanoseconds."""
        backwards = np.diff(times, prepend=self._latest) < 0
        refuse(cells, backwards, "is earlier than the row before it; events must be in order of time")
        if len(times):
            self._latest = times[-1]
