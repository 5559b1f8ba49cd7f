"""Money on history is in the file's currency, or is said to be per 100 of spot."""

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import baselines
from qdesk.envs.rollout import Episodes

DAYS = pd.bdate_range("2015-01-05", periods=500)


def twap(task):
    """TWAP's trading cost in each episode, and the episodes' prices."""
    prices = task.market.take(task.clock, np.arange(task.market.rows))["price"]
    return Episodes(task, 10**6, 0).play(baselines(task)["twap"]).trading_cost, prices


def test_a_book_with_no_term_in_currency_is_per_100_of_spot(posed, price_file):
    problem = posed("hedging", price_file(DAYS, 0.01, level=4000))
    assert problem.task().spot == 100
    assert "per 100 of spot" in problem.about()["calendar"][-1]


@pytest.mark.parametrize(
    "terms",
    [
        {"env.strike": 3000},
        {"env.fixed_cost": 2},
        {"env.book": "digital-call"},
        {"env.book": {"kind": "call", "barrier": 0.8, "knock_out": "down", "rebate": 5}},
    ],
)
def test_a_term_in_currency_starts_every_episode_at_the_last_quote(posed, price_file, terms):
    file = price_file(DAYS, 0.01, level=4000, adj_close=0.5)
    assert posed("hedging", file, terms).task().spot == pytest.approx(pd.read_csv(file)["close"].iloc[-1])


def test_a_strike_in_other_units_is_refused(posed, price_file):
    with pytest.raises(ValueError, match=r"strike.*moneyness"):
        posed("hedging", price_file(DAYS, 0.01, level=4000), {"env.strike": 105})


def test_an_order_pays_in_proportion_to_each_days_quoted_prices(posed, price_file, session_stamps):
    file = price_file(session_stamps((9.5, 16)), drift=5e-4, adj_close=0.5)
    task = posed("liquidation", file).task()
    closes = pd.read_csv(file)["close"].to_numpy().reshape(-1, 78)
    paid, prices = twap(task)
    np.testing.assert_allclose(prices[-1], closes[-task.market.rows :, -1])
    daily = np.diff(np.log(closes[:26, -1])).std(ddof=1)
    per_share = daily * 0.05**0.5 * prices[0] + 1e-4 * prices[:-1].mean(axis=0)
    np.testing.assert_allclose(paid, 0.05 * 78_000 * per_share, rtol=0.02)


def test_costs_that_the_user_gives_in_currency_are_not_rescaled(posed, price_file):
    given = {"env.half_spread": 0.03, "env.fee": 0.01, "env.temporary_impact": 2, "env.shares": 200}
    paid, prices = twap(posed("liquidation", price_file(DAYS, 0.01, drift=0.005), given).task())
    assert prices[0].max() > 1.2 * prices[0].min()
    np.testing.assert_allclose(paid, 200 * (0.03 + 0.01 + 2 * (40 / 1000) ** 0.5))
