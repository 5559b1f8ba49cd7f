"""Numbers as people write them: ``$1,234.50``, ``1.234,5``, ``(3.2)``, ``1.2M``, ``0.28%``."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import extract, matches, refuse

_CODES = "USD EUR GBP GBX JPY CHF CAD AUD NZD CNY HKD SGD INR KRW SEK NOK DKK PLN CZK HUF TRY BRL MXN ZAR RUB"
_CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹₩₽₺₪]|{_CODES.replace(' ', '|')}|kr\.?|zł"
_SCALES = {"k": 3, "m": 6, "mn": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9, "t": 12}
_MINUS = "-\u2212\u2013("
_SPACE = " \u00a0\u202f\u2009"
_GROUPS = f"{_SPACE}'\u2019"
_GAP = (  # dots and dashes, N/A and its kin, and spreadsheet errors
    r"(?i)^(?:[-.?\x{2013}\x{2014}]*|n[/.]?[adc]\.?|nan|nat|null|none|<na>|[-+]?inf(?:inity)?"
    r"|#(?:n/a.*|nv|[a-z/0]+[!?]))$"
)


def _pattern(digits: str) -> str:
    sign, space = f"[{_MINUS}+]?", f"[{_SPACE}]*"
    return (
        rf"^(?P<sign>{sign}){space}(?P<before>{_CURRENCY})?{space}(?P<late_sign>{sign})"
        rf"(?P<digits>{digits})(?:[eE](?P<power>[-+]?\d{{1,3}}))?{space}"
        rf"(?P<scale>(?i:{'|'.join(_SCALES)})?){space}(?P<after>%|{_CURRENCY})?\)?$"
    )


def _digits(decimal: str, thousands: str) -> str:
    group = f"[{thousands}{_GROUPS}]"  # groups of two are the Indian way: 12,34,567
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+{group}\d{{3}})"
    return rf"{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+"


_STYLES = {".": _pattern(_digits(".", ",")), ",": _pattern(_digits(",", "."))}
NUMBER = re.sub(r"\?P<\w+>", "?:", "|".join(_STYLES.values()))


def is_gap(cells: pd.Series, missing: Collection[str] = ()) -> np.ndarray:
    """Which cells are empty or hold a missing-value mark."""
    return matches(cells, _GAP) | cells.isna().to_numpy() | cells.isin(list(missing)).to_numpy(bool)


def decimal_mark(cells: pd.Series, sep: str | None) -> str:
    """The mark that most of these cells need in order to be numbers. ``1,234`` alone settles nothing."""
    point, comma = matches(cells, _STYLES["."]), matches(cells, _STYLES[","])
    if (point != comma).any():
        return "." if point.sum() >= comma.sum() else ","
    numbers = cells[point]
    unclear = numbers[matches(numbers, "," if sep in (None, ",") else "[.,]")]
    if unclear.empty or (not matches(unclear, ",").any() and matches(numbers, r"^\d{4}").any()):
        return "."  # a file that leaves long numbers ungrouped does not group with points
    raise ValueError(
        f"line {unclear.index[0]}: the mark in {unclear.iloc[0]!r} could be for decimals or thousands; "
        "pass decimal='.' or decimal=','"
    )


def _floats(cells: pd.Series) -> np.ndarray:
    return np.array(pa.array(cells).cast(pa.float64()))


def split_amounts(cells: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """Each cell's value (NaN if it is no number) and its currency or percent sign (``""`` if none)."""
    with suppress(pa.ArrowInvalid):  # bare numbers need no pattern
        bare = cells if decimal == "." else cells.str.replace(".", " ").str.replace(",", ".")
        return pd.Series(_floats(bare), cells.index), cells.str.slice(0, 0)
    parts = extract(cells, _STYLES[decimal])
    digits = parts["digits"].str.replace(rf"[^\d{decimal}]", "", regex=True).str.replace(",", ".")
    power = _floats(parts["power"].mask(parts["power"] == "", "0"))
    power = np.nan_to_num(power + parts["scale"].str.lower().map(_SCALES).astype(float).fillna(0)).astype(int)
    if power.any():  # shifting the point in the text keeps 1.1M exactly 1,100,000
        digits = digits + "e" + pd.Series(power, cells.index).astype(cells.dtype)
    negative = matches(parts["sign"] + parts["late_sign"], f"[{_MINUS}]")
    values = pd.Series(np.where(negative, -1, 1) * _floats(digits), cells.index)
    return values, parts["before"].mask(parts["before"] == "", parts["after"])


def parse_numbers(cells: pd.Series, decimal: str, missing: Collection[str] = ()) -> pd.Series:
    """Floats, NaN at missing-value marks. Anything else, or a mix of currencies, is refused."""
    filled = cells[~is_gap(cells, missing)]
    values, units = split_amounts(filled, decimal)
    reason = f"is not a number with decimal={decimal!r}; correct it, or list it in missing="
    refuse(filled, ~np.isfinite(values.to_numpy()), reason)
    if len(found := units[units != ""].drop_duplicates()) > 1:
        raise ValueError(
            f"line {found.index[1]}: column {cells.name!r} mixes {found.iloc[0]} and {found.iloc[1]}; "
            "read it with read_table(text=) and convert it with unify_units"
        )
    return values.reindex(cells.index)
