"""A step is written once: the formulas that the kernels compile also run on arrays and on tensors."""

import numpy as np
import pytest
import torch

from qdesk.envs import Hedging, Liquidation
from qdesk.envs.core.batch import Batch

TASKS = [
    Liquidation(
        market="volume", transient_impact=1e-6, fee_rate=1e-4, participation_cap=0.03, remainder="block"
    ),
    Hedging(hedge_option={"days": 40}, rate=0.05, dividend=0.02, fixed_cost=0.01, quadratic_cost=0.1),
]


def total_cost(task, tape, targets, as_array):
    def row(t):
        return task.row({name: as_array(np.broadcast_to(tape[name], (21, 5))[t]) for name in task.columns})

    state = task.rules.start(task.terms, row(0))
    cost = 0.0
    for t, target in enumerate(targets):
        state, trading_cost, pnl = task.rules.step(task.terms, state, row(t), row(t + 1), tuple(target))
        cost = cost + trading_cost - pnl
    return cost + task.rules.settle(task.terms, state, row(len(targets)))


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_arrays_and_tensors_give_the_kernels_cost_and_its_slope(task):
    rng = np.random.default_rng(0)
    tape = task.sample(5, rng)
    batch = Batch(task, task.pack(tape))
    targets = []
    while not batch.done:
        batch.step(rng.integers(1, 3, 5))  # slow, so that only the last trade meets the cap
        targets.append(batch.held.copy())
    targets = np.array(targets)
    assert total_cost(task, tape, targets, np.array) == pytest.approx(batch.cost, rel=1e-9)

    tensor = torch.tensor(targets, requires_grad=True)
    cost = total_cost(task, tape, tensor, torch.tensor)
    assert cost.detach().numpy() == pytest.approx(batch.cost, rel=1e-6)
    cost.sum().backward()
    nudge = np.zeros_like(targets)
    nudge[3, 0] = 1e-6 * np.ptp(task.limits[0])
    up, down = (total_cost(task, tape, targets + step, np.array) for step in (nudge, -nudge))
    assert tensor.grad[3, 0].numpy() == pytest.approx((up - down) / (2 * nudge[3, 0]), rel=1e-4)
