"""Rows that share a time: a bar that was saved twice is dropped, and trades are summed."""

from typing import Literal

import pandas as pd

from .fields import Fields

LINE = "line"  # a column of the bars while they are read: each row's line in the file
_SUMMED = {"open": "first", "high": "max", "low": "min", "close": "last", "adj_close": "last"}


def one_row_a_time(
    bars: pd.DataFrame, fields: Fields, duplicates: Literal["first", "last", "sum"] | None
) -> tuple[pd.DataFrame, dict[str, pd.Index]]:
    """``bars`` with no time repeated, and the times of the rows that went, by the reason.

    Args:
        bars: in ascending time, with the column ``LINE``, which the result lacks.
        fields: where they came from.
        duplicates: the user's choice, if any.
    """
    if bars.index.is_unique:
        return bars.drop(columns=LINE), {}
    if duplicates is None:
        duplicates = "sum" if _are_trades(bars, fields) else _exact_repeats(bars)
    bars = bars.drop(columns=LINE)
    repeats = bars.index[bars.index.duplicated()]
    if duplicates == "sum":
        return _summed(bars), {"trade at a shared time": repeats}
    return bars[~bars.index.duplicated(keep=duplicates)], {"repeated time": repeats}


def _are_trades(bars: pd.DataFrame, fields: Fields) -> bool:
    times = pd.DatetimeIndex(bars.index)
    if fields.columns.keys() != {"close", "volume"} or times.is_normalized:
        return False
    if not fields.like_trades:
        return len(times.microsecond.unique()) > 1  # bars would all end at the same point of a second
    if fields.sized or (times != times.floor("min")).any():
        return True
    raise ValueError(
        f"{_first_two(bars[times.duplicated(keep=False)], 'share the time')}; "
        "pass duplicates='sum' if they are trades, or 'first' or 'last' if they are bars"
    )


def _exact_repeats(bars: pd.DataFrame) -> Literal["first"]:
    """Either row will do where both say the same. Any others are refused."""
    shared = bars[bars.index.duplicated(keep=False)]
    distinct = shared[~shared.drop(columns=LINE).reset_index().duplicated().to_numpy()]
    clashes = distinct[distinct.index.duplicated(keep=False)]
    if not clashes.empty:
        raise ValueError(
            f"{_first_two(clashes, 'disagree about')}; if they are of one instrument, "
            "pass duplicates='first' or 'last', or 'sum' for trades"
        )
    return "first"


def _first_two(rows: pd.DataFrame, verb: str) -> str:
    first, second = sorted(rows[LINE].iloc[:2])
    return f"lines {first} and {second} {verb} {rows.index[0]}"


def _summed(bars: pd.DataFrame) -> pd.DataFrame:
    groups = bars.groupby(level=0)
    summed = groups.agg({name: _SUMMED.get(name, "last") for name in bars.columns})
    if "volume" in bars:
        summed["volume"] = groups["volume"].sum(min_count=1)
    summed.attrs = bars.attrs
    return summed
