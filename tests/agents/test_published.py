"""Published and independently computed figures, reproduced through the envs and the baselines."""

import gymnasium as gym
import numpy as np
import pytest

from qdesk.agents import baselines, hindsight, optimum, tune_baselines
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.markets import History, Paths, Sessions
from qdesk.envs.rollout import Episodes
from qdesk.preprocessing import read_prices


def percent(episodes, policy):
    """Mean, s.d. and Y of cost, in percent of the option's price."""
    cost = 100 * episodes.play(policy).cost / episodes.task.prepare(episodes.task.probe)["liability"][0, 0]
    return cost.mean(), cost.std(), cost.mean() + 1.5 * cost.std()


@pytest.mark.parametrize(
    "risk_aversion, first, mean, deviation",
    [
        (0, 800_000, 662_500, 1_040_673),
        (1e-6, 541_956, 911_227, 603_431),
        (2e-6, 428_599, 1_140_715, 449_368),
        (1e-5, 177_868, 1_845_211, 171_712),
    ],
)
def test_almgren_and_chriss(risk_aversion, first, mean, deviation):
    """Cost is linear in the moves, so a flat path gives its mean and one path per move its variance."""
    prices = 50 + 0.95 * np.r_[np.zeros((1, 6)), np.triu(np.ones((5, 6)), 1)]
    envs = gym.make_vec(
        "qdesk/Liquidation-v0",
        6,
        steps=5,
        risk_aversion=risk_aversion,
        action_type="continuous",
        market=Paths(prices),
    )
    plan = envs.task.almgren_chriss()
    envs.reset(seed=0)
    infos = [envs.step(np.full((6, 1), 1 - 2 * plan[t + 1] / plan[t]))[4] for t in range(5)]
    cost = infos[-1]["cost"]
    assert [infos[0]["position"][0], cost[0], np.linalg.norm(cost[1:] - cost[0])] == pytest.approx(
        [first, mean, deviation], abs=1
    )


@pytest.mark.parametrize("steps", [1, 3, 20, 77])
def test_twap_is_a_discrete_action_at_any_steps(steps):
    env = gym.make("qdesk/Liquidation-v0", steps=steps)
    env.reset(seed=0)
    twap = env.unwrapped.task.levels.tolist().index(1)
    assert [env.step(twap)[4]["position"] for _ in range(steps)] == pytest.approx(
        np.linspace(1e6, 0, steps + 1)[1:]
    )


@pytest.mark.parametrize(
    "days, steps, mean, deviation, y, sabr, bartlett",
    [
        (20, 4, 69.1, 49.5, 143.3, 144.8, 145.9),
        (21, 7, 78.3, 42.0, 141.2, 142.5, 143.8),
        (20, 10, 88.2, 39.5, 147.4, 148.9, 150.4),
        (20, 20, 108.0, 37.7, 164.6, 165.6, 167.3),
        (60, 12, 54.6, 31.1, 101.3, 107.5, 109.6),
        (60, 20, 63.4, 28.0, 105.4, 111.6, 113.9),
        (60, 30, 71.8, 27.0, 112.4, 119.4, 121.9),
        (60, 60, 90.7, 29.2, 134.5, 140.6, 143.4),
    ],
)
def test_cao_chen_hull_and_poulos(days, steps, mean, deviation, y, sabr, bartlett):
    task = Hedging(days=days, steps=steps)
    assert percent(Episodes(task, 100_000, 0), baselines(task)["delta"]) == pytest.approx(
        (mean, deviation, y), abs=0.7
    )
    task = task.replace(market="sabr")
    episodes, rules = Episodes(task, 100_000, 0), baselines(task)
    assert [percent(episodes, rules[name])[2] for name in ("delta", "bartlett")] == pytest.approx(
        [sabr, bartlett], abs=1.0
    )


@pytest.mark.parametrize(
    "steps, ratio", [(4, 0.416), (5, 0.374), (10, 0.268), (20, 0.193), (40, 0.137), (80, 0.098)]
)
def test_hulls_table_with_financing(steps, ratio):
    task = Hedging(
        spot=49, strike=50, rate=0.05, drift=0.13, days=100, days_per_year=260, steps=steps, cost_rate=0
    )
    assert percent(Episodes(task, 60_000, 0), baselines(task)["delta"])[1] / 100 == pytest.approx(
        ratio, rel=0.015
    )


def test_pfhedges_expected_shortfalls():
    task = Hedging(spot=1, drift=0, days=21, steps=21, unwind=False, objective="cvar")
    rules, episodes = baselines(task, tune_baselines(Episodes(task, 10_000, 1))), Episodes(task, 200_000, 0)
    found = {
        name: episodes.score(rules[name]) + 0.0231
        for name in ("no-hedge", "delta", "whalley-wilmott", "band")
    }
    assert found["no-hedge"] == pytest.approx(0.1255, abs=0.001) and found["delta"] == pytest.approx(
        0.0606, abs=0.0003
    )
    assert found["whalley-wilmott"] < 0.0516 + 0.0003 and found["band"] < 0.0480 + 0.0003


def test_obizhaeva_and_wang():
    free = {"temporary_impact": 0, "permanent_impact": 0, "risk_aversion": 0}
    task = Liquidation(steps=11, transient_impact=1e-6, resilience=0.8, **free)
    recovered = 1 - np.exp(-0.8 * 5 / 11)
    expected = np.r_[1, np.full(9, recovered), 1] * 1e6 / (9 * recovered + 2)
    for rule in (baselines(task)["obizhaeva-wang"], optimum(task).rule):
        left = Episodes(task, 2, 0).play(rule, trace=True).positions[:, 0]
        assert -np.diff(left, prepend=1e6) == pytest.approx(expected, rel=1e-4)


def test_seeing_the_liquidity_regime_saves_13_2_percent():
    """That is in lots of 1% of the order. With any trade allowed, a Riccati recursion gives 13.6%."""
    task = Liquidation(market="regimes", risk_aversion=0, permanent_impact=0, half_spread=0)
    impact = weight = np.array([1, 4.0])
    for _ in range(19):
        weight = 1 / (1 / impact + 1 / (0.9 * weight + 0.1 * weight[::-1]))
    assert hindsight(task).value == pytest.approx(1e7 * weight.mean(), rel=5e-4)
    task = task.replace(lot_size=10_000)
    best = hindsight(task)
    assert 1 - best.value / (1e7 * 2.5 / 20) == pytest.approx(0.132, abs=0.0005)
    episodes = Episodes(task, 40_000, 0).keep()
    seeing, fixed = (
        episodes.play(rule).trading_cost.mean() for rule in (best.rule, baselines(task)["best-fixed"])
    )
    assert 1 - seeing / fixed == pytest.approx(0.132, abs=0.003)


def test_a_volume_profile_on_spy_minutes(data):
    bars = read_prices(data / "SPY_1min_2024.csv").rename(columns={"close": "price"})
    held_out = bars.index >= bars.index.normalize().unique()[42]
    market = Sessions(bars[held_out], 13, profile=Sessions(bars[~held_out], 13).profile)
    impact = {
        "temporary_impact": 1,
        "impact_exponent": 0.5,
        "impact_scale": "volume",
        "permanent_impact": 0,
        "half_spread": 0,
    }
    task = Liquidation(market=market, days=1, steps=13, risk_aversion=0, **impact)
    rules = baselines(task) | {"hindsight": hindsight(task).rule}
    cost = {name: Episodes(task, 99, 0).play(rule).trading_cost.mean() for name, rule in rules.items()}
    assert [1 - cost[name] / cost["twap"] for name in ("vwap", "hindsight")] == pytest.approx(
        [0.066, 0.090], abs=0.002
    )


def test_delta_hedging_spy_at_vix(data):
    """The reference's 0.774 is trading cost plus squared P&L: it leaves out the mean P&L."""
    bars = read_prices(data / "SPY.csv")[["adj_close"]].set_axis(["price"], axis=1)
    bars = bars.assign(implied_volatility=read_prices(data / "vix-daily.csv")["close"] / 100).dropna()
    market = History(bars.iloc[len(bars) * 5 // 6 :], 20)
    task = Hedging(market=market, marks="implied", days_per_year=252, cost_rate=0.0005)
    outcome = Episodes(task, 10_000, 0).play(baselines(task)["delta"])
    assert [(outcome.trading_cost + outcome.squared_pnl).mean(), outcome.cost.std()] == pytest.approx(
        [0.774, 0.746], abs=0.005
    )
