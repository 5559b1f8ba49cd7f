"""The user's own columns, put on the scale of an agent's observations under names that are free."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat

from ...preprocessing.reading.cells import listing
from ...storage.envelope import Record
from ..data.dataset import Dataset
from ..data.signal_files import signals_of
from .leaks import find_leaks

REACH = 5
"""In standard deviations. A wilder value, such as a -999 that stands for none, counts as this."""
TAIL = 0.005
"""This share of the different values at each end sets neither the mean nor the standard deviation."""
OTHER_UNITS = 30
"""New values that are so many times larger or smaller are in other units, as percent for decimals."""
TELLING_VALUES = 20
"""Fewer say nothing of their units."""
LEAK_STOCKS = 5
"""A column is made alike for every stock, so a leak is looked for in so many."""

RENAMED = "own_"
_TAKEN = re.compile(
    r"""
    # of bars and markets
    (quoted_|discounted_)?price(s|_level)? | open | broken | symbol | date | span | day | draw | contract
    | (expected_)?(volume|move) | liquidity | (client_)?orders | (implied_|realised_|mark_)?volatility
    | (variance_)?shock | excess_variance | self | shuffle | observed
    # of other features
    | return | momentum | range | recent_volatility | relative_volume | (true_)?regime | anomaly | forecast
    | level | twist | curvature | sentiment | news_.* | (pc|topic|embedding)\d+ | indicator.* | blend | own_.*
    | \w*volume_surprise | recent_\w+_surprise | (last|market)_move(_size)?
    # of tasks
    | time_left | days(_left)? | cost(_rate)? | (relative_)?risk_aversion | aversion_multiple | term_.*
    | inventory | impact | friction | allowance | (price|per)_move | side | (order_)?shares? | start | end
    | participation_cap | urgency | hurry | variance_share | benchmark | pace | order_side
    | episode_scale
    | moneyness | delta | gamma | holding | gap | (open_)?liability | discount | relative_volatility
    | kind | direction | strike | expiry | drift | is_open | (alive|path)\d+ | (option|hedge\d+)_.*
    """,
    re.VERBOSE,
)
"""Names that mean something to a market, a task or another feature. A task refuses any other clash."""


class OwnColumn(Record):
    """One of the user's columns.

    Attributes:
        name: the user's.
        centre, scale: its mean and standard deviation on the training span.
        sizes: the least and the most of any stock's median size there, in the user's units.
        in_pca: whether it goes into the PCA in place of being observed.
        leak: what it knows of the future that nobody could, if anything.
    """

    name: str
    centre: FiniteFloat
    scale: FiniteFloat = Field(gt=0)
    sizes: tuple[FiniteFloat, FiniteFloat]
    in_pca: bool
    leak: str | None

    @classmethod
    def fit(cls, name: str, training: Sequence[pd.Series], in_pca: bool, leak: str | None) -> Self:
        """From each stock's training rows."""
        values = pd.concat(training).dropna().to_numpy()
        distinct = np.unique(values)
        if not distinct.size:
            raise ValueError(f"{name!r} has no value on the training span; check its dates")
        if distinct.size == 1:
            raise ValueError(f"{name!r} is always {distinct[0]:g} on the training span, so it tells nothing")
        tamed = values.clip(*np.quantile(distinct, [TAIL, 1 - TAIL], method="nearest"))
        sizes = pd.Series([_sizes(column).median() for column in training])
        return cls(
            name=name,
            centre=tamed.mean(),
            scale=tamed.std(),
            sizes=(sizes.min(), sizes.max()),
            in_pca=in_pca,
            leak=leak,
        )

    @property
    def observed_as(self) -> str:
        return RENAMED + self.name if _TAKEN.fullmatch(self.name) else self.name

    def scaled(self, values: np.ndarray | float) -> np.ndarray:
        """In standard deviations from the mean, which stands in for a missing value."""
        return np.nan_to_num((values - self.centre) / self.scale).clip(-REACH, REACH)

    def values(self, bars: pd.DataFrame) -> pd.Series:
        """This column of the bars, in any letter case."""
        signals = signals_of(bars)
        for name, values in signals.items():
            if str(name).lower() == self.name.lower():
                return values
        raise ValueError(
            f"the run observes {self.name!r}, and this data has {listing(signals.columns) or 'no signals'}; "
            "name its file in data.signals"
        )

    def check_units(self, bars: pd.DataFrame) -> None:
        """Refuse new values that are on another scale altogether."""
        sizes = _sizes(self.values(bars))
        least, most = self.sizes
        if len(sizes) >= TELLING_VALUES and not least / OTHER_UNITS < sizes.median() < most * OTHER_UNITS:
            raise ValueError(
                f"{self.name!r} is about {sizes.median():.3g} in size here, and was about {most:.3g} in "
                "training; give it in the same units"
            )


def fit_own(spans: Sequence[tuple[Dataset, slice]], in_pca: Sequence[str] | bool) -> tuple[OwnColumn, ...]:
    """The user's columns, on one scale for all stocks.

    Args:
        spans: each stock, and its training rows.
        in_pca: the names of those that go into the PCA, or whether all do.
    """
    signals = [signals_of(dataset.bars) for dataset, _ in spans]
    leaks: dict[str, str] = {}
    for table, (dataset, rows) in zip(signals[:LEAK_STOCKS], spans, strict=False):
        for part in (slice(None), rows, dataset.spans[2]):  # or honest rows could hide a leak in the others
            leaks = find_leaks(table.iloc[part], dataset.bars.iloc[part]) | leaks
    columns = []
    for name in signals[0].columns:
        training = [table[name].iloc[rows] for table, (_, rows) in zip(signals, spans, strict=True)]
        reduced = in_pca if isinstance(in_pca, bool) else name in in_pca
        columns.append(OwnColumn.fit(name, training, reduced, leaks.get(name)))
    return tuple(columns)


def own_table(columns: Sequence[OwnColumn], bars: pd.DataFrame) -> pd.DataFrame:
    """The columns as an agent or the PCA gets them."""
    scaled = {column.observed_as: column.scaled(column.values(bars).to_numpy()) for column in columns}
    return pd.DataFrame(scaled, bars.index)


def _sizes(values: pd.Series) -> pd.Series:
    """Of the values that are neither missing nor zero."""
    sizes = values.abs()
    return sizes[sizes > 0]
