"""A task's rules as machine code: one kernel for a batch of lanes, and one for a single env."""

import zlib
from dataclasses import fields
from functools import cache
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from . import rewards
from .compiled import entry_point, kernel
from .engine import Advance, AdvanceOne
from .layout import ACCOUNT, Layout, Shape
from .objectives import Utility
from .rules import Rules, no_risk
from .stages import DISCRETE, START, advance
from .tape import Array

_MODULES: dict[tuple[object, ...], ModuleType] = {}


class Kernels(NamedTuple):
    advance: Advance
    """`(parameters, tape, lanes, obs, t, first, request)`: see `stages.advance`."""
    advance_one: AdvanceOne
    """`(parameters, tape, order, request)` on the record's own lane. `START`'s order is the episode.

    It gives the reward, which is NaN for a refusal, the first position, the cost, and whether it is done.
    """


@cache
def compile_rules(rules: Rules, shape: Shape, utility: Utility | None, adjusted: bool) -> Kernels:
    """The kernels of these rules.

    Args:
        rules: the task's.
        shape: that of the named tuples which they work on.
        utility: a terminal objective's, or None for a per-step objective.
        adjusted: whether rewards need `rewards.adjust`.
    """
    formulas = {field.name: getattr(rules, field.name) for field in fields(rules)}
    formulas["from_shares"] = rules.from_shares or rules.restrict  # never called, but Numba types it
    formulas["risk"] = rules.risk or no_risk  # likewise
    layout = Layout(shape)
    task = _constants(
        **formulas,
        **shape._asdict(),
        held=shape.state.held,
        instruments=layout.instruments,
        order_row=layout.order.start,
        position_row=layout.position.start,
        state_row=layout.state.start,
        has_own_shares=rules.from_shares is not None,
        has_own_risk=rules.risk is not None,
    )
    charge = rewards.charge_utility if utility else rewards.charge_step
    scoring = _constants(utility=utility, charge=charge, adjust=rewards.adjust if adjusted else rewards.leave)

    def advance_all(
        parameters: Array, tape: Array, lanes: Array, obs: Array, t: int, first: int, request: int
    ) -> bool:
        return advance(task, scoring, parameters[0], tape, lanes, obs, t, first, request)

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
        accepted = p.t < p.steps and advance(task, scoring, p, tape, lane, obs, p.t, p.episode, request)
        p.t += accepted and request >= DISCRETE
        reward = lane[ACCOUNT.reward, 0] if accepted else np.nan
        return reward, lane[task.position_row, 0], lane[ACCOUNT.cost, 0], p.t == p.steps

    for function in (advance_all, advance_one):
        function.__qualname__ = f"{function.__name__}_{task.__name__}_{scoring.__name__}"
    used = [*formulas.values(), utility or charge]
    return Kernels(
        kernel(advance_all, closes_over=used, disjoint=True),
        kernel(advance_one, closes_over=used, disjoint=True),
    )


@cache
def batch_entry_point(advance_all: Advance, record_type: np.dtype) -> Advance:
    """`Kernels.advance` without Numba's type dispatch. It takes only arrays like these, in row order."""
    tape = np.empty((0, 0, 0))
    lanes = np.empty((0, 0))
    return entry_point(
        advance_all, np.empty(0, record_type), tape, lanes, lanes.astype(np.float32), 0, 0, START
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
