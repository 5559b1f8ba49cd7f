"""Cleaners for the rows, outliers and gaps of any table. Each returns a new table and a report."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from .cells import Cleaned, Columns, column_names, updated
from .report import combine, findings
from .scales import SD_PER_MAD, SD_PER_MEAN_SIZE
from .unifying import unify_dates as unify_dates
from .unifying import unify_spellings as unify_spellings
from .unifying import unify_units as unify_units

Rows = slice | Sequence[int] | np.ndarray
OutlierAction = Literal["report", "clip", "blank", "drop"]
FillMethod = Literal["carry", "drop", "mean", "median", "estimate"]

ESTIMATE_ROUNDS = 50
"""Columns that move together need more rounds of regression than scikit-learn's ten."""


def drop_rows(table: pd.DataFrame, where: pd.Series | np.ndarray | Sequence[bool]) -> Cleaned:
    """Drop the rows where the mask `where` is true, such as `table["volume"] == 0`."""
    mask = where.reindex(table.index) if isinstance(where, pd.Series) else pd.Series(where)
    if len(mask) != len(table):
        raise ValueError(f"where has {len(mask)} entries but the table has {len(table)} rows")
    return _drop(table, mask.to_numpy(bool, na_value=False), "unwanted row")


def drop_duplicates(table: pd.DataFrame, columns: Columns = None) -> Cleaned:
    """Keep the first of the rows that agree in `columns`; by default in every column and the time."""
    if columns:
        keys = table[column_names(table, columns)]
    elif isinstance(table.index, pd.DatetimeIndex):
        keys = table.reset_index(allow_duplicates=True)
    else:
        keys = table
    return _drop(table, keys.duplicated().to_numpy(), "duplicate")


def treat_outliers(
    table: pd.DataFrame,
    action: OutlierAction = "report",
    *,
    columns: Columns = None,
    threshold: float = 5,
    train: Rows | None = None,
) -> Cleaned:
    """Find values far from their column's median. For prices use `clean_prices`.

    Args:
        table: any table.
        action: `"report"` changes nothing, since an extreme value may be real. The others `"clip"` or
            `"blank"` the value, or `"drop"` its row.
        columns: by default, all the numeric ones.
        threshold: how far is far, in robust standard deviations.
        train: the row numbers that give the median and the deviation. By default the training span of a dated
            table, and the whole of any other.
    """
    if action not in get_args(OutlierAction) or not threshold > 0:
        raise ValueError(
            f"action must be one of {', '.join(get_args(OutlierAction))}, and threshold positive"
        )
    numbers = _numbers(table, columns)
    seen = _training(numbers, train)
    centre = seen.median()
    distance = (seen - centre).abs()
    scale = SD_PER_MAD * distance.median()
    scale = scale.where(scale > 0, SD_PER_MEAN_SIZE * distance.mean())  # it is zero if most values tie
    clipped = numbers.clip(centre - threshold * scale, centre + threshold * scale, axis=1)
    outside = (clipped != numbers) & numbers.notna()

    if action == "report":
        return updated(table, numbers), _cell_findings(numbers, outside, "outlier", "reported")
    if action == "drop":
        return table[~outside.any(axis=1).to_numpy()], _cell_findings(numbers, outside, "outlier", "dropped")
    if action == "clip":
        return updated(table, clipped), _cell_findings(numbers, outside, "outlier", "clipped", clipped)
    blanked = numbers.mask(outside)
    return updated(table, blanked), _cell_findings(numbers, outside, "outlier", "blanked", blanked)


def fill_gaps(
    table: pd.DataFrame,
    method: FillMethod = "carry",
    *,
    columns: Columns = None,
    limit: int | None = None,
    train: Rows | None = None,
) -> Cleaned:
    """Fill or drop missing values. Gaps that stay open are reported too.

    Args:
        table: any table.
        method: `"carry"` the last value forward, `"drop"` the row, take the column's `"mean"` or `"median"`,
            or `"estimate"` the value by regression on the other numeric columns.
        columns: by default, all that the method can fill.
        limit: the most rows that a value is carried.
        train: the row numbers to fit on, with the same default as in `treat_outliers`.
    """
    if method not in get_args(FillMethod):
        raise ValueError(f"method must be carry, drop, mean, median or estimate, not {method!r}")
    old = table[column_names(table, columns)] if method in ("carry", "drop") else _numbers(table, columns)
    if method == "drop":
        return table[old.notna().all(axis=1).to_numpy()], _cell_findings(old, old.isna(), "gap", "dropped")
    if method == "carry":
        new = old.ffill(limit=limit)
    elif method == "estimate":
        new = _estimated(_numbers(table, None), train)[old.columns]
    else:
        new = old.fillna(_training(old, train).agg(method))
    filled = _cell_findings(old, old.isna() & new.notna(), "gap", f"filled: {method}", new)
    still_open = _cell_findings(old, new.isna(), "gap", "reported")
    return updated(table, new), combine([filled, still_open])


def _estimated(numbers: pd.DataFrame, train: Rows | None) -> pd.DataFrame:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer  # pyright: ignore[reportAttributeAccessIssue]

    seen = _training(numbers, train).dropna(axis=1, how="all")
    if seen.shape[1] < 2:
        raise ValueError("method='estimate' needs two numeric columns with values in the training rows")
    imputer = IterativeImputer(max_iter=ESTIMATE_ROUNDS, random_state=0).fit(seen.to_numpy())
    estimates = imputer.transform(numbers[seen.columns].to_numpy())
    return updated(numbers, pd.DataFrame(estimates, numbers.index, seen.columns))


def _training(table: pd.DataFrame, train: Rows | None) -> pd.DataFrame:
    """The rows to fit on: by default the training span of a dated table, and the whole of any other."""
    from ..splits import spans  # loads scikit-learn

    if train is None:
        if not isinstance(table.index, pd.DatetimeIndex):
            return table
        train, _validation, _test = spans(len(table))
    return table.iloc[train if isinstance(train, slice) else np.asarray(train)]


def _numbers(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    chosen = table[column_names(table, columns)] if columns else table.select_dtypes("number")
    return chosen.astype(float)


def _drop(table: pd.DataFrame, rows: np.ndarray, problem: str) -> Cleaned:
    return table[~rows], findings(pd.Series(None, table.index[rows], object), problem, "dropped")


def _cell_findings(
    old: pd.DataFrame, cells: pd.DataFrame, problem: str, action: str, new: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A finding for each cell of `old` where the mask `cells` is true."""
    parts = []
    for name in old.columns:
        rows = cells[name].to_numpy()
        replacements = None if new is None else new[name][rows]
        parts.append(findings(old[name][rows], problem, action, replacements))
    return combine(parts)
