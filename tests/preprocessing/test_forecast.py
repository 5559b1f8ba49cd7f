import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_series_equal
from sklearn.tree import DecisionTreeRegressor

from qdesk.preprocessing.forecast import VolatilityForecast

TRAIN, VALIDATION, TEST = slice(0, 1200), slice(1200, 1500), slice(1500, 1800)


def make_bars(volatility, seed=0):
    returns = np.random.default_rng(seed).normal(size=1800) * volatility / np.sqrt(252)
    return pd.DataFrame({"close": 100 * np.exp(returns.cumsum())}, pd.bdate_range("2001", periods=1800))


@pytest.fixture(scope="module")
def volatility():
    return 0.2 * np.exp(0.7 * np.sin(np.arange(1800) / 60))


@pytest.fixture(scope="module")
def bars(volatility):
    return make_bars(volatility)


@pytest.fixture(scope="module")
def fitted(bars):
    return VolatilityForecast().fit(bars, TRAIN, VALIDATION)


def changed_from(bars, row):
    return bars.mul(
        np.where(np.arange(1800) >= row, np.random.default_rng(1).uniform(0.9, 1.1, 1800), 1), axis=0
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"model": "lasso"}, {"model": DecisionTreeRegressor(), "sizes": {"max_depth": [1, 3, 30]}}],
)
def test_follows_the_true_volatility(bars, volatility, settings):
    model = VolatilityForecast(**settings).fit(bars, TRAIN, VALIDATION)
    error = np.log(model.transform(bars) / volatility).iloc[TEST]
    assert np.sqrt(np.mean(error**2)) < 0.3  # a constant forecast has 0.7 / sqrt(2)
    assert model.size_ == model.curve_["validation"].idxmin()
    assert model.curve_["training"].is_monotonic_decreasing


def test_beats_trailing_volatility_when_there_is_nothing_to_follow():
    bars = make_bars(0.2)
    forecast = VolatilityForecast().fit(bars, TRAIN, VALIDATION).transform(bars).iloc[TEST]
    assert forecast.mean() == pytest.approx(0.2, abs=0.01)
    assert forecast.std() < 0.5 * 0.2 / np.sqrt(2 * 19)  # half the error of a 20-day estimate


def test_starts_as_trailing_volatility(bars, fitted):
    trailing = np.log(bars["close"]).diff().rolling(20).std() * np.sqrt(252)
    assert_series_equal(fitted.transform(bars)[:200], trailing[:200], check_names=False)


@pytest.mark.parametrize("row", [250, 455, 640, 830, 1010, 1190, 1200])
def test_no_forecast_was_fitted_on_a_later_price(bars, row):
    def forecast(bars):
        return VolatilityForecast(sizes={"alpha": [1.0]}).fit(bars, TRAIN, VALIDATION).transform(bars)

    assert_series_equal(forecast(changed_from(bars, row))[:row], forecast(bars)[:row], check_exact=True)


def test_test_rows_change_nothing_fitted(bars, fitted):
    again = VolatilityForecast().fit(changed_from(bars, TEST.start), TRAIN, VALIDATION)
    assert again.to_dict() == fitted.to_dict()


def test_reloads_exactly(bars, fitted):
    loaded = VolatilityForecast.from_dict(json.loads(json.dumps(fitted.to_dict())))
    assert_series_equal(loaded.transform(bars), fitted.transform(bars), check_exact=True)
    with pytest.raises(ValueError, match="damaged"):
        VolatilityForecast.from_dict(fitted.to_dict() | {"weights": [[1.0]]})


def test_bad_input_is_refused(bars):
    with pytest.raises(ValueError, match="ridge"):
        VolatilityForecast("forest")
    with pytest.raises(ValueError, match="sizes"):
        VolatilityForecast(DecisionTreeRegressor())
    with pytest.raises(ValueError, match="pickle"):
        VolatilityForecast(DecisionTreeRegressor(), {"max_depth": [1]}).to_dict()
    with pytest.raises(ValueError, match="more history"):
        VolatilityForecast().fit(bars, slice(0, 100), slice(100, 200))
    with pytest.raises(ValueError, match="after them"):
        VolatilityForecast().fit(bars, VALIDATION, TRAIN)
