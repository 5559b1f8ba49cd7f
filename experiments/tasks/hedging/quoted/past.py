"""A run's option prices, split into spans, and the state that was fitted on the first."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from .....envs.markets import Market, Replay
from .....envs.markets.replayed.quoted import QuotedHistory
from .....storage.envelope import Document, Record
from ....features.state import FittedState
from ....sources.protocol import SPANS, About, RegimeHistory, Span
from .prices import Prices, book_of


class SavedQuotes(Record):
    """What `run.json` keeps of a `QuotedPast`, beside its table."""

    spans: dict[Span, tuple[int, int]]
    """In days, from the table's first."""
    spot: float
    """The price at which episodes start."""
    data_sha256: str
    cleaning: list[str]
    state: Document | None = None


@dataclass(frozen=True, eq=False)
class QuotedPast:
    """A `Past` of a surface or a chain."""

    env: Document
    table: pd.DataFrame
    record: SavedQuotes

    @property
    def sha256(self) -> str:
        return self.record.data_sha256

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.table, book_of(self.env))

    @cached_property
    def state(self) -> FittedState | None:
        return FittedState.from_dict(self.record.state) if self.record.state else None

    @property
    def regimes(self) -> int | None:
        return self.state.regimes if self.state else None

    def days(self, span: Span) -> slice:
        return slice(*self.record.spans["training" if span == "learning" else span])

    def market(self, span: Span) -> Replay:
        try:
            market = self.prices.market(self.days(span), self.state, self.record.spot)
        except ValueError as error:
            raise ValueError(f"{span} span: {error}") from None
        return market.shuffled() if span == "learning" else market

    def about(self, span: Span, market: Market | Replay) -> About:
        assert isinstance(market, QuotedHistory)
        return about_days(f"the {span} span", self.prices, self.days(span), market, self.record.cleaning)

    def regime_history(self) -> RegimeHistory | None:
        if self.state is None:
            return None
        price = self.prices.bars.loc[:, "price"]
        times = price.index.to_list()
        starts: dict[Span, pd.Timestamp] = {span: times[self.days(span).start] for span in SPANS}
        return RegimeHistory(price, self.state.transform(self.prices.indicators()).loc[:, "regime"], starts)

    def saved(self) -> Document:
        return self.record.model_dump(mode="json")


def about_days(name: str, prices: Prices, days: slice, market: QuotedHistory, cleaning: list[str]) -> About:
    dates = prices.bars.index[days].to_list()
    marks = "listed contracts at their own prices" if prices.is_chain else "options marked on the surface"
    source = f"{name}, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}, {marks}"
    about = About(source=source, cleaning=cleaning)
    if market.left_out:
        about["left_out"] = market.left_out
    return about
