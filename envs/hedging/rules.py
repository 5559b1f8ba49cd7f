"""Trades, costs and P&L of hedging, written once for the envs, the solver and the learners.

Money is discounted to the start, which is the same as financing cash at the interest rate.
"""

import math
from typing import Any

import numpy as np

from ..core.compiled import kernel, rule, view
from ..core.ledger import (
    ADJUSTMENT,
    CONTINUOUS,
    DISCRETE,
    HELD,
    MARKED,
    NOISE,
    ORDER,
    PNL,
    POSITION,
    SCRATCH,
    SECOND,
    SECOND_ORDER,
    TRADING,
    book,
    bounded,
    lanes,
    legal,
    one_lane,
    report,
    share,
    show,
    show_shared,
)
from ..core.tape import Array

PRICE, LIABILITY, DELTA = range(3)
OPTION_PRICE, OPTION_DELTA, OPTION_TARGET = range(3, 6)  # present only with a hedge option
SCHEMES = ("gap", "offset", "grid")
GAP, OFFSET = 0, 1
FIELDS = [
    *((name, "i8") for name in ("scheme", "choices", "two", "open_liability", "unwind", "option_unwind")),
    *((name, "f8") for name in ("low", "high", "option_low", "option_high", "lot", "move_unit")),
    *((name, "f8") for name in ("rate", "growth", "cost_rate", "quadratic", "fixed", "option_cost_rate")),
]
"""`rate` is interest per step, and `growth` what a share becomes in a step with its dividend reinvested."""


@rule
def aimed(scheme: int, level: Any, held: Any, reference: Any, low: float, high: float) -> Any:
    """The position that a discrete action's level stands for."""
    if scheme == GAP:
        return held + level * (reference - held)
    return reference + level * (high - low) if scheme == OFFSET else low + level * (high - low)


@rule
def variable_cost(trade: Any, cost_rate: float, quadratic: float) -> Any:
    """The cost of a trade for each unit of price."""
    return np.abs(trade) * (cost_rate + quadratic * np.abs(trade))


@rule
def ticket_cost(trade: Any, fixed: float) -> Any:
    return fixed * (trade != 0)


@rule
def share_gain(price: Any, next_price: Any, discount: Any, next_discount: Any, growth: float) -> Any:
    """What holding one share over a step earns, net of financing."""
    return next_discount * growth * next_price - discount * price


@rule
def _aim(p: Any, target: Array, held: Array, reference: Array, low: float, high: float) -> None:
    """Turn one instrument's orders into positions, within its limits."""
    if p.action_kind == DISCRETE:
        levels, scheme = p.levels, p.scheme
        for i in range(held.size):
            target[i] = levels[np.uint32(target[i])]
        for i in range(held.size):
            target[i] = aimed(scheme, target[i], held[i], reference[i], low, high)
    elif p.action_kind == CONTINUOUS:
        for i in range(held.size):
            target[i] = low + share(target[i]) * (high - low)
    if p.lot:
        low, high = np.ceil(low / p.lot - 1e-9) * p.lot, np.floor(high / p.lot + 1e-9) * p.lot
        for i in range(held.size):
            target[i] = np.rint(target[i] / p.lot) * p.lot
    for i in range(held.size):
        target[i] = min(max(target[i], low), high)
    if p.fixed:  # a float32 action that means "stay" must not pay for a ticket
        for i in range(held.size):
            target[i] = held[i] if abs(target[i] - held[i]) < 1e-6 * (high - low) else target[i]


@rule
def _charge(trading: Array, held: Array, target: Array, scale: float, price: Array, costs: Any) -> None:
    """Add the cost of going from `held` to `scale` x `target`; a scale of 0 is the unwind."""
    cost_rate, quadratic, fixed = costs
    for i in range(held.size):
        trade = scale * target[i] - held[i]
        trading[i] += abs(price[i]) * variable_cost(trade, cost_rate, quadratic) + ticket_cost(trade, fixed)


@view
def _net_delta(p: Any, now: Array, state: Array, options: Array, first: int) -> Array:
    """The shares that flatten the book's delta, net of any options held."""
    if p.two:
        _net_of_options(now, state, options, first)
    return state[SCRATCH] if p.two else lanes(now, DELTA, first, state)


@rule
def _net_of_options(now: Array, state: Array, options: Array, first: int) -> None:
    for i in range(options.size):
        state[SCRATCH, i] = now[DELTA, first + i] - options[i] * now[OPTION_DELTA, first + i]


@rule
def _trade_option(p: Any, now: Array, state: Array, first: int) -> None:
    target, options = state[ORDER], state[SECOND_ORDER]
    if p.action_kind == DISCRETE:
        for i in range(target.size):
            options[i] = target[i] // p.choices
            target[i] -= options[i] * p.choices
    _aim(p, options, state[SECOND], lanes(now, OPTION_TARGET, first, state), p.option_low, p.option_high)


@rule
def _carry_option(
    p: Any, now: Array, then: Array, state: Array, first: int, discounts: Any, last: bool
) -> None:
    held, target, pnl, trading = state[SECOND], state[SECOND_ORDER], state[PNL], state[TRADING]
    price, next_price = lanes(now, OPTION_PRICE, first, state), lanes(then, OPTION_PRICE, first, state)
    _charge(trading, held, target, 1.0, price, (p.option_cost_rate, 0.0, p.fixed * discounts[0]))
    for i in range(held.size):
        held[i] = target[i]
        pnl[i] += held[i] * (next_price[i] - price[i])
    if last and p.option_unwind:
        _charge(trading, held, target, 0.0, next_price, (p.option_cost_rate, 0.0, p.fixed * discounts[1]))


@rule
def _carry(p: Any, now: Array, then: Array, state: Array, first: int, discounts: Any, last: bool) -> None:
    held, target, pnl, trading = state[HELD], state[ORDER], state[PNL], state[TRADING]
    price, next_price = lanes(now, PRICE, first, state), lanes(then, PRICE, first, state)
    owed, next_owed = lanes(now, LIABILITY, first, state), lanes(then, LIABILITY, first, state)
    (before, after), growth = discounts, p.growth
    trading[:] = 0.0
    _charge(trading, held, target, 1.0, price, (p.cost_rate * before, p.quadratic * before, p.fixed * before))
    for i in range(held.size):
        held[i] = target[i]
    for i in range(held.size):
        pnl[i] = held[i] * share_gain(price[i], next_price[i], before, after, growth) - (
            next_owed[i] - owed[i]
        )
    if last and p.unwind:
        _charge(
            trading,
            held,
            target,
            0.0,
            next_price,
            (p.cost_rate * after, p.quadratic * after, p.fixed * after),
        )


@rule
def _control_variate(p: Any, now: Array, state: Array, first: int) -> None:
    """The terms of cost and penalty that are linear in the price's shock or in its excess square."""
    shock, excess = lanes(now, p.shock, first, state), lanes(now, p.shock + 1, first, state)
    gamma, delta = lanes(now, p.shock + 2, first, state), _net_delta(p, now, state, state[SECOND], first)
    held, noise, adjustment, penalty = state[HELD], state[NOISE], state[ADJUSTMENT], p.penalty
    for i in range(held.size):
        adjustment[i] = -penalty * (held[i] - delta[i]) ** 2 * excess[i]
    for i in range(held.size):
        noise[i] = (delta[i] - held[i]) * shock[i]
    if not p.two:
        for i in range(held.size):
            noise[i] += gamma[i] * excess[i] / 2


@rule
def _cash_flow(p: Any, then: Array, state: Array, first: int, discount: float, last: bool) -> None:
    """Take the change in the value of open positions out of the reward, which leaves what was paid."""
    price, owed = lanes(then, PRICE, first, state), lanes(then, p.open_liability, first, state)
    for i in range(price.size):
        marked = state[HELD, i] * price[i] * discount - owed[i]
        if p.two:
            marked += state[SECOND, i] * then[OPTION_PRICE, first + i]
        marked = 0.0 if last else marked
        state[ADJUSTMENT, i] = (state[ADJUSTMENT, i] if p.shock else 0.0) + marked - state[MARKED, i]
        state[MARKED, i] = marked


@rule
def _observe(p: Any, tape: Array, state: Array, obs: Array, t: int, first: int) -> None:
    held, position, moneyness, gap = state[HELD], state[POSITION], obs[1], obs[4]
    price, start = lanes(tape[t], PRICE, first, state), lanes(tape[0], PRICE, first, state)
    delta = _net_delta(p, tape[t], state, state[SECOND], first)
    per_move, per_share = 1 / p.move_unit, 1 / (p.high - p.low)
    for i in range(held.size):
        position[i] = held[i]
    for i in range(held.size):
        moneyness[i] = bounded((price[i] / start[i] - 1) * per_move)
    show(obs[2], lanes(tape[t], DELTA, first, state), p.low, per_share)
    show(obs[3], held, p.low, per_share)
    for i in range(held.size):
        gap[i] = bounded((held[i] - delta[i]) * per_share)
    if p.two:
        per_option = 1 / (p.option_high - p.option_low)
        show(obs[5], state[SECOND], p.option_low, per_option)
        show(obs[6], lanes(tape[t], OPTION_TARGET, first, state), p.option_low, per_option)
    show_shared(p, tape, state, obs, t, first)


@kernel
def begin(parameters: Array, tape: Array, state: Array, obs: Array, first: int) -> None:
    state[:] = 0.0
    _observe(parameters[0], tape, state, obs, 0, first)


@kernel
def observe(parameters: Array, tape: Array, state: Array, obs: Array, t: int, first: int) -> None:
    """What lanes in a given state see at step t."""
    _observe(parameters[0], tape, state, obs, t, first)


@kernel
def step(parameters: Array, tape: Array, state: Array, obs: Array, t: int, first: int) -> bool:
    """Advance every lane by one step; False, with nothing changed, if an order is illegal."""
    p, now, then = parameters[0], tape[t], tape[t + 1]
    if not legal(p, state[ORDER]) or (
        p.two and p.action_kind != DISCRETE and not legal(p, state[SECOND_ORDER])
    ):
        return False
    last = t == p.steps - 1
    discounts = (math.exp(-p.rate * t), math.exp(-p.rate * (t + 1))) if p.rate else (1.0, 1.0)
    if p.two:
        _trade_option(p, now, state, first)
    _aim(p, state[ORDER], state[HELD], _net_delta(p, now, state, state[SECOND_ORDER], first), p.low, p.high)
    _carry(p, now, then, state, first, discounts, last)
    if p.two:
        _carry_option(p, now, then, state, first, discounts, last)
    if p.shock:
        _control_variate(p, now, state, first)
    if p.open_liability:
        _cash_flow(p, then, state, first, discounts[1], last)
    book(p, state)
    _observe(p, tape, state, obs, t + 1, first)
    return True


@kernel
def step_one(parameters: Array, tape: Array, order: float, episode: int) -> tuple[float, float, float, bool]:
    """`step` for a single lane or, if `episode` is not -1, `begin`."""
    p = parameters[0]
    state, obs = one_lane(p, order)
    if episode >= 0:
        p.t, p.episode = 0, episode
        begin(parameters, tape, state, obs, episode)
        return report(p, True)
    accepted = p.t < p.steps and step(parameters, tape, state, obs, p.t, p.episode)
    p.t += accepted
    return report(p, accepted)
