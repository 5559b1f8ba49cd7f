"""The part of a step that both tasks share: reading actions, booking cost, rewards and observations.

Kernels work on lanes in lockstep, one short loop per stage. Each loop compiles to vector
instructions, and an option that is switched off skips its loop and costs nothing.
`p` is the task's parameter record, `state` has one row per name below and one column per lane, and
`now` is the packed tape at this step, `(columns, episodes)`, whose episodes from `first` are the lanes.
"""

from typing import Any

import numpy as np

from .compiled import rule, view
from .objectives import PER_STEP, utility
from .tape import Array

REWARD, POSITION, COST = 0, 1, 2  # what a step reports
HELD, SECOND = 3, 4  # shares held or left to trade; options held, or transient impact
ORDER, SECOND_ORDER = 5, 6  # the action, which the step turns into a target position
TRADING, PNL = 7, 8  # this step's trading cost and market P&L
NOISE, ADJUSTMENT, MARKED = 9, 10, 11  # zero-mean part of the cost; other reward terms; value of the book
SCRATCH = 12
ROWS = 13

DIRECT, CONTINUOUS, DISCRETE = range(3)  # an action is a position, a number in [-1, 1] or an index
MAX_LEVELS, MAX_OBSERVATIONS = 128, 1024
BOUND = 10.0
"""Observations lie within plus and minus this."""

FIELDS = [
    *((name, "i8") for name in ("steps", "actions", "action_kind", "objective", "features", "shock")),
    *((name, "f8") for name in ("penalty", "centre", "spread", "coefficient", "reward_scale")),
    *((name, "f8") for name in ("cost_unit", "adjusted")),
    ("levels", "f8", (MAX_LEVELS,)),
    *((name, "i8") for name in ("observations", "t", "episode")),
    ("lane", "f8", (ROWS, 1)),
    ("seen", "f4", (MAX_OBSERVATIONS, 1)),
]
"""Parameters of every task. `features` counts the trailing tape columns that are observed as they are;
`shock` is the first of the control variate's columns, or 0 for none. A single env keeps its clock,
state and observation in the last four, because passing arguments costs more than the step itself."""


@view
def lanes(rows: Array, column: int, first: int, state: Array) -> Array:
    return rows[column, first : first + state.shape[1]]


@rule
def legal(p: Any, orders: Array) -> bool:
    faults = 0
    if p.action_kind == DISCRETE:
        for i in range(orders.size):
            faults += (orders[i] < 0) | (orders[i] >= p.actions) | (orders[i] != np.floor(orders[i]))
    else:
        for i in range(orders.size):
            faults += orders[i] - orders[i] != 0
    return faults == 0


@rule
def share(action: Any) -> Any:
    """A continuous action as a share between 0 and 1."""
    return np.minimum(np.maximum((action + 1) / 2, 0.0), 1.0)


@rule
def book(p: Any, state: Array) -> None:
    """Add the step's trading cost less its P&L to the cost so far, and work out the reward."""
    reward, cost, trading, pnl = state[REWARD], state[COST], state[TRADING], state[PNL]
    noise, adjustment = state[NOISE], state[ADJUSTMENT]
    per_unit, penalty = -1 / p.reward_scale, p.penalty
    if p.objective == PER_STEP:
        for i in range(reward.size):
            reward[i] = (trading[i] - pnl[i] + penalty * pnl[i] * pnl[i]) * per_unit
    else:
        for i in range(reward.size):
            before = utility(p.objective, cost[i], p.centre, p.spread, p.coefficient)
            after = utility(p.objective, cost[i] + trading[i] - pnl[i], p.centre, p.spread, p.coefficient)
            reward[i] = (after - before) * per_unit
            if p.shock:  # weigh the noise by the utility's slope, which is known before the move
                ahead = utility(p.objective, cost[i] + p.spread / 10, p.centre, p.spread, p.coefficient)
                noise[i] *= (ahead - before) * 10 / p.spread
    if p.adjusted:
        for i in range(reward.size):
            reward[i] += (adjustment[i] - noise[i]) * per_unit
    for i in range(reward.size):
        cost[i] += trading[i] - pnl[i]


@rule
def bounded(value: float) -> float:
    return min(max(value, -BOUND), BOUND)


@rule
def show(seen: Array, values: Array, origin: float, per_unit: float) -> None:
    for i in range(seen.size):
        seen[i] = bounded((values[i] - origin) * per_unit)


@rule
def show_shared(p: Any, tape: Array, state: Array, obs: Array, t: int, first: int) -> None:
    """Time left comes first in an observation; the cost so far, if needed, and the features come last."""
    obs[0, :] = 1 - t / p.steps
    start = obs.shape[0] - p.features
    if p.objective != PER_STEP:
        show(obs[start - 1], state[COST], 0.0, 1 / p.cost_unit)
    for k in range(p.features):
        show(obs[start + k], lanes(tape[t], tape.shape[1] - p.features + k, first, state), 0.0, 1.0)


@view
def one_lane(p: Any, order: float) -> tuple[Array, Array]:
    """A single env's state, with its order placed, and its observation, as a batch of one."""
    p.lane[ORDER, 0] = order
    return p.lane[:], p.seen[: p.observations]


@rule
def report(p: Any, accepted: bool) -> tuple[float, float, float, bool]:
    """A single env's reward, position and cost, and whether it is done. A NaN reward is a refusal."""
    state = p.lane
    return state[REWARD, 0] if accepted else np.nan, state[POSITION, 0], state[COST, 0], p.t == p.steps
