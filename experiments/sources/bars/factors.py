"""One common factor of a measure across stocks, any of which may be absent at any time.

It is probabilistic PCA with one component, so the factor's estimate is its expectation given the stocks
that are present. With few of them it shrinks towards zero, and with none it is zero.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from .scales import Exposure, Factor

LEAST_VARIANCE = 1e-9
"""Keeps the estimate finite with one stock, which leaves no noise."""


class Readings(NamedTuple):
    """One stock's values of a measure, and their places in a timeline."""

    places: np.ndarray
    values: np.ndarray


def fit_factor(stocks: Mapping[str, Readings], length: int) -> Factor:
    """The first principal component of the stocks' correlations, each over the times that a pair shares.

    Args:
        stocks: by symbol. One whose readings never vary gets no exposure.
        length: of the timeline.
    """
    stocks = {symbol: own for symbol, own in stocks.items() if len(own.values) and np.ptp(own.values)}
    if not stocks:
        raise ValueError("the market's columns never vary over the training span; see history.observe")
    means = [float(values.mean()) for _, values in stocks.values()]
    spreads = [float(values.std()) for _, values in stocks.values()]
    standard = np.zeros((len(stocks), length))
    present = np.zeros(standard.shape)
    for row, (places, values) in enumerate(stocks.values()):
        standard[row, places] = (values - means[row]) / spreads[row]
        present[row, places] = 1
    with threadpool_limits(1):  # threads change the order of sums, and so the last bits
        correlation = standard @ standard.T / np.maximum(present @ present.T, 1)
        variances, vectors = np.linalg.eigh(correlation)
    noise = max(float(variances[:-1].sum()) / max(len(stocks) - 1, 1), LEAST_VARIANCE)
    loadings = vectors[:, -1] * max(variances[-1] - noise, 0) ** 0.5
    if loadings.sum() < 0:
        loadings = -loadings
    exposures = map(Exposure, means, spreads, loadings.tolist())
    return Factor(noise=noise, exposures=dict(zip(stocks, exposures, strict=True)))


def estimate_factor(factor: Factor, stocks: Mapping[str, Readings], length: int) -> np.ndarray:
    """The factor at each place of a timeline, from stocks that all have exposures."""
    evidence = np.zeros(length)
    weight = np.full(length, factor.noise)
    for symbol, (places, values) in stocks.items():
        mean, spread, loading = factor.exposures[symbol]
        evidence[places] += loading * (values - mean) / spread
        weight[places] += loading**2
    return evidence / weight
