"""Causal indicators: each row uses that bar and earlier ones only."""

import numpy as np
import pandas as pd

from .calendar import Calendar
from .cleaning.returns import suspect_rows, total_return_price, trailing_returns
from .clock import DAY, bar_length, by_time_of_day, is_overnight, periods_per_year_so_far, times_of

INTRADAY_WARM_UP = 5  # days of volume behind the first `relative_volume` of intraday bars


def indicators(
    bars: pd.DataFrame, *, window: int = 20, periods_per_year: float | None = None
) -> pd.DataFrame:
    """Indicators on the index of ``bars``, NaN while warming up and finite from then on.

    - ``return``: the log return from the previous row, of the adjusted close if there is one.
    - ``realised_volatility``: the annualised s.d. of the last ``window`` returns, less overnight gaps.
    - ``range``: log(high / low), given those columns.
    - ``relative_volume``: volume over its mean at that time of day on the ``window`` days before.

    A row known to be false enters no average: its return is 0 and its other values repeat the row before.

    Bars that carry a `Calendar` take ``periods_per_year`` from it, and their volatility from the returns
    within its hours. For others, it is counted from the stamps up to each row.
    """
    times = times_of(bars)
    if "close" not in bars or bars.empty or not (times.is_monotonic_increasing and times.is_unique):
        raise ValueError("bars must have a 'close' column and strictly ascending times; use clean_prices")
    if not isinstance(window, int | np.integer) or window < 2:
        raise ValueError(f"window must be a whole number of at least 2, not {window!r}")
    if periods_per_year is not None and not 0 < periods_per_year < np.inf:
        raise ValueError(f"periods_per_year must be positive, not {periods_per_year}")
    suspect = suspect_rows(bars)
    price = total_return_price(bars)
    if (bad := ~((price > 0) & np.isfinite(price)) & ~suspect).any():
        raise ValueError(f"the price at {bad.idxmax()} is {price[bad].iloc[0]}; use clean_prices")

    table = {
        "return": _log(price).diff().mask(suspect, 0.0),
        "realised_volatility": realised_volatility(bars, window, periods_per_year),
    }
    if "high" in bars and "low" in bars:
        table["range"] = (_log(bars["high"]) - _log(bars["low"])).mask(suspect).ffill()
    if "volume" in bars:
        volume = bars["volume"].astype(float).mask(suspect)
        table["relative_volume"] = _relative_volume(volume, window, Calendar.of(bars))
    found = pd.DataFrame(table, copy=False)
    found.attrs.update(bars.attrs)  # join_known reads the clock from these
    return found


def realised_volatility(bars: pd.DataFrame, window: int, periods_per_year: float | None = None) -> pd.Series:
    """The column of `indicators` by this name, alone."""
    times = times_of(bars)
    if calendar := Calendar.of(bars):
        skipped = calendar.after_pause(times) | ~calendar.in_hours(times)
        periods = periods_per_year or calendar.bars_per_year
    else:
        skipped = is_overnight(times)
        periods = periods_per_year or periods_per_year_so_far(times)
    return trailing_returns(bars, window, "std", skip=skipped) * np.sqrt(periods)


def _log(prices: pd.Series) -> pd.Series:
    return pd.Series(np.log(prices.where(prices > 0).to_numpy(float)), prices.index, copy=False)


def _relative_volume(volume: pd.Series, window: int, calendar: Calendar | None) -> pd.Series:
    """A time of day with no earlier volume counts as usual."""
    times = times_of(volume)
    dates = calendar.session_dates(times) if calendar else None
    profile, (day, slot) = by_time_of_day(volume, dates)
    usual = profile.rolling(window, min_periods=1).mean().shift().to_numpy()[day, slot]
    ratio = volume / np.where(usual > 0, usual, np.nan)
    ratio = ratio.mask(~(usual > 0), 1.0).ffill().fillna(1.0)
    warm_up = min(window, INTRADAY_WARM_UP) if bar_length(times) < DAY else window
    return ratio.where(day >= warm_up)
