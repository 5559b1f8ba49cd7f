"""Means of episodes with 95% intervals that hold under heavy tails, overlap and clustered volatility.

The constants were chosen on GARCH prices with Student t(5) shocks.
docs/results/intervals.md has the miss rates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit

from ...envs.core.tape import Array

MIN_INDEPENDENT = 10
"""The fewest episodes, sharing no prices and no group, that give an interval."""
MIN_FOR_RISK = 30
"""The fewest start dates or groups for a measure of risk, whose terms are far more skewed than costs."""
MIN_TAIL = 5
"""The fewest episodes beyond a CVaR's level."""
MIN_INDEPENDENT_TAIL = 1.75
"""The same, counting overlapping ones once. Twenty years of 20-day windows have 1.9 beyond 95%."""

BATCHES = 12
"""Consecutive episodes are summed in so few batches that a spell of high volatility fits inside one."""
LONG_BATCH = 400
"""Start dates in a batch that outlasts such a spell. A longer history gets more batches, not longer ones."""
SKEW_ALLOWANCE = 3.0
"""Standard errors added on the skewed side when one batch holds all the skew."""
CONCENTRATION_ALLOWANCE = 2.0
"""Standard errors added on both sides when one batch holds all the variance."""

UNSEEN_CRISIS = 500.0
"""A span of history may have missed a crisis with the risk of so many ordinary start dates."""
UNSEEN_OUTLIER = 20.0
"""Independent episodes may have missed one with the risk of so many ordinary ones."""
USUAL_TAIL = 0.05
"""The tail share that those two allow for. In a thinner tail, one crisis weighs more in proportion."""

MIN_TO_TEST_CLUSTERING = 200
"""With fewer episodes, a test would often miss clustering that is there."""
CLUSTERING_LEVEL = 0.15
"""Loose, because spells that go unnoticed make an interval miss, and false alarms only widen it."""
ROUNDING = 1e-9
"""Scatter below this share of the values' size is floating-point noise."""


@dataclass(frozen=True)
class Dependence:
    """How episodes depend on one another. The default is not at all, as on simulated paths.

    Attributes:
        historical: the episodes are in order of time, so calm and stress may come in spells.
        overlap: how many later episodes (or groups, if given) share prices with each.
        groups: a label for each episode, such as its day, that sorts in order of time. Episodes with one
            label may depend on each other in any way.
    """

    historical: bool = False
    overlap: int = 0
    groups: Array | None = None

    def positions(self, episodes: int) -> Array:
        """Each episode's place in time, from 0. Those of one group share a place."""
        if self.groups is None:
            return np.arange(episodes)
        if len(self.groups) != episodes:
            raise ValueError(
                f"groups needs one label for each of {episodes} episodes, not {len(self.groups)}"
            )
        return np.unique(self.groups, return_inverse=True)[1]


class Risk(NamedTuple):
    """What an interval must know of a measure that is more than a mean of costs.

    Attributes:
        premium: how much of the estimate is not expected cost, in currency.
        turbulence: the size of each episode's price moves in any unit, `(episodes,)`.
        tail: the share of episodes that the measure rests on: `1 - level` for CVaR.
    """

    premium: float
    turbulence: Array
    tail: float = 1.0


class Estimate(NamedTuple):
    """A figure with its standard error and 95% interval, or else with the reason that it has none."""

    value: float
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None
    no_interval: str | None = None


def estimate(values: Array, dependence: Dependence, risk: Risk | None = None) -> Estimate:
    """The mean of `values`, one for each episode, and its interval.

    It is Student's interval on sums over batches, widened where a few batches dominate. For a measure of
    `risk` it also reaches to where the estimate would be after a crisis that the episodes did not hold.
    """
    mean = float(values.mean())
    positions = dependence.positions(len(values))
    dates = int(positions.max()) + 1
    if reason := _too_few(len(values), dates, dependence.overlap, risk):
        return Estimate(mean, no_interval=reason)
    if np.ptp(values) <= ROUNDING * abs(mean):
        return Estimate(mean, 0.0, mean, mean)

    watched = [values] if risk is None else [values, risk.turbulence]
    in_spells = dependence.overlap > 0 or (
        dependence.historical and any(_may_cluster(series, positions) for series in watched)
    )
    batches = _batch_count(dates, dependence.overlap) if in_spells else dates
    sums = np.bincount(positions * batches // dates, weights=values - mean)
    size = float(np.linalg.norm(sums))
    if size <= ROUNDING * np.ptp(values):
        return Estimate(mean, no_interval="the episodes repeat one another")
    error = size * (batches / (batches - 1)) ** 0.5 / len(values)
    shares = sums / size
    squares = shares * shares
    skew = float(squares @ shares)
    concentration = float(squares @ squares)

    reach = error * (float(stdtrit(batches - 1, 0.975)) + CONCENTRATION_ALLOWANCE * concentration)
    leans = [SKEW_ALLOWANCE * skew * error]
    if risk is not None:
        unseen = UNSEEN_CRISIS if in_spells else UNSEEN_OUTLIER
        leans.append(risk.premium * unseen * max(USUAL_TAIL / risk.tail, 1) / dates)
    low = mean - reach + sum(lean for lean in leans if lean < 0)
    high = mean + reach + sum(lean for lean in leans if lean > 0)
    return Estimate(mean, error, low, high)


def _too_few(episodes: int, dates: int, overlap: int, risk: Risk | None) -> str | None:
    """Why so many episodes, with so many start dates or groups, can give no interval."""
    independent = dates / (overlap + 1)
    if independent < MIN_INDEPENDENT:
        return (
            f"too few episodes to tell: {max(int(independent), 1)} independent, of {MIN_INDEPENDENT} needed"
        )
    if risk is None:
        return None
    if dates < MIN_FOR_RISK:
        return f"too few episodes to tell: {dates} independent, of {MIN_FOR_RISK} needed to measure risk"
    dates_needed = MIN_INDEPENDENT_TAIL * (overlap + 1) / risk.tail
    needed = round(max(MIN_TAIL / risk.tail, dates_needed * episodes / dates))
    if episodes < needed:
        worst = f"the worst {100 * risk.tail:.3g}%"
        return f"too few episodes to tell: {episodes:,}, of {needed:,} needed to measure {worst}"
    return None


def _batch_count(dates: int, overlap: int) -> int:
    """Few enough that each batch is at least twice as long as the overlap."""
    return min(max(BATCHES, dates // LONG_BATCH), dates // max(2 * overlap, 1))


def _may_cluster(series: Array, positions: Array) -> bool:
    """False only if Kruskal and Wallis's test, on enough dates, finds all batches of the series alike."""
    dates = int(positions.max()) + 1
    if dates < MIN_TO_TEST_CLUSTERING:
        return True
    by_date = np.bincount(positions, weights=series) / np.bincount(positions)
    ranks = np.searchsorted(np.sort(by_date), by_date)
    if not ranks.any():
        return False
    scores = (ranks - ranks.mean()) / ranks.std(ddof=1)
    batch = np.arange(dates) * BATCHES // dates
    statistic = np.sum(np.bincount(batch, weights=scores) ** 2 / np.bincount(batch))
    return bool(chdtrc(BATCHES - 1, statistic) < CLUSTERING_LEVEL)
