"""The report that every cleaner returns."""

from collections.abc import Iterable

import pandas as pd

COLUMNS = ["row", "column", "problem", "action", "old", "new"]


def findings(old: pd.Series, problem: object, action: str, new: object = None) -> pd.DataFrame:
    """One report row for each cell of ``old``: the values as they were, named after their column."""
    new = new.to_numpy(object) if isinstance(new, pd.Series) else new
    values = [old.index.to_flat_index(), old.name, problem, action, old.to_numpy(object), new]
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True))).astype(object)


def combine(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Several reports as one."""
    found = [part for part in parts if len(part)]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=COLUMNS)
