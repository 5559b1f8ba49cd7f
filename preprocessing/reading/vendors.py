"""Vendors whose numbers are not plain prices, known by the names of their columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..clock import DAY, bar_length, times_of
from .names import CLOSE, Names, aliases, squashed

_PRICES = ["open", "high", "low", "close"]

_CRSP_PRICE = aliases("prc, dlyprc, mthprc")
_DIVISORS = aliases("cfacpr, dlycumfacpr, mthcumfacpr, ajexdi")  # cumulative factors of CRSP and Compustat
_MULTIPLIERS = aliases("adj factor")  # Tushare's
_CRSP_RETURN = aliases("retx, dlyretx, mthretx, ret, dlyret, mthret")  # first those with no dividends
_LEAST_SPLIT = 0.04  # in logs; under a stock dividend of 5%, and over rounding and a usual cash dividend
_USUAL_MISMATCH = 0.01  # returns that mostly miss the closes by more are not those between these rows
_LONGEST_CLOSURE = 4 * DAY  # a longer pause may be missing rows, which the return after it does not cover

_DATABENTO = aliases("ts event, ts recv, rtype, publisher id")
_DATABENTO_UNITS = 1e9  # to one of the currency
_DATABENTO_NO_PRICE = float(np.iinfo(np.int64).max)
_LEAST_FIXED_POINT = 1e6  # a tenth of a cent in those units, and more than any of its prices in currency


def factor_column(names: Sequence[str], columns: dict[str, str]) -> str | None:
    """The one of ``names`` that adjusts the close for splits, if the fields in ``columns`` need it."""
    if "adj_close" in columns or squashed(columns["close"]) not in CLOSE:
        return None
    found = Names(names).best(_DIVISORS + _MULTIPLIERS)
    return found[0] if found else None


def return_column(names: Sequence[str], columns: dict[str, str]) -> str | None:
    """The one of ``names`` that has CRSP's returns, if the fields in ``columns`` show splits no other way."""
    if columns.keys() & {"adj_close", "factor"} or squashed(columns["close"]) not in _CRSP_PRICE:
        return None
    found = Names(names).best(_CRSP_RETURN)
    return found[0] if found else None


def as_plain_prices(bars: pd.DataFrame, names: Sequence[str], close: str) -> pd.DataFrame:
    """``bars`` with their prices in currency.

    Args:
        bars: the numbers as written, by field.
        names: all the columns of the file.
        close: the one that the close came from.
    """
    prices = bars.filter(_PRICES)
    if squashed(close) in _CRSP_PRICE:  # a minus marks a quote on a day with no trade, and zero no price
        prices = prices.abs().mask(prices == 0)
    elif Names(names).every(_DATABENTO):
        prices = prices.mask(prices == _DATABENTO_NO_PRICE)
        closes = prices["close"].dropna().abs()
        if closes.max() >= _LEAST_FIXED_POINT and (closes % 1 == 0).all():
            prices = prices / _DATABENTO_UNITS
    else:
        return bars
    return prices.join(bars.drop(columns=prices.columns))


def adjusted_close(closes: pd.Series, factors: pd.Series, name: str) -> pd.Series:
    """``closes``, in ascending time, adjusted by the ``factors`` of column ``name`` to the last basis."""
    factors = factors.where(factors > 0)
    if squashed(name) in _DIVISORS:
        factors = 1 / factors
    return closes * (factors / factors.ffill().iloc[-1])


def closes_less_splits(closes: pd.Series, returns: pd.Series) -> pd.Series:
    """``closes``, in ascending time, on the last basis. A split is a move that ``returns`` do not make.

    All NaN if the returns are not those from row to row, as in daily data cut down to month ends.
    """
    times = times_of(closes)
    follows = times.to_series().diff() <= bar_length(times) + _LONGEST_CLOSURE
    growth = (1 + returns).where(follows & (returns > -1))  # CRSP's codes for none are -66 to -99
    mismatch = (growth * closes.shift() / closes).apply(np.log)
    if not mismatch.abs().quantile(0.5, interpolation="lower") <= _USUAL_MISMATCH:
        return closes * np.nan
    splits = mismatch.where(mismatch.abs() > _LEAST_SPLIT, 0).cumsum()
    return closes * np.exp(splits - splits.iloc[-1])
