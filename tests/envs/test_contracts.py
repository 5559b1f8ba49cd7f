"""A drawn contract must cost what the same contract does as constants of a task."""

import numpy as np
import pytest
from scipy.stats import norm

from qdesk.agents import baselines
from qdesk.agents.optima.table import optimum
from qdesk.envs import Hedging
from qdesk.envs.core.batch import Batch
from qdesk.envs.core.stakes import SCALE
from qdesk.envs.rollout import Episodes, play
from qdesk.envs.testing import check_task

STEPS = 6
DRAW = {
    "kind": ["call", "put"],
    "side": ["short", "long"],
    "moneyness": {"low": 0.95, "high": 1.05},
    "expiry": {"low": 2, "high": 9},
    "volatility": {"low": 0.1, "high": 0.6},
    "cost_rate": {"low": 1e-4, "high": 2e-3, "log": True},
    "relative_risk_aversion": {"low": 10, "high": 1000, "log": True},
}
FINANCED = {"rate": 0.04, "dividend": 0.02, "fixed_cost": 0.01}


def any_contract(**settings):
    return Hedging(days=STEPS, steps=STEPS, draw=DRAW, action_type="continuous", **settings)


def alone(tape, k, **settings):
    """Episode k's contract as a task with nothing drawn, and that episode's tape for it."""
    term = {name: tape[f"term_{name}"][0, k] for name in DRAW}
    steps = int(min(term["expiry"], STEPS))
    leg = {"moneyness": term["moneyness"], "quantity": term["side"], "days": term["expiry"]}
    task = Hedging(
        book=leg | {"kind": "call" if term["kind"] > 0 else "put"},
        days=steps,
        steps=steps,
        volatility=term["volatility"],
        cost_rate=term["cost_rate"],
        risk_aversion=term["relative_risk_aversion"] / 100,
        position_limits=(-1, 1),
        **settings,
    )
    return task, task.prepare({"price": tape["price"][: steps + 1, [k]]})


def summed_rewards(task, tape, rule):
    batch = Batch(task, task.pack(tape))
    total = 0
    while not batch.done:
        batch.trade(rule(tape, batch.t, batch.held))
        total = total + batch.reward * task.reward_scale
    return total


@pytest.mark.parametrize("settings", [{}, FINANCED, {"unwind": False}, {"reward": "cash-flow"}])
def test_each_episode_is_charged_as_its_contract_alone(settings):
    task = any_contract(**settings)
    tape = task.sample(12, np.random.default_rng(0))

    def rule(tape, t, held):
        return 0.7 * tape["delta"][t] + 0.1  # it would hold shares after expiry, were that allowed

    rewards = summed_rewards(task, tape, rule) * tape[SCALE][0]
    outcome = play(Batch(task, task.pack(tape)), tape, rule)
    objective = Episodes(task, 2, 0).terms(outcome)
    for k in range(12):
        (expected,) = summed_rewards(*alone(tape, k, **settings), rule)
        assert rewards[k] == pytest.approx(expected, rel=1e-9)
        assert objective[k] == pytest.approx(-expected, rel=1e-9)


@pytest.mark.parametrize("name", ["delta", "leland", "whalley-wilmott"])
def test_baselines_trade_on_each_episodes_own_terms(name):
    task = any_contract(**FINANCED)
    tape = task.sample(12, np.random.default_rng(1))
    outcome = play(Batch(task, task.pack(tape)), tape, baselines(task)[name], trace=True)
    for k in range(12):
        single, own = alone(tape, k, **FINANCED)
        expected = play(Batch(single, single.pack(own)), own, baselines(single)[name], trace=True)
        assert outcome.positions[: single.clock.steps, k] == pytest.approx(expected.positions[:, 0], abs=1e-9)


def test_prices_move_at_each_episodes_volatility():
    tape = any_contract(drift=0.3).sample(20_000, np.random.default_rng(2))
    volatility = tape["term_volatility"]
    moves = np.diff(np.log(tape["price"]), axis=0) - (0.3 - volatility**2 / 2) / 250
    shocks = moves / volatility * 250**0.5
    assert [shocks.mean(), shocks.std()] == pytest.approx([0, 1], abs=0.01)
    assert (tape["excess_variance"] / volatility**2).mean() == pytest.approx(0, abs=0.5)


def test_a_pinned_put_is_marked_by_black_and_scholes():
    pin = {"kind": "put", "side": "long", "moneyness": 1.02, "expiry": 9, "volatility": 0.3}
    tape = any_contract(pin=pin).sample(3, np.random.default_rng(0))
    deviation = 0.3 * (9 / 250) ** 0.5
    d1 = np.log(100 / 102) / deviation + deviation / 2
    assert -tape["liability"][0] == pytest.approx(102 * norm.cdf(deviation - d1) - 100 * norm.cdf(-d1))
    assert tape["delta"][0] == pytest.approx(norm.cdf(-d1))


def test_only_a_wholly_pinned_task_has_an_optimum():
    pin = {
        "kind": "put",
        "side": "long",
        "moneyness": 1.0,
        "expiry": 4,
        "volatility": 0.3,
        "cost_rate": 0.002,
    }
    assert optimum(any_contract(pin=pin)) is None
    task = any_contract(pin=pin | {"relative_risk_aversion": 50})
    best = optimum(task)
    episodes = Episodes(task, 40_000, 0)
    assert episodes.score(best.rule) == pytest.approx(best.value, rel=0.03)
    assert episodes.score(best.rule) < episodes.score(baselines(task)["whalley-wilmott"])


@pytest.mark.parametrize("drawn", [False, True])
def test_one_relative_risk_aversion_suits_any_size_and_price(drawn):
    settings = {"draw": DRAW} if drawn else {"relative_risk_aversion": 30}
    one = Hedging(**settings, action_type="continuous")
    many = Hedging(**settings, action_type="continuous", book={"kind": "call", "quantity": -1e4}, spot=500)
    scores = [Episodes(task, 50, 0).score(baselines(task)["whalley-wilmott"]) for task in (one, many)]
    assert scores[1] == pytest.approx(5e4 * scores[0])
    if not drawn:
        assert (one.penalty, one.replace(spot=50).penalty) == pytest.approx((0.3, 0.6))


def test_the_task_conforms():
    check_task(any_contract())
