"""Impact is recovered from fills that were simulated with known parameters."""

import numpy as np
import pandas as pd
import pytest

from qdesk.envs.liquidation import fit_impact
from qdesk.preprocessing import read_table

TRUE = {"half_spread_bps": 2.0, "strength": 0.7, "exponent": 0.6}


def simulated(seed, days=150, a_day=20):
    """Each day has one order, whose slices share a part of their luck."""
    rng = np.random.default_rng(seed)
    count = days * a_day
    side = rng.choice([-1, 1], days).repeat(a_day)
    volatility = rng.uniform(0.008, 0.04, days).repeat(a_day)
    participation = np.exp(rng.normal(-3.5, 0.8, days).repeat(a_day) + rng.normal(0, 0.6, count)).clip(0, 0.9)
    volume = rng.uniform(1e5, 1e6, count)
    mid = rng.uniform(20, 400, count)
    luck = volatility * (0.08 * rng.standard_t(5, count) + rng.normal(0, 0.03, days).repeat(a_day))
    cost = 1e-4 * TRUE["half_spread_bps"] + TRUE["strength"] * volatility * participation ** TRUE["exponent"]
    columns = {
        "date": pd.bdate_range("2023-01-02", periods=days).repeat(a_day),
        "side": np.where(side > 0, "buy", "sell"),
        "shares": participation * volume,
        "price": mid * (1 + side * cost + luck),
        "mid": mid,
        "volume": volume,
        "volatility": volatility,
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("exponent", [None, 0.6])
def test_the_estimates_scatter_about_the_truth_as_their_errors_say(exponent):
    fits = [fit_impact(simulated(seed), exponent=exponent) for seed in range(60)]
    for name in list(TRUE)[: 2 if exponent else 3]:
        values, errors = np.transpose([vars(fit)[name] for fit in fits])
        misses = (values - TRUE[name]) / errors
        assert abs(misses.mean()) < 0.4, name
        assert misses.std() == pytest.approx(1, abs=0.25), name


def test_a_file_with_signed_shares_gives_the_same_fit(tmp_path):
    fills = simulated(0)
    signed = fills.assign(shares=fills["shares"] * np.where(fills["side"] == "buy", 1, -1))
    signed.drop(columns="side").rename(columns=str.title).to_csv(tmp_path / "fills.csv", index=False)
    fit = fit_impact(read_table(tmp_path / "fills.csv", date=False))
    assert str(fit) == str(fit_impact(fills))
    assert fit.settings["history.impact_strength"] == pytest.approx(0.7, abs=3 * fit.strength.error)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fills: fills.drop(columns="mid"), "mid is missing"),
        (lambda fills: fills.drop(columns="side"), "need a column side"),
        (lambda fills: fills.assign(side="short"), "buy or sell, not 'short'"),
        (lambda fills: fills.assign(volatility=0.3), "of daily returns"),
        (lambda fills: fills.assign(volume=1.0), "more shares than the market's"),
        (lambda fills: fills.assign(shares=fills["volume"] / 10, volatility=0.02), "too alike"),
        (lambda fills: fills[:100], "at least 30 dates, not 5"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        fit_impact(change(simulated(0)), exponent=0.5)
