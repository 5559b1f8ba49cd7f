"""The report that every cleaner returns, and its summary in words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

COLUMNS = ["row", "column", "problem", "action", "old", "new", "size"]
EXAMPLES = 5
"""The most findings of one kind that a summary dates, so that it stays one line."""


def findings(
    old: pd.Series,
    problem: str,
    action: str,
    new: pd.Series | None = None,
    *,
    size: np.ndarray | None = None,
) -> pd.DataFrame:
    """One report row for each cell of `old`.

    Args:
        old: the values as they were, named after their column.
        problem: what was found.
        action: what was done about it.
        new: the values that replaced them, if any.
        size: each finding's relative change, such as -0.35 for a fall of 35%.
    """
    columns = {
        "row": old.index.to_flat_index(),
        "column": old.name,
        "problem": problem,
        "action": action,
        "old": old.to_numpy(object),
        "new": None if new is None else new.to_numpy(object),
        "size": size,
    }
    return pd.DataFrame(columns).astype(object)


def combine(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Several reports as one."""
    found = [part for part in parts if len(part)]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=COLUMNS)


def describe(report: pd.DataFrame) -> list[str]:
    """One line for each kind of finding: how many, what was done, and the dates and sizes of the largest."""
    lines = []
    for (problem, action), found in report.groupby(["problem", "action"]):
        line = f"{len(found):,} x {problem} -> {action}"
        if examples := _examples(found.dropna(subset="row")):
            line += f": {examples}"
        lines.append(line)
    return lines


def _examples(found: pd.DataFrame) -> str:
    magnitude = found["size"].astype(float).abs().fillna(0)
    shown = found.loc[magnitude.nlargest(EXAMPLES).index].sort_index()
    text = ", ".join(map(_example, shown["row"], shown["size"]))
    if len(found) > len(shown):
        text += f" and {len(found) - len(shown):,} more"
    return text


def _example(row: object, size: float | None) -> str:
    return label(row) if pd.isna(size) else f"{label(row)} ({size:+.1%})"


def label(row: object) -> str:
    """A row's label as `keep=` and `broken=` take it: a day, with its time if it has one."""
    if isinstance(row, pd.Timestamp):
        return str(row.tz_localize(None)).removesuffix(" 00:00:00")
    return str(row)
