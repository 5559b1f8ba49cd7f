"""The forward price that a chain's own calls and puts imply."""

import numpy as np
import pandas as pd

NEAREST_STRIKES = 3
"""Those nearest the money trade the most, and a median of three survives one bad price."""
CALENDAR_YEAR = np.timedelta64(365, "D")
_SERIES = ["date", "expiry"]


def implied_forwards(chain: pd.DataFrame, rate: float) -> np.ndarray:
    """For each row, the forward to its expiry by put-call parity, from that day's prices alone.

    It holds whatever the market expects of dividends and of the cost of borrowing the shares.

    Args:
        chain: by date, with `kind`, `expiry`, `strike`, `price` and `underlying`.
        rate: continuous interest a year, which discounts a call less a put.

    Returns:
        Prices in the underlying's currency. NaN where no strike has both a call and a put with a price.
    """
    rows = chain.reset_index(names="date")
    terms = [*_SERIES, "strike"]
    priced = rows.dropna(subset="price")
    calls = priced.loc[priced["kind"] == "call"].drop_duplicates(terms)
    puts = priced.loc[priced["kind"] == "put"].drop_duplicates(terms)
    pairs = calls.merge(puts.loc[:, [*terms, "price"]], on=terms, suffixes=("", "_of_put"))
    years = (pairs["expiry"].to_numpy() - pairs["date"].to_numpy()) / CALENDAR_YEAR
    growth = np.exp(rate * years)
    pairs["forward"] = pairs["strike"] + growth * (pairs["price"] - pairs["price_of_put"])
    pairs["distance"] = (pairs["strike"] - pairs["underlying"]).abs()
    nearest = pairs.sort_values(["distance", "strike"]).groupby(_SERIES).head(NEAREST_STRIKES)
    forwards = nearest.loc[nearest["forward"] > 0].groupby(_SERIES)["forward"].median()
    return rows.join(forwards, on=_SERIES)["forward"].to_numpy(float)
