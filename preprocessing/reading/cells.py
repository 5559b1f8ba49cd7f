"""Columns of text cells, searched by Arrow so that no cell becomes a Python object."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")


def matches(cells: pd.Series, pattern: str) -> np.ndarray:
    """Which text cells contain ``pattern``, in RE2 syntax."""
    found = pc.call_function("match_substring_regex", [pa.array(cells)], pc.MatchSubstringOptions(pattern))
    return np.asarray(found.fill_null(False))


def extract(cells: pd.Series, pattern: str) -> pd.DataFrame:
    """``Series.str.extract`` for named groups, which pandas itself runs cell by cell in Python."""
    found = pc.call_function("extract_regex", [pa.array(cells)], pc.ExtractRegexOptions(pattern))
    parts = pa.table(found.flatten(), names=[field.name for field in found.type])
    return parts.to_pandas(types_mapper=lambda _: cells.dtype).set_axis(cells.index)


def sample(cells: pd.Series) -> pd.Series:
    """A thousand or so of the non-empty cells, evenly spread."""
    filled = np.flatnonzero((cells != "").to_numpy(bool, na_value=False))
    return cells.iloc[filled[:: len(filled) // 1000 + 1]]


def share(cells: pd.Series, pattern: str) -> float:
    """Roughly what share of the non-empty cells contain ``pattern``."""
    found = matches(sample(cells), pattern)
    return found.sum() / max(len(found), 1)


def refuse(cells: pd.Series, bad: np.ndarray, reason: str) -> None:
    """Raise for the first bad cell, naming its line, text and column."""
    if bad.any():
        line, text = cells.index[bad][0], str(cells[bad].iloc[0])
        raise ValueError(f"line {line}: {text[:40]!r} in column {cells.name!r} {reason}")
