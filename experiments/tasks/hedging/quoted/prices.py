"""A table from `read_options` as daily bars and the markets of any run of its days."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .....envs.core.tape import Array
from .....envs.hedging.config import HedgingConfig
from .....envs.markets.replayed.listed import ListedHistory, Listings
from .....envs.markets.replayed.quoted import SPOT, Pricing, QuotedHistory
from .....envs.markets.replayed.surfaces import FiveFactors, Grid, Surface, SurfaceHistory, shape_of
from .....preprocessing.options.surfaces import FACTORS
from .....storage.envelope import Document
from ....features.settings import LIMIT
from ....features.state import FittedState

INDICATORS = ("level", "slope", "skew")


def book_of(env: Document) -> HedgingConfig:
    return HedgingConfig(**{key: value for key, value in env.items() if key != "id"})


@dataclass(frozen=True, eq=False)
class Prices:
    """Days are counted from the table's first."""

    table: pd.DataFrame
    book: HedgingConfig

    @property
    def is_chain(self) -> bool:
        return "contract" in self.table

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.book.rate, self.book.dividend, self.book.days_per_year)

    @cached_property
    def listings(self) -> Listings:
        return Listings.of(self.table, self.pricing)

    @cached_property
    def bars(self) -> pd.DataFrame:
        """A row for each day: `price`, `broken` and the `INDICATORS`, each from that day's quotes alone."""
        bars = daily(self.table)
        if self.is_chain:
            return bars.assign(**self.listings.shape(len(bars), self.pricing))
        return bars.assign(**shape_of(surface_of(self.table, self.pricing, slice(None)), len(bars)))

    def indicators(self, names: Sequence[str] = INDICATORS) -> pd.DataFrame:
        """The level is logged, since its spikes would otherwise take a component to themselves."""
        return self.bars.assign(level=np.log(self.bars["level"])).loc[:, list(names)]

    def market(self, days: slice, state: FittedState | None = None, spot: float = SPOT) -> QuotedHistory:
        """The episodes within these days, which start at `spot` and show any market `state`."""
        return self._market(np.arange(len(self.bars))[days], state, spot)

    def begun(self, days: int, state: FittedState | None, spot: float) -> QuotedHistory:
        """The one episode of which the last `days` are known. After them, the market stands still."""
        last = len(self.bars) - 1
        episode = np.arange(round(self.book.days) + 1) + (last + 1 - days)
        return self._market(np.minimum(episode, last), state, spot)

    def _market(self, days: Array, state: FittedState | None, spot: float) -> QuotedHistory:
        """`days` follow one another, but the last may be repeated."""
        book = self.book
        every, rest = divmod(book.days, book.steps)
        if rest or not every:
            raise ValueError(
                f"option prices are daily, so days={book.days:g} must be a multiple of steps={book.steps}"
            )
        if not len(days):
            raise ValueError("it has no days; use more history")
        bars = self.bars.iloc[days]
        bars = bars.assign(broken=bars["broken"].to_numpy() & ~bars.index.duplicated())
        observed = []
        if state:
            features = state.transform(self.indicators().iloc[days]).clip(-LIMIT, LIMIT)
            bars = bars.assign(**{name: features[name].to_numpy() for name in features.columns})
            observed = list(features.columns)
        if not self.is_chain:
            surface = surface_of(self.table, self.pricing, days)
            return SurfaceHistory(
                bars,
                surface,
                book.steps,
                pricing=self.pricing,
                every=int(every),
                observed=observed,
                rescale=spot,
            )
        listings = self.listings.within(slice(days[0], days[-1] + 1))
        return ListedHistory(
            bars,
            listings,
            book.legs,
            book.steps,
            pricing=self.pricing,
            every=int(every),
            observed=observed,
            rescale=spot,
        )


def surface_of(table: pd.DataFrame, pricing: Pricing, days: slice | Array) -> Surface:
    """Some days of a table that holds five factors or a grid."""
    if FACTORS[0] in table:
        return FiveFactors(table[FACTORS].to_numpy(float)[days], pricing.rate - pricing.dividend)
    years = np.unique(table["years"])
    moneyness = np.unique(table["moneyness"])
    nodes = table["volatility"].to_numpy(float).reshape(-1, len(years), len(moneyness))
    return Grid(years, moneyness, nodes[days])


def daily(table: pd.DataFrame) -> pd.DataFrame:
    """The underlying's `price` and `broken`, by day."""
    days = table.groupby(level=0)
    return pd.DataFrame({"price": days["underlying"].median(), "broken": days["broken"].any()})
