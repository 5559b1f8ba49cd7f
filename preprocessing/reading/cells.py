"""Columns of text cells, searched by Arrow so that no cell becomes a Python object.

A column is a Series of dtype ``TEXT``, indexed by the file's line numbers. Patterns are in RE2 syntax.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
SAMPLE_SIZE = 1000  # cells that are enough to tell what a column holds
MOST = 0.5  # the share of a column's cells that decides what it holds
_SHOWN_LETTERS = 40  # of a cell or name in a message
_SHOWN_NAMES = 12


def as_column(text: pa.Array) -> pd.Series:
    """Arrow's strings as a Series, indexed from 0."""
    return text.to_pandas(types_mapper=lambda _: TEXT)


def matches(cells: pd.Series, pattern: str) -> np.ndarray:
    """Which ``cells`` contain ``pattern``."""
    found = pc.call_function("match_substring_regex", [pa.array(cells)], pc.MatchSubstringOptions(pattern))
    return np.asarray(found.fill_null(False))


def extract(cells: pd.Series, pattern: str) -> pd.DataFrame:
    """A column for each named group of ``pattern``. ``Series.str.extract`` would run cell by cell."""
    found = pc.call_function("extract_regex", [pa.array(cells)], pc.ExtractRegexOptions(pattern))
    parts = pa.table(found.flatten(), names=[field.name for field in found.type])
    return parts.to_pandas(types_mapper=lambda _: cells.dtype).set_axis(cells.index)


def spread(filled: np.ndarray) -> np.ndarray:
    """The positions of up to ``SAMPLE_SIZE`` of the true values of ``filled``, evenly spaced."""
    positions = np.flatnonzero(filled)
    step = len(positions) // SAMPLE_SIZE + 1
    return positions[::step]


def share(cells: pd.Series, pattern: str) -> float:
    """Roughly what share of the non-empty ``cells`` contain ``pattern``."""
    filled = (cells != "").to_numpy(bool, na_value=False)
    found = matches(cells.iloc[spread(filled)], pattern)
    return found.sum() / max(len(found), 1)


def refuse(cells: pd.Series, bad: np.ndarray, reason: str) -> None:
    """Raise for the first of ``cells`` that is ``bad``, with its line, text and column before ``reason``."""
    if bad.any():
        first = int(bad.argmax())
        text = quoted(str(cells.iloc[first]))
        raise ValueError(f"line {cells.index[first]}: {text} in column {cells.name!r} {reason}")


def quoted(text: str) -> str:
    """The start of ``text``, for a message."""
    return repr(text[:_SHOWN_LETTERS])


def listing(names: Iterable[str]) -> str:
    """The first few ``names``, for a message."""
    return ", ".join(quoted(name) for name in islice(names, _SHOWN_NAMES))
