"""A vendor's chain as one row for each contract and day."""

import re

import numpy as np
import pandas as pd

from ..reading.cells import MOST, TEXT, extract, refuse, share
from ..reading.names import aliases
from .sheet import STRIKE, Sheet

EXPIRY = aliases(
    "expiry, expiration, expiration date, expiry date, expire date, option expiration, exdate, maturity"
)
KIND = aliases("type, option type, call put, put call, cp flag, cp, right, kind")
CONTRACT = aliases("contract, contract symbol, option symbol, option id, contract id, contract name")
BID = aliases("bid, best bid, bid eod")
ASK = aliases("ask, offer, best offer, best ask, ask eod")
LAST = aliases("close, last, last sale, settle, settlement, mid, mark, price")
LAST_TRADE = aliases("last trade date, last date")
_SIDES = (aliases("call, calls, c"), aliases("put, puts, p"))

_LISTED_SYMBOL = r"(?P<expiry>\d{6})(?P<kind>[CP])\d{8}$"
_DAY_AND_MONTH = r"^\d\d?[-/.]\d\d?[-/.]"
_SPOT_IN_TITLE = re.compile(r"Last:\s*([\d,]*\.?\d+)")
_DAY_IN_TITLE = re.compile(r"Date:\s*(.+?)(?: at .*)?$")


def chain_of(sheet: Sheet) -> pd.DataFrame:
    """The quotes as the file has them, by date. A price that it lacks is NaN."""
    day, expiry = _day_and_expiry(sheet)
    shared = pd.DataFrame(
        {
            "date": day,
            "expiry": expiry,
            "strike": sheet.positive(sheet.need(STRIKE, "the strike")),
            "underlying": _underlying(sheet),
            "dividend": np.nan_to_num(sheet.numbers(sheet.find(["dividend"]))),
            "last_trade": _last_trade(sheet),
        }
    )
    chain = _side_by_side(sheet, shared) if _has_two_sides(sheet) else _one_a_row(sheet, shared)
    if chain[["ask", "last"]].isna().all(axis=None):
        raise ValueError("no column gives the options' prices; call them 'bid' and 'ask', or 'close'")
    if "contract" not in chain:
        terms = chain["expiry"].dt.strftime(" %Y-%m-%d ") + chain["strike"].astype(str)
        chain["contract"] = chain["kind"] + terms
    return chain.set_index("date").sort_index(kind="stable")


def _day_and_expiry(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    if sheet.find(EXPIRY) or not sheet.find(CONTRACT):
        expiry = sheet.text(sheet.need(EXPIRY, "the expiry"))
    else:
        expiry = "20" + _in_symbol(sheet, "expiry")
    day = _day(sheet)
    if min(share(day, _DAY_AND_MONTH), share(expiry, _DAY_AND_MONTH)) > MOST:
        # Read as one column, the expiries settle whether a week's dates put the day or the month first.
        both = sheet.days(pd.concat([day, expiry]).rename(f"{day.name} or {expiry.name}"))
        return np.broadcast_to(both[: len(day)], len(expiry)), both[len(day) :]
    return np.broadcast_to(sheet.days(day), len(expiry)), sheet.days(expiry)


def _day(sheet: Sheet) -> pd.Series:
    """The day of each row as text, or the one day of them all."""
    if sheet.day_column:
        return sheet.text(sheet.day_column)
    stated = sheet.keywords.on or _in_title(sheet, _DAY_IN_TITLE)
    if stated is None:
        raise ValueError("the file does not say which day its quotes are of; pass date= or on=")
    return pd.Series([str(stated)], [1], dtype=TEXT, name="date")


def _underlying(sheet: Sheet) -> np.ndarray | float:
    if name := sheet.underlying_column:
        return sheet.positive(name)
    if sheet.keywords.spot:
        return sheet.keywords.spot
    if stated := _in_title(sheet, _SPOT_IN_TITLE):
        return float(stated.replace(",", ""))
    raise ValueError("the file does not give the underlying's price; pass close= with its column, or spot=")


def _in_title(sheet: Sheet, pattern: re.Pattern[str]) -> str | None:
    return next((found[1] for cell in sheet.preamble if (found := pattern.match(cell))), None)


def _last_trade(sheet: Sheet) -> np.ndarray:
    days = np.full(len(sheet.block.cells), np.datetime64("NaT", "us"))
    if name := sheet.find(LAST_TRADE):
        text = sheet.text(name)
        is_given = (text != "").to_numpy(bool)
        if is_given.any():
            days[is_given] = sheet.days(text[is_given])
    return days


def _in_symbol(sheet: Sheet, part: str) -> pd.Series:
    """The ``expiry`` or the ``kind`` in symbols such as SPY260817C00580000."""
    symbols = sheet.text(sheet.need(CONTRACT, f"the {part}"))
    found = extract(symbols, _LISTED_SYMBOL)[part]
    refuse(symbols, found.isna().to_numpy(), f"does not tell the {part}, and no other column does")
    return found


def _one_a_row(sheet: Sheet, shared: pd.DataFrame) -> pd.DataFrame:
    if sheet.find(KIND) or not sheet.find(CONTRACT):
        kinds = sheet.text(sheet.need(KIND, "call or put"))
    else:
        kinds = _in_symbol(sheet, "kind")
    initial = kinds.str.slice(0, 1).str.lower()
    refuse(kinds, ~initial.isin(["c", "p"]).to_numpy(), "is neither a call nor a put")
    chain = _with_prices(sheet, shared, *(sheet.find(wanted) for wanted in (CONTRACT, BID, ASK, LAST)))
    return chain.assign(kind=np.where((initial == "c").to_numpy(bool), "call", "put"))


def _with_prices(sheet: Sheet, shared: pd.DataFrame, *names: str | None) -> pd.DataFrame:
    """``names`` are the columns of the contract, the bid, the ask and the last price."""
    contract, bid, ask, last = names
    chain = shared.assign(bid=sheet.numbers(bid), ask=sheet.numbers(ask), last=sheet.numbers(last))
    return chain.assign(contract=sheet.text(contract).array) if contract else chain


def _pair(sheet: Sheet, wanted: tuple[str, ...]) -> list[str | None]:
    """A field's column on each side: named twice over, or named as in ``call_bid`` and ``put_bid``."""
    alike = sheet.every(wanted)
    if len(alike) == len(_SIDES):
        return [*alike]
    return [
        sheet.find([name for field in wanted for word in side for name in (word + field, field + word)])
        for side in _SIDES
    ]


def _has_two_sides(sheet: Sheet) -> bool:
    return all(_pair(sheet, ASK)) or all(_pair(sheet, LAST))


def _side_by_side(sheet: Sheet, shared: pd.DataFrame) -> pd.DataFrame:
    symbols = sorted(filter(None, map(sheet.find, _SIDES)), key=sheet.block.cells.names.index)
    contracts = symbols if len(symbols) == len(_SIDES) else _pair(sheet, CONTRACT)
    columns = zip(contracts, *(_pair(sheet, wanted) for wanted in (BID, ASK, LAST)), strict=True)
    calls, puts = (_with_prices(sheet, shared, *names) for names in columns)
    # A call less a put falls as the strike rises, whichever side the vendor puts them on.
    difference = calls["ask"].fillna(calls["last"]) - puts["ask"].fillna(puts["last"])
    if (difference * (shared["underlying"] - shared["strike"])).sum() < 0:
        calls, puts = puts, calls
    return pd.concat([calls.assign(kind="call"), puts.assign(kind="put")], ignore_index=True)
