"""Impact settings for a real stock, from its bars and the size of the order."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..markets.replayed.paths import checked

if TYPE_CHECKING:
    from pandas import DataFrame

BASIS_POINT = 1e-4
LEAST_RETURNS = 5


def impact_from_bars(
    bars: "DataFrame",
    *,
    shares: float | None = None,
    order_share: float = 0.05,
    spot: float | None = None,
    half_spread_bps: float = 1.0,
    strength: float = 1.0,
    days_per_bar: float = 1.0,
) -> dict[str, Any]:
    """Keywords of the liquidation env under the square-root law, from the bars of the training span.

    Trading n shares while the market trades V moves the fill by `strength` x daily volatility x sqrt(n / V).

    Args:
        bars: with `volume` and `price` or `close`. Rows that share a date make one day.
        shares: the order; by default, `order_share` of the median day's volume.
        order_share: of the median day's volume.
        spot: the price that episodes start at; by default, the last one.
        half_spread_bps: half the spread, in basis points of `spot`.
        strength: multiplies the impact.
        days_per_bar: trading days in a bar that is longer than a day, such as 5 for weekly bars.
    """
    import pandas as pd

    name = "price" if "price" in bars else "close"
    if name not in bars or "volume" not in bars:
        raise ValueError("deriving impact needs bars with a price (or close) and a volume column")
    by_day = bars.groupby(pd.DatetimeIndex(bars.index).normalize())
    closes = checked("prices", by_day[name].last())
    returns = np.diff(np.log(closes))
    if "broken" in bars:
        returns = returns[~by_day["broken"].any().to_numpy()[1:]]
    daily_volume = float(np.median(by_day["volume"].sum())) / days_per_bar
    if len(returns) < LEAST_RETURNS or not daily_volume > 0:
        raise ValueError("deriving impact needs at least six days with volume")
    spot = spot or float(closes[-1])
    volatility = float(returns.std(ddof=1)) * spot / days_per_bar**0.5
    return {
        "shares": float(max(round(order_share * daily_volume), 1)) if shares is None else shares,
        "volatility": volatility,
        "half_spread": half_spread_bps * BASIS_POINT * spot,
        "temporary_impact": strength * volatility,
        "impact_exponent": 0.5,
        "impact_scale": "volume",
        "permanent_impact": 0.0,
    }
