"""A third task, written with public names only, gets all that qdesk's own two do."""

import importlib
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize

from qdesk.envs.rollout import Episodes
from qdesk.envs.testing import check_task

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture(scope="module")
def own():
    sys.path.insert(0, str(SCRIPTS))
    yield importlib.import_module("own_task")
    sys.path.remove(str(SCRIPTS))


@pytest.mark.parametrize("action_type", ["discrete", "continuous"])
def test_it_conforms(own, action_type):
    check_task(own.Rebalancing, action_type=action_type)


def test_it_runs_as_a_single_and_as_a_vector_env(own):
    env = gym.make(own.Rebalancing.id, steps=3)
    envs = gym.make_vec(own.Rebalancing.id, 4, steps=3)
    env.reset(seed=0)
    envs.reset(seed=0)
    assert [env.step(0)[2] for _ in range(3)] == [False, False, True]
    assert envs.step(np.zeros(4, int))[4]["position"] == pytest.approx(-0.6 * envs.task.terms.usual_position)


def test_a_search_over_linear_rules_finds_the_riccati_rule(own):
    task = own.Rebalancing(steps=3, days=3)
    episodes = Episodes(task, 20_000, seed=0).keep()

    def score(weights):
        keep, lean = weights.reshape(2, 3)
        return episodes.score(lambda tape, t, held: keep[t] * held + 10 * lean[t] * tape["signal"][t])

    best = optimize.minimize(score, np.full(6, 0.5), tol=1e-3).fun
    assert episodes.score(own.riccati(task)) == pytest.approx(best, rel=2e-3)


@pytest.mark.parametrize("settings", [{}, {"trade_charge": 0.08, "steps": 10}])
def test_td_wins_nine_tenths_of_the_optimums_gain(own, settings):
    assert 0.9 <= own.share_of_gain(own.Rebalancing(**settings)) <= 1
