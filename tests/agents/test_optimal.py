"""Optima against closed forms, against their own forecasts, and against every baseline."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from qdesk.agents import baselines, hindsight, optimum, tune_baselines
from qdesk.agents.optima.optimal import induct_liquidation
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.rollout import Episodes


@pytest.mark.parametrize("risk_aversion, value", [(0, 662_500), (1e-6, 911_227 + 1e-6 * 603_431**2)])
def test_induction_agrees_with_almgren_and_chriss(risk_aversion, value):
    assert induct_liquidation(Liquidation(steps=5, risk_aversion=risk_aversion)).value == pytest.approx(
        value, rel=2e-5
    )


def test_with_no_costs_and_no_drift_the_optimal_hedge_is_delta():
    task = Hedging(cost_rate=0, drift=0)
    episodes = Episodes(task, 2000, 0)
    best, delta = (
        episodes.play(rule, trace=True).positions for rule in (optimum(task).rule, baselines(task)["delta"])
    )
    assert np.abs(best - delta).mean() < 0.01


def test_induction_gives_the_published_y():
    task = Hedging()
    cost = Episodes(task, 100_000, 0).play(optimum(task).rule).cost
    assert 100 * (cost.mean() + 1.5 * cost.std()) / (
        100 * (2 * norm.cdf(0.1 * 0.08**0.5) - 1)
    ) == pytest.approx(124.9, abs=0.7)


def test_the_signal_rule_and_induction_approach_the_continuous_formula():
    market = {"kind": "signal", "strength": 0.004, "half_life": 2}
    task = Liquidation(market=market, steps=500, permanent_impact=0)
    k, b = 2.5e-6, np.log(2) / 2
    g = (1e-6 * 0.95**2 / k) ** 0.5
    integral = quad(lambda s: np.exp(-b * s) * np.sinh(g * (5 - s)) / np.sinh(g * 5), 0, 5)[0]
    rate = g / np.tanh(g * 5) * 1e6 - 2 * 0.004 * 50 / (2 * k) * integral
    left = baselines(task)["signal-adaptive"]({"signal": np.array([[2.0]])}, 0, np.array([[1e6]]))
    assert (1e6 - left.item()) / 0.01 == pytest.approx(rate, rel=0.01)
    task = task.replace(steps=20)
    episodes = Episodes(task, 2000, 0)
    best, rule = (
        episodes.play(each, trace=True).positions
        for each in (optimum(task).rule, baselines(task)["signal-adaptive"])
    )
    assert np.abs(best - rule).mean() < 0.003 * 1e6


@pytest.mark.parametrize(
    "make, settings",
    [
        (Liquidation, {}),
        (Liquidation, {"side": "buy", "drift": -0.2, "fee_rate": 1e-3}),
        (Liquidation, {"impact_exponent": 0.5, "temporary_impact": 2e-3, "lot_size": 10_000}),
        (Liquidation, {"transient_impact": 2e-6, "drift": 0.1}),
        (Liquidation, {"market": "signal", "side": "buy"}),
        (Liquidation, {"market": {"kind": "regimes", "volatility": (1, 2)}}),
        (
            Liquidation,
            {"market": {"kind": "volume", "noise": 0}, "impact_scale": "volume", "temporary_impact": 10},
        ),
        (
            Liquidation,
            {
                "market": "volume",
                "impact_scale": "volume",
                "temporary_impact": 10,
                "permanent_impact": 0,
                "objective": "cost",
            },
        ),
        (Hedging, {}),
        (
            Hedging,
            {
                "book": [{"kind": "put", "quantity": 2, "days": 30}],
                "rate": 0.05,
                "dividend": 0.02,
                "unwind": False,
            },
        ),
        (Hedging, {"cost_rate": 0.001, "fixed_cost": 0.02, "quadratic_cost": 0.01, "steps": 8}),
    ],
)
def test_no_baseline_beats_the_optimum_which_costs_what_it_forecasts(make, settings):
    task = make(**settings)
    best, episodes = optimum(task) or hindsight(task), Episodes(task, 30_000, 0).keep()
    own = episodes.terms(episodes.play(best.rule))
    assert best.value is None or abs(own.mean() - best.value) < 4 * own.std() / 30_000**0.5
    for name, rule in baselines(task, tune_baselines(Episodes(task, 3000, 1))).items():
        excess = episodes.terms(episodes.play(rule)) - own
        assert excess.mean() > -3 * excess.std() / 30_000**0.5 - 1e-6, name


@pytest.mark.parametrize(
    "task",
    [Hedging(market="heston"), Liquidation(market="volume", participation_cap=0.1), Hedging(steps=5000)],
)
def test_no_optimum_is_claimed_where_none_is_known(task):
    assert optimum(task) is None


def test_leland_and_whalley_wilmott_by_their_formulas():
    task = Hedging(strike=103, risk_aversion=2)
    tape, rules = task.sample(1, np.random.default_rng(0)), baselines(task)

    def d1(volatility):
        return np.log(100 / 103) / (volatility * 0.08**0.5) + volatility * 0.08**0.5 / 2

    adjusted = 0.2 * (1 + (2 / np.pi) ** 0.5 * 0.02 / (0.2 * 0.004**0.5)) ** 0.5
    assert rules["leland"](tape, 0, np.zeros((1, 1))).item() == pytest.approx(norm.cdf(d1(adjusted)))
    width = (1.5 * 0.01 * 100 * (norm.pdf(d1(0.2)) / (20 * 0.08**0.5)) ** 2 / 4) ** (1 / 3)
    assert rules["whalley-wilmott"](tape, 0, np.zeros((1, 1))).item() == pytest.approx(
        norm.cdf(d1(0.2)) - width
    )


def test_a_second_option_hedges_gamma_and_vega():
    free = {"cost_rate": 0, "option_cost_rate": 0, "hedge_option": {"days": 21}}
    for market, name in (("gbm", "delta-gamma"), ("heston", "delta-vega")):
        task = Hedging(market=market, **free)
        risk = {key: Episodes(task, 3000, 0).play(rule).cost.std() for key, rule in baselines(task).items()}
        assert risk[name] < 0.7 * risk["delta"]


def test_barrier_marks_with_the_continuity_correction_are_fair():
    """With no drift, an unhedged book marked at its true price costs nothing on average."""
    for leg in (
        {"kind": "call", "barrier": 0.97, "knock_out": "down"},
        {"kind": "digital-put", "barrier": 1.04, "knock_out": "up", "rebate": 0.3},
    ):
        task = Hedging(book=[leg], drift=0)
        cost = Episodes(task, 100_000, 0).play(baselines(task)["no-hedge"]).cost
        assert abs(cost.mean()) < 4 * cost.std() / 100_000**0.5
