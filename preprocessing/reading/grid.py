"""A sheet's text as one Arrow array, so that a wide table costs no more calls than a narrow one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .cells import as_column, listing, matches, spread

_LONG = 10_000
"""Rows from which a copy of a column costs more than the calls that avoid one."""


@dataclass(frozen=True)
class Sample:
    """Some of the non-empty cells of every column."""

    text: pd.Series  # indexed by line
    columns: np.ndarray  # the position of each cell's column
    width: int

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the ``chosen`` cells, a mask over ``text``, each column has."""
        return np.bincount(self.columns[chosen], minlength=self.width)

    def share(self, pattern: str) -> np.ndarray:
        """What share of each column's cells contain ``pattern``."""
        sizes = np.bincount(self.columns, minlength=self.width)
        return self.count(matches(self.text, pattern)) / np.maximum(sizes, 1)


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows and columns of a sheet. Choosing fewer of them copies no text."""

    text: pa.Array  # the whole sheet, trimmed, column after column
    starts: np.ndarray  # where each column starts in `text`
    lines: np.ndarray  # each row's line in the file, from 1
    filled: np.ndarray  # (rows, columns): which cells are not empty
    names: Sequence[str] = ()  # of the columns, once they are known

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """All the cells of ``table``, whose columns are strings. A null is an empty cell."""
        chunks = [chunk for column in table.columns for chunk in column.chunks]
        if table.num_rows < _LONG:
            chunks = [pa.concat_arrays(chunks)]
        text = pa.concat_arrays([_trimmed(chunk) for chunk in chunks])
        height, width = table.shape
        filled = np.asarray(pc.call_function("not_equal", [text, ""]))
        return cls(text, np.arange(width) * height, np.arange(1, height + 1), filled.reshape(width, height).T)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.starts)

    def rows(self, which: np.ndarray | slice) -> Self:
        """The rows at these positions, or where this mask is true."""
        return replace(self, lines=self.lines[which], filled=self.filled[which])

    def columns(self, positions: Sequence[int]) -> Self:
        """The columns at these positions."""
        chosen = list(positions)
        names = [self.names[position] for position in chosen] if self.names else ()
        return replace(self, starts=self.starts[chosen], filled=self.filled[:, chosen], names=names)

    def select(self, names: Iterable[str]) -> Self:
        """The columns with these names."""
        return self.columns([self._positions[name] for name in names])

    def column(self, name: str) -> pd.Series:
        """One column, indexed by line."""
        return self.select([name]).flat().set_axis(self.lines).rename(name)

    def flat(self) -> pd.Series:
        """Every cell, column after column."""
        if self.width == 1 and len(self) >= _LONG and (np.diff(self.lines) == 1).all():
            return as_column(self.text.slice(self.starts[0] + self.lines[0] - 1, len(self)))
        places = self.starts[:, None] + (self.lines - 1)
        return as_column(self.text.take(places.ravel()))

    def unflatten(self, values: np.ndarray) -> np.ndarray:
        """``values`` in the order of ``flat``, as (rows, columns)."""
        return values.reshape(self.width, len(self)).T

    def matches(self, pattern: str) -> np.ndarray:
        """(rows, columns): which cells contain ``pattern``."""
        return self.unflatten(matches(self.flat(), pattern))

    def to_lists(self) -> list[list[str]]:
        """The text, row by row. For a few rows only."""
        return self.unflatten(self.flat().to_numpy(object)).tolist()

    def to_frame(self) -> pd.DataFrame:
        """The named columns, indexed by line. An empty cell is NA."""
        text = self.flat()
        text = text.mask(text == "").array
        height = len(self)
        columns = {name: text[place * height : (place + 1) * height] for place, name in enumerate(self.names)}
        return pd.DataFrame(columns, pd.Index(self.lines))

    def names_where(self, chosen: np.ndarray) -> list[str]:
        """The names of the ``chosen`` columns, a mask."""
        return [self.names[position] for position in np.flatnonzero(chosen).tolist()]

    def name_like(self, name: str, keyword: str) -> str:
        """The column that the user asked for with ``keyword=name``, in any letter case."""
        if name in self._positions:
            return name
        for known in self.names:
            if known.lower() == name.strip().lower():
                return known
        raise ValueError(f"{keyword}={name!r} is not among the columns {listing(self.names)}")

    @cached_property
    def sample(self) -> Sample:
        """Enough cells to tell what each column holds."""
        chosen = [spread(filled) for filled in self.filled.T]
        columns = np.repeat(np.arange(self.width), [len(rows) for rows in chosen])
        lines = self.lines[np.concatenate(chosen)]
        text = as_column(self.text.take(self.starts[columns] + lines - 1))
        return Sample(text.set_axis(lines), columns, self.width)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


@dataclass(frozen=True)
class Grid:
    """One sheet of a file."""

    cells: Cells
    sheet: str = ""
    sep: str | None = None  # None where the format stores numbers as numbers
    fields: np.ndarray | None = None  # how many each line has; None where all have as many


def _trimmed(text: pa.Array) -> pa.Array:
    """With no spaces around a cell, and no nulls. Text that was clean is not held twice."""
    trimmed = pc.call_function("utf8_trim_whitespace", [text.fill_null("")])
    return text if trimmed.equals(text) else trimmed


def table_of_rows(rows: Sequence[Sequence[str]]) -> pa.Table:
    """``rows`` of any lengths as string columns named "0", "1" and so on, padded with nulls."""
    columns = [pa.array(column, pa.string()) for column in zip_longest(*rows)]
    return pa.table(columns, names=[str(position) for position in range(len(columns))])
