"""Fit a policy to the positions that a baseline took."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ...envs import Task
from .gradient import Steps
from .policy import Policy
from .trace import Trace
from .training import fresh_adam

LESSONS = 200
LESSON_STEPS = 2_000
LEARNING_RATE = 0.01
"""Copying takes so many updates, of so many steps each, at a learning rate that falls from this."""
_GATE_LEAK = 0.12
"""Of the distance at which a fixed cost is paid: how far from it that choice still has much slope."""
_LEAK_DECAY = 2.0
"""How fast the slope inside a band fades with the distance from its edge, in half-widths."""


def imitating(task: Task, policy: Policy, trace: Trace, device: torch.device) -> Policy:
    """The policy after it has been fitted, by least squares, to the positions in a trace."""
    copy = policy.copy()
    adam = fresh_adam(copy)
    size = max(LESSON_STEPS // task.clock.steps, 1)
    firsts = range(0, trace.cost.shape[1], size)
    lessons = [Steps(task, trace.episodes(slice(first, first + size)), device) for first in firsts]
    for steps in lessons:
        steps.maths = steps.maths._replace(beyond=_leaky_beyond, gate=_leaky_gate)
    for count in range(LESSONS):
        steps = lessons[count % len(lessons)]
        weights = steps.tensor(copy.weights).requires_grad_()
        (slope,) = torch.autograd.grad(misses(steps, copy, weights).square().mean(), weights)
        adam.step(slope.cpu().numpy(), LEARNING_RATE * (1 - count / LESSONS), count + 1)
    return copy


def misses(steps: Steps, policy: Policy, weights: Tensor) -> Tensor:
    """The policy's positions less the trace's, as shares of the limits: `(instruments, steps, episodes)`."""
    wanted = torch.stack(steps.wanted(policy, steps.outputs(policy, weights)))
    ranges = np.ptp(steps.task.limits, axis=1)[:, None, None]
    return (wanted - steps.tensor(steps.trace.held[:, 1:])) / steps.tensor(ranges)


def _leaky_beyond(distance: Tensor, half_width: Tensor) -> Tensor:
    """It has a slope inside the band too, so that a band which has grown too wide can narrow again."""
    reach = half_width.detach() / _LEAK_DECAY
    smooth = reach * softplus(distance / reach)
    return torch.where(distance > 0, distance, smooth - smooth.detach())


def _leaky_gate(instrument: int, urge: Tensor) -> Tensor:
    """A step in value, as the baseline's is, and a smooth one in slope."""
    smooth = torch.sigmoid((urge - 1) / _GATE_LEAK)
    return (urge > 1) + smooth - smooth.detach()
