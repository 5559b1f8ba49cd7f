"""Cleaners that put a text column into one form. Each returns a new table and a report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..reading.cells import TEXT
from ..reading.dates import parse_dates
from ..reading.numerals import decimal_mark, is_gap, split_amounts
from .cells import Cleaned, column_names, updated
from .report import findings

ISO_DATE_LENGTH = len("2024-01-31")
ACCENTS = "[\u0300-\u036f]"
"""The marks that NFKD splits from their letters."""
SEPARATORS = r"[\s_]|[-.]([a-z])|\.$"
"""Spaces, and hyphens and dots within a name. A closing sign is none, since BBB- is not BBB."""


def unify_dates(table: pd.DataFrame, column: str, *, dayfirst: bool | None = None) -> Cleaned:
    """Turn a text column of dates in mixed formats into times. Those not in ISO form are reported.

    Args:
        table: any table.
        column: the one that holds the dates.
        dayfirst: whether `01/02/2024` is in February, where the column leaves that open.
    """
    cells = _text(table, column)
    filled = ~is_gap(cells)
    times = np.full(len(cells), np.datetime64("NaT"), "M8[us]")
    if filled.any():
        times[filled] = parse_dates(cells[filled], dayfirst)[0]
    iso_dates = times.astype("M8[D]").astype(str)
    changed = filled & _mask(cells.str[:ISO_DATE_LENGTH] != iso_dates)
    return _replace(table, column, pd.Series(times, table.index), changed, "date format")


def unify_units(
    table: pd.DataFrame, column: str, rates: Mapping[str, float], *, decimal: str | None = None
) -> Cleaned:
    """Turn amounts such as `€1.2M` or `25 bp` into one unit. A bare number is in that unit already.

    Args:
        table: any table.
        column: the one that holds the amounts.
        rates: what one of each unit is worth, as in `{"$": 1, "€": 1.1}`. A unit with no rate is refused.
        decimal: the decimal mark, where the column leaves it open.
    """
    cells = _text(table, column)
    factor = np.ones(len(cells))
    for unit in sorted(rates, key=len, reverse=True):  # HK$ before $
        bare = cells.str.replace(unit, "", n=1, regex=False).str.strip()
        factor[_mask(bare != cells)] = rates[unit]
        cells = bare
    filled = ~is_gap(cells)
    values, units = split_amounts(cells.where(filled), decimal or decimal_mark(cells[filled], None))
    unread = filled & _mask(values.isna() | (units != ""))
    if unread.any():
        raise ValueError(
            f"{table[column][unread].iloc[0]!r} in column {column!r} is not in a unit listed in rates"
        )
    return _replace(table, column, values * factor, filled & (factor != 1), "unit")


def unify_spellings(table: pd.DataFrame, column: str, aliases: Mapping[str, str] | None = None) -> Cleaned:
    """Spell each category as it first appears, ignoring case, accents, spaces, dots and joining hyphens.

    Args:
        table: any table.
        column: the one that holds the categories.
        aliases: other spellings, each with the one wanted, as in `{"United States": "US"}`.
    """
    cells = _text(table, column)
    keys = _spelling_key(cells)
    first_seen = cells.groupby(keys.to_numpy(), dropna=False).transform("first")

    aliases = aliases or {}
    wanted = dict(aliases) | {spelling: spelling for spelling in aliases.values()}
    wanted_keys = _spelling_key(pd.Series(list(wanted), dtype=TEXT))
    by_key = dict(zip(wanted_keys, wanted.values(), strict=True))
    new = keys.map(by_key).astype(TEXT).fillna(first_seen)
    return _replace(table, column, new, _mask(new != table[column]), "spelling")


def _spelling_key(cells: pd.Series) -> pd.Series:
    plain = cells.str.normalize("NFKD").str.lower().str.replace(ACCENTS, "", regex=True)
    return plain.str.replace(SEPARATORS, r"\1", regex=True)


def _text(table: pd.DataFrame, column: str) -> pd.Series:
    (name,) = column_names(table, [column])
    return table[name].astype(TEXT).str.strip()


def _mask(comparison: pd.Series) -> np.ndarray:
    return comparison.to_numpy(bool, na_value=False)


def _replace(table: pd.DataFrame, column: str, new: pd.Series, changed: np.ndarray, problem: str) -> Cleaned:
    report = findings(table[column][changed], problem, "replaced", new[changed])
    return updated(table, new.to_frame(column)), report
