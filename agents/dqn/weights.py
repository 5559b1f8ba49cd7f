"""A model's weights as plain arrays, and the ways in which its last layer may start."""

from collections.abc import Mapping
from typing import cast

import stable_baselines3 as sb3
import torch
from torch import nn

from ...envs.core.tape import Array


class Duelling(nn.Linear):
    """Q = V + each action's advantage (Wang and others). V is shared, so every update teaches it.

    Both are linear in the same hidden layer, so they add up to one plain layer, which is what is saved.
    """

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__(plain.in_features, plain.out_features)
        self.load_state_dict(plain.state_dict())
        self.value_weight = nn.Parameter(torch.zeros(plain.in_features))
        self.value_bias = nn.Parameter(torch.zeros(1))

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(input, self.weight + self.value_weight, self.bias + self.value_bias)


def make_duelling(model: sb3.DQN) -> None:
    """Give an untrained model, and its target, a `Duelling` last layer."""
    for network in (model.q_net, model.q_net_target):
        network.q_net[-1] = Duelling(_last_layer(network))
    optimiser = model.policy.optimizer
    model.policy.optimizer = type(optimiser)(model.q_net.parameters(), **optimiser.defaults)


def start_level(model: sb3.DQN) -> None:
    """Start every Q at zero, which is about right for rewards measured against a reference."""
    for network in (model.q_net, model.q_net_target):
        for parameter in _last_layer(network).parameters():
            nn.init.zeros_(parameter)


def get_weights(model: sb3.DQN) -> dict[str, Array]:
    """Copies of the network's weights, by the names that torch gives them."""
    weights = {name: each.numpy().copy() for name, each in model.q_net.state_dict().items()}
    for name in [name for name in weights if ".value_" in name]:
        weights[name.replace(".value_", ".")] += weights.pop(name)
    return weights


def set_weights(model: sb3.DQN, weights: Mapping[str, Array]) -> None:
    """Put what `get_weights` gave into an untrained model and its target."""
    tensors = {name: torch.as_tensor(each) for name, each in weights.items()}
    for network in (model.q_net, model.q_net_target):
        network.load_state_dict(network.state_dict() | tensors)


def _last_layer(network: nn.Module) -> nn.Linear:
    return cast(nn.Linear, cast(nn.Sequential, network.q_net)[-1])
