"""Indicators reshaped for linear methods: skewed ones are evened out, so that a crisis does not dominate."""

import numpy as np
import pandas as pd

from .cleaning.returns import trailing_returns
from .technical import indicators, realised_volatility

VOLATILITY_FLOOR = 0.01  # keeps the log finite while the price stands still


def log_volatility(bars: pd.DataFrame, window: int) -> pd.Series:
    """log(trailing annualised volatility + a floor)."""
    return (realised_volatility(bars, window) + VOLATILITY_FLOOR).apply(np.log)


def state_inputs(bars: pd.DataFrame, window: int = 20) -> pd.DataFrame:
    """Causal columns on the index of `bars`, NaN while warming up. The first four need only a close.

    | Column | Value |
    |---|---|
    | `return` | the bar's log return |
    | `momentum` | its sum over `window` bars |
    | `volatility`, `recent_volatility` | log realised volatility over `window` and `window // 4` bars |
    | `range` | square root of log(high / low) |
    | `relative_volume` | log(0.1 + volume over its usual level) |
    | `implied_volatility` | log of that column of `bars` |
    """
    plain = indicators(bars, window=window)
    table = {
        "return": plain["return"],
        "momentum": trailing_returns(bars, window, "sum"),
        "volatility": np.log(plain["realised_volatility"] + VOLATILITY_FLOOR),
        "recent_volatility": log_volatility(bars, max(window // 4, 2)),
    }
    if "range" in plain:
        table["range"] = np.sqrt(plain["range"].clip(lower=0))
    if "relative_volume" in plain:
        table["relative_volume"] = np.log(plain["relative_volume"] + 0.1)
    if "implied_volatility" in bars:
        table["implied_volatility"] = np.log(bars["implied_volatility"] + VOLATILITY_FLOOR)
    return pd.DataFrame(table, copy=False)
