"""Finding the tables in a grid, among titles, extra header rows, totals and footnotes."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, dropwhile

import numpy as np
import pandas as pd

from .cells import matches, share
from .dates import NUMERIC_DATE, WRITTEN_DATE
from .files import Grid
from .names import find, is_known
from .numerals import NUMBER

_TOTAL = r"(?i)^(?:total|sum|average|mean)"


@dataclass(frozen=True)
class Block:
    """One table: named columns of text, indexed by line."""

    cells: pd.DataFrame
    title: str
    sep: str | None
    dated: bool


@dataclass
class _Heading:
    names: list[str]
    title: str
    line: pd.Series | None


def find_blocks(grid: Grid, header: int | bool | None = None) -> list[Block]:
    """The tables in ``grid``. ``header`` is the line that names the columns, or False if none does."""
    cells = grid.cells.iloc[header - 1 :] if header else grid.cells
    counts = _filled(cells).sum(axis=1)
    cells, counts = cells[counts > 0], counts[counts > 0]
    if cells.empty:
        return []
    is_data = _dated_rows(cells, counts)
    if not (dated := bool(is_data.any())):
        is_data = _undated_rows(cells, counts) | (header is not None)
    if header:
        is_data[0] = False
    tables: list[tuple[_Heading, list[np.ndarray]]] = []
    end = 0
    for rows in _runs(cells, counts, is_data):
        above = cells.iloc[:1] if header and not tables else cells.iloc[max(end, rows[0] - 50) : rows[0]]
        heading, end = _heading(above, int(np.median(counts[rows])), header is False), rows[-1] + 1
        if not tables or heading.names != tables[-1][0].names or heading.title:  # else a repeated header
            tables.append((heading, []))
        tables[-1][1].append(rows)
    blocks = []
    for heading, runs in tables:
        body = cells.iloc[np.concatenate(runs)]
        if heading.line is not None:
            _check_widths(body, heading.line)
        used = _filled(body).any(axis=0) | ~np.char.startswith(heading.names, "unnamed_")
        body = body.set_axis(heading.names, axis=1).loc[:, used]
        blocks.append(Block(body, f"{grid.sheet} {heading.title}".strip(), grid.sep, dated))
    return blocks


def _filled(cells: pd.DataFrame) -> np.ndarray:
    return (cells != "").to_numpy(bool, na_value=False)


def _count(cells: pd.DataFrame, pattern: str) -> np.ndarray:
    """How many cells of each row contain ``pattern``."""
    return np.sum([matches(column, pattern) for _, column in cells.items()], axis=0)


def _dated_rows(cells: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """Rows with a date in the column that has most of them, or else in a first column of long numbers."""
    probe = cells.iloc[:: len(cells) // 200 + 1]
    dates = [matches(column, WRITTEN_DATE).sum() for _, column in probe.items()]
    written = max(dates) > max(np.count_nonzero(_count(probe, r"\d")) / 3, len(probe) / 10)
    key = cells.iloc[:, int(np.argmax(dates)) if written else 0]
    wide = counts > 1
    numeric = matches(key, NUMERIC_DATE) & wide
    if not written:
        first = int(numeric.argmax())
        name = key.iloc[first - 1] if first and wide[first - 1] else ""
        all_long = share(key[wide], NUMBER) == share(key[wide], NUMERIC_DATE) > 0.5
        return numeric & bool(all_long and (not name or find("date", [name])))
    rows = matches(key, WRITTEN_DATE) | numeric
    # A full row whose date is missing or garbled is data too, so that it cannot pass for a note.
    full = (counts >= np.median(counts) - 1) & (np.cumsum(wide) > 1)
    odd = np.flatnonzero(~rows & full & matches(key, r"^$|\d"))
    rows[odd] = (_count(cells.iloc[odd], NUMBER) > 0) & (_count(cells.iloc[odd], _TOTAL) == 0)
    return rows


def _undated_rows(cells: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """Everything below the first row that is about as wide as the table, unless that row is data too."""
    first = int(np.argmax(counts >= max(np.median(counts) - 1, min(2, counts.max()))))
    row, below = cells.iloc[first].dropna(), cells.iloc[first + 1 : first + 1000]
    repeats = any((below[column] == cell).sum() > 1 for column, cell in row.items() if cell)
    headless = repeats or matches(row[row != ""], NUMBER).all()
    return np.arange(len(cells)) >= first + (not headless)


def _runs(cells: pd.DataFrame, counts: np.ndarray, is_data: np.ndarray) -> list[np.ndarray]:
    """The stretches of data between rows of names. A few narrow rows at the top are export details."""
    data, rest = np.flatnonzero(is_data), np.flatnonzero(~is_data & (counts > 1))
    if not data.size:
        return []
    wordy = _count(cells.iloc[rest], r"\pL") > _count(cells.iloc[rest], NUMBER)
    runs = np.split(data, np.unique(np.searchsorted(data, rest[wordy])))
    width = np.median(counts[data])
    kept = dropwhile(lambda run: len(run) < 4 and counts[run].max() < width, filter(len, runs))
    return [np.arange(run[0], run[-1] + 1) for run in kept]


def _heading(above: pd.DataFrame, width: int, headless: bool) -> _Heading:
    """The header is the row above a table with most distinct cells, familiar names counting double.

    Rows below it name the columns that it leaves empty, and any row may tell apart those that it names alike
    (``Close`` over ``AAPL`` and ``MSFT``). Lone cells make the title.
    """
    rows: list[list[str]] = above.fillna("").to_numpy().tolist()
    sizes = [sum(map(bool, row)) for row in rows]
    wide = [i for i, row in enumerate(rows) if sizes[i] + (not row[0]) > width / 2 and not headless]
    title = " ".join(max(row) for i, row in enumerate(rows) if sizes[i] == 1 and i not in wide)
    names, line = [""] * above.shape[1], None
    if wide:
        best = max(reversed(wide), key=lambda i: len(set(rows[i]) - {""}) + sum(map(is_known, rows[i])))
        names, line = rows[best], above.iloc[best]
        for i in sorted(set(range(len(rows))) - {best}, key=lambda i: abs(i - best)):
            seen, groups = Counter(filter(None, names)), accumulate(rows[i], lambda left, cell: cell or left)
            names = [
                f"{name} {group}" if seen[name] > 1 and sizes[i] > 1 else name or (cell if i > best else "")
                for name, cell, group in zip(names, rows[i], groups, strict=True)
            ]
    names = [" ".join(name.split()) or f"unnamed_{i + 1}" for i, name in enumerate(names)]
    seen = Counter(names)
    return _Heading([n if seen[n] == 1 else f"{n} ({i + 1})" for i, n in enumerate(names)], title, line)


def _check_widths(body: pd.DataFrame, header: pd.Series) -> None:
    """A line with a field too many or too few has its values under the wrong names."""
    absent, filled = body.isna().to_numpy(), _filled(body)
    long = filled[:, header.isna().to_numpy()].any(axis=1)
    short = absent[:, filled.mean(axis=0) > 0.5].any(axis=1) & (filled.sum(axis=1) > 1)
    if (bad := long | short).any():
        row = int(bad.argmax())
        raise ValueError(
            f"line {body.index[row]} has {(~absent[row]).sum()} fields but the header on line {header.name} "
            f"has {header.count()}; correct it, or pass sep= or header="
        )
