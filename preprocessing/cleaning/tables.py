"""Cleaners for any table. Each leaves its input alone and returns ``(table, report)``."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ..reading.cells import TEXT
from ..reading.dates import parse_dates
from ..reading.numerals import decimal_mark, is_gap, split_amounts
from .report import combine, findings

Cleaned = tuple[pd.DataFrame, pd.DataFrame]
Rows = slice | Sequence[int] | np.ndarray


def unify_dates(table: pd.DataFrame, column: str, *, dayfirst: bool | None = None) -> Cleaned:
    """Turn a text column of dates in mixed formats into times. Those not in ISO form are reported."""
    cells = _text(table, column)
    filled = ~is_gap(cells)
    times = np.full(len(cells), np.datetime64("NaT"), "M8[us]")
    if filled.any():
        times[filled] = parse_dates(cells[filled], dayfirst)[0]
    new = pd.Series(times, table.index)
    changed = filled & (cells.str[:10] != times.astype("M8[D]").astype(str)).to_numpy(bool, na_value=False)
    return _replace(table, column, new, changed, "date format")


def unify_units(
    table: pd.DataFrame, column: str, rates: Mapping[str, float], *, decimal: str | None = None
) -> Cleaned:
    """Turn amounts such as ``€1.2M`` or ``25 bp`` into one unit: ``rates={"$": 1, "€": 1.1, "bp": 1e-4}``.

    A bare number is taken to be in the target unit already. A unit with no rate is refused.
    """
    cells = _text(table, column)
    factor = np.ones(len(cells))
    for unit in sorted(rates, key=len, reverse=True):
        bare = cells.str.replace(unit, "", n=1, regex=False).str.strip()
        factor[(bare != cells).to_numpy(bool, na_value=False)] = rates[unit]
        cells = bare
    filled = ~is_gap(cells)
    values, units = split_amounts(cells.where(filled), decimal or decimal_mark(cells[filled], None))
    if (bad := filled & (values.isna() | (units != "")).to_numpy(bool)).any():
        raise ValueError(
            f"{table[column][bad].iloc[0]!r} in column {column!r} is not in a unit listed in rates"
        )
    return _replace(table, column, values * factor, filled & (factor != 1), "unit")


def unify_spellings(table: pd.DataFrame, column: str, aliases: Mapping[str, str] | None = None) -> Cleaned:
    """Spell each category as it first appears, ignoring case, accents, spaces, dots and joining hyphens.

    ``aliases`` maps other spellings to the wanted one: ``{"United States": "US"}``.
    """

    def key(cells: pd.Series) -> pd.Series:  # a closing sign is kept, since BBB- is not BBB
        plain = cells.str.normalize("NFKD").str.lower().str.replace("[\u0300-\u036f]", "", regex=True)
        return plain.str.replace(r"[\s_]|[-.]([a-z])|\.$", r"\1", regex=True)

    cells, aliases = _text(table, column), aliases or {}
    wanted = [*aliases.values()] * 2
    spellings = pd.Series([*aliases, *aliases.values()], dtype=TEXT)
    first = cells.groupby(key(cells).to_numpy(), dropna=False).transform("first")
    new = key(cells).map(dict(zip(key(spellings), wanted, strict=True))).astype(TEXT).fillna(first)
    return _replace(table, column, new, (new != table[column]).to_numpy(bool, na_value=False), "spelling")


def drop_rows(table: pd.DataFrame, where: pd.Series | np.ndarray | Sequence[bool]) -> Cleaned:
    """Drop the rows where the mask is true, such as ``table["volume"] == 0``."""
    mask = where.reindex(table.index) if isinstance(where, pd.Series) else pd.Series(where)
    if len(mask) != len(table):
        raise ValueError(f"where has {len(mask)} entries but the table has {len(table)} rows")
    return _drop(table, mask.to_numpy(bool, na_value=False), "unwanted row")


def drop_duplicates(table: pd.DataFrame, columns: Sequence[str] | None = None) -> Cleaned:
    """Keep the first of the rows that agree in ``columns``; by default in every column and the time."""
    keys = table[_columns(table, columns)] if columns else table
    repeats = keys.reset_index(
        drop=bool(columns) or not isinstance(table.index, pd.DatetimeIndex), allow_duplicates=True
    )
    return _drop(table, repeats.duplicated().to_numpy(), "duplicate")


def treat_outliers(
    table: pd.DataFrame,
    action: Literal["report", "clip", "blank", "drop"] = "report",
    *,
    columns: Sequence[str] | None = None,
    threshold: float = 5,
    train: Rows | None = None,
) -> Cleaned:
    """Find values over ``threshold`` robust standard deviations from the median of the ``train`` rows.

    The default changes nothing, since an extreme value may be real. For prices use ``clean_prices``.
    """
    actions = {"report": "reported", "clip": "clipped", "blank": "blanked", "drop": "dropped"}
    if action not in actions or not threshold > 0:
        raise ValueError(f"action must be one of {', '.join(actions)}, and threshold positive")
    numbers = _numbers(table, columns)
    seen = _training(numbers, train)
    centre = seen.median()
    distance = (
        seen - centre
    ).abs()  # both scales are the s.d. of a normal; the second serves if most values tie
    scale = (1.4826 * distance.median()).where(lambda found: found > 0, 1.2533 * distance.mean())
    clipped = numbers.clip(centre - threshold * scale, centre + threshold * scale, axis=1)
    outside = (clipped != numbers) & numbers.notna()
    new = {"clip": clipped, "blank": numbers.mask(outside)}.get(action)
    report = _cell_findings(numbers, outside, "outlier", actions[action], new)
    if action == "drop":
        return table[~outside.any(axis=1).to_numpy()], report
    return _updated(table, numbers if new is None else new), report


def fill_gaps(
    table: pd.DataFrame,
    method: Literal["carry", "drop", "mean", "median", "estimate"] = "carry",
    *,
    columns: Sequence[str] | None = None,
    limit: int | None = None,
    train: Rows | None = None,
) -> Cleaned:
    """Carry values forward (by ``limit`` rows at most), drop the rows, or fill from the ``train`` rows.

    ``"estimate"`` regresses each numeric column on the others. Gaps that stay open are reported too.
    """
    if method not in ("carry", "drop", "mean", "median", "estimate"):
        raise ValueError(f"method must be carry, drop, mean, median or estimate, not {method!r}")
    old = table[_columns(table, columns)] if method in ("carry", "drop") else _numbers(table, columns)
    if method == "drop":
        return table[old.notna().all(axis=1).to_numpy()], _cell_findings(old, old.isna(), "gap", "dropped")
    if method == "carry":
        new = old.ffill(limit=limit)
    elif method == "estimate":
        new = _estimated(_numbers(table, None), train)[old.columns]
    else:
        new = old.fillna(_training(old, train).agg(method))
    filled = _cell_findings(old, old.isna() & new.notna(), "gap", f"filled: {method}", new)
    return _updated(table, new), combine([filled, _cell_findings(old, new.isna(), "gap", "reported")])


def _estimated(numbers: pd.DataFrame, train: Rows | None) -> pd.DataFrame:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer  # pyright: ignore[reportAttributeAccessIssue]

    seen = _training(numbers, train).dropna(axis=1, how="all")
    if seen.shape[1] < 2:
        raise ValueError("method='estimate' needs two numeric columns with values in the training rows")
    imputer = IterativeImputer(max_iter=50, random_state=0).fit(seen.to_numpy())
    estimates = imputer.transform(numbers[seen.columns].to_numpy())
    return _updated(numbers, pd.DataFrame(estimates, numbers.index, seen.columns))


def _training(table: pd.DataFrame, train: Rows | None) -> pd.DataFrame:
    """The rows to fit on: by default the training span of a dated table, and the whole of any other."""
    from ..splits import spans  # loads scikit-learn

    if train is None:
        return table.iloc[spans(len(table))[0]] if isinstance(table.index, pd.DatetimeIndex) else table
    return table.iloc[train if isinstance(train, slice) else np.asarray(train)]


def _columns(table: pd.DataFrame, columns: Sequence[str] | None) -> list[str]:
    names = [columns] if isinstance(columns, str) else list(table.columns if columns is None else columns)
    if unknown := [name for name in names if name not in table]:
        raise ValueError(f"the table has no column {unknown[0]!r}")
    return names


def _numbers(table: pd.DataFrame, columns: Sequence[str] | None) -> pd.DataFrame:
    return (table[_columns(table, columns)] if columns else table.select_dtypes("number")).astype(float)


def _text(table: pd.DataFrame, column: str) -> pd.Series:
    return table[_columns(table, column)[0]].astype(TEXT).str.strip()


def _updated(table: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    table[new.columns] = new
    return table


def _replace(table: pd.DataFrame, column: str, new: pd.Series, changed: np.ndarray, problem: str) -> Cleaned:
    return _updated(table, new.to_frame(column)), findings(
        table[column][changed], problem, "replaced", new[changed]
    )


def _drop(table: pd.DataFrame, rows: np.ndarray, problem: str) -> Cleaned:
    return table[~rows], findings(pd.Series(None, table.index[rows], object), problem, "dropped")


def _cell_findings(
    old: pd.DataFrame, cells: pd.DataFrame, problem: str, action: str, new: pd.DataFrame | None = None
) -> pd.DataFrame:
    return combine(
        findings(old[name][rows], problem, action, None if new is None else new[name][rows])
        for name, rows in ((name, cells[name].to_numpy()) for name in old.columns)
    )
