"""Picking a table's cells and putting new ones in, for the cleaners that work on any table."""

from collections.abc import Sequence

import pandas as pd

Cleaned = tuple[pd.DataFrame, pd.DataFrame]
"""A new table, and the report of how it differs from the old."""
Columns = Sequence[str] | None


def column_names(table: pd.DataFrame, columns: Columns) -> list[str]:
    """The given names, checked, or all of the table's."""
    if columns is None:
        return list(table.columns)
    names = [columns] if isinstance(columns, str) else list(columns)
    if unknown := [name for name in names if name not in table]:
        raise ValueError(f"the table has no column {unknown[0]!r}")
    return names


def updated(table: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A copy of `table` with the columns of `new` in place of its own."""
    table = table.copy()
    table[new.columns] = new
    return table
