"""Almgren and Chriss's curve, which every urgent schedule here follows on one clock or another."""

import numpy as np

from ..core.tape import Array, Numbers

_EVEN = 1e-9
"""A hurry this small gives the straight line to within rounding, where 0 would give 0 / 0."""


def hurried(left: Array, hurry: Numbers) -> Array:
    """sinh(hurry x left) / sinh(hurry): the share of an order still to trade.

    Args:
        left: the share that would be left with no hurry, from 1 down to 0.
        hurry: how many times the rest of the order would fall by a factor of e, given no end.
    """
    hurry = np.maximum(hurry, _EVEN)
    return np.exp(hurry * (left - 1)) * np.expm1(-2 * hurry * left) / np.expm1(-2 * hurry)


def hurry_a_step(aversion: Numbers, volatility: Numbers, net_impact: Numbers, step_days: float) -> Array:
    """Almgren and Chriss's kappa x tau.

    Args:
        aversion: per unit of currency.
        volatility: in currency per root day.
        net_impact: linear temporary impact less half a step's permanent impact, which must be above 0.
        step_days: the length of a step.
    """
    return np.arccosh(1 + aversion * volatility**2 * step_days**2 / (2 * net_impact))
