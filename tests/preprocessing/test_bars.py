"""Price cleaning and indicators."""

import math
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdesk.preprocessing import clean_prices, indicators, join_known, read_prices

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


def broken_rows(bars, **options):
    return np.flatnonzero(clean_prices(bars, **options)[0]["broken"]).tolist()


@pytest.mark.parametrize("factor", [0.01, 0.75, 1.3, 10])
def test_a_bad_tick_breaks_the_returns_into_and_out_of_it(factor):
    bars = scaled(make_bars(), [50], factor)
    cleaned, report = clean_prices(bars)
    assert broken_rows(bars) == [50, 51]
    assert report["problem"].tolist() == ["bad tick"] * 2 and report["row"].tolist() == list(DAILY[50:52])
    assert cleaned["close"].equals(bars["close"]) and "broken" not in bars


def test_a_close_outside_its_bar_is_a_bad_tick():
    assert broken_rows(scaled(make_bars(), [50], 1.08, ["close"])) == [50, 51]


@pytest.mark.parametrize("factor", [2 / 3, 1 / 2, 1 / 7, 10])
def test_a_split_breaks_one_return_unless_adjusted_or_kept(factor):
    bars = scaled(make_bars(), slice(50, None), factor)
    assert broken_rows(bars) == [50]
    assert clean_prices(bars)[1]["problem"].tolist() == ["unadjusted split"]
    assert broken_rows(bars.assign(adj_close=make_bars()["close"])) == []
    assert broken_rows(bars, keep=[str(DAILY[50].date())]) == []


def test_a_crash_and_its_rebound_survive():
    assert broken_rows(scaled(scaled(make_bars(), slice(50, None), 0.88), slice(51, None), 1.1)) == []


def test_an_overnight_gap_is_not_judged_by_intraday_moves():
    bars = make_bars(INTRADAY, 0.001)
    assert broken_rows(scaled(bars, slice(39, None), 0.9)) == []
    assert broken_rows(scaled(bars, [42], 0.9)) == [42, 43]


def test_a_day_of_collapsed_volume_is_broken():
    bars = make_bars(INTRADAY, 0.001)
    assert broken_rows(scaled(bars, slice(91, 104), 0.03, ["volume"])) == list(range(91, 104))
    assert broken_rows(bars.drop(INTRADAY[97:104])) == []


def test_a_missing_month_breaks_the_return_across_it():
    assert broken_rows(make_bars().drop(DAILY[50:72])) == [50]
    assert broken_rows(make_bars(pd.date_range("2010", periods=50, freq="MS"))) == []


@pytest.mark.parametrize(("price", "broken"), [(np.nan, []), (np.inf, []), (0, [50]), (-5, [50])])
def test_a_row_with_no_usable_price_is_dropped_and_reported(price, broken):
    bars = make_bars()
    bars.loc[DAILY[50], "close"] = price
    with pytest.raises(ValueError, match="clean_prices"):
        indicators(bars)
    cleaned, report = clean_prices(bars)
    assert report[["row", "action"]].to_numpy().tolist() == [[DAILY[50], "dropped"]]
    assert len(cleaned) == 119 and broken_rows(cleaned) == broken


def test_other_columns_are_mended_from_the_past():
    bars = make_bars().assign(adj_close=lambda bars: bars["close"] / 2)
    bars.loc[DAILY[50], ["adj_close", "high", "volume"]] = np.nan, 0, -1
    cleaned, report = clean_prices(bars)
    assert sorted(report["column"]) == ["adj_close", "high", "volume"]
    assert cleaned["adj_close"].iloc[50] == pytest.approx(bars["close"].iloc[50] / 2)
    assert np.isfinite(indicators(cleaned).iloc[20:]).all(axis=None)


def test_repeats_are_dropped_unless_they_disagree():
    bars = make_bars()
    cleaned, report = clean_prices(pd.concat([bars, bars.iloc[[3]]]))
    assert len(cleaned) == 120 and report["problem"].tolist() == ["rows out of order", "repeated time"]
    with pytest.raises(ValueError, match="disagree about the close at 2021-01-07"):
        clean_prices(pd.concat([bars, bars.iloc[[3]] * 2]))


def test_rows_dropped_on_reading_reach_the_report(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Close\n2021-03-11,5\n2021-03-12,.\n2021-03-15,5.1\n")
    assert clean_prices(read_prices(tmp_path / "a.csv"))[1][["problem", "old"]].iloc[0].tolist() == [
        "no close",
        1,
    ]


def test_constant_columns_are_reported_and_give_finite_indicators():
    cleaned, report = clean_prices(pd.DataFrame({"close": 5.0, "volume": 0.0}, DAILY))
    assert report["problem"].tolist() == ["constant column"] * 2
    assert indicators(cleaned).iloc[-1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda bars: clean_prices(bars.reset_index()), "DatetimeIndex"),
        (lambda bars: clean_prices(bars.iloc[:0]), "no row"),
        (lambda bars: clean_prices(bars, keep=["1999-01-01"]), "1999-01-01"),
        (lambda bars: clean_prices(bars, keep=["soon"]), "soon"),
        (lambda bars: clean_prices(bars, max_move=np.nan), "max_move"),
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


def test_the_size_of_a_bad_tick_reaches_no_indicator():
    small, large = (indicators(clean_prices(scaled(make_bars(), [50], factor))[0]) for factor in (2, 1000))
    pd.testing.assert_frame_equal(small, large)
    assert np.isfinite(large.iloc[20:]).all(axis=None) and large["realised_volatility"].max() < 0.25


@given(st.booleans(), st.integers(30, 110), st.sampled_from([0.01, 0.7, 1.5, 100]), st.booleans())
def test_no_row_depends_on_a_later_one(intraday, cut, factor, truncate):
    def features(bars):
        cleaned, _ = clean_prices(bars)
        daily = cleaned["close"].groupby(cleaned.index.normalize()).last()
        joined = join_known(cleaned, daily, close="23:00" if intraday else None).add_prefix("daily_")
        return pd.concat([cleaned, indicators(cleaned), joined], axis=1).iloc[:cut]

    bars = scaled(make_bars(INTRADAY if intraday else DAILY), [cut - 1], 1.2)
    later = bars.iloc[:cut] if truncate else scaled(bars, slice(cut, None), factor, bars.columns)
    pd.testing.assert_frame_equal(features(later), features(bars), check_exact=True, check_freq=False)
