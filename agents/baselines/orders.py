"""Classical schedules for orders whose terms differ by episode, or that have a window or a benchmark."""

import math
from collections.abc import Callable

import numpy as np

from ...envs import Liquidation
from ...envs.core.stakes import AVERSION
from ...envs.core.tape import Array, Tape
from ...envs.liquidation import depth
from ...envs.liquidation.order import Order, sum_before
from ...envs.liquidation.orders import Orders
from ...envs.liquidation.schedules import hurry_a_step
from ...envs.rollout import Episodes, Rule
from .rule_parts import cached
from .tuning import Tuned, best_vector
from .volume import USUAL_RESPONSE, adaptive_vwap, last_ratio, mindful_of_cap, percent_of_volume, vwap

_USUAL_PERSISTENCE = 0.7
_STRIDE = 0.25
"""The first move of a search, in a power or a logarithm."""
_LEAST_IMPACT = 1e-30
"""Where splitting an order saves nothing, this gives a schedule that does not split it."""


def order_baselines(task: Liquidation, orders: Orders, tuned: Tuned) -> dict[str, Rule]:
    """The rules that suit the task's benchmark, by name, before any thought of a cap."""
    config = task.config
    side = "trade" if "side" in task.draws else config.side
    rules = {"twap": _following(task, "twap", lambda order: order.time_left)}
    if config.benchmark == "arrival":
        rules[f"{side}-at-once"] = _following(task, "at_once", lambda order: order.steps <= order.first)
    if config.benchmark == "close":
        rules[f"{side}-at-close"] = _following(task, "at_close", lambda order: order.steps < order.end)
    if config.benchmark != "vwap":
        rules["almgren-chriss"] = _following(
            task, "curve", lambda order: _almgren_chriss(task, orders, order)
        )
    if "expected_volume" in task.probe:
        rules["vwap"] = vwap(task)
        rules["percent-of-volume"] = percent_of_volume(
            task, *tuned.get("percent-of-volume", [USUAL_RESPONSE])
        )
        if config.benchmark == "vwap":
            usual = [USUAL_RESPONSE, _USUAL_PERSISTENCE]
            rules["adaptive-vwap"] = adaptive_vwap(task, *tuned.get("adaptive-vwap", usual))
    if config.transient_impact:
        rules["obizhaeva-wang"] = _following(task, "blocks", lambda order: _obizhaeva_wang(task, order))
    if "tuned-schedule" in tuned:
        rules["tuned-schedule"] = _tuned_schedule(task, orders, *tuned["tuned-schedule"])
    return rules


def tune_orders(task: Liquidation, orders: Orders, training: Episodes) -> Tuned:
    """The rule that adapts to volume and to each order's urgency, for a task that minds risk."""
    config = task.config
    has_volume = "expected_volume" in task.probe
    if not (task.penalty or config.objective.terminal) or (config.benchmark == "vwap" and not has_volume):
        return {}
    training.keep()

    def loss(rule: Rule) -> float:
        outcome = training.play(mindful_of_cap(task, rule))
        if config.objective.terminal:
            return float(training.terms(outcome).mean())
        return float(np.mean(outcome.trading_cost + task.penalty * outcome.squared_pnl))  # without the luck

    if config.benchmark == "vwap":
        start = np.array([USUAL_RESPONSE, _USUAL_PERSISTENCE])
        best = best_vector(lambda free: loss(adaptive_vwap(task, *free)), start, np.full(2, _STRIDE))
        return {"adaptive-vwap": best}
    start = np.array([0.0, USUAL_RESPONSE if has_volume else 0.0])
    strides = np.array([_STRIDE, _STRIDE if has_volume else 0.0])
    return {
        "tuned-schedule": best_vector(lambda free: loss(_tuned_schedule(task, orders, *free)), start, strides)
    }


def _following(task: Liquidation, name: str, share_left: Callable[[Order], Array]) -> Rule:
    """A schedule that is fixed when each order arrives: the share of it that is left at each price."""

    def inventory(tape: Tape) -> Array:
        order = task.order(tape)
        return order.shares * share_left(order)

    return lambda tape, t, held: cached(tape, f"{name}_inventory", inventory)[t + 1]


def _almgren_chriss(task: Liquidation, orders: Orders, order: Order) -> Array:
    """Their curve over each window, for the linear impact that would cost as much at TWAP's pace there."""
    config = task.config
    tape = order.tape
    step_days = task.clock.step_days
    steps = order.end - order.first
    level = tape["price_level"][:1] if "price_level" in tape else 1.0
    forecast = {"volume": tape["expected_volume"]} if "expected_volume" in tape else {}
    frictions = level * depth.friction(config, task.clock, forecast)
    friction = (frictions * order.is_open).sum(axis=0, keepdims=True) / steps
    linear = friction * (order.shares / steps) ** (config.impact_exponent - 1) * step_days
    net = np.maximum(linear - config.permanent_impact * step_days / 2, _LEAST_IMPACT)
    aversion = _variance_penalty(task) * tape.get(AVERSION, 1.0)
    hurry = steps * hurry_a_step(aversion, task.volatility * level, net, step_days)
    return orders.towards_benchmark(order.time_left, hurry)


def _variance_penalty(task: Liquidation) -> float:
    """The charge on variance that comes nearest to the task's objective."""
    objective = task.config.objective
    if not objective.terminal:
        return task.penalty
    return task.config.risk_aversion / 2 if objective.kind == "entropic" else 1 / task.cost_unit


def _obizhaeva_wang(task: Liquidation, order: Order) -> Array:
    is_block = (order.steps == order.first) | (order.steps == order.end - 1)
    done = sum_before(np.where(is_block, 1.0, order.is_open * (1 - task.terms.decay)))
    return 1 - done / done[-1]


def _tuned_schedule(task: Liquidation, orders: Orders, log_hurry: float, response: float) -> Rule:
    """Almgren and Chriss's curve on a clock that runs with volume where impact does.

    Args:
        log_hurry: of a multiple of each order's own hurry; under a terminal objective, of the hurry itself.
        response: as for `percent_of_volume`.
    """

    def rule(tape: Tape, t: int, held: Array) -> Array:
        unhurried = cached(tape, "unhurried", lambda tape: orders.unhurried(task.order(tape)))
        hurry = math.exp(log_hurry) * (1.0 if task.config.objective.terminal else tape["hurry"])
        before, after = orders.towards_benchmark(unhurried[t : t + 2], hurry)
        trade = (before - after) * (last_ratio(tape, t) ** response if response else 1.0)
        return held * after / np.where(after > 0, after + trade, 1.0)

    return rule
