"""One step of any task over lanes in lockstep: its own formulas, each in a loop, between the shared stages.

| Argument | Holds |
|---|---|
| `task` | the task's formulas, templates and rows, which `kernels.py` makes constants of the compiled code |
| `view` | the template of its observation, its `reward` stage and any `utility`, likewise |
| `p` | the record of parameters |
| `tape` | `(steps + 1, columns, episodes)`; the lanes are its episodes from `first` on |
| `lanes` | `(rows, lanes)`, as `layout.py` lays it out |
| `obs` | `(observations, lanes)` |
"""

from typing import Any, TypeAlias

import numpy as np

from . import accounting, stakes
from .accounting import Block, Record
from .compiled import formula
from .layout import ABSENT, ACCOUNT, BOUND
from .named import Rows, read, rows_among, rows_from, write, write_within
from .objectives import Anchors, step_charge
from .tape import Array

Compiled: TypeAlias = Any

START, LOOK, DISCRETE, CONTINUOUS, DIRECT = range(5)
"""What a kernel is asked to do: begin the episodes, only observe, or step on that kind of order."""

_BLOCK = 256  # lanes that go through all the stages together, so that their rows stay in the nearest cache
_SLOPE_STEP = 0.1  # the share of the spread of cost over which a utility's slope is measured
_LIKE_ANCHORS = Anchors(0.0, 0.0, 0.0, 0.0, 0.0)


@formula
def advance(
    task: Compiled,
    view: Compiled,
    p: Record,
    tape: Array,
    lanes: Array,
    obs: Array,
    t: int,
    first: int,
    request: int,
) -> bool:
    """Serve a request at step t. False, with nothing changed, if an order is illegal."""
    steps_on = request >= DISCRETE
    if steps_on and not _are_legal(task, p, lanes, request):
        return False
    count = lanes.shape[1]
    for begin in range(0, count, _BLOCK):
        end = begin + _BLOCK if begin + _BLOCK < count else count
        block = range(np.uint64(begin), np.uint64(end))
        if request == START:
            _start(task, p, tape, lanes, first, block)
        elif steps_on:
            _aim(task, p, tape, lanes, t, first, request, block)
            _trade(task, p, tape, lanes, t, first, block)
            _adjust(task, p, tape, lanes, t, first, block)
            _reward(task, view, p, lanes, block)
            if p.stakes_column != ABSENT:
                stakes.scale_reward(p, tape[t], first, lanes, block)
        _observe(task, view.observation, p, tape, lanes, obs, t + steps_on, first, block)
    return True


@formula
def _terms(task: Compiled, p: Record) -> Any:
    return read(task.like.terms, rows_from(task.like.terms, p.terms, 0), 0)


@formula
def _row_at(task: Compiled, p: Record, tape: Array, lanes: Array, t: int, first: int) -> Rows:
    constants = rows_from(task.like.row, lanes, task.constants_row)
    return rows_among(tape[t], p.places, first, constants)


@formula
def _states(task: Compiled, lanes: Array) -> Rows:
    return rows_from(task.like.state, lanes, task.state_row)


@formula
def _are_legal(task: Compiled, p: Record, lanes: Array, request: int) -> bool:
    if request == DISCRETE:
        return accounting.are_choices(lanes[task.order_row], p.choices**task.instruments)
    legal = True
    for k in range(task.instruments):
        legal &= accounting.are_finite(lanes[task.order_row + k])
    return legal


@formula
def _start(task: Compiled, p: Record, tape: Array, lanes: Array, first: int, block: Block) -> None:
    for k in range(len(ACCOUNT)):
        accounting.fill(lanes[k], 0.0, block)
    for k in range(len(p.constants)):
        if p.places[k] == ABSENT:
            accounting.fill(lanes[task.constants_row + k], p.constants[k], block)
    terms = _terms(task, p)
    arrival = _row_at(task, p, tape, lanes, 0, first)
    states = _states(task, lanes)
    for i in block:
        write(task.like.state, states, i, task.start(terms, read(task.like.row, arrival, i)))


@formula
def _aim(
    task: Compiled, p: Record, tape: Array, lanes: Array, t: int, first: int, request: int, block: Block
) -> None:
    """Turn each order into a target position that may be traded to."""
    if request == DISCRETE:
        accounting.choices_to_levels(p, lanes, task.order_row, task.instruments, block)
        _revise_orders(task, task.from_levels, p, tape, lanes, t, first, block)
    elif request == CONTINUOUS:
        accounting.actions_to_shares(lanes, task.order_row, task.instruments, block)
        if task.has_own_shares:
            _revise_orders(task, task.from_shares, p, tape, lanes, t, first, block)
        else:
            accounting.shares_to_positions(p, lanes, task.order_row, task.instruments, block)
    accounting.keep_within_limits(p, lanes, task.order_row, task.instruments, block)
    _revise_orders(task, task.restrict, p, tape, lanes, t, first, block)


@formula
def _revise_orders(
    task: Compiled, revise: Any, p: Record, tape: Array, lanes: Array, t: int, first: int, block: Block
) -> None:
    like = task.like
    terms = _terms(task, p)
    steps_left = float(p.steps - t)
    now = _row_at(task, p, tape, lanes, t, first)
    states = _states(task, lanes)
    orders = rows_from(like.state.held, lanes, task.order_row)
    for i in block:
        state = read(like.state, states, i)
        order = read(like.state.held, orders, i)
        write(like.state.held, orders, i, revise(terms, state, read(like.row, now, i), steps_left, order))


@formula
def _trade(task: Compiled, p: Record, tape: Array, lanes: Array, t: int, first: int, block: Block) -> None:
    """Trade to the targets and let the market move; after the last step, settle."""
    like = task.like
    terms = _terms(task, p)
    now = _row_at(task, p, tape, lanes, t, first)
    then = _row_at(task, p, tape, lanes, t + 1, first)
    states = _states(task, lanes)
    targets = rows_from(like.state.held, lanes, task.order_row)
    trading_cost = lanes[ACCOUNT.trading_cost]
    pnl = lanes[ACCOUNT.pnl]
    for i in block:
        state = read(like.state, states, i)
        target = read(like.state.held, targets, i)
        move = task.step(terms, state, read(like.row, now, i), read(like.row, then, i), target)
        write(like.state, states, i, move.state)
        trading_cost[i] = move.trading_cost
        pnl[i] = move.pnl
    if t == p.steps - 1:
        for i in block:
            trading_cost[i] += task.settle(terms, read(like.state, states, i), read(like.row, then, i))


@formula
def _adjust(task: Compiled, p: Record, tape: Array, lanes: Array, t: int, first: int, block: Block) -> None:
    """Work out what the reward should leave out of this step's cost, if anything."""
    if p.shock_column != ABSENT:
        _measure_noise(task, p, tape, lanes, t, first, block)
    if task.has_own_risk:
        _charge_own_risk(task, p, lanes, block)
    if p.stakes_column != ABSENT:
        stakes.charge_own_aversion(p, tape[t], first, lanes, block)
    if p.withholds:
        _withhold_unrealised(task, p, tape, lanes, t, first, block)


@formula
def _reward(task: Compiled, view: Compiled, p: Record, lanes: Array, block: Block) -> None:
    view.reward(view, p, lanes, block)
    if p.shock_column != ABSENT or p.withholds or p.stakes_column != ABSENT or task.has_own_risk:
        accounting.adjust_reward(p, lanes, block)
    accounting.book_cost(lanes, block)


@formula
def _measure_noise(
    task: Compiled, p: Record, tape: Array, lanes: Array, t: int, first: int, block: Block
) -> None:
    """The terms of cost and penalty that are linear in the price's shock, or in its excess square."""
    terms = _terms(task, p)
    now = _row_at(task, p, tape, lanes, t, first)
    states = _states(task, lanes)
    shock = tape[t, p.shock_column, first:]
    excess_variance = tape[t, p.shock_column + 1, first:]
    noise = lanes[ACCOUNT.noise]
    adjustment = lanes[ACCOUNT.adjustment]
    penalty = p.penalty
    for i in block:
        slope, bend = task.sensitivity(terms, read(task.like.state, states, i), read(task.like.row, now, i))
        noise[i] = -slope * shock[i] - bend * excess_variance[i] / 2
        adjustment[i] = -penalty * slope * slope * excess_variance[i]


@formula
def _charge_own_risk(task: Compiled, p: Record, lanes: Array, block: Block) -> None:
    """Charge the growth of the rules' own risk in place of the squared P&L and any noise in that."""
    terms = _terms(task, p)
    states = _states(task, lanes)
    adjustment = lanes[ACCOUNT.adjustment]
    pnl = lanes[ACCOUNT.pnl]
    risk = lanes[ACCOUNT.risk]
    penalty = p.penalty
    for i in block:
        so_far = task.risk(terms, read(task.like.state, states, i))
        adjustment[i] = penalty * (so_far - risk[i] - pnl[i] * pnl[i])
        risk[i] = so_far


@formula
def _withhold_unrealised(
    task: Compiled, p: Record, tape: Array, lanes: Array, t: int, first: int, block: Block
) -> None:
    """Take the change in the value of open positions out of the reward, which leaves what was paid."""
    terms = _terms(task, p)
    then = _row_at(task, p, tape, lanes, t + 1, first)
    states = _states(task, lanes)
    adjustment = lanes[ACCOUNT.adjustment]
    unrealised = lanes[ACCOUNT.unrealised]
    still_open = t < p.steps - 1
    for i in block:
        value = task.unrealised(terms, read(task.like.state, states, i), read(task.like.row, then, i))
        value = value if still_open else 0.0
        adjustment[i] += value - unrealised[i]
        unrealised[i] = value


@formula
def reward_step(view: Compiled, p: Record, lanes: Array, block: Block) -> None:
    """The reward under a per-step objective."""
    reward = lanes[ACCOUNT.reward]
    trading_cost = lanes[ACCOUNT.trading_cost]
    pnl = lanes[ACCOUNT.pnl]
    penalty = p.penalty
    per_unit = -1 / p.reward_scale
    for i in block:
        reward[i] = step_charge(trading_cost[i], pnl[i], penalty) * per_unit


@formula
def reward_utility(view: Compiled, p: Record, lanes: Array, block: Block) -> None:
    """The reward under a terminal objective: the fall in the utility of the cost so far."""
    anchors = read(_LIKE_ANCHORS, rows_from(_LIKE_ANCHORS, p.anchors, 0), 0)
    reward = lanes[ACCOUNT.reward]
    cost = lanes[ACCOUNT.cost]
    trading_cost = lanes[ACCOUNT.trading_cost]
    pnl = lanes[ACCOUNT.pnl]
    per_unit = -1 / p.reward_scale
    for i in block:
        after = view.utility(cost[i] + trading_cost[i] - pnl[i], anchors)
        reward[i] = (after - view.utility(cost[i], anchors)) * per_unit
    if p.shock_column != ABSENT:  # weigh the noise by the utility's slope, which is known before the move
        noise = lanes[ACCOUNT.noise]
        nudge = _SLOPE_STEP * anchors.spread
        for i in block:
            noise[i] *= (view.utility(cost[i] + nudge, anchors) - view.utility(cost[i], anchors)) / nudge


@formula
def _observe(
    task: Compiled,
    like_observation: object,
    p: Record,
    tape: Array,
    lanes: Array,
    obs: Array,
    t: int,
    first: int,
    block: Block,
) -> None:
    """Time left comes first, then the task's own observations, any cost so far, and the features."""
    like = task.like
    terms = _terms(task, p)
    now = _row_at(task, p, tape, lanes, t, first)
    arrival = _row_at(task, p, tape, lanes, 0, first)
    states = _states(task, lanes)
    positions = rows_from(like.state.held, lanes, task.position_row)
    own = rows_from(like_observation, obs, 1)
    for i in block:
        state = read(like.state, states, i)
        seen = task.observe(terms, state, read(like.row, now, i), read(like.row, arrival, i))
        write_within(like_observation, own, i, seen, BOUND)
        write(like.state.held, positions, i, task.position(terms, state))
    accounting.fill(obs[0], 1 - t / p.steps, block)
    if p.terminal:
        accounting.show(obs[1 + len(own)], lanes[ACCOUNT.cost], 1 / p.cost_unit, block)
    accounting.show_features(p, tape[t], first, obs, block)
