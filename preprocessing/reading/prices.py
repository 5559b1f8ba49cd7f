"""``read_prices``: a vendor's price file as bars with standard column names."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

import pandas as pd

from . import names
from .cells import matches
from .keywords import PriceKeywords, reader
from .layout import Block
from .tables import (
    by_time,
    column_named,
    is_numeric,
    listing,
    load_block,
    split_dates,
    to_numbers,
)

FIELDS = ("open", "high", "low", "close", "adj_close", "volume")


@reader(PriceKeywords)
def read_prices(path: Path, keywords: PriceKeywords) -> pd.DataFrame:
    """Read bars: float ``close``, and ``open``, ``high``, ``low``, ``adj_close`` and ``volume`` if there.

    The index is strictly ascending and zone-free: the file's own wall-clock times, or UTC for epoch times.
    Rows with no close and exact repeats are left out and counted in ``attrs["dropped"]``, which
    ``clean_prices`` reports. Values are not judged here: a zero price is read as zero.

    Args:
        path: the file.
        {keywords}
    """
    block = load_block(path, keywords)
    stamps, cells = split_dates(block, keywords.date)
    if block.cells.shape[1] == 1:
        raise ValueError("found one column, but dates and prices take two; check sep=")
    if stamps is None:
        raise ValueError(f"found no dates; pass date= with one of {listing(cells.columns)}")
    cells = _one_symbol(cells, keywords.symbol)
    columns = _price_columns(block, cells, keywords.close, keywords.missing)
    bars = to_numbers(block, cells[list(columns.values())], keywords.decimal, keywords.missing).set_axis(
        list(columns), axis=1
    )
    priced = bars["close"].notna()
    if not priced.any():
        raise ValueError(f"column {columns['close']!r} holds no prices; pass close=")
    stamps = stamps.loc[bars.index]
    bars = bars.dropna(axis=1, how="all").assign(line=bars.index)
    dated = priced | matches(stamps, r"\d")  # rows with no close still help to tell day from month
    bars = by_time(
        bars[dated], stamps[dated], keywords.dayfirst, keywords.date_format, keywords.timezone
    ).dropna(subset="close")
    unique = _without_repeats(bars, keywords.duplicates).drop(columns="line")
    dropped = {"no close": int((~priced).sum()), "repeated time": len(bars) - len(unique)}
    if any(dropped.values()):
        unique.attrs["dropped"] = {problem: count for problem, count in dropped.items() if count}
    return unique


def _one_symbol(cells: pd.DataFrame, symbol: str | None) -> pd.DataFrame:
    column = next(iter(names.find("symbol", cells.columns)), None)
    symbols = [name for name in cells[column].dropna().unique() if name] if column else []
    if symbol is None and len(symbols) < 2:
        return cells
    if symbol not in symbols:
        raise ValueError(
            f"pass symbol= with one of {listing(symbols)}" if symbols else "found no symbol column"
        )
    return cells[(cells[column] == symbol).fillna(False)]


def _price_columns(
    block: Block, cells: pd.DataFrame, close: str | None, missing: Collection[str | float]
) -> dict[str, str]:
    """The file's column for each field."""
    columns = list(cells.columns)
    if close is None:
        numeric = [name for name in columns if is_numeric(cells[name], missing)] or columns
        nameless = [name for name in numeric if not any(names.find(field, [name]) for field in FIELDS)]
        qualified = [name for name in columns if names.qualifier(name)]
        found = names.find("close", columns) or qualified or names.find("adj_close", columns)
        found = found or (nameless if len(numeric) == 1 else [])
        if len(found) != 1 and all(name.startswith("unnamed_") for name in columns):
            raise ValueError(
                "the columns have no names; pass header=['date', ...], or close='unnamed_2' or the like"
            )
        if len(found) != 1:
            raise ValueError(
                f"cannot tell the price column; pass close= with one of {listing(found or numeric)}"
            )
        close = found[0]
    else:
        close = column_named(block, close, "close")
        if close not in columns:
            raise ValueError(f"close={close!r} is the date column")
    qualifier, others = names.qualifier(close) or "", [name for name in columns if name != close]
    chosen = {"close": close}
    for field in ("open", "high", "low", "adj_close", "volume"):
        if len(found := names.find(field, others, qualifier) or names.find(field, others)) == 1:
            chosen[field] = found[0]
    if not (qualifier or names.find("close", [close])):
        chosen.pop("adj_close", None)  # it would override the user's choice in every return
    if names.find("adj_close", [close]):  # the other prices are on another scale
        chosen = {field: chosen[field] for field in ("close", "volume") if field in chosen}
    return {field: chosen[field] for field in FIELDS if field in chosen}


def _without_repeats(bars: pd.DataFrame, keep: Literal["first", "last"] | None) -> pd.DataFrame:
    if bars.index.is_unique:
        return bars
    shared = bars[bars.index.duplicated(keep=False)].reset_index()
    distinct = shared.drop_duplicates([name for name in shared if name != "line"])
    clashes = distinct[distinct["date"].duplicated(keep=False)]
    if keep is None and len(clashes):
        first, second = sorted(clashes["line"].iloc[:2])
        raise ValueError(
            f"lines {first} and {second} disagree about {clashes['date'].iloc[0]}; "
            "pass duplicates='first' or 'last'"
        )
    return bars[~bars.index.duplicated(keep=keep or "first")]
