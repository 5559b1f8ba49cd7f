"""What a step is charged under the objective, and the stage that adjusts rewards for tasks that need it.

Arguments are those of `stages.py`.
"""

import numpy as np

from . import stakes
from .accounting import Record
from .compiled import formula
from .layout import ABSENT, ACCOUNT
from .named import read, row_from, rows_from
from .objectives import Anchors, step_charge
from .spans import Compiled, Span, row_at, terms_of
from .tape import Array

_SLOPE_STEP = 0.1  # the share of the spread of cost over which a utility's slope is measured
_LIKE_ANCHORS = Anchors(0.0, 0.0, 0.0, 0.0, 0.0)


@formula
def charge_step(scoring: Compiled, p: Record, cost: float, trading_cost: float, pnl: float) -> float:
    """Under a per-step objective."""
    return step_charge(trading_cost, pnl, p.penalty)


@formula
def charge_utility(scoring: Compiled, p: Record, cost: float, trading_cost: float, pnl: float) -> float:
    """Under a terminal objective: the rise in the utility of the `cost` so far."""
    anchors = _anchors(p)
    return scoring.utility(cost + trading_cost - pnl, anchors) - scoring.utility(cost, anchors)


@formula
def _anchors(p: Record) -> Anchors:
    return read(_LIKE_ANCHORS, rows_from(_LIKE_ANCHORS, p.anchors, 0, 0), 0)


@formula
def leave(task: Compiled, scoring: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    """Stands in for `adjust` where there is nothing to adjust, which spares compiling it."""


@formula
def adjust(task: Compiled, scoring: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    """Allow for the control variate, the rules' own risk, each episode's stakes and withheld gains."""
    block = range(np.uint64(span.lane), np.uint64(span.lane + span.width))
    first = span.episode - span.lane
    if p.shock_column != ABSENT:
        _measure_noise(task, p, tape, lanes, span)
    if p.terminal and p.stakes_column != ABSENT:
        _charge_own_utility(scoring, p, tape, lanes, span)
    elif p.terminal and p.shock_column != ABSENT:
        _weigh_noise(scoring, p, lanes, span)
    if task.has_own_risk:
        _charge_own_risk(task, p, lanes, span)
    if p.stakes_column != ABSENT:
        stakes.charge_own_aversion(p, tape[span.t], first, lanes, block)
    if p.withholds:
        _withhold_unrealised(task, p, tape, lanes, span)
    account = rows_from(ACCOUNT, lanes, 0, span.lane)
    per_unit = -1 / p.reward_scale
    for i in range(span.width):
        account[ACCOUNT.reward][i] += (account[ACCOUNT.adjustment][i] - account[ACCOUNT.noise][i]) * per_unit
        account[ACCOUNT.adjustment][i] = 0.0
    if p.stakes_column != ABSENT:
        stakes.scale_reward(p, tape[span.t], first, lanes, block)


@formula
def _measure_noise(task: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    """The terms of cost and penalty that are linear in the price's shock, or in its excess square."""
    terms = terms_of(task, p)
    now = row_at(p, task.row, tape, span.t, span.episode)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    shock = row_from(tape, (span.t, p.shock_column, span.episode))
    excess_variance = row_from(tape, (span.t, p.shock_column + 1, span.episode))
    account = rows_from(ACCOUNT, lanes, 0, span.lane)
    for i in range(span.width):
        slope, bend = task.sensitivity(terms, read(task.state, states, i), read(task.row, now, i))
        account[ACCOUNT.noise][i] = -slope * shock[i] - bend * excess_variance[i] / 2
        account[ACCOUNT.adjustment][i] = -p.penalty * slope * slope * excess_variance[i]


@formula
def _weigh_noise(scoring: Compiled, p: Record, lanes: Array, span: Span) -> None:
    """By the utility's slope at the cost before the step, which the move has not touched."""
    account = rows_from(ACCOUNT, lanes, 0, span.lane)
    nudge = _SLOPE_STEP * _anchors(p).spread
    for i in range(span.width):
        before = account[ACCOUNT.cost][i] - (account[ACCOUNT.trading_cost][i] - account[ACCOUNT.pnl][i])
        account[ACCOUNT.noise][i] *= scoring.charge(scoring, p, before, nudge, 0.0) / nudge


@formula
def _charge_own_utility(scoring: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    """Charge the step afresh, and weigh its noise, at each episode's multiple of cost. See `cases.py`."""
    multiple = row_from(tape, (span.t, p.stakes_column, span.episode))
    account = rows_from(ACCOUNT, lanes, 0, span.lane)
    nudge = _SLOPE_STEP * _anchors(p).spread
    for i in range(span.width):
        change = multiple[i] * (account[ACCOUNT.trading_cost][i] - account[ACCOUNT.pnl][i])
        before = multiple[i] * account[ACCOUNT.cost][i] - change
        charge = scoring.charge(scoring, p, before, change, 0.0) / multiple[i]
        account[ACCOUNT.reward][i] = -charge / p.reward_scale
        account[ACCOUNT.noise][i] *= scoring.charge(scoring, p, before, nudge, 0.0) / nudge


@formula
def _charge_own_risk(task: Compiled, p: Record, lanes: Array, span: Span) -> None:
    """Charge the growth of the rules' own risk in place of the squared P&L and any noise in that."""
    terms = terms_of(task, p)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    account = rows_from(ACCOUNT, lanes, 0, span.lane)
    for i in range(span.width):
        so_far = task.risk(terms, read(task.state, states, i))
        pnl = account[ACCOUNT.pnl][i]
        account[ACCOUNT.adjustment][i] = p.penalty * (so_far - account[ACCOUNT.risk][i] - pnl * pnl)
        account[ACCOUNT.risk][i] = so_far


@formula
def _withhold_unrealised(task: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    """Take the change in the value of open positions out of the reward, which leaves what was paid."""
    terms = terms_of(task, p)
    then = row_at(p, task.row, tape, span.t + 1, span.episode)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    account = rows_from(ACCOUNT, lanes, 0, span.lane)
    still_open = span.t < p.steps - 1
    for i in range(span.width):
        value = task.unrealised(terms, read(task.state, states, i), read(task.row, then, i))
        value = value if still_open else 0.0
        account[ACCOUNT.adjustment][i] += value - account[ACCOUNT.unrealised][i]
        account[ACCOUNT.unrealised][i] = value
