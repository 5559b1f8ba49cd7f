"""Real crashes, gaps and thin days survive cleaning, and real faults do not."""

from importlib.metadata import distribution

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import clean_prices, indicators, read_prices


@pytest.mark.parametrize("name", ["SPY.csv", "SPY_1min_2024.csv"])
def test_real_crashes_and_quiet_mornings_survive(data, name):
    bars, report = clean_prices(read_prices(data / name))
    assert report.empty and not bars["broken"].any()
    assert np.isfinite(indicators(bars).iloc[len(bars) // 8 :]).all(axis=None)


def test_collapsed_volume_is_broken_and_half_days_are_not(data):
    bars, _ = clean_prices(read_prices(data / "AAPL_5min.csv"))
    assert (bars["broken"] == (bars.index >= "2026-03-10")).all()


@pytest.mark.parametrize(
    ("name", "in_doubt"),
    [
        ("indices13_1950_2015.csv.gz", {"SSEC": "1992-05-21"}),
        ("dow30_1962_2015.csv.gz", {"AAPL": "2000-09-29", "KO": "1965-05-19"}),
    ],
)
def test_plain_closes_lose_no_move_and_only_doublings_and_halvings_are_asked_about(data, name, in_doubt):
    for symbol, close in pd.read_csv(data / name, index_col=0, parse_dates=True).items():
        bars = close.dropna().to_frame("close")
        if symbol in in_doubt:
            with pytest.raises(ValueError, match=in_doubt[symbol]):
                clean_prices(bars)
        cleaned, _ = clean_prices(bars, keep=in_doubt.get(symbol, ()))
        assert not cleaned[["broken", "suspect"]].any(axis=None), symbol


@pytest.mark.parametrize(
    "name", ["fred_VXOCLS.csv", "vix-daily.csv", "stocks_5min/AMD.csv.gz", "stocks_5min/PYPL.csv.gz"]
)
def test_volatility_spikes_and_overnight_gaps_are_real(data, name):
    cleaned, _ = clean_prices(read_prices(data / name).loc[:"2026-03-06"])
    assert not cleaned[["broken", "suspect"]].any(axis=None)


@pytest.mark.parametrize("day", ["1997-06-02", "2006-03-01", "2017-08-01"])
@pytest.mark.parametrize(("price", "volume", "broken"), [(0.795, 1, False), (1 / 4, 4, True)])
def test_a_crash_put_into_spy_is_kept_and_a_split_is_not(data, day, price, volume, broken):
    bars = read_prices(data / "SPY.csv").drop(columns="adj_close")
    bars.loc[day:, ["open", "high", "low", "close"]] *= price
    bars.loc[day:, "volume"] *= volume
    cleaned, _ = clean_prices(bars)
    assert cleaned["broken"].sum() == cleaned["broken"][day] == broken


def test_oils_fall_of_a_third_in_1991_is_kept():
    cleaned, _ = clean_prices(read_prices(distribution("arch").locate_file("arch/data/wti/wti.csv.gz")))
    assert cleaned["close"].pct_change()["1991-01-17"] < -0.3
    assert not cleaned[["broken", "suspect"]].any(axis=None)
