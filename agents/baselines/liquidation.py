"""Classical ways to work an order, as rules that give the inventory to leave after each step."""

import numpy as np

from ...envs import Liquidation
from ...envs.core.tape import Array, Tape
from ...envs.markets import Signal, underlying
from ...envs.rollout import Rule


def schedule(inventory: Array) -> Rule:
    """Follow a fixed inventory at each of the `steps + 1` prices."""
    return lambda tape, t, held: inventory[t + 1]


def twap(task: Liquidation) -> Rule:
    return schedule(np.linspace(task.config.shares, 0, task.clock.steps + 1))


def percent_of_volume(task: Liquidation) -> Rule:
    """Take a fixed share of volume, forecasting each step's from the surprise in the one before."""
    planned = -np.diff(task.volume_profile())

    def rule(tape: Tape, t: int, held: Array) -> Array:
        surprise = tape["volume"][t - 1] / tape["expected_volume"][t - 1] if t else 1.0
        return held - planned[t] * surprise

    return rule


def obizhaeva_wang(task: Liquidation) -> Rule:
    """Equal blocks first and last; in between, just what the book's recovery makes room for."""
    trades = np.full(task.clock.steps, 1 - task.parameters["decay"][0])
    trades[[0, -1]] = 1
    return schedule(task.config.shares * (1 - np.r_[0, trades.cumsum()] / trades.sum()))


def signal_adaptive(task: Liquidation, market: Signal) -> Rule:
    """Almgren-Chriss, slowed while the drift I runs in the trader's favour (Lehalle and Neuman).

    v = g coth(g (T - t)) q - I / (2 k) * integral_t^T exp(-b (s - t)) sinh(g (T - s)) / sinh(g (T - t)) ds,
    with the Almgren-Chriss schedule standing for the sinh terms and a sum for the integral.
    """
    clock, plan = task.clock, task.almgren_chriss()
    kept = np.divide(plan[1:], plan[:-1], out=np.zeros(clock.steps), where=plan[:-1] > 0)
    memory, reach = 0.5 ** (clock.step_days / market.half_life), np.zeros(clock.steps + 1)
    for t in reversed(range(clock.steps)):
        reach[t] = kept[t] * (clock.step_days + memory * reach[t + 1])
    lean = task.side * market.strength * task.spot * reach * clock.step_days / (2 * task.linear_impact)
    return lambda tape, t, held: held * kept[t] + lean[t] * tape["signal"][t]


def liquidation_baselines(task: Liquidation) -> dict[str, Rule]:
    """Every classical rule that applies to the task, by name."""
    rules = {
        "twap": twap(task),
        f"{task.config.side}-at-once": schedule(np.zeros(task.clock.steps + 1)),
        "almgren-chriss": schedule(task.almgren_chriss()),
    }
    if "expected_volume" in task.probe:
        rules |= {"vwap": schedule(task.volume_profile()), "percent-of-volume": percent_of_volume(task)}
    if task.config.transient_impact:
        rules["obizhaeva-wang"] = obizhaeva_wang(task)
    market = underlying(task.market)
    if isinstance(market, Signal) and task.linear_impact:
        rules["signal-adaptive"] = signal_adaptive(task, market)
    return rules
