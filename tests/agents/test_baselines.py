"""Each classical rule against a simulation or a numerical optimum. test_published.py has the rest."""

import numpy as np
import pytest
from scipy import optimize
from scipy.stats import norm

from qdesk.agents import baselines, hindsight, optimum, tune_baselines
from qdesk.agents.baselines.bands import whalley_wilmott
from qdesk.envs import Hedging, Liquidation, Task
from qdesk.envs.markets import Paths
from qdesk.envs.rollout import Episodes

LONG_CALL = [{"quantity": 1}]
STRADDLE = [{"quantity": 1e4}, {"kind": "put", "quantity": 1e4}]
BY_VOLUME = {"market": "volume", "impact_scale": "volume", "temporary_impact": 10, "permanent_impact": 0}


def best_schedule(task, loss):
    """The least loss that a general solver finds among fixed schedules, given as rules."""

    def of_weights(logs):
        left = task.config.shares * (1 - np.exp(logs).cumsum() / np.exp(logs).sum())
        return loss(lambda tape, t, held: left[t])

    scale = of_weights(np.zeros(task.clock.steps))
    start = np.zeros(task.clock.steps)
    return scale * optimize.minimize(lambda logs: of_weights(logs) / scale, start, options={"eps": 1e-5}).fun


@pytest.mark.parametrize("days, deviation", [(20, 0.532), (60, 0.937)])
def test_bartlett_under_heston_leaves_the_reference_risk(days, deviation):
    task = Hedging(market="heston", cost_rate=0, days=days, steps=days)
    cost = Episodes(task, 20_000, 0).play(baselines(task)["bartlett"]).cost
    assert cost.std() == pytest.approx(deviation, rel=0.025)


@pytest.mark.parametrize("market", ["heston", "sabr", {"kind": "sabr", "beta": 0.5, "correlation": 0.6}])
def test_bartlett_is_the_regression_of_the_books_value_on_the_price(market):
    task = Hedging(market=market, book=[{"days": 60}], days=0.25, steps=1, rate=0.03)
    tape = task.sample(100_000, np.random.default_rng(0))
    slope = np.polyfit(np.diff(tape["price"], axis=0)[0], np.diff(tape["liability"], axis=0)[0], 1)[0]
    held = baselines(task)["bartlett"](tape, 0, np.zeros((1, 100_000)))[0, 0]
    assert held == pytest.approx(slope, abs=0.002) and abs(tape["delta"][0, 0] - slope) > 0.015


@pytest.mark.parametrize("quantity", [-1, 1])
def test_lelands_hedge_pays_for_its_own_trades(quantity):
    """Hedged at his volatility, an option costs its price at that volatility, whatever the path."""
    task = Hedging(book=[{"quantity": quantity}], cost_rate=0.002, steps=100, drift=0, unwind=False)
    episodes = Episodes(task, 4000, 0).keep()
    leland, delta = (episodes.play(baselines(task)[name], trace=True) for name in ("leland", "delta"))
    first = abs(leland.positions[0, 0])
    # At the money, delta is N(d) and the price 100 (2 N(d) - 1), so the first delta gives the price.
    dearer = 100 * (2 * first - 1) - 100 * (2 * norm.cdf(0.1 * 0.08**0.5) - 1)
    assert leland.cost.mean() - 0.2 * first == pytest.approx(-quantity * dearer, rel=0.06)
    assert leland.cost.std() < delta.cost.std()


@pytest.mark.parametrize("book", [LONG_CALL, [{}, {"quantity": 1, "moneyness": 1.05}], "digital-put"])
def test_leland_is_absent_where_its_variance_is_negative(book):
    assert "leland" not in baselines(Hedging(book=book, cost_rate=0.01))
    assert "leland" in baselines(Hedging(book=book, cost_rate=0.001))


def test_whalley_wilmotts_band_is_the_optimums_when_costs_are_small():
    """Their limit needs a band that takes many steps to cross, and is crossed many times."""
    task = Hedging(cost_rate=5e-4, steps=200, drift=0, risk_aversion=0.5)
    tape = task.sample(1, np.random.default_rng(0))
    widths = []
    for rule in (baselines(task)["whalley-wilmott"], optimum(task).rule):
        low, high = (np.ravel(rule(tape, 0, np.full((1, 1), held)))[0] for held in (0.0, 1.0))
        widths.append(high - low)
    # Trading at steps narrows a band by 0.5826 s.d. of a step's move in delta on each side.
    assert widths[0] - 2 * 0.5826 * norm.pdf(0) / 200**0.5 == pytest.approx(widths[1], rel=0.1)


def test_untuned_whalley_wilmott_takes_an_entropic_objectives_own_risk_aversion():
    task = Hedging(objective="entropic", risk_aversion=3)
    episodes = Episodes(task, 100, 0)
    assert episodes.score(baselines(task)["whalley-wilmott"]) == episodes.score(whalley_wilmott(task, 3))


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


@pytest.mark.parametrize(
    "settings, gap",
    [
        ({}, 0.03),
        ({"book": [{"days": 250}], "cost_rate": 2e-4, "risk_aversion": 10}, 0.002),
        ({"book": STRADDLE, "spot": 5000, "risk_aversion": 1e-6, "cost_rate": 2e-4}, 0.003),
        ({"book": STRADDLE, "spot": 5000, "risk_aversion": 1e-6}, 0.05),
        ({"cost_rate": 0, "fixed_cost": 0.02}, 0.03),
        ({"cost_rate": 0, "quadratic_cost": 0.02}, 0.02),
    ],
)
def test_the_tuned_band_beats_delta_and_keeps_its_distance_from_the_optimum(settings, gap):
    task = Hedging(**settings)
    rules = baselines(task, tune_baselines(Episodes(task, 3000, 1)))
    episodes = Episodes(task, 10_000, 0).keep()
    band = episodes.score(rules["band"])
    assert band < episodes.score(rules["delta"]) and band < (1 + gap) * episodes.score(optimum(task).rule)


def test_a_bands_six_stored_parameters_are_enough():
    task = Hedging()
    rules = baselines(task, {"band": [0, 0, 0, 0, 0.5, 0.1], "whalley-wilmott": [2.0]})
    tape = task.sample(1, np.random.default_rng(0))
    assert rules["band"](tape, 0, np.zeros((1, 1))) == pytest.approx(tape["delta"][0, 0] - 0.1)


@pytest.mark.parametrize("market, name", [("gbm", "delta-gamma"), ("heston", "delta-vega")])
def test_an_option_like_the_books_own_replicates_it(market, name):
    free = {"cost_rate": 0, "option_cost_rate": 0}
    task = Hedging(market=market, book="put", hedge_option={"kind": "call"}, **free)
    episodes = Episodes(task, 1000, 0)
    risk = {key: episodes.play(baselines(task)[key]).cost.std() for key in (name, "delta")}
    assert risk[name] < 0.02 * risk["delta"]


def test_each_option_hedge_removes_the_risk_that_it_is_named_for():
    """Over one short step, a long option's risk is vega's under Heston and gamma's under GBM."""
    terms = {"book": [{"days": 120}], "hedge_option": {"days": 60}, "days": 1, "steps": 1}
    for market, better, worse in (("gbm", "gamma", "vega"), ({"kind": "heston"}, "vega", "gamma")):
        task = Hedging(market=market, cost_rate=0, option_cost_rate=0, **terms)
        episodes = Episodes(task, 5000, 0)
        risk = {key: episodes.play(baselines(task)[f"delta-{key}"]).cost.std() for key in (better, worse)}
        assert risk[better] < 0.3 * risk[worse]


def test_option_hedges_flatten_the_delta_of_the_whole_lots_that_they_hold():
    task = Hedging(book=[{"quantity": -10}], hedge_option={"days": 40}, lot_size=4)
    tape = task.sample(50, np.random.default_rng(0))
    shares, options = baselines(task)["delta-gamma"](tape, 5, np.zeros((2, 50)))
    assert not (options % 4).any()
    assert shares + options * tape["option_delta"][5] == pytest.approx(tape["delta"][5])


def test_delta_vega_is_absent_where_marks_have_no_vega():
    assert "delta-vega" not in baselines(Hedging(market="merton", hedge_option={"days": 40}))


def test_the_tuned_option_band_beats_the_untuned_rules_when_options_are_dear():
    task = Hedging(market="heston", hedge_option={"days": 40}, cost_rate=0.001, option_cost_rate=0.02)
    rules = baselines(task, tune_baselines(Episodes(task, 2000, 1)))
    episodes = Episodes(task, 4000, 0).keep()
    assert min(rules, key=lambda name: episodes.score(rules[name])) == "option-band"


def test_barrier_marks_with_the_continuity_correction_are_fair():
    """With no drift, an unhedged book marked at its true price costs nothing on average."""
    for leg in (
        {"kind": "call", "barrier": 0.97, "knock_out": "down"},
        {"kind": "digital-put", "barrier": 1.04, "knock_out": "up", "rebate": 0.3},
    ):
        task = Hedging(book=[leg], drift=0)
        cost = Episodes(task, 100_000, 0).play(baselines(task)["no-hedge"]).cost
        assert abs(cost.mean()) < 4 * cost.std() / 100_000**0.5


@pytest.mark.parametrize("objective", ["mean-std", "cvar", "entropic"])
def test_almgren_chriss_is_the_best_schedule_for_a_terminal_objective(objective):
    task = Liquidation(steps=5, objective=objective)
    episodes = Episodes(task, 20_000, 0).keep()
    found = episodes.score(baselines(task)["almgren-chriss"])
    assert found == pytest.approx(best_schedule(task, episodes.score), rel=1e-3)


def test_the_tuned_schedule_is_near_the_best_under_square_root_impact():
    task = Liquidation(steps=8, impact_exponent=0.5, temporary_impact=2e-3)
    rules = baselines(task, tune_baselines(Episodes(task, 5000, 1)))
    episodes = Episodes(task, 5000, 0).keep()
    tuned = episodes.score(rules["tuned-schedule"])
    assert tuned < episodes.score(rules["almgren-chriss"])
    assert tuned < 1.005 * best_schedule(task, episodes.score)


@pytest.mark.parametrize(
    "name, settings",
    [
        ("twap", {"impact_exponent": 0.5, "temporary_impact": 2e-3, "permanent_impact": 0}),
        ("vwap", BY_VOLUME | {"market": {"kind": "volume", "noise": 0}, "days": 1}),
        ("percent-of-volume", BY_VOLUME | {"market": {"kind": "volume", "noise": 0}, "days": 1}),
        ("obizhaeva-wang", {"transient_impact": 1e-6, "temporary_impact": 0, "permanent_impact": 0}),
    ],
)
def test_schedules_have_the_least_trading_cost_in_their_own_model(name, settings):
    task = Liquidation(steps=6, objective="cost", **settings)
    episodes = Episodes(task, 2, 0).keep()

    def trading_cost(rule):
        return episodes.play(rule).trading_cost.mean()

    assert trading_cost(baselines(task)[name]) == pytest.approx(best_schedule(task, trading_cost), rel=1e-5)


@pytest.mark.parametrize("side", ["sell", "buy"])
def test_trading_at_once_takes_no_risk(side):
    task = Liquidation(side=side)
    cost = Episodes(task, 10, 0).play(baselines(task)[f"{side}-at-once"]).cost
    assert cost == pytest.approx(1e6 * (0.0625 + 2.5e-6 * 1e6 / 0.25))


def test_vwap_follows_each_episodes_own_forecast():
    volume = 1e6 * np.array([[1, 3, 3], [3, 1, 1]])
    market = Paths(np.full((2, 3), 50.0), volume=volume, expected_volume=volume)
    task = Liquidation(market=market, steps=2, shares=1000)
    tape = market.take(task.clock, np.arange(2))
    assert baselines(task)["vwap"](tape, 0, np.full((1, 2), 1000.0)).tolist() == [750, 250]


@pytest.mark.parametrize("cap", [None, 0.3, 0.23])
def test_percent_of_volume_catches_up_and_costs_no_more_than_vwap(cap):
    task = Liquidation(days=1, steps=13, objective="cost", participation_cap=cap, **BY_VOLUME)
    episodes = Episodes(task, 5000, 0).keep()
    for tuned in (None, tune_baselines(Episodes(task, 2000, 1))):
        rules = baselines(task, tuned)
        cost = {
            name: episodes.play(rules[name]).trading_cost.mean() for name in ("percent-of-volume", "vwap")
        }
        assert cost["percent-of-volume"] < 1.005 * cost["vwap"]


def test_no_rule_breaks_a_cap_that_the_forecast_lets_it_meet():
    """Volume dries up towards the close, so an even pace would leave too much for the last steps."""
    volume = np.array([[4e6, 3e6, 1e6, 5e5, 1e5, 1e5]])
    market = Paths(np.full((2, 6), 50.0), volume=volume.repeat(2, 0), expected_volume=volume.repeat(2, 0))
    task = Liquidation(market=market, steps=5, participation_cap=0.15, transient_impact=1e-6)
    for name, rule in baselines(task).items():
        left = Episodes(task, 2, 0).play(rule, trace=True).positions[:, 0]
        assert (-np.diff(left, prepend=1e6) <= 0.15 * volume[0, :-1] + 1e-6).all(), name


def test_a_task_that_registers_nothing_has_no_yardsticks_until_it_does():
    class Own(Task):
        id = "own/Own-v0"
        default_market = Liquidation.default_market
        declare = Liquidation.declare

        def __init__(self):
            self.market = None
            self.clock = Liquidation().clock

    task = Own()
    assert baselines(task) == tune_baselines(Episodes(task, 2, 0)) == {}
    assert optimum(task) is hindsight(task) is None

    @baselines.register
    def _(task: Own, tuned=None):
        return {"stay": lambda tape, t, held: held}

    assert list(baselines(task)) == ["stay"]
