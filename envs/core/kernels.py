"""A task's rules as machine code: one kernel for a batch of lanes, and one for a single env."""

import zlib
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from .compiled import kernel
from .layout import ACCOUNT, Layout, Shape
from .objectives import Utility
from .rules import Rules, no_risk
from .stages import DISCRETE, START, advance, reward_step, reward_utility
from .tape import Array

_MODULES: dict[tuple[object, ...], ModuleType] = {}


class Kernels(NamedTuple):
    advance: Callable[[Array, Array, Array, Array, int, int, int], bool]
    """`(parameters, tape, lanes, obs, t, first, request)`: see `stages.advance`."""
    advance_one: Callable[[Array, Array, float, int], tuple[float, float, float, bool]]
    """`(parameters, tape, order, request)` on the record's own lane. `START`'s order is the episode.

    It gives the reward, which is NaN for a refusal, the first position, the cost, and whether it is done.
    """


@cache
def compile_rules(rules: Rules, shape: Shape, utility: Utility | None) -> Kernels:
    """The kernels of these rules, under a terminal objective's `utility` or else a per-step objective."""
    formulas = {field.name: getattr(rules, field.name) for field in fields(rules)}
    formulas["from_shares"] = rules.from_shares or rules.restrict  # never called, but Numba types it
    formulas["risk"] = rules.risk or no_risk  # likewise
    layout = Layout(shape)
    task = _constants(
        **formulas,
        like=shape._replace(observation=None),
        instruments=layout.instruments,
        order_row=layout.order.start,
        position_row=layout.position.start,
        state_row=layout.state.start,
        constants_row=layout.constants.start,
        has_own_shares=rules.from_shares is not None,
        has_own_risk=rules.risk is not None,
    )
    reward = reward_utility if utility else reward_step
    view = _constants(observation=shape.observation, utility=utility, reward=reward)

    def advance_all(
        parameters: Array, tape: Array, lanes: Array, obs: Array, t: int, first: int, request: int
    ) -> bool:
        return advance(task, view, parameters[0], tape, lanes, obs, t, first, request)

    def advance_one(
        parameters: Array, tape: Array, order: float, request: int
    ) -> tuple[float, float, float, bool]:
        p = parameters[0]
        lane = p.lane[:]
        lane[task.order_row, 0] = order
        if request == START:
            p.t = 0
            p.episode = int(order)
        obs = p.seen[: p.observations]
        accepted = p.t < p.steps and advance(task, view, p, tape, lane, obs, p.t, p.episode, request)
        p.t += accepted and request >= DISCRETE
        reward = lane[ACCOUNT.reward, 0] if accepted else np.nan
        return reward, lane[task.position_row, 0], lane[ACCOUNT.cost, 0], p.t == p.steps

    for function in (advance_all, advance_one):
        function.__qualname__ = f"{function.__name__}_{task.__name__}_{view.__name__}"
    used = [*formulas.values(), utility or reward]
    return Kernels(
        kernel(advance_all, closes_over=used, disjoint=True),
        kernel(advance_one, closes_over=used, disjoint=True),
    )


def _constants(**values: object) -> ModuleType:
    """What is fixed when a kernel compiles, as the attributes of a module: Numba inlines those.

    Equal values give the same module, so that kernels share the stages that they have in common.
    It is named after its contents, since the name tells kernels apart in the disk cache.
    """
    contents = [_identity(value) for value in values.values()]
    module = ModuleType(f"constants{zlib.crc32(repr(contents).encode()):x}")
    vars(module).update(values)
    return _MODULES.setdefault((module.__name__, *values.values()), module)


def _identity(value: object) -> object:
    return f"{value.__module__}.{value.__qualname__}" if isinstance(value, FunctionType) else value
