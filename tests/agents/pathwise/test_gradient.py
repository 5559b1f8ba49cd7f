"""The differentiated episode is the env's own, and its gradient is the objective's."""

import dataclasses

import numpy as np
import pytest
import torch

from qdesk.agents.pathwise.gradient import Steps, gradient
from qdesk.agents.pathwise.heads import head_for
from qdesk.agents.pathwise.policy import Input, Layout, Policy
from qdesk.agents.pathwise.slopes import cost_slopes
from qdesk.agents.pathwise.tail import tail_of
from qdesk.agents.pathwise.trace import record
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.core import objectives
from qdesk.envs.core.batch import Batch
from qdesk.envs.rollout import play

CPU = torch.device("cpu")
SMALL = {"action_type": "continuous", "steps": 6}
CAPPED = {"market": "volume", "transient_impact": 1e-6, "fee_rate": 1e-4, "participation_cap": 0.03}
WITH_OPTION = {"hedge_option": {"days": 40}, "rate": 0.05, "dividend": 0.02, "quadratic_cost": 0.01}


def random_policy(task, inputs=("time_left",)):
    rng = np.random.default_rng(1)
    head = head_for(task, dict.fromkeys(task.observation_names, np.array([0.0, 0.5])))
    inputs = tuple(Input(name=name, centre=0, spread=1) for name in inputs)
    layout = Layout(steps=task.clock.steps, inputs=inputs, hidden=(4,), head=head)
    policy = Policy(task.observation_names, layout, rng.normal(0, 0.2, layout.size).astype(np.float32))
    policy.network.levels[:] += head.first_levels(np.linspace([1], [0], task.clock.steps + 1).T)
    return policy


def objective(task, tape, policy):
    outcome = play(Batch(task, task.pack(tape)), tape, policy)
    return task.config.objective.terms(outcome.cost, outcome.squared_pnl, task.config.risk_aversion).mean()


def measured_slopes(task, tape, policy, nudge):
    """In the levels, by playing the env again."""
    levels = policy.network.levels
    slopes = np.zeros(levels.shape)
    for place in np.ndindex(levels.shape):
        for sign in (1, -1):
            moved = policy.copy()
            moved.network.levels[place] += sign * nudge
            slopes[place] += sign * objective(task, tape, moved) / (2 * nudge)
    return slopes.ravel() / task.cost_unit


@pytest.mark.parametrize(
    "task",
    [
        Liquidation(**SMALL, **CAPPED, remainder="block", lot_size=100),
        Hedging(**SMALL, **WITH_OPTION, fixed_cost=0.01, lot_size=0.05),
    ],
    ids=lambda task: task.name,
)
def test_the_steps_in_torch_cost_what_the_kernel_charged(task):
    trace = record(task, task.sample(50, np.random.default_rng(0)), random_policy(task))
    steps = Steps(task, trace, CPU)
    move = steps.move(torch.tensor(trace.held[:, 1:]))
    cost = (move.trading_cost - move.pnl).sum(0) + steps.settlement(move)
    assert cost.detach().numpy() == pytest.approx(trace.cost[-1], rel=1e-9)


@pytest.mark.parametrize(
    ("task", "inputs"),
    [
        (Liquidation(**SMALL, **CAPPED), ["price_move"]),
        (Hedging(**SMALL, **WITH_OPTION), ["delta"]),
        (Hedging(**SMALL, objective="mean-std"), ["delta"]),
    ],
    ids=["capped", "option", "mean-std"],
)
def test_the_gradient_is_the_slope_of_the_envs_objective(task, inputs):
    tape = task.sample(300, np.random.default_rng(0))
    policy = random_policy(task, inputs)
    measured = measured_slopes(task, tape, policy, nudge=5e-4)
    found = gradient(task, policy, record(task, tape, policy), CPU)[: len(measured)]
    assert np.linalg.norm(found - measured) < 0.01 * np.linalg.norm(measured)


def test_the_gradient_holds_where_a_band_is_overshot():
    task = Hedging(**SMALL, objective="mean-std")
    tape = task.sample(3000, np.random.default_rng(0))
    policy = random_policy(task, ["delta"])
    plain = play(Batch(task, task.pack(tape)), tape, policy).trading_cost.mean()
    policy.network.levels[1, -1] -= 4
    assert play(Batch(task, task.pack(tape)), tape, policy).trading_cost.mean() > 1.05 * plain
    last_width = 2 * task.clock.steps - 1
    measured = measured_slopes(task, tape, policy, nudge=5e-3)[last_width]
    found = gradient(task, policy, record(task, tape, policy), CPU)[last_width]
    assert found == pytest.approx(measured, rel=0.02)


def test_the_worst_episodes_alone_give_a_cvars_gradient():
    task = Hedging(**SMALL, objective="cvar")
    tape = task.sample(4000, np.random.default_rng(0))
    policy = random_policy(task, ["delta"])
    measured = measured_slopes(task, tape, policy, nudge=5e-4)
    tail = tail_of(task)
    worst = record(task, tail.worst(task, tape, policy), policy)
    found = gradient(tail.task, policy, worst, CPU)[: len(measured)]
    assert worst.cost.shape[1] == 400
    assert np.linalg.norm(found - measured) < 0.03 * np.linalg.norm(measured)


def test_the_gradient_sees_the_jumps_of_a_fixed_cost():
    task = Hedging(**SMALL, cost_rate=0.001, fixed_cost=0.3)
    tape = task.sample(20_000, np.random.default_rng(0))
    policy = random_policy(task)
    policy.weights[:] = 0
    policy.network.levels[2] = 1.5  # far enough out that the choice to trade is a real one
    measured = measured_slopes(task, tape, policy, nudge=0.1)
    found = gradient(task, policy, record(task, tape, policy.practise), CPU)[: len(measured)]
    triggers = slice(2 * task.clock.steps, None)
    assert np.linalg.norm(found[triggers] - measured[triggers]) < 0.3 * np.linalg.norm(measured[triggers])


def test_the_control_variate_changes_the_gradients_noise_and_not_its_mean():
    plain = Liquidation(**SMALL)
    policy = random_policy(plain)

    def gradients(task):
        tapes = [task.sample(200, np.random.default_rng(seed)) for seed in range(30)]
        return np.array([gradient(task, policy, record(task, tape, policy), CPU)[0] for tape in tapes])

    noisy = gradients(plain)
    calm = gradients(plain.replace(control_variate=True))
    assert calm.std() < noisy.std() / 100
    assert calm.mean() == pytest.approx(noisy.mean(), abs=4 * float(noisy.std()) / 30**0.5)


def test_a_step_that_cannot_take_tensors_is_named():
    def capped_step(terms, state, now, then, target):
        return min(target[0], state.held[0])

    task = Liquidation(**SMALL)
    policy = random_policy(task)
    trace = record(task, task.sample(5, np.random.default_rng(0)), policy)
    task.rules = dataclasses.replace(task.rules, step=capped_step)
    with pytest.raises(ValueError, match="cannot run capped_step of qdesk/Liquidation-v0 on tensors"):
        gradient(task, policy, trace, CPU)


def semivariance(cost, anchors):
    return cost + np.maximum(cost - anchors.centre, 0) ** 2 / anchors.spread


@pytest.mark.parametrize("kind", ["cost", "mean-std", "entropic", "cvar", "semivariance"])
def test_each_objectives_slope_in_an_episodes_cost(kind, monkeypatch):
    monkeypatch.setitem(objectives.OBJECTIVES, "semivariance", objectives.Measure("", semivariance))
    task = Hedging(objective=kind)
    cost = np.random.default_rng(0).normal(1, 0.7, 2000)

    def measure(cost):
        return task.config.objective.terms(cost, 0.0, task.config.risk_aversion).mean()

    slopes = cost_slopes(task, cost)
    for episode in (cost.argmin(), 0, cost.argmax()):
        nudge = 1e-5 * (np.arange(len(cost)) == episode)
        measured = len(cost) * (measure(cost + nudge) - measure(cost - nudge)) / 2e-5
        assert slopes[episode] == pytest.approx(measured, abs=0.05)
