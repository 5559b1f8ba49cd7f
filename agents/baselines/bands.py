"""Hedges that trade only when the position leaves a band."""

import math
from typing import NamedTuple

import numpy as np

from ...envs import Hedging
from ...envs.core.compiled import disjoint_kernel
from ...envs.core.stakes import AVERSION
from ...envs.core.tape import Array, Tape
from ...envs.hedging.contract_features import friction_steps
from ...envs.instruments.elementary import exp
from ...envs.rollout import Rule
from .greeks import delta_at, in_shares, vega_neutral, with_options
from .rule_parts import cached

_LEAST_AVERSION = 1e-12
"""Of the usual one, to divide by."""
_WIDER_VOLATILITY = 1.5
_AT_THE_MONEY = 0.4
"""The normal density's peak, roughly: gamma x price x volatility x root years for one such option."""
_LEAST_GAMMA = 1e-9
"""Keeps its logarithm finite."""
_STEEPEST_POWER = 3
"""Keeps the band's width finite where gamma spikes before expiry."""
_LEAST_LEAD = 0.01
"""In steps, to divide by."""


class BandShape(NamedTuple):
    """Positions are shares of the range between the limits. Gamma is 1 at the money at the start."""

    widen: float = 0.0
    """Moves the centre this share of the way from delta to the delta at 1.5 times the volatility."""
    lean: float = 0.0
    """Moves the centre by this multiple of the normal density at the option's moneyness."""
    shift: float = 0.0
    """Moves the centre by this much everywhere."""
    width: float = 0.05
    power: float = 0.5
    floor: float = 0.0
    """The half-width is `floor` + `width` x gamma^`power`."""
    overshoot: float = 0.0
    """A trade goes this share of the way from the edge to the centre, which pays under a fixed cost."""
    pace: float = 1.0
    """Only this share of that trade is made, which pays under a quadratic cost."""
    fade: float = 0.0
    """At the last step, the centre is drawn this share of the way to zero, which makes unwinding cheaper."""
    lead: float = 1.0
    """That share is e times smaller so many steps earlier."""


class OptionBandShape(NamedTuple):
    """Widths are shares of the range between that instrument's limits."""

    gamma_weight: float = 0.8
    vega_weight: float = 0.0
    """The centre is so much of the options that flatten gamma, plus so much of those that flatten vega."""
    option_width: float = 0.02
    pace: float = 0.7
    """The share of the options' distance from their band that is traded."""
    share_width: float = 0.01
    """The half-width of the shares' band, around the delta that the options leave."""


def whalley_wilmott(task: Hedging, risk_aversion: float) -> Rule:
    """Trade to the edge of a band around delta, of half-width (1.5 exp(-r tau) c S gamma^2 / A)^(1/3).

    Args:
        task: Gives the cost rate c and the interest rate r.
        risk_aversion: A, the coefficient of an exponential utility, per unit of currency. An episode
            with a risk aversion of its own has an A in proportion.
    """

    def unit_width(tape: Tape) -> Array:
        discount = np.exp(-task.config.rate * task.steps_left(tape) * task.clock.step_years)
        aversion = np.maximum(tape.get(AVERSION, 1.0), _LEAST_AVERSION)
        return np.cbrt(1.5 * discount * task.cost_rate(tape) * tape["price"] * tape["gamma"] ** 2 / aversion)

    def rule(tape: Tape, t: int, held: Array) -> Array:
        width = cached(tape, "unit_band", unit_width)[t] / math.cbrt(risk_aversion)
        return in_shares(held, _nearest_within(held[0], tape["delta"][t], width))

    return rule


def band(task: Hedging, shape: BandShape) -> Rule:
    """A no-trade band in the shares, whose centre and width follow gamma.

    With drawn terms, the width also follows the cube root of each episode's cost over its risk aversion.
    `fade` then moves only the edge nearer to zero, by the shares that would not earn back a round trip.
    """
    clock = task.clock
    span = float(np.ptp(task.limits[0]))
    bounded = BandShape._make(map(float, shape._replace(power=min(abs(shape.power), _STEEPEST_POWER))))
    lead = max(abs(shape.lead), _LEAST_LEAD)

    def inputs(tape: Tape) -> Array:
        to_wider_delta = delta_at(task, tape, _WIDER_VOLATILITY) - tape["delta"]
        curvature = tape["gamma"] * tape["price"] * tape["mark_volatility"]
        density = curvature * np.sqrt(task.steps_left(tape) * clock.step_years)
        log_gamma = np.log(np.abs(curvature) * clock.years[-1] ** 0.5 / (_AT_THE_MONEY * span) + _LEAST_GAMMA)
        return np.stack([tape["delta"], to_wider_delta, density, log_gamma], axis=1)

    def rule(tape: Tape, t: int, held: Array) -> Array:
        now = cached(tape, "band_inputs", inputs)[t]
        centre, half_width = np.empty((2, now.shape[1]))
        _shape_band(now, bounded, span, centre, half_width)
        steps_left = np.maximum(cached(tape, "steps_left", task.steps_left)[t], 1)
        if contracts := task.contracts:
            friction = cached(tape, "friction_steps", friction_steps)[t]
            unbought = np.clip(shape.fade * friction * contracts.size / steps_left, 0, np.abs(centre))
            centre -= np.sign(centre) * unbought / 2
            half_width = half_width * np.cbrt(friction) + unbought / 2
        else:
            centre *= 1 - shape.fade * np.exp((1 - steps_left) / lead)
        target = _nearest_within(held[0], centre, half_width)
        if shape.overshoot:
            target += shape.overshoot * (centre - target) * (target != held[0])
        if shape.pace != 1:
            target = held[0] + shape.pace * (target - held[0])
        return in_shares(held, target)

    return rule


@disjoint_kernel
def _shape_band(inputs: Array, shape: BandShape, span: float, centre: Array, half_width: Array) -> None:
    """Fill in one step's band. A search plays it hundreds of times, and NumPy would take most of that."""
    delta = inputs[0]
    to_wider_delta = inputs[1]
    density = inputs[2]
    log_gamma = inputs[3]
    for i in range(centre.size):
        centre[i] = delta[i] + shape.widen * to_wider_delta[i] + shape.lean * density[i] + shape.shift * span
        half_width[i] = max(span * (shape.floor + shape.width * exp(shape.power * log_gamma[i])), 0.0)


def option_band(task: Hedging, shape: OptionBandShape) -> Rule:
    """A no-trade band in the hedge option, and another in the shares."""
    share_span, option_span = np.ptp(task.limits, axis=1)

    def rule(tape: Tape, t: int, held: Array) -> Array:
        shares, options = held
        centre = shape.gamma_weight * tape["option_target"][t]
        centre = centre + shape.vega_weight * vega_neutral(task, tape)[t]
        edge = _nearest_within(options, centre, abs(shape.option_width) * option_span)
        flat = with_options(task, tape, t, options + shape.pace * (edge - options))
        return in_shares(flat, _nearest_within(shares, flat[0], abs(shape.share_width) * share_span))

    return rule


def _nearest_within(position: Array, centre: Array, half_width: float | Array) -> Array:
    return np.minimum(np.maximum(position, centre - half_width), centre + half_width)
