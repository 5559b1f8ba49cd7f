"""Fills, impact and P&L of liquidation, written once for the envs, the solver and the learners."""

from typing import Any

import numpy as np

from ..core.compiled import kernel, rule
from ..core.ledger import (
    ADJUSTMENT,
    CONTINUOUS,
    DISCRETE,
    HELD,
    NOISE,
    ORDER,
    PNL,
    POSITION,
    SECOND,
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

PRICE = 0
FIELDS = [
    *((name, "i8") for name in ("friction", "volume", "block")),  # tape columns, 0 if absent; a flag
    *((name, "f8") for name in ("shares", "side", "lot", "per_share", "fee_rate", "cap", "block_discount")),
    *((name, "f8") for name in ("temporary", "exponent", "permanent", "transient", "decay", "move_unit")),
]


@rule
def paced(inventory: Any, pace: Any, steps_left: Any) -> Any:
    """What is left after a trade whose odds, traded to kept, are `pace` times TWAP's."""
    return inventory * (steps_left - 1) / (steps_left - 1 + pace)


@rule
def linear_cost(traded: Any, left: Any, per_share: float, permanent: float) -> Any:
    """Spread and fees on the trade, and the mark-down that it leaves on the shares still to go."""
    return traded * (per_share + permanent * left)


@rule
def temporary_cost(traded: Any, exponent: float) -> Any:
    """Temporary impact at a friction of one."""
    return (
        traded * traded
        if exponent == 1
        else traded * (np.sqrt(traded) if exponent == 0.5 else traded**exponent)
    )


@rule
def market_pnl(side: float, inventory: Any, price: Any, next_price: Any) -> Any:
    return side * inventory * (next_price - price)


@rule
def _aim(p: Any, tape: Array, state: Array, t: int, first: int) -> None:
    """Turn each order into the inventory left after this step."""
    held, target = state[HELD], state[ORDER]
    if t == p.steps - 1:
        target[:] = 0.0
        return
    if p.action_kind == DISCRETE:
        levels, steps_left = p.levels, float(p.steps - t)
        for i in range(held.size):
            target[i] = levels[np.uint32(target[i])]
        for i in range(held.size):
            target[i] = min(paced(held[i], target[i], steps_left), held[i])
    elif p.action_kind == CONTINUOUS:
        for i in range(held.size):
            target[i] = held[i] * (1 - share(target[i]))
    else:
        for i in range(held.size):
            target[i] = min(max(target[i], 0.0), held[i])
    if p.lot:
        for i in range(held.size):
            target[i] = np.rint(target[i] / p.lot) * p.lot
    if p.cap:
        volume = lanes(tape[t], p.volume, first, state)
        for i in range(held.size):
            target[i] = max(target[i], held[i] - _most(p, volume[i]))


@rule
def _most(p: Any, volume: float) -> float:
    return np.floor(p.cap * volume / p.lot) * p.lot if p.lot else p.cap * volume


@rule
def _fill(p: Any, tape: Array, state: Array, t: int, first: int) -> None:
    held, target, trading, pushed = state[HELD], state[ORDER], state[TRADING], state[SECOND]
    price, traded = lanes(tape[t], PRICE, first, state), state[PNL]  # the P&L row is free until the move
    per_share, permanent, temporary, exponent = p.per_share, p.permanent, p.temporary, p.exponent
    for i in range(held.size):
        traded[i] = held[i] - target[i]
        trading[i] = linear_cost(traded[i], target[i], per_share, permanent)
    if p.fee_rate:
        for i in range(held.size):
            trading[i] += p.fee_rate * abs(price[i]) * traded[i]
    if p.block and t == p.steps - 1:  # shares past the cap cross off the market, at a discount
        volume = lanes(tape[t], p.volume, first, state)
        for i in range(held.size):
            crossed = max(traded[i] - _most(p, volume[i]), 0.0)
            trading[i] += crossed * p.block_discount * abs(price[i])
            traded[i] -= crossed
    if p.friction:
        friction = lanes(tape[t], p.friction, first, state)
        for i in range(held.size):
            trading[i] += friction[i] * temporary_cost(traded[i], exponent)
    elif exponent == 1:
        for i in range(held.size):
            trading[i] += temporary * temporary_cost(traded[i], 1.0)
    else:
        for i in range(held.size):
            trading[i] += temporary * temporary_cost(traded[i], exponent)
    if p.transient:
        for i in range(held.size):
            trading[i] += traded[i] * (pushed[i] + p.transient * traded[i] / 2)
            pushed[i] = (pushed[i] + p.transient * traded[i]) * p.decay


@rule
def _carry(p: Any, tape: Array, state: Array, t: int, first: int) -> None:
    held, target, pnl, side = state[HELD], state[ORDER], state[PNL], p.side
    price, next_price = lanes(tape[t], PRICE, first, state), lanes(tape[t + 1], PRICE, first, state)
    for i in range(held.size):
        pnl[i] = market_pnl(side, target[i], price[i], next_price[i])
    for i in range(held.size):
        held[i] = target[i]
    if p.shock:
        shock, excess = lanes(tape[t], p.shock, first, state), lanes(tape[t], p.shock + 1, first, state)
        noise, adjustment, penalty = state[NOISE], state[ADJUSTMENT], p.penalty
        for i in range(held.size):
            noise[i] = -side * held[i] * shock[i]
        for i in range(held.size):
            adjustment[i] = -penalty * held[i] * held[i] * excess[i]


@rule
def _observe(p: Any, tape: Array, state: Array, obs: Array, t: int, first: int) -> None:
    held, position, move, side = state[HELD], state[POSITION], obs[2], p.side
    price, arrival = lanes(tape[t], PRICE, first, state), lanes(tape[0], PRICE, first, state)
    bought, per_unit = p.shares if side < 0 else 0.0, side / p.move_unit
    for i in range(held.size):
        position[i] = bought + side * held[i]
    for i in range(held.size):
        move[i] = bounded((price[i] - arrival[i]) * per_unit)
    show(obs[1], held, 0.0, 1 / p.shares)
    if p.transient:
        show(obs[3], state[SECOND], 0.0, 1 / (p.transient * p.shares))
    show_shared(p, tape, state, obs, t, first)


@kernel
def begin(parameters: Array, tape: Array, state: Array, obs: Array, first: int) -> None:
    state[:] = 0.0
    state[HELD] = parameters[0].shares
    _observe(parameters[0], tape, state, obs, 0, first)


@kernel
def observe(parameters: Array, tape: Array, state: Array, obs: Array, t: int, first: int) -> None:
    """What lanes in a given state see at step t."""
    _observe(parameters[0], tape, state, obs, t, first)


@kernel
def step(parameters: Array, tape: Array, state: Array, obs: Array, t: int, first: int) -> bool:
    """Advance every lane by one step; False, with nothing changed, if an order is illegal."""
    p = parameters[0]
    if not legal(p, state[ORDER]):
        return False
    _aim(p, tape, state, t, first)
    _fill(p, tape, state, t, first)
    _carry(p, tape, state, t, first)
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
