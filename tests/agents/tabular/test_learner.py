"""What the tables reach."""

import gymnasium as gym
import numpy as np
import pytest

from qdesk.agents import TD, Agent, MonteCarlo, baselines
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.rollout import Episodes


def test_td_finds_the_shortest_walk_along_the_cliff():
    agent, env = TD(timesteps=60_000).learn("CliffWalking-v1"), gym.make("CliffWalking-v1")
    obs, _ = env.reset(seed=0)
    for _ in range(13):
        obs, _, terminated, *_ = env.step(agent.predict(obs)[0])
    assert terminated and agent.values().loc[36, "value"] == pytest.approx(-(1 - 0.99**13) / 0.01, rel=0.01)


@pytest.mark.parametrize("learner", [TD, MonteCarlo])
@pytest.mark.parametrize("steps, risk_aversion", [(5, 1e-5), (20, 0), (20, 1e-6)])
def test_tables_come_within_half_a_percent_of_almgren_and_chriss(learner, steps, risk_aversion):
    task = Liquidation(steps=steps, risk_aversion=risk_aversion)
    agent, still, tau = (
        learner(seed=3, fallback=False).learn(task),
        task.replace(market={"kind": "abm", "volatility": 0}, volatility=0.95),
        5 / steps,
    )

    def objective(policy):
        outcome = Episodes(still, 2, 0).play(policy, trace=True)
        return outcome.cost[0] + risk_aversion * 0.95**2 * tau * np.square(outcome.positions[:, 0]).sum()

    assert 1 - 1e-9 < objective(agent) / objective(baselines(task)["almgren-chriss"]) < 1.005


@pytest.mark.parametrize("learner, most", [(TD, 126), (MonteCarlo, 128)])
def test_tables_beat_the_published_agent_at_hedging(learner, most):
    cost = (
        Episodes(Hedging(), 100_000, 0).play(learner(seed=3, fallback=False).learn("qdesk/Hedging-v0")).cost
    )
    assert 100 * (cost.mean() + 1.5 * cost.std()) / 2.2565 < most


def test_a_subclass_keeps_its_parents_defaults(monkeypatch):
    monkeypatch.setattr(Agent, "kinds", dict(Agent.kinds))

    class Mine(TD):
        kind = "mine"

    mine, plain = (each(timesteps=5000, rounds=1).learn(Liquidation(steps=5)) for each in (Mine, TD))
    assert mine.curve["episode_reward"][1] == plain.curve["episode_reward"][1]


@pytest.mark.parametrize(
    "task, action, label",
    [(Hedging(steps=5), 3, "close 40% of the gap"), (Liquidation(steps=5), 9, "1.19 x TWAP")],
)
def test_actions_print_in_the_desks_words_and_are_still_numbers(task, action, label, tmp_path):
    TD(timesteps=20_000, rounds=1, fallback=False).learn(task).save(tmp_path / "agent.npz")
    agent = Agent.load(tmp_path / "agent.npz")
    q = agent.q_values()
    assert label in q.head().to_string() and q.columns.tolist() == list(range(task.choices))
    assert q[action].equals(q.iloc[:, action])
    policy = agent.policy()
    assert set(policy["meaning"][policy["action"] == action]) == {label}
