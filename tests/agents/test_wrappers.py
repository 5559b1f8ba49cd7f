"""Wrappers that change nothing cost nothing, and those that change the problem are honoured."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import (
    RecordEpisodeStatistics,
    TimeLimit,
    TransformAction,
    TransformObservation,
    TransformReward,
)
from gymnasium.wrappers import vector as vector_wrappers

from qdesk.agents import DQN, TD, FittedQ, MonteCarlo


def single(**settings):
    return gym.make("qdesk/Liquidation-v0", steps=5, **settings)


def vector(**settings):
    return gym.make_vec("qdesk/Liquidation-v0", 64, steps=5, **settings)


def same_arrays(one, other):
    return all(np.array_equal(one.arrays[name], other.arrays[name]) for name in one.arrays)


def actions_taken(agent, env):
    obs, _ = env.reset(seed=0)
    actions = []
    for _ in range(4):
        actions.append(int(agent.predict(obs)[0]))
        obs, *_ = env.step(actions[-1])
    return actions


HARMLESS = {
    "reward": lambda: TransformReward(single(), lambda r: r),
    "shifted": lambda: TransformReward(single(), lambda r: r + 1),
    "observation": lambda: TransformObservation(single(), lambda obs: obs.copy(), None),
    "stack": lambda: RecordEpisodeStatistics(TimeLimit(gym.Wrapper(single()), 5)),
    "vector": lambda: vector_wrappers.TransformReward(vector(), lambda r: r),
    "same-step": lambda: gym.vector.VectorWrapper(vector(autoreset_mode=AutoresetMode.SAME_STEP)),
    "sync": lambda: gym.make_vec(
        "qdesk/Liquidation-v0", 3, "sync", wrappers=[RecordEpisodeStatistics], steps=5
    ),
}


@pytest.mark.parametrize(
    "learner, name", [*((TD, name) for name in HARMLESS), (MonteCarlo, "reward"), (DQN, "vector")]
)
def test_a_wrapper_that_changes_nothing_gives_the_same_agent(learner, name):
    wrapped, bare = (learner(timesteps=20_000, rounds=1).learn(env) for env in (HARMLESS[name](), single()))
    assert same_arrays(wrapped, bare)
    assert wrapped.curve["validation"].tolist() == pytest.approx(bare.curve["validation"].tolist())


def test_scaled_rewards_scale_the_values():
    envs = (TransformReward(single(), lambda r: 10 * r), single())
    scaled, bare = (TD(timesteps=50_000, rounds=1, fallback=False).learn(env) for env in envs)
    assert scaled.curve["episode_reward"][1] == pytest.approx(10 * bare.curve["episode_reward"][1], rel=0.02)


class PaysForAction(gym.Wrapper):
    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, -float(action != 2), *rest


@pytest.mark.parametrize(
    "agent",
    [
        TD(timesteps=20_000, rounds=1),
        MonteCarlo(timesteps=20_000, rounds=1),
        DQN(timesteps=12_000, rounds=1, lanes=32),
    ],
)
def test_changed_rewards_are_honoured(agent):
    env = PaysForAction(single(action_levels=(0, 0.5, 1, 2)))
    assert actions_taken(agent.learn(env), env) == [2, 2, 2, 2]
    assert "validation" not in agent.curve


@pytest.mark.parametrize("agent", [TD(timesteps=200_000, rounds=1), DQN(timesteps=30_000, rounds=1)])
def test_a_vector_wrapper_that_negates_rewards_gets_the_dearest_policy(agent):
    settings = {"action_levels": (1, 1e30), "volatility": 0.01}
    agent.learn(vector_wrappers.TransformReward(vector(**settings), lambda r: -r))
    assert actions_taken(agent, single(**settings))[0] == 1  # everything at once


def test_changed_actions_and_observations_are_honoured():
    env = single(action_levels=(1, 1e30), volatility=0.01)
    env = TransformAction(env, lambda action: 1 - action, None)
    env = TransformObservation(env, lambda obs: obs * np.float32([1, 7, 1]), None)
    agent = TD(timesteps=20_000, rounds=1).learn(env)
    assert agent.observation_names == ("time_left", "x1", "price_move")
    assert actions_taken(agent, env)[:3] == [1, 1, 1]  # which the wrapper turns into an even pace


def test_a_change_that_only_the_agents_own_play_meets_is_honoured():
    class PunishesOnePlan(gym.Wrapper):
        def reset(self, **options):
            self.actions = []
            return super().reset(**options)

        def step(self, action):
            obs, reward, *rest = super().step(action)
            self.actions.append(int(action))
            return obs, reward - 100 * (self.actions == plan), *rest

    untrained = TD(timesteps=5, rounds=1).learn(single())
    plan = actions_taken(untrained, single())
    assert len(set(plan)) > 1
    assert "validation" not in TD(timesteps=1000, rounds=1).learn(PunishesOnePlan(single())).curve


def test_an_early_end_is_honoured():
    agent = TD(timesteps=2000, rounds=1).learn(TimeLimit(single(), 2))
    assert sorted(set(agent.values().index.get_level_values("time_left"))) == [0.8, 1.0]


def test_fitted_q_takes_only_wrappers_that_change_nothing():
    env = single(action_type="continuous")
    assert FittedQ(timesteps=1000, rounds=1).learn(RecordEpisodeStatistics(env)).finished
    with pytest.raises(ValueError, match="no wrapper may change"):
        FittedQ().learn(TransformReward(env, lambda r: -r))
