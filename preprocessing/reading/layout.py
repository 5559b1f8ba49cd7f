"""Finding the tables in a grid, among titles, extra header rows, totals and footnotes."""

from dataclasses import dataclass, replace
from itertools import dropwhile

import numpy as np
import pandas as pd

from .cells import MOST, SAMPLE_SIZE, matches, share
from .dates import NUMERIC_DATE
from .days import WRITTEN_DATE
from .grid import Cells, Grid
from .headings import UNNAMED, Heading, read_heading
from .names import DATE, squashed
from .numerals import NUMBER

_TOTAL = r"(?i)^(?:total|sum|average|mean)"
_LETTER = r"\pL"
_PROBE_ROWS = 200  # in which the date column is looked for
_DATED_SHARE_OF_ROWS = 1 / 10  # with fewer dates than this, they belong to titles or notes
_DATED_SHARE_OF_FIGURES = 1 / 3  # the same, among the rows that hold a digit
_HEADING_ROWS = 50  # above a table, in which its header and title are looked for
_DETAIL_ROWS = 3  # the most dated lines that an export puts above its table, such as "2024-01-31,exported"


@dataclass(frozen=True)
class Block:
    """One table of a file."""

    cells: Cells  # with named columns
    title: str
    sep: str | None  # as in `Grid`
    dated: bool


def find_blocks(grid: Grid, header: int | None) -> list[Block]:
    """The tables in ``grid``. ``header`` is the line that names the columns, False if none does, or None."""
    cells = grid.cells.rows(slice(header - 1, None)) if header else grid.cells
    counts = cells.filled.sum(axis=1, dtype=np.int32)
    if not counts.all():
        cells = cells.rows(counts > 0)
        counts = counts[counts > 0]
    if not len(cells):
        return []
    is_data = _dated_rows(cells, counts)
    dated = bool(is_data.any())
    if not dated:
        is_data = _undated_rows(cells, counts) if header is None else np.full(len(cells), True)
    if header:
        is_data[0] = False

    blocks = []
    for heading, runs in _tables(cells, counts, is_data, header):
        body = cells.rows(runs[0] if len(runs) == 1 else np.r_[tuple(runs)])
        _check_widths(grid, body, heading)
        is_named = ~np.char.startswith(heading.names, UNNAMED)
        used = np.flatnonzero(is_named | body.filled.any(axis=0))
        body = replace(body, names=heading.names).columns(used.tolist())
        blocks.append(Block(body, f"{grid.sheet} {heading.title}".strip(), grid.sep, dated))
    return blocks


def _tables(
    cells: Cells, counts: np.ndarray, is_data: np.ndarray, header: int | None
) -> list[tuple[Heading, list[slice]]]:
    """Each table's heading and runs of rows. A header that is merely repeated starts no new table."""
    tables: list[tuple[Heading, list[slice]]] = []
    previous_end = 0
    for run in _runs(cells, counts, is_data):
        if header and not tables:
            above = slice(0, 1)
        else:
            above = slice(max(previous_end, run.start - _HEADING_ROWS), run.start)
        heading = read_heading(cells.rows(above), int(np.median(counts[run])), headless=header is False)
        previous_end = run.stop
        if tables:
            last_heading, last_runs = tables[-1]
            if heading.names == last_heading.names and not heading.title:
                last_runs.append(run)
                continue
        tables.append((heading, [run]))
    return tables


def _count(cells: Cells, pattern: str) -> np.ndarray:
    """How many cells of each row contain ``pattern``."""
    return cells.matches(pattern).sum(axis=1)


def _dated_rows(cells: Cells, counts: np.ndarray) -> np.ndarray:
    """Rows with a date in the column that has most of them. ``counts`` is how many cells each row fills."""
    position = _written_date_column(cells)
    is_wide = counts > 1
    if position is None:
        return _numbered_rows(cells.columns([0]).flat(), is_wide)
    key = cells.columns([position]).flat()
    is_data = matches(key, WRITTEN_DATE)
    rest = np.flatnonzero(~is_data & is_wide)
    is_data[rest] = matches(key.iloc[rest], NUMERIC_DATE)

    # A full row whose date is missing or garbled is data too, so that it cannot pass for a note.
    is_full = counts >= np.median(counts) - 1
    below_first = np.cumsum(is_wide) > 1
    odd = np.flatnonzero(~is_data & is_full & below_first)
    odd = odd[matches(key.iloc[odd], r"^$|\d")]
    odd_rows = cells.rows(odd)
    is_data[odd] = (_count(odd_rows, NUMBER) > 0) & (_count(odd_rows, _TOTAL) == 0)
    return is_data


def _written_date_column(cells: Cells) -> int | None:
    probe = cells.rows(slice(None, None, len(cells) // _PROBE_ROWS + 1))
    dates = probe.matches(WRITTEN_DATE).sum(axis=0)
    rows_with_figures = np.count_nonzero(_count(probe, r"\d"))
    needed = max(rows_with_figures * _DATED_SHARE_OF_FIGURES, len(probe) * _DATED_SHARE_OF_ROWS)
    return int(dates.argmax()) if dates.max() > needed else None


def _numbered_rows(key: pd.Series, is_wide: np.ndarray) -> np.ndarray:
    """The rows that start with a long number, if all numbers there are long and may be dates by name."""
    is_numbered = matches(key, NUMERIC_DATE) & is_wide
    first = int(is_numbered.argmax())
    name = key.iloc[first - 1] if first and is_wide[first - 1] else ""
    all_long = share(key[is_wide], NUMBER) == share(key[is_wide], NUMERIC_DATE) > MOST
    if all_long and (not name or squashed(name) in DATE):
        return is_numbered
    return np.full(len(key), False)


def _undated_rows(cells: Cells, counts: np.ndarray) -> np.ndarray:
    """Everything below the first row that is about as wide as the table, unless that row is data too."""
    wide_enough = max(np.median(counts) - 1, min(2, counts.max()))
    first = int(np.argmax(counts >= wide_enough))
    top = cells.rows(slice(first, first + SAMPLE_SIZE))
    codes = top.unflatten(pd.factorize(top.flat())[0])
    is_filled = top.filled[0]
    recurs_below = (codes[1:] == codes[0]).sum(axis=0) > 1
    is_number = top.rows(slice(0, 1)).matches(NUMBER)[0]
    is_data_too = recurs_below[is_filled].any() or is_number[is_filled].all()
    start = first if is_data_too else first + 1
    return np.arange(len(cells)) >= start


def _runs(cells: Cells, counts: np.ndarray, is_data: np.ndarray) -> list[slice]:
    """The stretches of data between rows of names. A few narrow rows at the top are an export's details."""
    data = np.flatnonzero(is_data)
    if not data.size:
        return []
    others = np.flatnonzero(~is_data & (counts > 1))
    other_rows = cells.rows(others)
    name_rows = others[_count(other_rows, _LETTER) > _count(other_rows, NUMBER)]
    runs = [run for run in np.split(data, np.unique(np.searchsorted(data, name_rows))) if run.size]
    width = np.median(counts[data])

    def is_detail(run: np.ndarray) -> bool:
        return len(run) <= _DETAIL_ROWS and counts[run].max() < width

    return [slice(run[0], run[-1] + 1) for run in dropwhile(is_detail, runs)]


def _check_widths(grid: Grid, body: Cells, heading: Heading) -> None:
    """A line with a field too many or too few has its values under the wrong names."""
    if grid.fields is None or heading.line is None:
        return
    fields = grid.fields[body.lines - 1]
    header_fields = grid.fields[heading.line - 1]
    last_usual_column = np.flatnonzero(body.filled.mean(axis=0) > MOST).max(initial=-1)
    too_long = body.filled[:, header_fields:].any(axis=1)
    too_short = (fields <= last_usual_column) & (body.filled.sum(axis=1) > 1)
    bad = too_long | too_short
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"line {body.lines[row]} has {fields[row]} fields but the header on line {heading.line} "
            f"has {header_fields}; correct it, or pass sep= or header="
        )
