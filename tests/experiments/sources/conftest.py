"""An invented market: stocks of very different prices, volatilities and volumes, with one common factor."""

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import read_config

DAYS = pd.bdate_range("2023-04-03", periods=72)
HALF_HOURS = pd.timedelta_range("9.5h", periods=13, freq="30min")
TERMS = {  # price, volatility of a bar, volume of a bar, and its rise through the day
    "AAA": (20, 0.002, 1e4, 0.0),
    "BBB": (900, 0.003, 3e6, 1.0),
    "CCC": (150, 0.004, 2e5, -0.5),
    "DDD": (55, 0.006, 5e4, 0.5),
    "EEE": (300, 0.008, 8e5, 2.0),
}


@pytest.fixture(scope="session")
def invent():
    def invent(daily=False, seed=0):
        """Bars by symbol, and the market's own move and volume."""
        rng = np.random.default_rng(seed)
        times = pd.DatetimeIndex((DAYS.to_numpy()[:, None] + HALF_HOURS.to_numpy()).ravel(), name="time")
        if daily:
            times = pd.bdate_range("2015-01-05", periods=600, name="time")
        common = pd.DataFrame(rng.normal(size=(len(times), 2)), times, ["move", "volume"])
        lateness = 0 if daily else np.tile(np.linspace(0, 1, 13), len(DAYS))
        stocks = {}
        for symbol, (price, volatility, volume, rise) in TERMS.items():
            own = 0.8 * common + 0.6 * rng.normal(size=common.shape)
            close = price * np.exp(volatility * own["move"].cumsum())
            traded = volume * (1 + rise * lateness) * np.exp(0.3 * own["volume"])
            stocks[symbol] = pd.DataFrame({"close": close, "volume": traded.round()})
        return stocks, common

    return invent


@pytest.fixture
def stocks(invent):
    return invent()[0]


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    def write(stocks):
        folder = tmp_path_factory.mktemp("stocks")
        for symbol, bars in stocks.items():
            bars.to_csv(folder / f"{symbol}.csv")
        return folder

    return write


@pytest.fixture(scope="session")
def past_of(folder_of):
    def fit(stocks, settings=None, task="liquidation"):
        files = folder_of(stocks) if isinstance(stocks, dict) else stocks
        config = read_config(f"{task}-history", {"data.file": files, "features": False} | (settings or {}))
        return config.kit.source.fit(config.recipe)

    return fit
