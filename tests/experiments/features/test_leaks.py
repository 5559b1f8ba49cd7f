import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from qdesk.experiments.features.leaks import find_leaks
from qdesk.preprocessing import Calendar

RNG = np.random.default_rng(0)
ROWS = 1300
DAYS = pd.bdate_range("2015-01-05", periods=ROWS)
RETURNS = pd.Series(0.01 * RNG.standard_t(4, ROWS), DAYS)
PRICE = 100 * RETURNS.cumsum().apply(np.exp)


def leak(values, price=PRICE, calendar=None):
    bars = pd.DataFrame({"price": price, "broken": False})
    return find_leaks(values.to_frame("alpha"), calendar.attach(bars) if calendar else bars).get("alpha")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (-1e4 * RETURNS.shift(-1), "value has a rank correlation of -1.00 with the next bar's return"),
        (RETURNS.shift(-1) + RNG.normal(0, 0.015, ROWS), "the next bar's return"),
        (RETURNS.shift(-1).gt(0).astype(float), "the next bar's return"),
        (RETURNS.shift(-3), "the return 3 bars later"),
        (RETURNS.shift(-1) ** 2, "the size of the next bar's return"),
        (PRICE.shift(-21) / PRICE, "the return over the next 20 bars"),
        (PRICE.shift(-1), "1.00 with the next bar's return"),
        (PRICE.shift(-10), "ratio to the price has a rank correlation of 1.00"),
        (PRICE.rolling(5, center=True).mean(), "gives away"),
        (PRICE.rolling(41, center=True).mean(), "gives away"),
    ],
)
def test_a_column_from_the_future_is_pointed_out(values, words):
    assert words in leak(values)


def test_a_day_joined_to_its_own_bars_is_pointed_out():
    times = DAYS[:100].repeat(13) + pd.to_timedelta(np.tile(570 + 30 * np.arange(13), 100), "min")
    price = PRICE.set_axis(times)
    days = price.groupby(times.normalize())
    calendar = Calendar(1800, hours=(("09:30", "16:00"),))
    whole_day = days.transform("last") / days.transform("first")
    assert "the rest of the session" in leak(whole_day, price, calendar)
    assert leak(whole_day.shift(13), price, calendar) is None


@pytest.mark.parametrize("rows", [40, 200, ROWS])
def test_honest_columns_raise_no_alarm(rows):
    for values in (RETURNS, PRICE, PRICE.rolling(20).mean(), RETURNS.rolling(20).std(), PRICE * 0):
        assert leak(values[:rows], PRICE[:rows]) is None


@pytest.mark.parametrize("memory", [0, 0.95])
def test_nor_does_a_signal_far_stronger_than_any_real_one(memory):
    alpha = pd.Series(lfilter([(1 - memory**2) ** 0.5], [1, -memory], RNG.normal(size=ROWS)), DAYS)
    returns = 0.3 * alpha.shift(fill_value=0) + 0.95 * RNG.normal(size=ROWS)
    assert leak(alpha, (0.01 * returns).cumsum().apply(np.exp)) is None
