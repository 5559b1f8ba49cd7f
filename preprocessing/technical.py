"""Causal indicators: each row uses that bar and earlier ones only."""

import numpy as np
import pandas as pd

from .cleaning.prices import total_return_price
from .clock import DAY, bar_length, by_time_of_day, is_overnight, times_of


def indicators(
    bars: pd.DataFrame, *, window: int = 20, periods_per_year: float | None = None
) -> pd.DataFrame:
    """Indicators on the index of ``bars``, NaN while warming up and finite from then on.

    - ``return``: the log return from the previous row, of the adjusted close if there is one.
    - ``realised_volatility``: the annualised s.d. of the last ``window`` returns, less overnight gaps.
    - ``range``: log(high / low), given those columns.
    - ``relative_volume``: volume over its mean at that time of day on the ``window`` days before.

    A row marked ``broken`` enters no average: its return is 0 and its other values repeat the row before.
    ``periods_per_year`` defaults to 252 days (365 once a weekend has traded) times the bars in a day.
    """
    times = times_of(bars)
    if "close" not in bars or bars.empty or not (times.is_monotonic_increasing and times.is_unique):
        raise ValueError("bars must have a 'close' column and strictly ascending times; use clean_prices")
    if not isinstance(window, int | np.integer) or window < 2:
        raise ValueError(f"window must be a whole number of at least 2, not {window!r}")
    if periods_per_year is not None and not 0 < periods_per_year < np.inf:
        raise ValueError(f"periods_per_year must be positive, not {periods_per_year}")
    broken = bars["broken"].to_numpy(bool) if "broken" in bars else np.zeros(len(bars), bool)
    price = total_return_price(bars)
    if (bad := ~((price > 0) & np.isfinite(price)) & ~broken).any():
        raise ValueError(f"the price at {bad.idxmax()} is {price[bad].iloc[0]}; use clean_prices")

    change = _log(price).diff()
    deviation = change[~broken & ~is_overnight(times)].rolling(window).std().reindex(times).ffill()
    table = {
        "return": change.mask(broken, 0.0),
        "realised_volatility": deviation * np.sqrt(periods_per_year or _periods_per_year(times)),
    }
    if "high" in bars and "low" in bars:
        table["range"] = (_log(bars["high"]) - _log(bars["low"])).mask(broken).ffill()
    if "volume" in bars:
        table["relative_volume"] = _relative_volume(bars["volume"].astype(float).mask(broken), window)
    found = pd.DataFrame(table)
    found.attrs.update(bars.attrs)  # join_known reads the clock from these
    return found


def _log(prices: pd.Series) -> pd.Series:
    return pd.Series(np.log(prices.where(prices > 0).to_numpy(float)), prices.index)


def _periods_per_year(times: pd.DatetimeIndex) -> np.ndarray | float:
    length = bar_length(times)
    if length > DAY * 4:
        return max(round(DAY * 365.25 / length), 1)
    weekends = np.maximum.accumulate(times.day_of_week == 5) & np.maximum.accumulate(times.day_of_week == 6)
    days = np.where(weekends, 365, 252)
    if length >= DAY:
        return days
    day, _ = pd.factorize(times.normalize())
    # Until a day has ended, assume a stock exchange's session, or no pause if the bars start at midnight.
    session = DAY if times[0] == times[0].normalize() else pd.Timedelta(hours=6.5)
    per_day = pd.Series(np.bincount(day)).expanding().median().shift().fillna(session / length)
    return days * per_day.to_numpy()[day]


def _relative_volume(volume: pd.Series, window: int) -> pd.Series:
    """Intraday bars warm up in five days. A time of day with no earlier volume counts as usual."""
    profile, (day, slot) = by_time_of_day(volume)
    usual = profile.rolling(window, min_periods=1).mean().shift().to_numpy()[day, slot]
    ratio = (volume / np.where(usual > 0, usual, np.nan)).mask(~(usual > 0), 1.0).ffill().fillna(1.0)
    return ratio.where(day >= (min(window, 5) if bar_length(times_of(volume)) < DAY else window))
