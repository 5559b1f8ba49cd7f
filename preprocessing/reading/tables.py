"""``read_table``, and the steps that it shares with ``read_prices``."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from . import names
from .cells import matches, sample, share
from .dates import NUMERIC_DATE, WRITTEN_DATE, parse_dates
from .files import read_grids
from .keywords import FileKeywords, TableKeywords, reader
from .layout import Block, find_blocks
from .numerals import NUMBER, decimal_mark, is_gap, parse_numbers


@reader(TableKeywords)
def read_table(path: Path, keywords: TableKeywords) -> pd.DataFrame:
    """Read a table from a CSV, TSV, Excel or Parquet file, with numbers as floats and the rest as text.

    A date column becomes an ascending index, on which a month or a year is its first day. No row is dropped.
    What the file leaves open raises ``ValueError``, which names the keyword that settles it.

    Args:
        path: the file.
        {keywords}
    """
    block = load_block(path, keywords)
    kept = [column_named(block, name, "text") for name in keywords.text]
    stamps, cells = (None, block.cells) if keywords.date is False else split_dates(block, keywords.date)
    numeric = [
        name for name in cells.columns if name not in kept and is_numeric(cells[name], keywords.missing)
    ]
    numbers = to_numbers(block, cells[numeric], keywords.decimal, keywords.missing)
    frame = pd.DataFrame(
        {name: numbers[name] if name in numeric else cells[name].mask(cells[name] == "") for name in cells},
        cells.index,
    )
    if stamps is None:
        return frame.reset_index(drop=True)
    return by_time(frame, stamps, keywords.dayfirst, keywords.date_format, keywords.timezone)


def as_list(values: Collection[str | float] | str | float) -> list[str]:
    """One value or several, as text."""
    return [str(values)] if isinstance(values, str | float | int) else [str(value) for value in values]


def load_block(path: Path, keywords: FileKeywords) -> Block:
    """The chosen table. Sheets of notes beside a single dated table need no choice."""
    table = keywords.table
    given, header = (keywords.header, False) if isinstance(keywords.header, tuple) else ((), keywords.header)
    grids = read_grids(path, keywords.sep, keywords.encoding)
    blocks = [block for grid in grids for block in find_blocks(grid, header)]
    if not blocks:
        raise ValueError("the file has no rows of data")
    if table is None:
        chosen = [block for block in blocks if block.dated] or blocks
    else:
        chosen = [
            block for i, block in enumerate(blocks) if str(table).lower() in (str(i), block.title.lower())
        ]
        chosen = chosen or [b for b in blocks if isinstance(table, str) and table.lower() in b.title.lower()]
    if len(chosen) != 1:
        choices = " or ".join(
            f"table={i} (lines {block.cells.index[0]}-{block.cells.index[-1]}, {block.title[:40]!r})"
            for i, block in enumerate(blocks[:6])
        )
        raise ValueError(f"choose a table: pass {choices}")
    cells = chosen[0].cells.rename(columns={f"unnamed_{i + 1}": name for i, name in enumerate(given)})
    if not cells.columns.is_unique:
        raise ValueError(f"columns share a name among {listing(cells.columns)}; check header=")
    return replace(chosen[0], cells=cells)


def listing(columns: Collection[str]) -> str:
    """Column names for a message."""
    return ", ".join(repr(name[:30]) for name in list(columns)[:12])


def column_named(block: Block, name: object, keyword: str) -> str:
    """The column that the user asked for, in any letter case."""
    columns = list(block.cells.columns)
    found = [c for c in columns if c == name] or [
        c for c in columns if c.lower() == str(name).strip().lower()
    ]
    if not found:
        raise ValueError(f"{keyword}={name!r} is not among the columns {listing(columns)}")
    return found[0]


def _date_column(cells: pd.DataFrame) -> str | None:
    """Written dates show themselves. Numbers are dates only under a date's name, or first and under none."""
    written = [name for name in cells.columns if share(cells[name], WRITTEN_DATE) > 0.5]
    numeric = [name for name in cells.columns if share(cells[name], NUMERIC_DATE) > 0.5]
    if {"month", "day"} & {names.words(name) for name in cells.columns if name not in written + numeric}:
        numeric = [name for name in numeric if names.words(name) != "year"]  # only part of the date
    unnamed = [name for name in numeric if name == "unnamed_1" and share(cells[name], NUMERIC_DATE) == 1]
    found = names.find("date", written) or written or names.find("date", numeric) or unnamed
    if len(found) > 1:
        raise ValueError(f"several columns hold dates; pass date= with one of {listing(found)}")
    return found[0] if found else None


def split_dates(block: Block, date: str | bool | None) -> tuple[pd.Series | None, pd.DataFrame]:
    """The date cells, joined to a separate time column if there is one, and the other columns."""
    name = column_named(block, date, "date") if isinstance(date, str) else _date_column(block.cells)
    if name is None:
        return None, block.cells
    stamps, rest = block.cells[name], block.cells.drop(columns=name)
    named = names.find("time", rest.columns)
    for time in named or rest.columns[:1]:
        if share(rest[time], r"^\d\d?:\d\d" + r"|^\d{1,6}$" * bool(named)) > 0.5:
            days = stamps.str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True)
            return (days + " " + _with_colons(rest[time])).str.strip().rename(name), rest.drop(columns=time)
    return stamps, rest


def _with_colons(times: pd.Series) -> pd.Series:
    """930 and 93000 as 09:30:00."""
    if share(times, ":"):
        return times
    digits = (
        times.str.pad(6, fillchar="0") if times.str.len().max() > 4 else times.str.pad(4, fillchar="0") + "00"
    )
    return digits.str.replace(r"^(\d\d)(\d\d)", r"\1:\2:", regex=True)


def is_numeric(cells: pd.Series, missing: Collection[str | float]) -> bool:
    """Whether a column is meant as numbers, so that a word in it is a fault."""
    some = sample(cells)
    some = some[~is_gap(some, as_list(missing))]
    return some.empty or matches(some, NUMBER).mean() >= 0.8


def to_numbers(
    block: Block, cells: pd.DataFrame, decimal: str | None, missing: Collection[str | float]
) -> pd.DataFrame:
    """Parse ``cells``. Every column of the block is evidence for the decimal mark."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if cells.empty:
        return cells
    decimal = decimal or decimal_mark(
        pd.concat([sample(column) for _, column in block.cells.items()]), block.sep
    )
    marks = as_list(missing)
    numbers = pd.DataFrame({name: parse_numbers(column, decimal, marks) for name, column in cells.items()})
    values = pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce")
    return numbers.mask(numbers.isin(values.tolist())) if marks else numbers


def by_time(
    frame: pd.DataFrame,
    stamps: pd.Series,
    dayfirst: bool | None,
    date_format: str | None,
    timezone: str | None,
) -> pd.DataFrame:
    """``frame`` in ascending time. ``attrs["timezone"]`` names the clock where it is known."""
    times, clock = parse_dates(stamps, dayfirst, date_format, timezone)
    frame = frame.set_axis(times)
    if not times.is_monotonic_increasing:
        frame = (frame.iloc[::-1] if times.is_monotonic_decreasing else frame).sort_index(kind="stable")
    if clock:
        frame.attrs["timezone"] = clock
    return frame
