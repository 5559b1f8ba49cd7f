"""Rules for an order that go by the market's volume: its forecast, and what has traded so far."""

import numpy as np

from ...envs import Liquidation
from ...envs.core.tape import Array, Numbers, Tape, full
from ...envs.rollout import Rule
from .rule_parts import cached

USUAL_RESPONSE = 0.5
"""Untuned, about half of a surprise in volume is expected to last into the next step."""


def vwap(task: Liquidation) -> Rule:
    """Trade in proportion to each episode's own forecast of volume."""

    def inventory(tape: Tape) -> Array:
        order = task.order(tape)
        return order.shares * order.volume_left

    return lambda tape, t, held: cached(tape, "vwap_inventory", inventory)[t + 1]


def percent_of_volume(task: Liquidation, response: float) -> Rule:
    """Take the share of each step's volume that would finish the order on time.

    The share is worked out afresh at each step, so the rule makes up for what it missed.

    Args:
        task: whose orders it works.
        response: The step's volume is forecast as the usual one, times `last_ratio` raised to this power.
    """

    def rule(tape: Tape, t: int, held: Array) -> Array:
        forecast = full(tape, "expected_volume")[t] * last_ratio(tape, t) ** response
        later = _later_volume(task, tape)[t]
        return held * later / (forecast + later)

    return rule


def adaptive_vwap(task: Liquidation, response: float, persistence: float) -> Rule:
    """Have traded the share of the window's volume that the market is forecast to have, after each step.

    Args:
        task: whose orders it works.
        response: as for `percent_of_volume`.
        persistence: Volume to come is forecast as the usual, times the episode's ratio of actual to usual
            volume so far raised to this power.
    """

    def rule(tape: Tape, t: int, held: Array) -> Array:
        usual = full(tape, "expected_volume")
        level = (full(tape, "volume")[:t].sum(axis=0) / usual[:t].sum(axis=0)) ** persistence if t else 1.0
        now = usual[t] * level * (last_ratio(tape, t) / level) ** response
        later = level * _later_volume(task, tape)[t]
        earlier = cached(tape, "earlier_volume", lambda tape: task.order(tape).earlier_volume)[t]
        return tape["order_shares"][0] * later / (earlier + now + later)

    return rule


def mindful_of_cap(task: Liquidation, rule: Rule) -> Rule:
    """The rule, but never leaving more shares than the cap is forecast to allow in the steps that remain."""
    if not task.config.capped or "expected_volume" not in task.probe:
        return rule

    def capacity(tape: Tape) -> Array:
        order = task.order(tape)
        assert order.cap is not None
        return order.cap * order.later_volume

    return lambda tape, t, held: np.minimum(rule(tape, t, held), cached(tape, "later_capacity", capacity)[t])


def last_ratio(tape: Tape, t: int) -> Numbers:
    """The volume of the step before t, over its forecast."""
    return full(tape, "volume")[t - 1] / full(tape, "expected_volume")[t - 1] if t else 1.0


def _later_volume(task: Liquidation, tape: Tape) -> Array:
    """The volume forecast for the order's steps after each."""
    return cached(tape, "later_volume", lambda tape: task.order(tape).later_volume)
