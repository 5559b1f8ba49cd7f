"""Train Stable-Baselines3's DQN, PPO and SAC to sell a block, on qdesk's native `VecEnv`.

python scripts/with_sb3.py [--steps N]
"""

import argparse

import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from qdesk.envs.sb3 import SB3VecEnv


def make(action_type: str) -> VecMonitor:
    return VecMonitor(SB3VecEnv("qdesk/Liquidation-v0", 64, action_type=action_type, control_variate=True))


def score(model: BaseAlgorithm, action_type: str) -> object:
    envs = make(action_type)
    envs.seed(1)
    return evaluate_policy(model, envs, n_eval_episodes=256, deterministic=True)[0]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=30_000, metavar="N")
steps = parser.parse_args().steps
torch.set_num_threads(1)

for algorithm, action_type, settings in [
    (DQN, "discrete", {"train_freq": 1, "gradient_steps": 2, "target_update_interval": 1_000}),
    (PPO, "continuous", {"n_steps": 20, "batch_size": 640}),
    (SAC, "continuous", {"policy_kwargs": {"net_arch": [64, 64]}}),
]:
    # A discount below 1 would reward putting costs off.
    model = algorithm("MlpPolicy", make(action_type), gamma=1.0, learning_rate=2e-3, seed=0, **settings)
    before = score(model, action_type)
    after = score(model.learn(steps), action_type)
    print(f"{algorithm.__name__}: mean episode reward {before:.2f} -> {after:.2f}")
