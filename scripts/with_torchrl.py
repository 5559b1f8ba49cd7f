"""Train TorchRL's DQN to sell a block, on qdesk's native vector env.

python scripts/with_torchrl.py
"""

import gymnasium as gym
import torch
from tensordict.nn import TensorDictSequential
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, EGreedyModule, QValueActor
from torchrl.objectives import DQNLoss, SoftUpdate

import qdesk.envs  # noqa: F401 (registers the ids)

STEPS = 20


def score() -> float:
    env.set_seed(1)
    return env.rollout(STEPS, actor)["next", "reward"].sum(dim=1).mean().item()


torch.manual_seed(1)
torch.set_num_threads(1)
lanes = gym.make_vec(
    "qdesk/Liquidation-v0", 128, autoreset_mode="SameStep", steps=STEPS, control_variate=True
)
env = GymWrapper(lanes, categorical_action_encoding=True)
actions = env.action_spec_unbatched
actor = QValueActor(
    MLP(env.observation_spec["observation"].shape[-1], actions.n, num_cells=[64, 64]), spec=actions
)
explorer = TensorDictSequential(actor, EGreedyModule(actions, eps_init=0.2))
loss = DQNLoss(actor, action_space="categorical", loss_function="l2")
loss.make_value_estimator(gamma=1.0)
target, optimiser = SoftUpdate(loss, tau=0.05), torch.optim.Adam(loss.parameters(), lr=1e-3)
buffer = ReplayBuffer(storage=LazyTensorStorage(50_000))

before = score()
env.set_seed(0)
for _ in range(20):
    with torch.no_grad():
        buffer.extend(env.rollout(STEPS, explorer).reshape(-1))
    for _ in range(50):
        optimiser.zero_grad()
        loss(buffer.sample(256))["loss"].backward()
        optimiser.step()
        target.step()
after = score()
print(f"DQN: mean episode reward {before:.2f} -> {after:.2f}")
assert after > before, "training did not help"
