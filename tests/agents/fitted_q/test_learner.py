"""What `fitted-q` reaches, and what it refuses."""

import pytest

from qdesk.agents import FittedQ, baselines, optimum
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.rollout import Episodes


@pytest.mark.parametrize(
    "task",
    [Hedging(), Hedging(book="put", fixed_cost=0.03), Liquidation(market="signal"), Liquidation(side="buy")],
)
def test_fitted_q_comes_within_one_and_a_half_percent_of_the_optimum(task):
    task = task.replace(action_type="continuous")
    episodes = Episodes(task, 30_000, 0).keep()
    assert episodes.score(FittedQ(timesteps=600_000, rounds=2).learn(task)) < 1.015 * episodes.score(
        optimum(task).rule
    )


@pytest.mark.parametrize(
    "book",
    [
        {"kind": "put", "moneyness": 0.92},
        {"kind": "call", "barrier": 1.08, "knock_out": "up"},
        [{"kind": "call", "quantity": -1}, {"kind": "call", "quantity": 1, "moneyness": 1.01}],
    ],
    ids=["delta by a limit", "delta past the limits", "legs that cancel"],
)
def test_every_round_of_training_stays_ahead_of_delta(book):
    task = Hedging(book=book, steps=10, cost_rate=0.001, action_type="continuous")
    agent = FittedQ(timesteps=300_000, rounds=2).learn(task)
    delta = agent.episodes(task, "validation").score(baselines(task)["delta"])
    assert agent.curve["validation"][1:].max() < delta


def test_fitted_q_uses_a_second_option():
    task = Hedging(hedge_option={"days": 30}, cost_rate=0.001, steps=10, action_type="continuous")
    episodes = Episodes(task, 10_000, 0).keep()
    assert episodes.score(FittedQ(timesteps=30_000, rounds=1).learn(task)) < episodes.score(
        baselines(task)["delta"]
    )


def test_fitted_q_trained_on_y_beats_the_published_band():
    task = Hedging(objective="mean-std", action_type="continuous")
    assert (
        100 * Episodes(task, 50_000, 0).score(FittedQ(timesteps=500_000, rounds=2).learn(task)) / 2.2565 < 124
    )


@pytest.mark.parametrize(
    "task, message",
    [
        (Hedging(steps=1001, days=1001), "from 2 to 1,000 steps"),
        (Liquidation(steps=1), "from 2 to 1,000 steps"),
        (Liquidation(transient_impact=1e-6), "transient_impact"),
        (Liquidation(market="volume", participation_cap=0.5), "participation_cap"),
        (Hedging(hedge_option={"days": 30}, objective="cvar"), "hedge option under a terminal objective"),
    ],
)
def test_what_it_cannot_take_is_refused_before_any_path_is_drawn(task, message, monkeypatch):
    task = task.replace(action_type="continuous")
    monkeypatch.setattr(type(task), "sample", None)
    for attempt in (FittedQ().check_task, FittedQ().learn):
        with pytest.raises(ValueError, match=f"{message}.*use pathwise"):
            attempt(task)


def test_a_hedge_option_is_refused_where_delta_hardly_moves_between_the_limits():
    task = Hedging(hedge_option={"days": 30}, action_type="continuous")
    FittedQ().check_task(task)
    with pytest.raises(ValueError, match=r"delta moves so little.*use pathwise"):
        FittedQ().check_task(task.replace(position_limits=(-30, 30)))


def test_a_run_is_refused_before_its_baselines_are_tuned(monkeypatch):
    from qdesk.experiments import train

    monkeypatch.setattr("qdesk.experiments.runs.problem.tune_baselines", None)
    with pytest.raises(ValueError, match="from 2 to 1,000 steps"):
        train({"preset": "hedging", "agent": "fitted-q", "env": {"steps": 1001}})
