"""Train Tianshou's DQN to sell a block.

python scripts/with_tianshou.py
"""

import gymnasium as gym
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import qdesk.envs  # noqa: F401 (registers the ids)


def make() -> gym.Env:
    return gym.make("qdesk/Liquidation-v0", control_variate=True)


def score() -> float:
    collector = Collector(algorithm, DummyVectorEnv([make] * 16))
    collector.env.seed(1_000)
    return collector.collect(n_episode=128, reset_before_collect=True).returns.mean()


torch.manual_seed(0)
torch.set_num_threads(1)
env, lanes = make(), DummyVectorEnv([make] * 16)
lanes.seed(0)
assert isinstance(env.action_space, gym.spaces.Discrete)
net = Net(state_shape=env.observation_space.shape, action_shape=env.action_space.n, hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.2)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1.0, target_update_freq=25)

before = score()
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(
            algorithm, lanes, VectorReplayBuffer(20_000, 16), exploration_noise=True
        ),
        max_epochs=1,
        epoch_num_steps=20_000,
        collection_step_num_env_steps=160,
        update_step_num_gradient_steps_per_sample=0.1,
        batch_size=128,
        show_progress=False,
    )
)
after = score()
print(f"DQN: mean episode reward {before:.2f} -> {after:.2f}")
assert after > before, "training did not help"
