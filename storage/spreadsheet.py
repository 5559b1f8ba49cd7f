"""CSV in which users' text stays text: it never starts a formula, a row or a cell of its own."""

import csv
import io
import math
from collections.abc import Iterable
from pathlib import Path

from .atomic import write_bytes

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
"""The signs that start a formula, and their full-width forms, which East Asian spreadsheets also take."""


def write_csv(path: str | Path, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Write a UTF-8 table, whole or not at all. None and NaN are empty cells.

    For a DataFrame, pass `table.columns` and `table.itertuples(index=False)`.
    """
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    write_bytes(path, text.getvalue().encode(errors="replace"))


def as_text(text: str) -> str:
    """`text` on one line, after an apostrophe if a spreadsheet would run it as a formula."""
    line = " ".join(text.splitlines())
    return f"'{line}" if line.lstrip().startswith(FORMULA_STARTS) else line


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    return value
