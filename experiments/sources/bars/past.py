"""A run's bars and features, split into spans."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....envs.markets import Market, Replay
from ....storage.envelope import Document, Record
from ...features.fitted import FittedFeatures
from ..protocol import SPANS, About, RegimeHistory, Setup, Span
from .episodes import BarEpisodes
from .facts import Facts
from .notes import about_history, dates_of
from .settings import BarRecipe, HistoryConfig

if TYPE_CHECKING:
    import pandas as pd


class SavedBars(Record):
    """What `run.json` keeps of a `BarPast`, beside its table."""

    facts: Document
    features: Document | None
    spans: dict[Span, tuple[int, int]]
    data_sha256: str
    cleaning: list[str]


@dataclass(frozen=True, eq=False)
class BarPast:
    """A `Past` of bars.

    Attributes:
        episodes: the task's way of making markets of them.
        table: the bars, then the features.
        spans: the rows of `table` in each.
        cleaning: notes on what was found in the files.
    """

    episodes: BarEpisodes
    how: HistoryConfig
    env: Document
    table: pd.DataFrame
    facts: Facts
    features: FittedFeatures | None
    spans: dict[Span, slice]
    sha256: str
    cleaning: list[str]

    @property
    def regimes(self) -> int | None:
        return self.features.regimes if self.features else None

    def rows(self, span: Span) -> slice:
        """A span's rows of `table`. The agent learns from the training rows."""
        return self.spans["training" if span == "learning" else span]

    def market(self, span: Span) -> Market | Replay:
        rows = self.rows(span)
        try:
            replay = self.episodes.market(self.table, self.env, self.facts, rows)
        except ValueError as error:
            raise ValueError(f"{span} span: {error}") from None
        if span != "learning":
            return replay
        return self.episodes.learning_market(replay, self.table.iloc[rows], self.env, self.facts, self.how)

    def about(self, span: Span, market: Market | Replay) -> About:
        rows = self.table.iloc[self.rows(span)]
        return about_history(f"the {span} span, {dates_of(rows)}", rows, self.facts, market, self.cleaning)

    def regime_history(self) -> RegimeHistory | None:
        if "regime" not in self.table:
            return None
        times = self.table.index.to_list()
        starts: dict[Span, pd.Timestamp] = {span: times[self.spans[span].start] for span in SPANS}
        return RegimeHistory(self.table["price"], self.table["regime"], starts)

    def saved(self) -> Document:
        record = SavedBars(
            facts=self.facts.to_dict(),
            features=self.features.to_dict() if self.features else None,
            spans={span: (int(rows.start), int(rows.stop)) for span, rows in self.spans.items()},
            data_sha256=self.sha256,
            cleaning=self.cleaning,
        )
        return record.model_dump(mode="json")


BarSetup = Setup[BarRecipe, BarPast]
