"""A run's bars and features, split into spans."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ....envs.markets import History, Market, Replay, Sessions
from ....storage.envelope import Document, Record
from ...features.fitted import FittedFeatures
from ..protocol import SPANS, About, RegimeHistory, Setup, Span
from .episodes import BarEpisodes, Episodes
from .facts import Facts
from .notes import about_history, dates_of
from .scales import SavedScales, Scales
from .settings import BarRecipe, HistoryConfig
from .stacking import SYMBOL, pooled, unstacked

if TYPE_CHECKING:
    import pandas as pd


class SavedBars(Record):
    """What `run.json` keeps of a `BarPast`, beside its table."""

    facts: Document
    features: Document | None
    spans: dict[Span, tuple[int, int]]
    data_sha256: str
    cleaning: list[str]
    scales: SavedScales | None = None  # format 1 had none


@dataclass(frozen=True, eq=False)
class BarPast:
    """A `Past` of bars.

    Attributes:
        episodes: the task's way of making markets of them.
        table: the bars, then the features. Many stocks' rows are in order of time, with their `symbol`.
        facts: the typical stock's.
        spans: the rows of `table` in each.
        cleaning: notes on what was found in the files.
    """

    episodes: BarEpisodes
    how: HistoryConfig
    env: Document
    table: pd.DataFrame
    facts: Facts
    features: FittedFeatures | None
    scales: Scales
    spans: dict[Span, slice]
    sha256: str
    cleaning: list[str]
    _replays: dict[Span, Episodes] = field(default_factory=dict, repr=False, init=False)

    @property
    def symbols(self) -> list[str]:
        return list(self.scales.stocks)

    def of(self, symbol: str) -> pd.DataFrame:
        """One stock's rows of `table`."""
        return unstacked(self.table, self._rows_of[symbol]) if len(self.symbols) > 1 else self.table

    @cached_property
    def _rows_of(self) -> dict[str, np.ndarray]:
        places = self.table.groupby(SYMBOL, observed=True).indices
        return {str(symbol): np.asarray(rows) for symbol, rows in places.items()}

    @property
    def regimes(self) -> int | None:
        return self.features.regimes if self.features else None

    def rows(self, span: Span) -> slice:
        """A span's rows of `table`. The agent learns from the training rows."""
        return self.spans["training" if span == "learning" else span]

    def market(self, span: Span) -> Market | Replay:
        real = "training" if span == "learning" else span
        if real not in self._replays:
            try:
                self._replays[real] = self._replay(real)
            except ValueError as error:
                raise ValueError(f"{span} span: {error}") from None
        if span != "learning":
            return self._replays[real]
        rows = self.table.iloc[self.rows(span)]
        return self.episodes.learning_market(self._replays[real], rows, self.env, self.facts, self.how)

    def _replay(self, span: Span) -> Episodes:
        """Tuning and validation may play only a span's first episodes, so many stocks' are scattered."""
        rows = self.rows(span)
        if len(self.symbols) == 1:
            return self.episodes.market(self.table, self.env, self.facts, rows)

        def market_of(symbol: str) -> History | Sessions | None:
            stock = self.scales.stocks[symbol]
            table = self.of(symbol)
            start, stop = np.searchsorted(self._rows_of[symbol], [rows.start, rows.stop]).tolist()
            if stock.ready:
                start = max(start, int(table.index.searchsorted(stock.ready)))
            if start >= stop:
                return None
            return self.episodes.market(table, self.env, stock.facts, slice(start, stop))

        return pooled(self.symbols, market_of, scattered=span != "test")

    def about(self, span: Span, market: Market | Replay) -> About:
        rows = self.table.iloc[self.rows(span)]
        return about_history(f"the {span} span, {dates_of(rows)}", rows, self.facts, market, self.cleaning)

    def regime_history(self) -> RegimeHistory | None:
        if "regime" not in self.table:
            return None
        times = self.table.index[[self.spans[span].start for span in SPANS]]
        starts: dict[Span, pd.Timestamp] = dict(zip(SPANS, times, strict=True))
        typical = self.of(self.scales.typical)
        return RegimeHistory(typical["price"], typical["regime"], starts)

    def saved(self) -> Document:
        record = SavedBars(
            facts=self.facts.to_dict(),
            features=self.features.to_dict() if self.features else None,
            spans={span: (int(rows.start), int(rows.stop)) for span, rows in self.spans.items()},
            data_sha256=self.sha256,
            cleaning=self.cleaning,
            scales=self.scales.saved(),
        )
        return record.model_dump(mode="json")


BarSetup = Setup[BarRecipe, BarPast]
