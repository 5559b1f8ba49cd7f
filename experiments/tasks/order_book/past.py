"""A run's days of a real book, split into spans, and the state that was fitted on the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ....envs.markets import Market, Replay
from ....preprocessing.books.days import Day
from ....storage.envelope import Document, Record
from ...features.state import FittedState
from ...sources.protocol import About, Span
from . import book_state
from .replays import GroupedReplay
from .settings import BookRecipe
from .spans import SavedDay, from_table, in_words, split

MOST_STEPS: dict[Span, float] = {
    "learning": math.inf,
    "training": 300_000,
    "validation": 200_000,
    "test": 1.2e6,
}
"""Of a span's episodes. Tuning and validation play only so many steps, from the first episode on, so a long
span's episodes start further apart in order to cover it all."""


class SavedBook(Record):
    """What `run.json` keeps of a `BookPast`, beside its table of events."""

    days: list[SavedDay]
    split: tuple[float, float, float]
    tick: float
    lot: int
    left_out: dict[str, int]
    data_sha256: str
    state: Document | None = None
    regime_scores: dict[str, float] | None = None
    """The objective on validation for each count of regimes that was tried."""


@dataclass(frozen=True, eq=False)
class BookPast:
    """A `Past` of an order book's events."""

    recipe: BookRecipe
    env: Document
    table: pd.DataFrame
    record: SavedBook
    _plain: dict[Span, GroupedReplay] = field(default_factory=dict, repr=False)

    @property
    def sha256(self) -> str:
        return self.record.data_sha256

    @cached_property
    def state(self) -> FittedState | None:
        return FittedState.from_dict(self.record.state) if self.record.state else None

    @property
    def regimes(self) -> int | None:
        return self.state.regimes if self.state else None

    @cached_property
    def spans(self) -> dict[Span, list[Day]]:
        return split(from_table(self.table, self.record.days), self.record.split)

    def plain_market(self, span: Span) -> GroupedReplay:
        """A span's episodes, with no features."""
        if span not in self._plain:
            days = self.spans["training" if span == "learning" else span]
            try:
                self._plain[span] = self.replay(days, self.record.tick, self.record.lot, span)
            except ValueError as error:
                raise ValueError(f"{span} span: {error}") from None
        return self._plain[span]

    def replay(self, days: Sequence[Day], tick: float, lot: int, span: Span) -> GroupedReplay:
        """Any days as episodes of this run's kind, with no features."""
        return GroupedReplay(days, self.env, tick, lot, self.recipe.history.max_gap, MOST_STEPS[span])

    def featured(self, plain: GroupedReplay) -> GroupedReplay:
        """Episodes with the state as it was fitted."""
        if self.state is None:
            return plain
        indicators = book_state.indicators_of(plain.days, self.env)
        return plain.with_features(book_state.features_of(indicators, self.state))

    def market(self, span: Span) -> Replay:
        market = self.featured(self.plain_market(span))
        return market.shuffled() if span == "learning" else market

    def about(self, span: Span, market: Market | Replay) -> About:
        assert isinstance(market, GroupedReplay)
        return market.about(f"the {span} span", self.notes(self.record.left_out))

    def notes(self, left_out: dict[str, int]) -> list[str]:
        """On what the files held that was `left_out`, and on what the run was fitted on."""
        notes = [f"{reason}: {count:,}" for reason, count in left_out.items()]
        trained, validated = (in_words(self.spans[span]) for span in ("training", "validation"))
        notes.append(f"trained on {trained}, and validated on {validated}")
        if scores := self.record.regime_scores:
            listed = ", ".join(f"{count}: {score:.3g}" for count, score in scores.items())
            notes.append(
                f"validation chose the number of regimes, {self.regimes}, from these costs: {listed}"
            )
        return notes

    def regime_profiles(self) -> pd.DataFrame | None:
        if self.state is None or self.recipe.features is None:
            return None
        indicators = book_state.indicators_of(self.spans["training"], self.env)
        return book_state.profiles(book_state.training_rows(indicators, self.recipe.features), self.state)

    def saved(self) -> Document:
        return self.record.model_dump(mode="json")
