"""Classical rules follow each episode's own order."""

import numpy as np
import pytest

from qdesk.agents import baselines, tune_baselines
from qdesk.agents.optima.table import hindsight, optimum
from qdesk.envs import Liquidation
from qdesk.envs.rollout import Episodes

WINDOW = {"start": 0.2, "end": 0.7}
LINEAR = {"impact_scale": "volume", "temporary_impact": 1}
DRAW = {"shares": [2e5, 1e6], "side": ["sell", "buy"], "start": [0, 0.2], "end": [0.7, 1]}


def trades(task, rule):
    """Of the first episode of a sale."""
    left = Episodes(task, 2, 0).play(rule, trace=True).positions[:, 0]
    return -np.diff(left, prepend=task.order(task.sample(2, np.random.default_rng(0))).shares[0, 0])


def test_almgren_chriss_in_a_window_is_their_published_schedule():
    draw = DRAW | {"risk_aversion": [1e-6, 1e-5]}
    pin = WINDOW | {"shares": 1e6, "side": "sell", "risk_aversion": 1e-6}
    task = Liquidation(days=10, steps=10, draw=draw, pin=pin)
    sold = trades(task, baselines(task)["almgren-chriss"])
    assert sold[:3] == pytest.approx([0, 0, 1e6 - 541_956], abs=1)
    assert sold[2:7].sum() == pytest.approx(1e6)


def test_tracking_the_close_reverses_that_schedule():
    settings = {"days": 10, "steps": 10, "risk_aversion": 1e-6} | WINDOW
    arrival, close = Liquidation(**settings), Liquidation(**settings, benchmark="close")
    early = trades(arrival, baselines(arrival)["almgren-chriss"])
    assert trades(close, baselines(close)["almgren-chriss"])[2:7] == pytest.approx(early[2:7][::-1])
    assert trades(close, baselines(close)["sell-at-close"]) == pytest.approx(1e6 * (np.arange(10) == 6))


def test_simple_rules_keep_to_the_window():
    curve = np.arange(1.0, 11)
    market = {"kind": "volume", "curve": curve.tolist(), "noise": 0}
    task = Liquidation(steps=10, order_share=0.1, market=market, transient_impact=1e-7, **WINDOW, **LINEAR)
    rules = baselines(task)
    inside = (curve > 2) & (curve < 8)
    refill = 1 - np.exp(-0.1)
    expected = {
        "twap": inside / 5,
        "sell-at-once": curve == 3,
        "vwap": inside * curve / 25,
        "percent-of-volume": inside * curve / 25,
        "obizhaeva-wang": np.array([0, 0, 1, refill, refill, refill, 1, 0, 0, 0]) / (2 + 3 * refill),
    }
    for name, shares in expected.items():
        assert trades(task, rules[name]) == pytest.approx(5e5 * shares), name


@pytest.mark.parametrize(("benchmark", "rule"), [("arrival", "tuned-schedule"), ("vwap", "adaptive-vwap")])
def test_the_tuned_rule_is_the_best_baseline(benchmark, rule):
    draw = {"order_share": [0.01, 0.1], "end": [0.5, 1], "urgency": [0, 1], "participation_cap": [0.3, 1]}
    task = Liquidation(steps=10, benchmark=benchmark, draw=draw)
    tuned = tune_baselines(Episodes(task, 1000, 0))
    fresh = Episodes(task, 4000, 1).keep()
    outcomes = {name: fresh.play(each) for name, each in baselines(task, tuned).items()}
    scores = {name: np.mean(o.trading_cost + task.penalty * o.squared_pnl) for name, o in outcomes.items()}
    assert min(scores, key=scores.get) == rule


def test_only_a_pinned_whole_order_has_an_optimum():
    pin = {"shares": 1e6, "side": "sell", "start": 0, "end": 1}
    task = Liquidation(steps=5, draw=DRAW, pin=pin)
    assert trades(task, optimum(task).rule)[0] == pytest.approx(1e6 - 541_956, abs=1)
    assert optimum(task.replace(pin={})) is None
    assert optimum(task.replace(pin=pin | {"start": 0.2})) is None
    assert optimum(task.replace(benchmark="close")) is None


def test_hindsight_takes_one_share_of_every_slice_in_the_window():
    task = Liquidation(steps=10, order_share=0.1, objective="cost", **WINDOW, **LINEAR)
    volume = task.sample(2, np.random.default_rng(0))["volume"][2:7, 0]
    assert trades(task, hindsight(task).rule)[2:7] == pytest.approx(5e5 * volume / volume.sum())
