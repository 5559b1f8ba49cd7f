"""One common factor of a measure across stocks, any of which may be absent at any time.

It is probabilistic PCA with one component, so the factor's estimate is its expectation given the stocks
that are present. With few of them it shrinks towards zero, and with none it is zero.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from .scales import Factor

LEAST_VARIANCE = 1e-9
"""Keeps the estimate finite with one stock, which leaves no noise, or with a measure that never moves."""


class Readings(NamedTuple):
    """One stock's values of a measure, and their places in a timeline."""

    places: np.ndarray
    values: np.ndarray


def fit_factor(stocks: Mapping[str, Readings], length: int) -> Factor:
    """The first principal component of the stocks' covariances, each over the times that a pair shares.

    Args:
        stocks: by symbol. One with no readings gets no loading.
        length: of the timeline.
    """
    stocks = {symbol: readings for symbol, readings in stocks.items() if len(readings.values)}
    if not stocks:
        raise ValueError("the training span is too short for the market's columns; see history.observe")
    mean = float(np.concatenate([readings.values for readings in stocks.values()]).mean())
    centred = np.zeros((len(stocks), length))
    present = np.zeros(centred.shape)
    for row, (places, values) in enumerate(stocks.values()):
        centred[row, places] = values - mean
        present[row, places] = 1
    with threadpool_limits(1):  # threads change the order of sums, and so the last bits
        covariance = centred @ centred.T / np.maximum(present @ present.T, 1)
        variances, vectors = np.linalg.eigh(covariance)
    noise = max(float(variances[:-1].sum()) / max(len(stocks) - 1, 1), LEAST_VARIANCE)
    loadings = vectors[:, -1] * max(variances[-1] - noise, 0) ** 0.5
    if loadings.sum() < 0:
        loadings = -loadings
    return Factor(mean=mean, noise=noise, loadings=dict(zip(stocks, loadings.tolist(), strict=True)))


def estimate_factor(factor: Factor, stocks: Mapping[str, Readings], length: int) -> np.ndarray:
    """The factor at each place of a timeline, from stocks that all have loadings."""
    evidence = np.zeros(length)
    weight = np.full(length, factor.noise)
    for symbol, (places, values) in stocks.items():
        loading = factor.loadings[symbol]
        evidence[places] += loading * (values - factor.mean)
        weight[places] += loading**2
    return evidence / weight
