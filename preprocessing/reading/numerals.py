"""Numbers as people write them: ``$1,234.50``, ``1.234,5``, ``(3.2)``, ``1.2M``, ``0.28%``."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import extract, matches, refuse
from .grid import Cells

_CODES = "USD EUR GBP GBX JPY CHF CAD AUD NZD CNY HKD SGD INR KRW SEK NOK DKK PLN CZK HUF TRY BRL MXN ZAR RUB"
_CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹₩₽₺₪]|{_CODES.replace(' ', '|')}|kr\.?|zł"
_POWERS_OF_TEN = {"k": 3, "m": 6, "mn": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9, "t": 12}
_MINUS = "-\u2212\u2013("
_SPACE = " \u00a0\u202f\u2009"
_GROUP_MARKS = f"{_SPACE}'\u2019"
_GAP = (
    r"(?i)^(?:[-.?\x{2013}\x{2014}]*"  # nothing, dots and dashes
    r"|n[/.]?[adc]\.?|nan|nat|null|none|<na>|[-+]?inf(?:inity)?"  # N/A and its kin
    r"|#(?:n/a.*|nv|[a-z/0]+[!?]))$"  # a spreadsheet's errors
)
_NUMERIC_SHARE = 0.8  # of a column's values, above which a word among them is a fault
_CELLS_AT_ONCE = 200_000  # short columns are parsed together, as each call has a fixed cost


def _pattern(decimal: str, thousands: str) -> str:
    group = f"[{thousands}{_GROUP_MARKS}]"
    in_threes = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    in_twos = rf"[1-9]\d?(?:,\d\d)+{group}\d{{3}}"  # the Indian way: 12,34,567
    digits = rf"(?:\d+|{in_threes}|{in_twos})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    sign = f"[{_MINUS}+]?"
    space = f"[{_SPACE}]*"
    return (
        rf"^(?P<sign>{sign}){space}(?P<before>{_CURRENCY})?{space}(?P<late_sign>{sign})"
        rf"(?P<digits>{digits})(?:[eE](?P<power>[-+]?\d{{1,3}}))?{space}"
        rf"(?P<scale>(?i:{'|'.join(_POWERS_OF_TEN)})?){space}(?P<after>%|{_CURRENCY})?\)?$"
    )


_BY_DECIMAL_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMBER = re.sub(r"\?P<\w+>", "?:", "|".join(_BY_DECIMAL_MARK.values()))  # with either mark


def is_gap(cells: pd.Series, missing: Collection[str | float] = ()) -> np.ndarray:
    """Which ``cells`` are empty or hold a missing-value mark: a usual one, or one of ``missing``."""
    return matches(cells, _GAP) | cells.isna().to_numpy() | _is_listed(cells, missing)


def numeric_columns(cells: Cells, missing: Collection[str | float]) -> list[str]:
    """The columns of ``cells`` that are meant as numbers, or hold nothing but gaps and ``missing`` marks."""
    sample = cells.sample
    is_value = ~is_gap(sample.text, missing)
    is_number = is_value & matches(sample.text, NUMBER)
    return cells.names_where(sample.count(is_number) >= _NUMERIC_SHARE * sample.count(is_value))


def decimal_mark(cells: pd.Series, sep: str | None) -> str:
    """The mark that most of ``cells`` need in order to be numbers. ``1,234`` alone settles nothing.

    Args:
        cells: text of any kind.
        sep: the file's separator. Only where it is neither a comma nor None might a point group thousands.
    """
    with_point = matches(cells, _BY_DECIMAL_MARK["."])
    with_comma = matches(cells, _BY_DECIMAL_MARK[","])
    if (with_point != with_comma).any():
        return "." if with_point.sum() >= with_comma.sum() else ","
    numbers = cells[with_point]
    doubtful_marks = "," if sep in (None, ",") else "[.,]"
    unclear = numbers[matches(numbers, doubtful_marks)]
    if unclear.empty:
        return "."
    if not matches(unclear, ",").any() and matches(numbers, r"^\d{4}").any():
        return "."  # a file that leaves long numbers ungrouped does not group with points
    raise ValueError(
        f"line {unclear.index[0]}: the mark in {unclear.iloc[0]!r} could be for decimals or thousands; "
        "pass decimal='.' or decimal=','"
    )


def split_amounts(cells: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """Each cell's value (NaN if it is no number) and its currency or percent sign (``""`` if none)."""
    with suppress(pa.ArrowInvalid):
        return pd.Series(_bare_floats(cells, decimal), cells.index), cells.str.slice(0, 0)
    parts = extract(cells, _BY_DECIMAL_MARK[decimal])
    digits = parts["digits"].str.replace(rf"[^\d{decimal}]", "", regex=True).str.replace(",", ".")
    written_power = _floats(parts["power"].mask(parts["power"] == ""))
    scale_power = parts["scale"].str.lower().map(_POWERS_OF_TEN).astype(float)
    power = (np.nan_to_num(written_power) + np.nan_to_num(scale_power)).astype(int)
    if power.any():  # shifting the point in the text keeps 1.1M exactly 1,100,000
        digits = digits + "e" + pd.Series(power, cells.index).astype(cells.dtype)
    negative = matches(parts["sign"] + parts["late_sign"], f"[{_MINUS}]")
    values = pd.Series(np.where(negative, -1, 1) * _floats(digits), cells.index)
    units = parts["before"].mask(parts["before"] == "", parts["after"])
    return values, units


def parse_numbers(cells: Cells, decimal: str, missing: Collection[str | float]) -> pd.DataFrame:
    """``cells`` as floats, indexed by line. A word, or a mix of currencies in one column, is refused.

    Args:
        cells: named columns.
        decimal: the decimal mark.
        missing: marks that are NaN, beside the usual ones. A number counts however it is written.
    """
    numbers = np.empty((len(cells), cells.width), order="F")
    step = max(_CELLS_AT_ONCE // len(cells), 1)
    for start in range(0, cells.width, step):
        stop = min(start + step, cells.width)
        numbers[:, start:stop] = _parse_together(cells.columns(range(start, stop)), decimal, missing)
    if missing:
        missing_values = pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce")
        numbers[np.isin(numbers, missing_values)] = np.nan
    return pd.DataFrame(numbers, pd.Index(cells.lines), list(cells.names), copy=False)


def _parse_together(cells: Cells, decimal: str, missing: Collection[str | float]) -> np.ndarray:
    text = cells.flat()
    with suppress(pa.ArrowInvalid):  # clean columns need no pattern
        numbers = _bare_floats(text, decimal)
        if np.isfinite(numbers).all() and not _is_listed(text, missing).any():
            return cells.unflatten(numbers)
    gaps = is_gap(text, missing)
    values, units = split_amounts(text.mask(gaps), decimal)
    numbers = cells.unflatten(values.to_numpy())

    bad = ~np.isfinite(numbers) & ~cells.unflatten(gaps)
    if bad.any():
        position = int(bad.any(axis=0).argmax())
        reason = f"is not a number with decimal={decimal!r}; correct it, or list it in missing="
        refuse(cells.column(cells.names[position]), bad[:, position], reason)
    _check_one_unit(cells, units)
    return numbers


def _check_one_unit(cells: Cells, units: pd.Series) -> None:
    """``units`` has the unit of each cell, in the order of ``cells.flat()``."""
    written = units[(units != "").to_numpy(bool, na_value=False)]
    columns, rows = np.divmod(written.index.to_numpy(), len(cells))
    seen = pd.DataFrame({"column": columns, "row": rows, "unit": written.array})
    seen = seen.drop_duplicates(["column", "unit"])
    mixed = seen[seen["column"].duplicated(keep=False)]
    if not mixed.empty:
        first = mixed.iloc[0]
        second = mixed.iloc[1]
        raise ValueError(
            f"line {cells.lines[second['row']]}: column {cells.names[second['column']]!r} mixes "
            f"{first['unit']} and {second['unit']}; "
            "read it with read_table(text=) and convert it with unify_units"
        )


def _is_listed(cells: pd.Series, missing: Collection[str | float]) -> np.ndarray:
    return cells.isin([str(mark) for mark in missing]).to_numpy(bool)


def _bare_floats(cells: pd.Series, decimal: str) -> np.ndarray:
    """Raises ``ArrowInvalid`` unless every cell is a plain number or NA."""
    if decimal == ",":
        cells = cells.str.replace(".", " ").str.replace(",", ".")  # the space spoils a grouped number
    return _floats(cells)


def _floats(cells: pd.Series) -> np.ndarray:
    return np.array(pa.array(cells).cast(pa.float64()))
