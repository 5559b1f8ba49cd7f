"""Classical ways to work an order, as rules that give the inventory to leave after each step."""

import math

import numpy as np

from ...envs import Liquidation
from ...envs.core.tape import Array
from ...envs.liquidation.schedules import hurried
from ...envs.markets import Signal, offered
from ...envs.rollout import Episodes, Rule
from .orders import order_baselines, tune_orders
from .rule_parts import schedule
from .tuning import Tuned, best_number, scorer
from .volume import USUAL_RESPONSE, mindful_of_cap, percent_of_volume, vwap

_RESPONSES = np.linspace(0, 1, 5)
_LOG_URGENCIES = np.arange(-3.0, 11)
"""From a schedule that is as good as even to one that trades at once, at any number of steps."""
_QUANTILES = 20_000
"""Of a normal cost, on which a terminal objective is worked out. Its worst 0.1% still holds twenty."""


def liquidation_baselines(task: Liquidation, tuned: Tuned | None = None) -> dict[str, Rule]:
    """Every classical rule that applies to the task, by name. `tuned` comes from `tune_liquidation`."""
    tuned = tuned or {}
    rules = order_baselines(task, task.orders, tuned) if task.orders else _plain_baselines(task, tuned)
    return {name: mindful_of_cap(task, rule) for name, rule in rules.items()}


def _plain_baselines(task: Liquidation, tuned: Tuned) -> dict[str, Rule]:
    config = task.config
    plan = almgren_chriss(task)
    rules = {
        "twap": schedule(_even(task)),
        f"{config.side}-at-once": schedule(np.zeros(task.clock.steps + 1)),
        "almgren-chriss": schedule(plan),
    }
    if "expected_volume" in task.probe:
        rules["vwap"] = vwap(task)
        rules["percent-of-volume"] = percent_of_volume(
            task, *tuned.get("percent-of-volume", [USUAL_RESPONSE])
        )
    if config.transient_impact:
        rules["obizhaeva-wang"] = obizhaeva_wang(task)
    if (market := offered(task.market, Signal)) and _net_impact(task) > 0:
        rules["signal-adaptive"] = signal_adaptive(task, market, plan)
    if "tuned-schedule" in tuned:
        rules["tuned-schedule"] = _urgent_schedule(task, *tuned["tuned-schedule"])
    return rules


def tune_liquidation(task: Liquidation, training: Episodes) -> Tuned:
    """The response to volume and, where Almgren and Chriss's model does not hold, the urgency."""
    config = task.config
    tuned = {}
    if "expected_volume" in task.probe and config.impact_scale == "volume":
        training.keep()

        def trading_cost(response: float) -> float:  # all that it aims at; price moves would drown it
            return training.play(mindful_of_cap(task, percent_of_volume(task, response))).trading_cost.mean()

        tuned["percent-of-volume"] = [best_number(trading_cost, _RESPONSES)]
    if task.orders:
        return tuned | tune_orders(task, task.orders, training)
    linear = config.impact_exponent == 1 and config.impact_scale == "time" and not config.transient_impact
    if not linear and (task.penalty or config.objective.terminal):
        score = scorer(training)
        log_urgency = best_number(
            lambda log: score(mindful_of_cap(task, _urgent_schedule(task, math.exp(log)))), _LOG_URGENCIES
        )
        tuned["tuned-schedule"] = [math.exp(log_urgency)]
    return tuned


def almgren_chriss(task: Liquidation) -> Array:
    """The inventory at each price, from the point on their frontier that is best for the task's objective."""
    config = task.config
    objective = config.objective
    if not objective.terminal or _net_impact(task) <= 0:
        return task.almgren_chriss()
    if objective.kind == "entropic":  # of a normal cost, it is E + risk_aversion x Var / 2
        return task.replace(
            objective="mean-variance", risk_aversion=config.risk_aversion / 2
        ).almgren_chriss()
    from scipy.special import ndtri

    normal = ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    step_days = task.clock.step_days

    def measure(log_urgency: float) -> float:
        inventory = _hurried(_even(task), math.exp(log_urgency))
        mean = _net_impact(task) / step_days * np.sum(np.diff(inventory) ** 2)
        deviation = task.volatility * step_days**0.5 * np.linalg.norm(inventory[1:])
        return objective.terms(mean + deviation * normal, np.zeros(1), config.risk_aversion).mean()

    return _hurried(_even(task), math.exp(best_number(measure, _LOG_URGENCIES)))


def obizhaeva_wang(task: Liquidation) -> Rule:
    """Equal blocks first and last; in between, just what the book's recovery makes room for."""
    trades = np.full(task.clock.steps, 1 - task.terms.decay)
    trades[[0, -1]] = 1
    done = np.append(0, trades.cumsum()) / trades.sum()
    return schedule(task.config.shares * (1 - done))


def signal_adaptive(task: Liquidation, market: Signal, plan: Array) -> Rule:
    """Almgren and Chriss's `plan`, slowed while the drift I is in the trader's favour (Lehalle and Neuman).

    v = g coth(g (T - t)) q - I / (2 k) * integral_t^T exp(-b (s - t)) sinh(g (T - s)) / sinh(g (T - t)) ds,
    with the plan standing for the sinh terms and a sum for the integral.
    """
    clock = task.clock
    kept = np.divide(plan[1:], plan[:-1], out=np.zeros(clock.steps), where=plan[:-1] > 0)
    integral = np.zeros(clock.steps + 1)
    for t in reversed(range(clock.steps)):
        integral[t] = kept[t] * (clock.step_days + market.memory(clock) * integral[t + 1])
    favourable_drift = task.side * market.strength * task.spot
    held_back = favourable_drift * integral * clock.step_days / (2 * _net_impact(task))
    return lambda tape, t, held: held * kept[t] + held_back[t] * tape["signal"][t]


def _net_impact(task: Liquidation) -> float:
    """Linear temporary impact, less the permanent impact that a larger trade spares its own shares."""
    return task.linear_impact - task.config.permanent_impact * task.clock.step_days / 2


def _even(task: Liquidation) -> Array:
    return np.linspace(task.config.shares, 0, task.clock.steps + 1)


def _hurried(inventory: Array, urgency: float) -> Array:
    """X sinh(urgency x) / sinh(urgency), where x is the share of the order that `inventory` leaves."""
    return inventory[0] * hurried(inventory / inventory[0], urgency)


def _urgent_schedule(task: Liquidation, urgency: float) -> Rule:
    """Almgren and Chriss's curve, on a clock that runs with volume where impact does."""
    unhurried = task.volume_profile() if task.config.impact_scale == "volume" else _even(task)
    return schedule(_hurried(unhurried, urgency))
