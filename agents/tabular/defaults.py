"""The default plan and bins of a table, for each kind of env. The plans were chosen on validation paths."""

from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ...envs import Task, VectorEnv
from ...envs.core.bins import Bins
from ...envs.core.tape import Array
from ..course import MEASURED_DISCOUNT, PLAYED_OUT, is_played_out, is_quiet
from ..discretiser import sample_bins, space_bins
from ..sources import Source, Wrapped
from .settings import Plan


class Plans(NamedTuple):
    """One update rule's plan for each kind of env.

    Attributes:
        general: for a task.
        steep: for a task whose value swings far more with the position than with the action. Exploration
            stays near the greedy action, or the position's bins would blur the actions' differences.
        steep_and_quiet: the same with rewards free of noise. Bins are fine, and old estimates soon forgotten.
        foreign: for any other Gymnasium env, which is stepped one Python call at a time.
    """

    general: Plan
    steep: Plan
    steep_and_quiet: Plan
    foreign: Plan


TD_PLANS = Plans(
    general=Plan(90_000_000, exploitation=(0.5, 0.9), memory=6),
    steep=Plan(80_000_000, exploitation=(0.5, 0.9), memory=30, reach=3, position_bins=30),
    steep_and_quiet=Plan(60_000_000, (0.7, 0.9), memory=100, reach=6, position_bins=1000, lanes=2048),
    foreign=Plan(2_000_000, exploitation=(0.3, 0.9), memory=60, lanes=32, discount=0.99),
)
MONTE_CARLO_PLANS = Plans(
    general=Plan(80_000_000, exploitation=(0.4, 0.85), memory=8, reach=1),
    steep=Plan(80_000_000, exploitation=(0.3, 0.8), memory=10, reach=3, position_bins=10),
    steep_and_quiet=Plan(60_000_000, (0.3, 0.8), memory=100, reach=2, position_bins=300, lanes=2048),
    foreign=Plan(2_000_000, exploitation=(0.3, 0.95), memory=10, lanes=32, discount=0.99),
)

# These suit both update rules.
MEASURED_PLAN = Plan(
    15_000_000,
    exploitation=(0.5, 0.8),
    memory=2,
    reach=3,
    starts_wide=False,
    position_bins=10,
    signal_bins=21,
    cost_bins=10,
    discount=MEASURED_DISCOUNT,
)
"""For a steep task whose rewards are measured against a reference. The position's bins can then be coarse."""
CORRECTIONS_PLAN = Plan(15_000_000, exploitation=(0.1, 0.3), memory=2, discount=MEASURED_DISCOUNT)
"""For corrections to a rule. They differ little, so all are tried throughout."""
THRIFTY_PLAN = Plan(3_000_000, exploitation=(0.3, 0.9), memory=5, lanes=512)
"""For a task whose steps are dear, such as a simulated order book."""

MAX_STEPS_IN_PLAY = 2**20
"""Lanes x steps. Long episodes get fewer lanes, which bounds the memory of their paths."""
MIN_LANES = 64

CORRECTION_BINS = {
    "time_left": 5,
    "delta": 4,
    "gap": 6,
    "cost": 5,
    "moneyness": 3,
    "volatility": 2,
    "relative_volatility": 2,
    "option_holding": 3,
    "option_target": 2,
}
"""The most bins of each. A correction changes slowly with the state, and each needs many visits."""
BLEND_BINS = 12


def default_plan(plans: Plans, source: Source, *, measured: bool) -> Plan:
    """The one of `plans` that suits `source`, given whether it is `measured` against a reference."""
    if source.task:
        return _task_plan(plans, source.task, measured=measured)
    if source.wrapped is None:
        return plans.foreign

    # Wrappers cost a Python call for each step of a single env, or of a whole native vector env.
    plan = plans.steep if source.wrapped.task.steep else plans.general
    calls = plans.foreign.timesteps // plans.foreign.lanes
    timesteps = plans.foreign.timesteps
    if isinstance(source.env, gym.vector.VectorEnv) and isinstance(source.env.unwrapped, VectorEnv):
        timesteps = int(np.clip(calls * source.env.num_envs, timesteps, plan.timesteps))
    reach = plan.reach if source.wrapped.effect.same_actions else None
    return replace(plan, timesteps=timesteps, lanes=plans.foreign.lanes, reach=reach)


def _task_plan(plans: Plans, task: Task, *, measured: bool) -> Plan:
    if not task.discrete:
        plan = CORRECTIONS_PLAN
    elif measured:
        plan = MEASURED_PLAN
    elif task.thrift > 1:
        plan = THRIFTY_PLAN
    elif not task.steep:
        plan = plans.general
    elif is_quiet(task):
        plan = plans.steep_and_quiet
    else:
        plan = plans.steep
    if measured and is_played_out(task) and task.clock.steps > PLAYED_OUT:  # each step takes so much longer
        plan = replace(plan, timesteps=plan.timesteps * PLAYED_OUT // task.clock.steps)
    if task.position_kind is None:  # its actions may have no order, so none is nearer than another
        plan = replace(plan, reach=None)
    return replace(plan, lanes=int(np.clip(MAX_STEPS_IN_PLAY // task.clock.steps, MIN_LANES, plan.lanes)))


def default_bins(plan: Plan, source: Source) -> dict[str, Bins]:
    """Bins by observation name. An observation with no known range has none."""
    if source.task:
        return _task_bins(plan, source.task)
    if source.wrapped:
        return _wrapped_bins(plan, source.wrapped, source.spaces.names)
    envs = source.lanes(1)
    return space_bins(envs.single_observation_space, source.spaces.names)


def _wrapped_bins(plan: Plan, wrapped: Wrapped, names: tuple[str, ...]) -> dict[str, Bins]:
    """The task's own for observations that pass unchanged, and the range that was seen for the others."""
    own = _task_bins(plan, wrapped.task)
    columns = zip(names, wrapped.effect.observed.T, strict=True)
    return {name: own.get(name) or sample_bins(values) for name, values in columns}


def _task_bins(plan: Plan, task: Task) -> dict[str, Bins]:
    bins = task.bins
    counts = dict.fromkeys(task.position_names, plan.position_bins)
    counts |= {"signal": plan.signal_bins, "cost": plan.cost_bins}
    for name, count in counts.items():
        if count and name in bins:
            bins[name] = bins[name].model_copy(update={"count": count})
    return bins


def correction_bins(task: Task, obs: Array) -> dict[str, Bins]:
    """Bins over the ranges in `obs`, the `(observations, rows)` that the uncorrected rule met."""
    bins = task.bins
    for name, values in zip(task.observation_names, obs, strict=True):
        if name not in CORRECTION_BINS:
            continue
        count = min(bins[name].count, CORRECTION_BINS[name])
        if name == "time_left":
            bins[name] = bins[name].model_copy(update={"count": count})
        else:
            bins[name] = sample_bins(values, count)
    return bins


class Blend(NamedTuple):
    """The `weights` of all the observations in a sum of the `parts`, and the sum's `bins`."""

    parts: list[str]
    weights: tuple[float, ...]
    bins: Bins


def indicator_blend(task: Task, obs: Array) -> Blend | None:
    """The first principal component of a market's indicators, if it has several, in `(observations, rows)`.

    Each is a noisy view of the same thing, and a table has no room for them all.
    """
    names = task.observation_names
    parts = [name for name in names if name.startswith("indicator")]
    if len(parts) < 2:
        return None
    columns = [names.index(name) for name in parts]
    _, components = np.linalg.eigh(np.cov(obs[columns]))
    first = components[:, -1]
    weights = np.zeros(len(names))
    weights[columns] = first if first.sum() > 0 else -first
    return Blend(parts, tuple(weights.tolist()), sample_bins(weights @ obs, BLEND_BINS))
