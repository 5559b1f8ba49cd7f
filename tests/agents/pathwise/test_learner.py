"""What `pathwise` reaches, how it is kept, and what it refuses."""

import importlib
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium.wrappers import TransformReward

from qdesk.agents import Agent, Pathwise, baselines, optimum, tune_baselines
from qdesk.envs import Hedging, Liquidation, OrderBook, SingleEnv
from qdesk.envs.rollout import Episodes

SMALL = {"action_type": "continuous", "steps": 6}
QUICK = {"batch": 200, "timesteps": 100_000, "rounds": 2}


def best_baseline(task, episodes):
    return min(map(episodes.score, baselines(task, tune_baselines(Episodes(task, 5000, 1))).values()))


def test_it_beats_the_published_band_on_y():
    task = Hedging(action_type="continuous", days=20, steps=4, objective="mean-std")
    agent = Pathwise(batch=1000, timesteps=400_000, rounds=2).learn(task)
    assert 100 * Episodes(task, 100_000, 0).score(agent) / 2.2565 < 132  # the band's is 136.7


@pytest.mark.parametrize(
    "task",
    [Hedging(**SMALL, cost_rate=0.002), Liquidation(**SMALL, market="signal")],
    ids=lambda task: task.name,
)
def test_it_starts_level_with_the_best_baseline(task):
    episodes = Episodes(task, 20_000, 0).keep()
    scores = []
    Pathwise(timesteps=1, rounds=1).learn(task, on_round=lambda agent: scores.append(episodes.score(agent)))
    assert scores[0] < 1.005 * best_baseline(task, episodes)


def test_a_band_that_is_never_left_comes_back_to_life():
    task = Hedging(**SMALL, cost_rate=0.002)
    episodes = Episodes(task, 5000, 0).keep()

    def widen_at_first(agent):
        if len(agent.log) == 1:
            agent.policy.network.levels[1] += 8
            assert not episodes.play(agent).trading_cost.any()

    agent = Pathwise(**QUICK).learn(task, on_round=widen_at_first)
    assert agent.log[-1]["validation"] < 1.1 * agent.log[0]["validation"]


def test_a_hedge_in_large_lots_ends_near_its_optimum():
    book = {"kind": "call", "quantity": -300}
    task = Hedging(book=book, lot_size=50, risk_aversion=0.003, cost_rate=0.002, action_type="continuous")
    agent = Pathwise(timesteps=1_500_000, rounds=1).learn(task)
    best = agent.episodes(task, "validation").score(optimum(task).rule)
    assert agent.log[-1]["validation"] < 1.006 * best


def test_an_order_in_a_few_lots_ends_on_the_best_of_all_schedules():
    lot = 200_000
    task = Liquidation(**SMALL, lot_size=lot, risk_aversion=2e-6, permanent_impact=0)
    days = 5 / 6

    def objective(left):  # Almgren and Chriss's, less the spread
        left = lot * np.array([5, *left, 0])
        return 2.5e-6 / days * (np.diff(left) ** 2).sum() + 2e-6 * 0.95**2 * days * (left[1:] ** 2).sum()

    best = min(itertools.combinations_with_replacement(range(5, -1, -1), 5), key=objective)
    assert list(best) != np.rint(task.almgren_chriss()[1:-1] / lot).tolist()
    agent = Pathwise(timesteps=1, rounds=1).learn(task)
    assert Episodes(task, 2, 0).play(agent, trace=True).positions[:-1, 0] / lot == pytest.approx(best)


def test_it_learns_a_task_of_ones_own(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts")
    own = importlib.import_module("own_task")
    task = own.Rebalancing(action_type="continuous")
    agent = Pathwise(batch=100, timesteps=400_000, rounds=2).learn(task)
    episodes = Episodes(task, 20_000, 0).keep()
    assert episodes.score(agent) < 0.97 * episodes.score(own.riccati(task)) < 0


def test_a_resumed_run_ends_as_one_that_never_stopped(tmp_path):
    task = Liquidation(**SMALL, market="signal")
    whole = Pathwise(**QUICK).learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}"))
    resumed = Agent.load(tmp_path / "2").learn(task)
    assert resumed.best_round > 0
    np.testing.assert_array_equal(resumed.arrays["weights"], whole.arrays["weights"])
    with pytest.raises(ValueError, match="learned on 6 steps, not 7"):
        Agent.load(tmp_path / "2").learn(task.replace(steps=7))


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from qdesk.agents import Agent, Pathwise
from qdesk.envs import Liquidation
print(Agent.load(sys.argv[1]).predict([0.5, 0.4, 0.1])[0][0].item())
Pathwise().learn(Liquidation(action_type="continuous"))
"""


def test_without_torch_it_acts_and_says_how_to_learn(tmp_path):
    agent = Pathwise(**QUICK).learn(Liquidation(**SMALL))
    agent.save(tmp_path / "agent.npz")
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "agent.npz"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert float(done.stdout) == agent.predict([0.5, 0.4, 0.1])[0][0]
    assert "pip install '.[pathwise]'" in done.stderr


@pytest.mark.parametrize(
    ("settings", "env", "message"),
    [
        ({}, Liquidation(), "needs action_type='continuous'"),
        ({}, OrderBook(), "a step that has a gradient"),
        ({"ignore": ["price_mov"]}, Liquidation(**SMALL), "price_move"),
        ({"device": "abacus"}, Liquidation(**SMALL), "cannot use device='abacus'"),
        ({}, TransformReward(SingleEnv(Liquidation(**SMALL)), lambda reward: -reward), "no wrapper"),
    ],
)
def test_refusals(settings, env, message):
    with pytest.raises(ValueError, match=message):
        Pathwise(**settings).learn(env)
