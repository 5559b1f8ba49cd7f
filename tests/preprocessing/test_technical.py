"""Indicators."""

import math
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdesk.preprocessing import clean_prices, indicators, join_known

DAILY = pd.bdate_range("2021-01-04", periods=120)
INTRADAY = pd.DatetimeIndex(
    [day + pd.Timedelta(minutes=570 + 30 * slot) for day in DAILY[:12] for slot in range(13)]
)


def make_bars(times=DAILY, sigma=0.01):
    rng = np.random.default_rng(0)
    close = 100 * np.exp(np.cumsum(rng.normal(0, sigma, len(times))))
    volume = rng.uniform(900, 1100, len(times))
    return pd.DataFrame({"high": close * 1.01, "low": close * 0.98, "close": close, "volume": volume}, times)


def scaled(bars, rows, factor, columns=("high", "low", "close")):
    bars = bars.copy()
    bars.loc[bars.index[rows], list(columns)] *= factor
    return bars


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda bars: indicators(bars.iloc[::-1]), "ascending"),
        (lambda bars: indicators(bars, window=1), "window"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(make_bars())


def test_daily_indicators_match_a_plain_calculation():
    bars = make_bars().assign(adj_close=make_bars(sigma=0.02)["close"])
    price, volume = bars["adj_close"].tolist(), bars["volume"].tolist()
    returns = [math.log(price[i] / price[i - 1]) for i in range(41, 51)]
    table = indicators(bars, window=10)
    assert table.iloc[50].to_dict() == pytest.approx(
        {
            "return": returns[-1],
            "realised_volatility": statistics.stdev(returns) * math.sqrt(252),
            "range": math.log(1.01 / 0.98),
            "relative_volume": volume[50] / statistics.mean(volume[40:50]),
        }
    )
    assert table.isna().sum().tolist() == [1, 10, 0, 10]


@pytest.mark.parametrize(("freq", "periods"), [("D", 365), ("W", 52), ("MS", 12), ("h", 365 * 24)])
def test_volatility_is_annualised_by_the_spacing_of_the_bars(freq, periods):
    bars = make_bars(pd.date_range("2001-01-01", periods=200, freq=freq))
    expected = np.diff(np.log(bars["close"]))[-20:].std(ddof=1) * math.sqrt(periods)
    assert indicators(bars)["realised_volatility"].iloc[-1] == pytest.approx(expected)


def test_intraday_indicators_know_the_time_of_day():
    bars = make_bars(INTRADAY, 0.001).assign(volume=np.tile(np.arange(1.0, 14), 12))
    table = indicators(scaled(scaled(bars, [-1], 3, ["volume"]), slice(-13, None), 0.9), window=13)
    assert table["relative_volume"].dropna().tolist() == [1] * (7 * 13 - 1) + [3]
    in_session = np.delete(np.diff(np.log(bars["close"]))[-14:], 1)
    assert table["realised_volatility"].iloc[-1] == pytest.approx(
        in_session.std(ddof=1) * math.sqrt(252 * 13)
    )


def test_the_size_of_a_bad_tick_reaches_no_later_indicator():
    ticks = (scaled(make_bars(), [50], factor) for factor in (2, 1000))
    small, large = (indicators(clean_prices(bars)[0]).drop(DAILY[50]) for bars in ticks)
    pd.testing.assert_frame_equal(small, large)
    assert np.isfinite(large.iloc[20:]).all(axis=None) and large["realised_volatility"].max() < 0.25


@given(st.booleans(), st.integers(30, 110), st.sampled_from([0.01, 0.7, 1.5, 100]), st.booleans())
def test_no_row_depends_on_a_later_one(intraday, cut, factor, truncate):
    def features(bars):
        cleaned = clean_prices(bars, keep=bars.index[cut : cut + 1])[0].drop(columns="broken")
        daily = cleaned["close"].groupby(cleaned.index.normalize()).last()
        joined = join_known(cleaned, daily, close="23:00" if intraday else None).add_prefix("daily_")
        return pd.concat([cleaned, indicators(cleaned), joined], axis=1).iloc[:cut]

    bars = scaled(make_bars(INTRADAY if intraday else DAILY), [cut - 1], 1.2)
    later = bars.iloc[:cut] if truncate else scaled(bars, slice(cut, None), factor, bars.columns)
    pd.testing.assert_frame_equal(features(later), features(bars), check_exact=True, check_freq=False)
