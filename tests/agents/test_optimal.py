"""Optima against closed forms, against their own forecasts, and against every baseline."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from qdesk.agents import baselines, hindsight, optimum, tune_baselines
from qdesk.envs import Hedging, Liquidation, formula
from qdesk.envs.core.objectives import OBJECTIVES, Measure
from qdesk.envs.rollout import Episodes

STRADDLE = [{"kind": "call", "quantity": 1}, {"kind": "put", "quantity": 1}]
COLLAR = [
    {"quantity": -20_000, "strike": 5100},
    {"kind": "put", "quantity": -30_000, "strike": 4800, "days": 40},
    {"kind": "put", "quantity": 30_000, "strike": 4600, "days": 40},
]
SHORT = {"steps": 6, "cost_rate": 1e-3}
ROOT_IMPACT = {"impact_exponent": 0.5, "temporary_impact": 2e-3}
KNOWN_VOLUME = {"market": {"kind": "volume", "noise": 0}, "impact_scale": "volume", "temporary_impact": 10}


@pytest.mark.parametrize("risk_aversion, value", [(0, 662_500), (1e-6, 911_227 + 1e-6 * 603_431**2)])
def test_induction_agrees_with_almgren_and_chriss(risk_aversion, value):
    """A drift too small to matter rules out the closed form."""
    best = optimum(Liquidation(steps=5, risk_aversion=risk_aversion, drift=1e-12))
    assert best.method == "backward induction" and best.value == pytest.approx(value, rel=2e-6)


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
        (Liquidation, ROOT_IMPACT | {"lot_size": 10_000}),
        (Liquidation, ROOT_IMPACT | {"objective": "cost", "permanent_impact": 0, "steps": 78}),
        (Liquidation, {"transient_impact": 2e-6, "drift": 0.1, "fee_rate": 1e-3}),
        (Liquidation, {"market": "signal", "side": "buy"}),
        (Liquidation, {"market": {"kind": "signal", "strength": 0.001}, "risk_aversion": 1e-4}),
        (Liquidation, {"market": {"kind": "regimes", "volatility": (1, 2)}}),
        (Liquidation, {"market": {"kind": "regimes", "indicators": 1, "switch": 0.3}, "risk_aversion": 0}),
        (Liquidation, KNOWN_VOLUME),
        (Liquidation, KNOWN_VOLUME | {"objective": "cost", "permanent_impact": 0, "steps": 65}),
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
        (Hedging, {"book": STRADDLE, "cost_rate": 2e-4}),
        (Hedging, {"book": STRADDLE, "cost_rate": 2e-4, "risk_aversion": 100, "lot_size": 0.1}),
        (Hedging, {"book": COLLAR, "spot": 5000, "cost_rate": 2e-4, "risk_aversion": 1e-4}),
        (Hedging, {"book": [{}, {"quantity": 1, "moneyness": 1.01}], "cost_rate": 1e-3, "risk_aversion": 20}),
        (Hedging, {"book": [{"days": 250}], "cost_rate": 2e-4, "risk_aversion": 10}),
        (Hedging, {"book": "digital-call", "cost_rate": 1e-3, "risk_aversion": 5}),
        (Hedging, {"cost_rate": 0, "drift": 0}),
        (Hedging, {"objective": "cost", "drift": 0.3, "cost_rate": 1e-3, "position_limits": (-0.33, 0.71)}),
        (Hedging, SHORT | {"objective": "mean-std", "position_limits": (-0.33, 0.71)}),
        (Hedging, SHORT | {"objective": "mean-std", "fixed_cost": 0.05, "rate": 0.05}),
        (Hedging, SHORT | {"objective": "cvar", "book": STRADDLE, "lot_size": 0.1}),
        (Hedging, SHORT | {"objective": "entropic", "quadratic_cost": 0.02}),
        (Liquidation, ROOT_IMPACT | {"objective": "cvar", "lot_size": 2500, "side": "buy"}),
        (Liquidation, {"objective": "mean-std", "market": "signal", "steps": 8}),
        (Liquidation, {"objective": "cvar", "market": "regimes", "steps": 8}),
        (Liquidation, {"objective": "entropic", "market": "regimes", "steps": 8}),
        (Liquidation, {"objective": "entropic", "market": "signal"}),
        (Liquidation, {"objective": "entropic", "transient_impact": 2e-6}),
        (Liquidation, {"objective": "cvar", "transient_impact": 2e-6, "steps": 8}),
        (Liquidation, {"objective": "mean-std", "transient_impact": 1e-6, "steps": 8, "drift": 0.1}),
    ],
)
def test_no_baseline_beats_the_optimum_which_costs_what_it_forecasts(make, settings):
    task = make(**settings)
    best = optimum(task)
    episodes = Episodes(task, 20_000, 0).keep()
    own = episodes.terms(episodes.play(best.rule))
    assert best.value is None or abs(own.mean() - best.value) < 4 * own.std() / 20_000**0.5
    for name, rule in baselines(task, tune_baselines(Episodes(task, 2000, 1))).items():
        excess = episodes.terms(episodes.play(rule)) - own
        assert excess.mean() > -3 * excess.std() / 20_000**0.5 - 1e-6, name


def test_mean_std_reaches_the_reference_y():
    task = Hedging(objective="mean-std")
    premium = 100 * (2 * norm.cdf(0.1 * 0.08**0.5) - 1)
    cost = Episodes(task, 100_000, 0).play(optimum(task).rule).cost
    assert 100 * (cost.mean() + 1.5 * cost.std()) / premium == pytest.approx(111.1, abs=0.6)


def test_cvar_reaches_the_reference_expected_shortfall_on_pfhedges_case():
    task = Hedging(objective="cvar", spot=1, drift=0, days=21, steps=21, unwind=False)
    premium = 2 * norm.cdf(0.1 * (21 / 250) ** 0.5) - 1
    cost = Episodes(task, 100_000, 0).play(optimum(task).rule).cost
    assert np.sort(cost)[-5000:].mean() + premium == pytest.approx(0.0460, abs=3e-4)


def test_entropic_induction_agrees_with_almgren_and_chriss_at_half_the_aversion():
    best = optimum(Liquidation(steps=5, objective="entropic", risk_aversion=2e-6, drift=1e-12))
    assert best.method == "backward induction"
    assert best.value == pytest.approx(911_227 + 1e-6 * 603_431**2, rel=1e-4)


def test_induction_with_a_push_agrees_with_obizhaeva_and_wang():
    """Equal blocks first and last, and between them what the book recovers. Risk is too small to count."""
    only_transient = {"temporary_impact": 0, "permanent_impact": 0, "half_spread": 0}
    task = Liquidation(
        **only_transient,
        transient_impact=2e-6,
        steps=8,
        objective="entropic",
        risk_aversion=1e-9,
        drift=1e-12,
    )
    recovered = 1 - np.exp(-task.config.resilience * 5 / 8)
    trades = np.array([1, *[recovered] * 6, 1]) / (2 + 6 * recovered)
    left = Episodes(task, 2, 0).play(optimum(task).rule, trace=True).positions[:, 0]
    assert left / 1e6 == pytest.approx(1 - trades.cumsum(), abs=0.004)


@formula
def exponential(cost, anchors):
    return np.exp(anchors.risk_aversion * cost)


@pytest.mark.parametrize(
    "measure, kind, from_value",
    [(OBJECTIVES["cvar"], "cvar", float), (Measure("", exponential), "entropic", np.log)],
)
def test_a_registered_utility_has_the_optimum_of_its_built_in_twin(measure, kind, from_value, monkeypatch):
    monkeypatch.setitem(OBJECTIVES, "mine", measure)
    mine, twin = (optimum(Hedging(**SHORT, objective=each, risk_aversion=1)) for each in ("mine", kind))
    assert from_value(mine.value) == pytest.approx(twin.value, rel=0.005)


def semivariance(cost, anchors):
    return cost + np.maximum(cost - anchors.centre, 0) ** 2


@pytest.mark.parametrize("measure", [Measure("", semivariance), OBJECTIVES["mean-std"]])
def test_a_utility_whose_anchors_are_not_known_to_minimise_it_has_no_optimum(measure, monkeypatch):
    monkeypatch.setitem(OBJECTIVES, "mine", measure)
    assert optimum(Hedging(objective="mine")) is None


@pytest.mark.parametrize(
    "make, settings",
    [
        (Hedging, {"market": "heston"}),
        (Hedging, {"steps": 5000}),
        (Hedging, {"steps": 250, "objective": "cvar"}),
        (Hedging, {"objective": "entropic", "risk_aversion": 50}),
        (Liquidation, {"objective": "cvar", "transient_impact": 1e-6, "market": "signal"}),
        (Liquidation, {"market": "volume", "participation_cap": 0.1}),
        (Liquidation, {"market": "signal", "transient_impact": 1e-6}),
        (Liquidation, {"market": {"kind": "regimes", "liquidity": (1, 1), "volatility": (1, 2)}}),
    ],
)
def test_no_optimum_is_claimed_where_none_is_known(make, settings):
    assert optimum(make(**settings)) is None


def test_volume_in_hindsight_is_a_floor_on_every_episodes_trading_cost_and_no_optimum():
    task = Liquidation(
        market="volume", impact_scale="volume", temporary_impact=10, permanent_impact=0, objective="cost"
    )
    bound = hindsight(task)
    assert optimum(task) is None and bound.bounds == "trading_cost"
    episodes = Episodes(task, 500, 0).keep()
    floor = episodes.play(bound.rule).trading_cost
    for rule in baselines(task).values():
        assert (episodes.play(rule).trading_cost > floor).all()


def test_the_optimum_never_reads_the_present_regime_and_hindsight_does_better():
    task = Liquidation(market={"kind": "regimes", "indicators": 2}, risk_aversion=0)
    best = optimum(task)
    tape = task.sample(100, np.random.default_rng(0))
    scrambled = {name: column.copy() for name, column in tape.items()}
    for name in ("true_regime", "liquidity", "friction"):
        scrambled[name][3:] = tape[name][3:, ::-1]
    held = np.full((1, 100), 8e5)
    assert (best.rule(tape, 3, held) == best.rule(scrambled, 3, held)).all()
    episodes = Episodes(task, 10_000, 0).keep()
    rules = (hindsight(task).rule, best.rule, baselines(task)["best-fixed"])
    seeing, inferring, blind = (episodes.play(rule).trading_cost.mean() for rule in rules)
    assert seeing < inferring < blind


def test_with_indicators_that_leave_no_doubt_the_optimum_meets_hindsight():
    task = Liquidation(market={"kind": "regimes", "shift": 5})
    assert optimum(task).value == pytest.approx(hindsight(task).value, rel=1e-5)
