"""The default plan and bins of a table, for each kind of env. The plans were chosen on validation paths."""

from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ...envs import Task, VectorEnv
from ...envs.core.bins import Bins
from ..sources import Source, Wrapped
from .discretiser import sample_bins, space_bins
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

MAX_STEPS_IN_PLAY = 2**20
"""Lanes x steps. Long episodes get fewer lanes, which bounds the memory of their paths."""
MIN_LANES = 64


def default_plan(plans: Plans, source: Source) -> Plan:
    """The one of `plans` that suits `source`."""
    if source.task:
        return _task_plan(plans, source.task)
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


def _task_plan(plans: Plans, task: Task) -> Plan:
    if not task.steep:
        plan = plans.general
    elif _is_quiet(task):
        plan = plans.steep_and_quiet
    else:
        plan = plans.steep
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
    if plan.position_bins:
        for name in bins.keys() & task.position_names:
            bins[name] = bins[name].model_copy(update={"count": plan.position_bins})
    return bins


def _is_quiet(task: Task) -> bool:
    """Whether the control variate takes out the market's noise, and only time and position are left."""
    state = {name for name, bins in task.bins.items() if bins.count > 1}
    return task.config.control_variate and not task.features and state <= {"time_left", *task.position_names}
