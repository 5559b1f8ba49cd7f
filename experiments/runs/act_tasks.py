"""What `act` knows of each task: how a position is given, and how to say what it was taken to be."""

from collections.abc import Callable

import numpy as np

from ...envs import Task
from ...envs.core.tape import Array, Tape, full
from ...envs.hedging.task import Hedging
from ...envs.liquidation.task import Liquidation
from ...envs.markets.replayed.paths import checked
from .act_answer import Answer, figure
from .act_moment import Moment

NextPosition = Callable[[], float]
"""Makes the policy's next trade with the market standing still, and gives the position after it."""


def held(task: Task, position: float, option_position: float) -> Array:
    """The user's position as the task keeps it. An order's is the shares still to trade."""
    if isinstance(task, Liquidation) and task.config.side == "buy":
        position = task.config.shares - position
    if option_position and task.instruments == 1:
        raise ValueError("--option-position is for a run with a hedge_option")
    positions = checked("position", [position, option_position])[: task.instruments]
    if (positions < task.limits[:, 0]).any() or (positions > task.limits[:, 1]).any():
        raise ValueError(f"the position is outside this run's limits, {task.limits.tolist()}")
    return positions


def explain(
    task: Task, answer: Answer, moment: Moment, tape: Tape, before: Array, next_position: NextPosition
) -> None:
    """Add the task's own keys and sentences to an answer. `before` is the position as `held` gives it."""
    if isinstance(task, Hedging):
        _explain_book(task, answer, moment, tape)
    elif isinstance(task, Liquidation):
        _explain_order(task, answer, moment, float(before[0]), next_position)
        answer["warnings"] += _unmet_cap(task, moment, float(before[0]))


def _explain_book(task: Hedging, answer: Answer, moment: Moment, tape: Tape) -> None:
    delta = float(full(tape, "delta")[moment.step, 0])
    volatility = float(full(tape, "mark_volatility")[moment.step, 0])
    answer["delta"] = delta
    legs = "; ".join(_leg_in_words(task, leg.model_dump(), moment) for leg in task.config.legs)
    answer["assumed"] += [
        f"Book: {legs}.",
        f"Spot {figure(moment.price)}, volatility {volatility:.2%}, delta {figure(delta)} shares.",
    ]


def _leg_in_words(task: Hedging, leg: dict, moment: Moment) -> str:
    """Such as `short 10,000 x put, strike 500, 17 days left`, in the currency of the user's prices."""
    words = [f"{'short' if leg['quantity'] < 0 else 'long'} {figure(abs(leg['quantity']))} x {leg['kind']}"]
    unit = 1 / moment.scale if leg.get("strike") else moment.first_price
    if strike := leg.get("strike") or leg.get("moneyness"):
        words.append(f"strike {figure(strike * unit)}")
    if barrier := leg.get("barrier"):
        words.append(f"{leg['knock_out']}-and-out at {figure(barrier * unit)}")
    left = (leg["days"] or task.clock.days) - moment.step * task.clock.step_days
    words.append(f"{figure(left)} trading days left" if left > 0 else "expired")
    return ", ".join(words)


def _explain_order(
    task: Liquidation, answer: Answer, moment: Moment, left: float, next_position: NextPosition
) -> None:
    later = [next_position() for _ in range(moment.step + 1, task.clock.steps)]
    schedule = [abs(answer["trade"]), *np.abs(np.diff([answer["position"], *later])).tolist()]
    answer["schedule"] = schedule
    order = f"{task.config.side} {figure(task.config.shares)} shares, {figure(left)} of them still to trade"
    answer["assumed"] += [
        f"Order: {order}. Arrival price {figure(moment.first_price)}, now {figure(moment.price)}.",
        f"Slices to come, if the market stays as it is: {'; '.join(map(figure, schedule))}.",
    ]


def _unmet_cap(task: Liquidation, moment: Moment, left: float) -> list[str]:
    cap = task.config.participation_cap
    if not cap:
        return []
    allowed = cap * float(full(moment.tape, "volume")[moment.step : -1, 0].sum())
    if left <= allowed:
        return []
    fate = "crosses as a block" if task.config.remainder == "block" else "breaks the cap in the last slice"
    return [
        f"The participation cap of {100 * cap:g}% allows about {figure(round(allowed))} more shares at the "
        f"expected volume, and {figure(left)} are left: the rest {fate}."
    ]
