"""Round 0: a policy that copies the best baseline."""

from collections.abc import Sequence

import numpy as np
import torch

from ...envs import Task
from ...envs.core.tape import Array, Tape
from ...envs.rollout import Episodes, Rule
from ..baselines.table import baselines
from ..baselines.tuning import Tuned
from ..fitted_q.network import Adam
from .gradient import Steps
from .heads import head_for
from .policy import ROOT_TIME, Input, Layout, Policy
from .trace import Trace, record

SAMPLED_STEPS = 60_000
"""Of the baseline's play, which set the inputs' scales and are then copied."""
LESSON_STEPS = 2_000
LESSONS = 200
COPYING_RATE = 0.01
_LEAST_EPISODES = 64
_LEAST_SPREAD = 0.1
"""Observations are of order one. One that rarely moves is not magnified past this."""
_STILL = 1e-6


def best_baseline(episodes: Episodes, tuned: Tuned) -> Rule:
    """The classical rule that does best on the episodes. A task with none holds still."""
    rules = baselines(episodes.task, tuned).values()
    return min(rules, key=episodes.score, default=_hold_still)


def _hold_still(tape: Tape, t: int, held: Array) -> Array:
    return held


def first_policy(
    task: Task,
    baseline: Rule,
    judge: Episodes,
    hidden: tuple[int, ...],
    ignore: Sequence[str],
    rng: np.random.Generator,
    device: torch.device,
) -> Policy:
    """A new policy that acts as much like the `baseline` as it can.

    Args:
        task: what is to be learned.
        baseline: the rule to copy.
        judge: episodes that choose between the copy and the head's own plain rule.
        hidden: the width of each hidden layer.
        ignore: observations that the network does not get.
        rng: for episodes and weights.
        device: where torch works.
    """
    episodes = max(SAMPLED_STEPS // task.clock.steps, _LEAST_EPISODES)
    trace = record(task, task.sample(episodes, rng), baseline)
    seen = dict(zip(task.observation_names, trace.obs, strict=True))
    head = head_for(task, seen)
    shown = {name: values for name, values in seen.items() if name not in (*ignore, *head.unseen)}
    shown[ROOT_TIME] = np.sqrt(seen["time_left"])
    inputs = tuple(_input(name, values) for name, values in shown.items())
    layout = Layout(steps=task.clock.steps, inputs=inputs, hidden=hidden, head=head)

    plain = Policy(task.observation_names, layout, np.zeros(layout.size, np.float32))
    plain.network.randomise(rng)
    plain.network.levels[:] = head.first_levels(trace.held.mean(axis=2))
    copy = Policy(plain.names, layout, plain.weights.copy())
    _imitate(task, copy, trace, device)
    return min(plain, copy, key=judge.score)


def _input(name: str, values: Array) -> Input:
    spread = float(values.std(dtype=float))
    spread = max(spread, _LEAST_SPREAD) if spread > _STILL else 1.0
    return Input(name=name, centre=float(values.mean(dtype=float)), spread=spread)


def _imitate(task: Task, policy: Policy, trace: Trace, device: torch.device) -> None:
    """Fit the policy's positions to those in the trace, by least squares."""
    adam = Adam(policy.weights, *np.zeros((2, len(policy.weights)), np.float32))
    episodes = trace.cost.shape[1]
    size = max(LESSON_STEPS // task.clock.steps, 1)
    lessons = [Steps(task, trace.episodes(slice(k, k + size)), device) for k in range(0, episodes, size)]
    for count in range(LESSONS):
        steps = lessons[count % len(lessons)]
        weights = steps.tensor(policy.weights).requires_grad_()
        wanted = torch.stack(steps.wanted(policy, steps.outputs(policy, weights)))
        errors = (wanted - steps.tensor(steps.trace.held[:, 1:])) / steps.tensor(
            np.diff(task.limits)[:, None]
        )
        (slope,) = torch.autograd.grad(errors.square().mean(), weights)
        adam.step(slope.cpu().numpy(), COPYING_RATE * (1 - count / LESSONS), count + 1)
