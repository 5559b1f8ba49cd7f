"""On few episodes, a planted signal is used and columns of noise cost nothing."""

import numpy as np
import pytest

from qdesk.agents import Pathwise, baselines
from qdesk.agents.pathwise.screening import useful
from qdesk.agents.streams import independent_episodes
from qdesk.envs import Liquidation
from qdesk.envs.markets import GeometricBrownian, Mirrored, Paths
from qdesk.envs.rollout import Episodes

STEPS = 6


def replay(episodes, seed, noise):
    """Each move follows `alpha`, beside `noise` columns that mean nothing."""
    rng = np.random.default_rng(seed)
    alpha, surprise, *others = rng.normal(size=(2 + noise, episodes, STEPS + 1))
    moves = 0.4 * alpha + 0.8 * surprise
    prices = 50 + moves.cumsum(axis=1) - moves
    columns = {"alpha": alpha} | {f"noise{k}": column for k, column in enumerate(others)}
    market = Paths(prices, observed=list(columns), **columns)
    return Liquidation(action_type="continuous", steps=STEPS, market=market, risk_aversion=0)


def test_a_signal_is_used_and_noise_is_not():
    agent = Pathwise(batch=200, timesteps=200_000, rounds=3)
    agent.learn(replay(300, 0, noise=20), validation=replay(200, 1, noise=20))
    inputs = {each.name for each in agent.policy.layout.inputs}
    assert inputs == {"time_left", "root of time_left", "inventory", "alpha"}
    held_out = Episodes(replay(20_000, 2, noise=20), 20_000, 0).keep()
    assert held_out.score(agent) < 0.99 * held_out.score(baselines(held_out.task)["twap"])


@pytest.mark.parametrize(
    "effect",
    [lambda column, side: column, lambda column, side: abs(column), lambda column, side: column * side],
    ids=["value", "size", "with an input"],
)
def test_screening_finds_an_effect_once(effect):
    rng = np.random.default_rng(0)
    column, side, noise, luck = rng.normal(size=(4, STEPS, 1000))
    columns = {"noise": noise, "real": column, "echo": column + noise, "still": np.ones_like(noise)}
    slopes = 0.3 * effect(column, side) + luck
    assert useful(columns, side[None], slopes[None], independent=1000) == ["real"]


def test_drawing_the_same_episodes_again_is_no_further_evidence():
    rng = np.random.default_rng(0)
    slopes, *noise = np.tile(rng.normal(size=(21, STEPS, 50)), 100)
    columns = {f"noise{k}": column for k, column in enumerate(noise)}
    inputs = np.ones((1, *slopes.shape))
    assert useful(columns, inputs, slopes[None], independent=50) == []
    assert useful(columns, inputs, slopes[None], independent=5000) != []


def test_only_real_episodes_are_counted():
    assert independent_episodes(Mirrored(replay(30, 0, noise=0).market)) == 30
    assert independent_episodes(GeometricBrownian()) is None
