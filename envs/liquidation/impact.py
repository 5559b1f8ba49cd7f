"""Impact settings for a real stock, from its bars and the size of the order."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..markets.replayed.paths import checked

if TYPE_CHECKING:
    from pandas import DataFrame


def impact_from_bars(
    bars: "DataFrame",
    *,
    shares: float | None = None,
    order_share: float = 0.05,
    spot: float | None = None,
    half_spread_bps: float = 1.0,
    strength: float = 1.0,
) -> dict[str, Any]:
    """Liquidation settings under the square-root law, from daily or intraday `bars` of the training span.

    Trading n shares while the market trades V moves the fill by `strength` x daily volatility x
    sqrt(n / V). The order is `shares`, or else `order_share` of the median day's volume. `spot` is the
    price that episodes start at, by default the last one. `bars` has `volume` and `price` or `close`.
    """
    name = "price" if "price" in bars else "close"
    if name not in bars or "volume" not in bars:
        raise ValueError("deriving impact needs bars with a price (or close) and a volume column")
    table: Any = bars
    days = table.groupby(table.index.normalize()).agg({name: "last", "volume": "sum"})
    returns = np.diff(np.log(checked("prices", days[name])))
    if "broken" in bars:
        returns = returns[~table["broken"].groupby(table.index.normalize()).any().to_numpy()[1:]]
    daily_volume = float(days["volume"].median())
    if len(returns) < 5 or not daily_volume > 0:
        raise ValueError("deriving impact needs at least six days with volume")
    spot = spot or float(days[name].iloc[-1])
    volatility = float(returns.std(ddof=1)) * spot
    return {
        "shares": float(max(round(order_share * daily_volume), 1)) if shares is None else shares,
        "volatility": volatility,
        "half_spread": half_spread_bps * 1e-4 * spot,
        "temporary_impact": strength * volatility,
        "impact_exponent": 0.5,
        "impact_scale": "volume",
        "permanent_impact": 0.0,
    }
