"""`dqn` against Stable-Baselines3 and the published agent."""

import gymnasium as gym
import numpy as np
import pytest

from qdesk.agents import DQN
from qdesk.envs import Hedging
from qdesk.envs.rollout import Episodes


def test_dqn_beats_the_published_agent():
    task = Hedging()
    cost = Episodes(task, 50_000, 0).play(DQN(timesteps=600_000, rounds=6).learn(task)).cost
    assert 100 * (cost.mean() + 1.5 * cost.std()) / 2.2565 < 137.6


@pytest.mark.parametrize("stock", [False, True])
def test_dqn_acts_without_torch_as_sb3_does(stock):
    import torch

    from qdesk.agents.course import Course
    from qdesk.agents.dqn.training import new_model
    from qdesk.agents.sources import source_of

    task = Hedging(steps=5)
    agent = DQN(timesteps=400 if stock else 20_000, rounds=1, stock=stock).learn(task)
    model = new_model(source_of(task), Course(task), agent.settings, seed=1)
    model.q_net.load_state_dict({name: torch.as_tensor(each) for name, each in agent.arrays.items()})
    obs = np.random.default_rng(0).uniform(-1, 1, (200, 5)).astype(np.float32)
    actions = agent.predict(obs)[0]
    assert len(set(actions)) > 1 and np.array_equal(actions, model.predict(obs, deterministic=True)[0])


def test_squared_loss_learns_the_mean_of_a_skewed_reward():
    from qdesk.agents.dqn.squared import SquaredDQN

    class Lottery(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            self.draws = getattr(self, "draws", 0) + 1
            return np.zeros(1, np.float32), -20.0 if self.draws % 10 == 0 else 1.0, True, False, {}

    model = SquaredDQN("MlpPolicy", Lottery(), learning_rate=0.003, batch_size=2048, seed=0).learn(1500)
    assert model.q_net(model.policy.obs_to_tensor(np.zeros(1))[0]).item() == pytest.approx(-1.1, abs=0.25)


def test_a_duelling_double_network_is_saved_as_a_plain_one_and_put_back():
    import torch

    from qdesk.agents.course import Course
    from qdesk.agents.dqn.network import QNetwork
    from qdesk.agents.dqn.training import new_model
    from qdesk.agents.dqn.weights import get_weights, set_weights
    from qdesk.agents.sources import source_of

    task = Hedging(steps=5)
    settings = DQN(double=True, duelling=True).settings
    trained, fresh = (new_model(source_of(task), Course(task), settings, seed) for seed in (0, 1))
    trained.learn(5000)
    assert trained.q_net.q_net[-1].value_weight.any()
    weights = get_weights(trained)
    set_weights(fresh, weights)
    obs = np.random.default_rng(0).uniform(-1, 1, (20, 5)).astype(np.float32)
    for model in (trained, fresh):
        values = model.q_net(torch.as_tensor(obs)).detach().numpy()
        np.testing.assert_allclose(QNetwork.of(weights, settings).q_values(obs), values, atol=1e-4)
