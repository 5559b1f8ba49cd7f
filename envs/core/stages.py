"""One step of any task over lanes in lockstep: its own formulas, in three loops of vector instructions.

| Argument | Holds |
|---|---|
| `task` | the task's formulas, templates and rows, which `kernels.py` makes constants of the compiled code |
| `scoring` | its `charge`, any `utility` and any stage to `adjust` rewards, likewise |
| `p` | the record of parameters |
| `tape` | `(steps + 1, columns, episodes)`; the lanes are its episodes from `first` on |
| `lanes` | `(rows, lanes)`, as `layout.py` lays it out; it may have columns to spare |
| `obs` | `(observations, lanes)` |
| `span` | the lanes that go through the stages together, and their step |
"""

from . import accounting
from .accounting import Record
from .compiled import formula
from .layout import ABSENT, ACCOUNT, BOUND, SPAN, Account
from .named import read, row_from, rows_from, write, write_within
from .rules import clip
from .spans import Compiled, Span, row_at, terms_of
from .tape import Array

START, LOOK, DISCRETE, CONTINUOUS, DIRECT = range(5)
"""What a kernel is asked to do: begin the episodes, only observe, or step on that kind of order."""

_BLANK_ACCOUNT = Account()


@formula
def advance(
    task: Compiled,
    scoring: Compiled,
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
    total = obs.shape[1]
    if steps_on and not _are_legal(task, p, lanes, total, request):
        return False
    for begin in range(0, total, SPAN):
        width = SPAN if begin + SPAN < total else total - begin
        span = Span(t, begin, first + begin, width)
        if request == START:
            _start(task, p, tape, lanes, span)
        elif steps_on:
            _aim(task, p, tape, lanes, span, request)
            _trade(task, scoring, p, tape, lanes, span)
            scoring.adjust(task, scoring, p, tape, lanes, span)
        _observe(task, p, tape, lanes, obs, Span(t + steps_on, begin, first + begin, width))
    return True


@formula
def _are_legal(task: Compiled, p: Record, lanes: Array, total: int, request: int) -> bool:
    choices = 1
    finite = True
    for k in range(task.instruments):
        choices *= p.choices
        if request != DISCRETE:
            finite &= accounting.are_finite(row_from(lanes, (task.order_row + k, 0)), total)
    if request == DISCRETE:
        return accounting.are_choices(row_from(lanes, (task.order_row, 0)), total, choices)
    return finite


@formula
def _start(task: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    terms = terms_of(task, p)
    arrival = row_at(p, task.row, tape, 0, span.episode)
    accounts = rows_from(_BLANK_ACCOUNT, lanes, 0, span.lane)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    for i in range(span.width):
        write(_BLANK_ACCOUNT, accounts, i, _BLANK_ACCOUNT)
        write(task.state, states, i, task.start(terms, read(task.row, arrival, i)))


@formula
def _aim(task: Compiled, p: Record, tape: Array, lanes: Array, span: Span, request: int) -> None:
    """Turn each action into a target position. A direct order is one already."""
    terms = terms_of(task, p)
    steps_left = p.steps - span.t + 0.0
    now = row_at(p, task.row, tape, span.t, span.episode)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    orders = rows_from(task.held, lanes, task.order_row, span.lane)
    if request == DISCRETE:
        for i in range(span.width):
            levels = accounting.levels_of(p, read(task.held, orders, i))
            state = read(task.state, states, i)
            target = task.from_levels(terms, state, read(task.row, now, i), steps_left, levels)
            write(task.held, orders, i, target)
    elif request == CONTINUOUS:
        for i in range(span.width):
            shares = accounting.shares_of(read(task.held, orders, i))
            if task.has_own_shares:
                state = read(task.state, states, i)
                target = task.from_shares(terms, state, read(task.row, now, i), steps_left, shares)
            else:
                target = accounting.between_limits(p, shares)
            write(task.held, orders, i, target)


@formula
def _trade(task: Compiled, scoring: Compiled, p: Record, tape: Array, lanes: Array, span: Span) -> None:
    """Trade as near to the targets as is allowed, let the market move, and keep the books."""
    terms = terms_of(task, p)
    steps_left = p.steps - span.t + 0.0
    per_unit = -1 / p.reward_scale
    now_rows = row_at(p, task.row, tape, span.t, span.episode)
    then_rows = row_at(p, task.row, tape, span.t + 1, span.episode)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    targets = rows_from(task.held, lanes, task.order_row, span.lane)
    account = rows_from(_BLANK_ACCOUNT, lanes, 0, span.lane)
    for i in range(span.width):
        state = read(task.state, states, i)
        now = read(task.row, now_rows, i)
        then = read(task.row, then_rows, i)
        target = accounting.within_limits(p, read(task.held, targets, i))
        move = task.step(terms, state, now, then, task.restrict(terms, state, now, steps_left, target))
        trading_cost = move.trading_cost
        if steps_left == 1:
            trading_cost += task.settle(terms, move.state, then)
        cost = account[ACCOUNT.cost][i]
        write(task.state, states, i, move.state)
        account[ACCOUNT.reward][i] = scoring.charge(scoring, p, cost, trading_cost, move.pnl) * per_unit
        account[ACCOUNT.cost][i] = cost + (trading_cost - move.pnl)
        account[ACCOUNT.trading_cost][i] = trading_cost
        account[ACCOUNT.pnl][i] = move.pnl


@formula
def _observe(task: Compiled, p: Record, tape: Array, lanes: Array, obs: Array, span: Span) -> None:
    """Time left comes first, then the task's own observations, any cost so far, and the features."""
    terms = terms_of(task, p)
    now = row_at(p, task.row, tape, span.t, span.episode)
    arrival = row_at(p, task.row, tape, 0, span.episode)
    states = rows_from(task.state, lanes, task.state_row, span.lane)
    positions = rows_from(task.held, lanes, task.position_row, span.lane)
    time_left = row_from(obs, (0, span.lane))
    own = rows_from(task.observation, obs, 1, span.lane)
    for i in range(span.width):
        state = read(task.state, states, i)
        seen = task.observe(terms, state, read(task.row, now, i), read(task.row, arrival, i))
        time_left[i] = 1 - span.t / p.steps
        write_within(task.observation, own, i, seen, BOUND)
        write(task.held, positions, i, task.position(terms, state))

    for k in range(1 + len(own), p.observations):
        from_end = p.observations - k  # the tape's last columns are the last observations
        if from_end > p.features:
            values = row_from(lanes, (ACCOUNT.cost, span.lane))
            per_unit = 1 / p.cost_unit
        else:
            values = row_from(tape, (span.t, tape.shape[1] - from_end, span.episode))
            per_unit = 1.0
        shown = row_from(obs, (k, span.lane))
        for i in range(span.width):
            shown[i] = clip(values[i] * per_unit, -BOUND, BOUND)
        if from_end > p.features and p.stakes_column != ABSENT:  # the cost as `cases.py` scales it
            multiple = row_from(tape, (span.t, p.stakes_column, span.episode))
            for i in range(span.width):
                shown[i] = clip(values[i] * multiple[i] * per_unit, -BOUND, BOUND)
