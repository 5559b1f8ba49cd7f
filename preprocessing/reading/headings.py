"""The names and the title of a table, from the rows above it."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from .grid import Cells
from .names import is_known

UNNAMED = "unnamed_"  # and the column's number, from 1


@dataclass(frozen=True)
class Heading:
    """What stands above a table."""

    names: list[str]  # one for each column of the sheet, all different
    title: str
    line: int | None  # of the header, if there is one


def read_heading(above: Cells, width: int, headless: bool) -> Heading:
    """The header is the row with most distinct cells; familiar names count double. Lone cells are titles.

    Args:
        above: the rows between the table and whatever data comes before it.
        width: how many cells the table's rows usually fill.
        headless: whether the user said that no row names the columns.
    """
    rows = above.to_lists()
    candidates = []
    titles = []
    for position, row in enumerate(rows):
        if not headless and _spans(row, width):
            candidates.append(position)
        elif _size(row) == 1:
            titles.append(max(row))
    title = " ".join(titles)
    if not candidates:
        return Heading(_made_distinct([""] * above.width), title, None)
    header = max(reversed(candidates), key=lambda position: _header_score(rows[position]))
    return Heading(_made_distinct(_completed(rows, header)), title, int(above.lines[header]))


def _size(row: list[str]) -> int:
    return len(row) - row.count("")


def _spans(row: list[str], width: int) -> bool:
    """Whether ``row`` names most of the columns. The first, an index, often has no name."""
    return _size(row[1:]) + 1 > width / 2


def _header_score(row: list[str]) -> int:
    return len(set(row) - {""}) + sum(map(is_known, row))


def _completed(rows: list[list[str]], header: int) -> list[str]:
    """The header's names, completed from the other rows, nearest first.

    Any row may tell apart columns that are named alike (``Close`` over ``AAPL`` and ``MSFT``). Only a row
    below the header names a column that it leaves empty.
    """
    names = list(rows[header])
    others = [position for position in range(len(rows)) if position != header]
    for position in sorted(others, key=lambda position: abs(position - header)):
        row = rows[position]
        uses = Counter(filter(None, names))
        has_groups = _size(row) > 1
        groups = accumulate(row, lambda left, cell: cell or left)  # a merged cell is written only once
        for column, group in enumerate(groups):
            if has_groups and uses[names[column]] > 1:
                names[column] += f" {group}"
            elif not names[column] and position > header:
                names[column] = row[column]
    return names


def _made_distinct(names: list[str]) -> list[str]:
    spelled = [" ".join(name.split()) or f"{UNNAMED}{number}" for number, name in enumerate(names, start=1)]
    uses = Counter(spelled)
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(spelled, start=1)]
