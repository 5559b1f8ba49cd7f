"""Delimited text as a grid. Arrow parses the lines of the usual width; titles and notes are put back."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from . import limits
from .grid import Cells, Grid, table_of_rows

_SEPARATORS = "\t;|,@"  # the comma comes late: it also marks decimals and thousands
_CONVINCING_SHARE = 0.6  # of lines that a separator splits alike; titles and notes may make up the rest
_HEAD_LINES = 300  # enough to outnumber any titles
_HEAD_BYTES = 100_000  # in which the separator is looked for
_WIDE_HEAD_BYTES = 2_000_000  # in which fields are counted: several lines of the widest table
_BLOCK_BYTES = 4_000_000  # parsed at a time, and so the longest line


class _Width(NamedTuple):
    fields: int
    share_of_lines: float


def read_delimited(content: bytes, sep: str | None) -> Grid:
    """The grid for UTF-8 ``content``. ``sep`` is the field separator, or None to find it."""
    head = content[:_HEAD_BYTES]
    if not head.strip():
        raise ValueError("the file is empty")
    sep = sep or find_separator(head)
    content = _tidied(content, sep)
    usual = _usual_width(content[:_WIDE_HEAD_BYTES], sep).fields
    line_count = _count_lines(content)
    limits.check_columns(usual)
    limits.check_cells(line_count, usual)

    table, odd_lines = _parse(content, sep, usual)
    row_count = table.num_rows + len(odd_lines)
    if row_count < line_count:
        _check_quotes(content, sep)
    if not odd_lines:
        return Grid(Cells.from_table(table), sep=sep)

    odd_rows = [next(csv.reader([line], delimiter=sep)) for line in odd_lines.values()]
    odd_places = list(odd_lines)
    fields = np.full(row_count, usual)
    fields[odd_places] = [len(row) for row in odd_rows]
    limits.check_columns(int(fields.max()))
    limits.check_cells(row_count, int(fields.max()))
    table = pa.concat_tables([table, table_of_rows(odd_rows)], promote_options="default")
    places = np.concatenate([np.delete(np.arange(row_count), odd_places), odd_places])
    table = table.take(np.argsort(places, kind="stable"))
    return Grid(Cells.from_table(table), sep=sep, fields=fields)


def find_separator(head: bytes) -> str:
    """The first that splits most lines alike, or else the one that comes closest."""
    return max(_SEPARATORS, key=lambda sep: min(_usual_width(head, sep).share_of_lines, _CONVINCING_SHARE))


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(
        io.BytesIO(content), "utf-8", "ignore", newline=""
    )  # a head may end in mid-letter


def _usual_width(head: bytes, sep: str) -> _Width:
    """The commonest number of fields among the first lines."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # a quote left open; `_check_quotes` names its line
        for row in islice(csv.reader(_lines(head), delimiter=sep), _HEAD_LINES):
            if "".join(row).strip():
                widths[len(row)] += 1
    for fields, count in widths.most_common():
        if fields > 1:
            return _Width(fields, count / widths.total())
    return _Width(1, 0.0)


def _tidied(content: bytes, sep: str) -> bytes:
    """``content`` without the spaces that would make a field or hide a quote, and its last line ended."""
    mark = sep.encode()
    if sep == " ":
        content = re.sub(rb"(?m)^ +| +(?=[ \r\n])", b"", content)
    elif mark + b' "' in content[:_HEAD_BYTES]:
        content = re.sub(re.escape(mark) + b' +"(?!")', lambda _: mark + b'"', content)
    if not content.endswith((b"\r", b"\n")):
        content += b"\n"
    return content


def _count_lines(content: bytes) -> int:
    return max(content.count(b"\n"), content.count(b"\r"))


def _parse(content: bytes, sep: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows that have ``width`` fields, and the text of the others by their position from 0."""
    odd_lines = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd_lines[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table, odd_lines


def _check_quotes(content: bytes, sep: str) -> None:
    """A cell may span lines, but a quote left open would swallow the rows after it."""
    reader = csv.reader(_lines(content), delimiter=sep, strict=True)
    last_good_line = 0
    try:
        for _ in reader:
            last_good_line = reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {last_good_line + 1} has a quote that is not closed properly") from error
