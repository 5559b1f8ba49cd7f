"""Money is in the user's currency, and a likely slip of units is refused."""

import gymnasium as gym
import numpy as np
import pytest

from qdesk.envs import Hedging, Liquidation
from qdesk.envs.markets import GeometricBrownian, Paths, Unobserved


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"market": "heston", "strike": 5000}, "strike comes to 5000.*starts at 100"),
        ({"strike": 1.05}, "use moneyness"),
        ({"strike": 250}, "strike comes to 250"),
        ({"book": {"moneyness": 105}}, "use strike"),
        ({"book": {"barrier": 110, "knock_out": "up"}}, "barrier comes to 11000"),
        ({"book": {"strike": 100, "barrier": 0.9, "knock_out": "down"}}, "barrier comes to 0.9"),
        ({"book": [{}, {"kind": "put", "strike": 0.95}]}, "strike comes to 0.95"),
        ({"hedge_option": {"strike": 5000}}, "strike comes to 5000"),
        ({"market": {"kind": "abm", "spot": 1}}, "prices above zero"),
    ],
)
def test_slips_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        Hedging(**keywords)


@pytest.mark.parametrize(
    "keywords",
    [
        {"strike": 130},
        {"book": [{}, {"kind": "put", "strike": 50}]},
        {"strike": 500, "volatility": 1.5, "days": 250},
        {"spot": 5000, "strike": 5100},
    ],
)
def test_far_strikes_that_a_desk_may_hold_are_not(keywords):
    assert np.isfinite(Hedging(**keywords).prepare(Hedging(**keywords).probe)["liability"]).all()


def wild_paths():
    tape = GeometricBrownian(volatility=0.5).sample(Hedging().clock, 200, np.random.default_rng(0))
    return Paths(tape["price"].T)


@pytest.mark.parametrize(
    "market, found",
    [
        (Unobserved(GeometricBrownian(volatility=0.5)), "(49|50|51)%"),
        (Unobserved(GeometricBrownian(volatility=0.1)), "10%"),
        (wild_paths(), "(49|50|51)%"),
    ],
)
def test_a_market_that_does_not_state_its_volatility_is_not_marked_at_a_wrong_one(market, found):
    with pytest.raises(ValueError, match=f"move at {found} a year; say what to mark options at"):
        Hedging(market=market)
    env = gym.make("qdesk/Hedging-v0", market=market, volatility=0.5)
    env.reset(seed=0)
    at_the_money = 0.4 * 100 * 0.5 * (20 / 250) ** 0.5  # Brenner and Subrahmanyam's approximation
    assert env.tape()["liability"][0] == pytest.approx(at_the_money, rel=0.01)


@pytest.mark.parametrize("name", ["gamma", "delta", "liability", "holding", "time_left", "shock"])
def test_an_observed_column_is_never_overwritten_by_the_tasks_own(name):
    market = Paths(np.full((2, 21), 100.0), observed=[name], **{name: np.ones(21)})
    with pytest.raises(ValueError, match=f"{name!r} shares a name"):
        Hedging(market=market)


def test_a_price_level_scales_temporary_impact_and_the_unit_of_a_move():
    prices = np.array([[50, 51, 51.0], [100, 102, 102]])
    market = Paths(prices, price_level=np.array([[1.0] * 3, [2.0] * 3]))
    costs = {"half_spread": 0, "permanent_impact": 0, "temporary_impact": 1e-6}
    envs = gym.make_vec(Liquidation.id, 2, market=market, steps=2, days=2, action_type="continuous", **costs)
    envs.reset(seed=0)
    obs, *_, info = envs.step(np.zeros((2, 1)))
    assert info["cost"] == pytest.approx([1e-6 * 5e5**2 - 5e5, 2 * (1e-6 * 5e5**2 - 5e5)])
    assert obs[0, 2] == pytest.approx(obs[1, 2])


@pytest.mark.parametrize("cap, broken", [(0.01, 1), (0.5, 0)])
def test_an_order_that_cannot_meet_its_cap_is_flagged(cap, broken):
    env = gym.make(Liquidation.id, market="volume", participation_cap=cap)  # 1M shares in 25M of volume
    env.reset(seed=0)
    for _ in range(20):
        env.step(28)
    assert env.summary()["over_cap"] == broken
