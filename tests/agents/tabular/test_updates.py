"""The update rules, worked by hand."""

import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode

from qdesk.agents import TD, MonteCarlo


class Corridor(gym.Env):
    """Walks the given states whatever the action, paying 1 a step, then terminates or is truncated."""

    def __init__(self, states, truncate=False):
        self.states, self.truncate = states, truncate
        self.observation_space, self.action_space = (
            gym.spaces.Discrete(3, start=5),
            gym.spaces.Discrete(1, start=2),
        )

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.states[0], {}

    def step(self, action):
        assert action == 2
        self.t += 1
        end = self.t == len(self.states) - 1
        return self.states[self.t], 1.0, end and not self.truncate, end and self.truncate, {}


def corridor_values(learner, env, steps, **settings):
    agent = learner(
        timesteps=steps, rounds=1, lanes=1, **{"discount": 0.5, "step_size": 0.5} | settings
    ).learn(env)
    return agent.values()["value"].to_dict()


def test_the_update_rules_by_hand():
    loop = Corridor([5, 6, 5, 7])
    assert corridor_values(TD, loop, 3) == {5: 0.75, 6: 0.625}
    assert corridor_values(MonteCarlo, loop, 3) == {5: 1.75 / 2, 6: 1.5 / 2}
    assert corridor_values(MonteCarlo, loop, 3, visits="every") == {5: (1.75 / 2 + 1) / 2, 6: 1.5 / 2}
    assert corridor_values(MonteCarlo, loop, 3, visits="every", step_size=None, memory=1)[5] == (1.75 + 1) / 2


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("learner", [TD, MonteCarlo])
@pytest.mark.parametrize("truncate, value", [(False, 1), (True, 1 + 0.5 * 8)])
def test_truncation_bootstraps_and_termination_does_not(learner, mode, truncate, value):
    envs = gym.vector.SyncVectorEnv([lambda: Corridor([5, 6], truncate)] * 2, autoreset_mode=mode)
    assert corridor_values(learner, envs, 20, step_size=1, initial_value=8) == {5: value}
