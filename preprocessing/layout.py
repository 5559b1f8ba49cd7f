"""Finding the tables in a grid, among titles, extra header rows, totals and footnotes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .dates import NUMERIC_DATE, WRITTEN_DATE
from .files import Grid
from .names import is_known
from .numerals import NUMBER, matches, sample


@dataclass(frozen=True)
class Block:
    """One table: named columns of text, indexed by line."""

    cells: pd.DataFrame
    title: str
    sep: str | None
    dated: bool


def find_blocks(grid: Grid, header: int | bool | None = None) -> list[Block]:
    """The tables in ``grid``. ``header`` is the line that names the columns, or False if none does."""
    cells = grid.cells.iloc[header - 1 :] if header else grid.cells
    filled = (cells != "").to_numpy(bool, na_value=False)
    cells, counts = cells[filled.any(axis=1)], filled.sum(axis=1)[filled.any(axis=1)]
    if cells.empty:
        return []
    is_data = _dated_rows(cells)
    dated = bool(is_data.any())
    if not dated:
        is_data = _undated_rows(cells, counts)
    if header is not None:
        is_data[0] = header is False and (is_data[0] or not dated)
    heads = _header_rows(cells, counts, is_data)
    data = np.flatnonzero(is_data)
    # A row of names below data starts another table, unless it repeats the header with no title above it.
    runs = [run for run in np.split(data, np.unique(np.searchsorted(data, heads))) if run.size]
    tables: list[tuple[list[str], str, pd.Series | None, list[np.ndarray]]] = []
    end = 0
    for run in runs:
        start = run[np.argmax(counts[run] > 1)] if not tables else run[0]  # a date alone may be a title
        above = cells.iloc[:1] if header and not tables else cells.iloc[max(end, start - 50) : start]
        names, title, line = _header(above, cells.iloc[start])
        if line is not None and line.name < cells.index[run[0]]:
            start = run[0]
        rows, end = np.arange(start, run[-1] + 1), run[-1] + 1
        if tables and names == tables[-1][0] and not title:
            tables[-1][3].append(rows)
        else:
            tables.append((names, title, line, [rows]))
    blocks = []
    for names, title, line, parts in tables:
        body = cells.iloc[np.concatenate(parts)]
        if line is not None:
            _check_widths(body, line)
        used = (body != "").any().to_numpy() | [not name.startswith("unnamed_") for name in names]
        body = body.set_axis(names, axis=1).loc[:, used]
        blocks.append(Block(body, f"{grid.sheet} {title}".strip(), grid.sep, dated))
    return blocks


def _dated_rows(cells: pd.DataFrame) -> np.ndarray:
    """Rows with a date in the column that has most of them; a first column of long numbers will do."""
    probe = cells.iloc[:: len(cells) // 200 + 1]
    counts = [matches(column, WRITTEN_DATE).sum() for _, column in probe.items()]
    if max(counts) > len(probe) / 4:
        return np.array(matches(cells.iloc[:, int(np.argmax(counts))], WRITTEN_DATE))
    first = sample(cells.iloc[:, 0])
    numeric = matches(first, NUMERIC_DATE)
    if numeric.sum() > len(first) / 2 and matches(first, NUMBER).sum() == numeric.sum():
        return np.array(matches(cells.iloc[:, 0], NUMERIC_DATE))
    return np.zeros(len(cells), bool)


def _undated_rows(cells: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """Everything below the first row that is about as wide as the table, unless that row is data too."""
    first = int(np.argmax(counts >= max(np.median(counts) - 1, min(2, counts.max()))))
    row, below = cells.iloc[first].dropna(), cells.iloc[first + 1 : first + 1000]
    repeats = any((below[column] == cell).sum() > 1 for column, cell in row.items() if cell)
    headless = repeats or matches(row[row != ""], NUMBER).all()
    return np.arange(len(cells)) >= first + (not headless)


def _header_rows(cells: pd.DataFrame, counts: np.ndarray, is_data: np.ndarray) -> np.ndarray:
    """Rows of two or more cells, mostly words."""
    rows = np.flatnonzero(~is_data & (counts > 1))
    numbers = sum(matches(column, NUMBER).astype(int) for _, column in cells.iloc[rows].items())
    words = sum(matches(column, r"\pL").astype(int) for _, column in cells.iloc[rows].items())
    known = [any(map(is_known, row)) for row in cells.iloc[rows[:1000], :3].fillna("").to_numpy()]
    return rows[(numbers == 0) & (words > 1) | np.isin(np.arange(len(rows)), np.flatnonzero(known))]


def _header(above: pd.DataFrame, first: pd.Series) -> tuple[list[str], str, pd.Series | None]:
    """Column names, title and header line, from the rows above a table's first row.

    The header is the row with most distinct cells, familiar names counting double. Other rows name the columns
    that it leaves empty, and tell apart those that it names alike (``Close`` over ``AAPL`` and ``MSFT``).
    """
    rows: list[list[str]] = above.fillna("").to_numpy().tolist()
    sizes = [sum(map(bool, row)) for row in rows]
    width = int((first != "").sum())
    title = " ".join(max(row) for row, size in zip(rows, sizes, strict=True) if size == 1 and width > 1)
    wide = [
        i for i, row in enumerate(rows) if sizes[i] > width / 2 or (sizes[i] == 1 == width - 1 and not row[0])
    ]
    names, line = [""] * len(first), None
    if wide:
        best = max(reversed(wide), key=lambda i: len(set(rows[i]) - {""}) + sum(map(is_known, rows[i])))
        names, line = rows[best], above.iloc[best]
        for row in (row for i, row in enumerate(rows) if i != best and (sizes[i] > 1 or i == best + 1)):
            seen, groups = Counter(names), pd.Series(row).where(lambda cells: cells != "").ffill().fillna("")
            names = [
                f"{name} {group}".strip()
                if name and seen[name] > 1
                else name or (cell if row in rows[best:] else "")
                for name, cell, group in zip(names, row, groups, strict=True)
            ]
    names = [" ".join(name.lstrip("\ufeff").split()) or f"unnamed_{i + 1}" for i, name in enumerate(names)]
    seen = Counter(names)
    return [name if seen[name] == 1 else f"{name} ({i + 1})" for i, name in enumerate(names)], title, line


def _check_widths(body: pd.DataFrame, header: pd.Series) -> None:
    """A line with a field too many or too few has its values under the wrong names."""
    absent, filled = body.isna().to_numpy(), (body != "").to_numpy(bool, na_value=False)
    long = filled[:, header.isna().to_numpy()].any(axis=1)
    short = absent[:, filled.mean(axis=0) > 0.5].any(axis=1) & (filled.sum(axis=1) > 1)
    if (bad := long | short).any():
        row = int(bad.argmax())
        raise ValueError(
            f"line {body.index[row]} has {(~absent[row]).sum()} fields but the header on line {header.name} has "
            f"{header.count()}; correct it, or pass sep= or header="
        )
