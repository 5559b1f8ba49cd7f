"""Train RLlib's PPO to sell a block, with qdesk's native vector env in a Ray worker.

python scripts/with_rllib.py
"""

import os

import ray
from ray.rllib.algorithms.ppo import PPOConfig

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")

algorithm = (
    PPOConfig()
    # The module before the colon is imported in each worker, which registers the id there.
    .environment("qdesk.envs:qdesk/Liquidation-v0", env_config={"control_variate": True})
    .env_runners(num_env_runners=1, num_envs_per_env_runner=32, gym_env_vectorize_mode="vector_entry_point")
    .training(gamma=1.0, lr=1e-3, train_batch_size_per_learner=2_560, minibatch_size=640, num_epochs=5)
    .debugging(seed=0)
    .build_algo()
)
returns = [algorithm.train()["env_runners"]["episode_return_mean"] for _ in range(8)]
algorithm.stop()
ray.shutdown()

print(f"PPO: mean episode reward {returns[0]:.2f} -> {returns[-1]:.2f}")
assert returns[-1] > returns[0], "training did not help"
