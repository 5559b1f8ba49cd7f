"""Days that were read from files, as the env's market."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field

from ....envs.core.tape import MAX_STEPS, Array
from ....envs.order_book import BookDay, BookReplay
from ....envs.order_book.replay import MAX_SECONDS, SIGNS, Side
from ....preprocessing.books.days import Day
from ....preprocessing.books.events import SECOND
from ....storage.config import Config
from ....storage.envelope import Document
from ...sources.protocol import About
from .spans import in_words


class Episode(Config):
    """The env's settings by which a replay is cut, with their defaults on history."""

    seconds: float = Field(default=60, ge=1e-3, le=MAX_SECONDS)
    steps: int = Field(default=12, ge=1, le=MAX_STEPS)
    side: Side = "both"

    @classmethod
    def of(cls, env: Document) -> Self:
        return cls(**{name: value for name, value in env.items() if name in cls.model_fields})

    def spacing(self, days: Sequence[Day], most_steps: float) -> float:
        """The fewest seconds between starts, in whole steps, for `most_steps` in all episodes together."""
        step = self.seconds / self.steps
        starts = sum(day.closes - day.opens for day in days) / SECOND / step
        return step * max(math.ceil(starts * len(SIGNS[self.side]) * self.steps / most_steps), 1)


ENOUGH_DAYS = 10
"""With so many, each day counts as one observation. With fewer, stretches of time do."""
STRETCH_EPISODES = 10
"""A stretch is at least so many episodes long, so that few of its episodes reach into the next."""
MOST_STRETCHES = 120
"""Intervals pool these into twelve batches. With many more they would test whether to, and might not."""


def book_days(days: Sequence[Day]) -> list[BookDay]:
    """The days of `read_book`, as `BookReplay` and `fit_flow` take them."""
    converted = []
    for day in days:
        time, kind, side, price, size, joined = day.events
        converted.append(
            BookDay(
                time=time,
                kind=kind,
                side=side,
                price=price,
                size=size,
                joined=joined if day.has_orders else None,
                levels=day.levels,
                opens=day.opens,
                closes=day.closes,
            )
        )
    return converted


class GroupedReplay(BookReplay):
    """A replay that says which of its episodes are alike, so that intervals can allow for it.

    Args:
        days: those to replay.
        env: the env's settings, with `seconds`, `steps` and `side`.
        tick: currency a share.
        lot: shares.
        max_gap: seconds with no event that count as missing data.
        most_steps: of all episodes together. They start at every step, or as far apart as this requires.
    """

    def __init__(
        self, days: Sequence[Day], env: Document, tick: float, lot: int, max_gap: float, most_steps: float
    ) -> None:
        episode = Episode.of(env)
        every = episode.spacing(days, most_steps)
        super().__init__(
            book_days(days), tick=tick, lot=lot, max_gap=max_gap, every=every, **episode.model_dump()
        )
        self.days = days
        dates = np.unique([day.date for day in days], return_inverse=True)[1][self.day]
        self._by_date = len(np.unique(dates)) >= ENOUGH_DAYS
        stretches = np.clip(self.rows // (STRETCH_EPISODES * (self.overlap + 1)), 1, MOST_STRETCHES)
        self._groups = dates if self._by_date else np.arange(self.rows) * stretches // self.rows
        self.overlap = 0  # it now counts groups

    @property
    def groups(self) -> Array:
        """Each episode's day or, with few days, its stretch of time."""
        return self._groups

    def about(self, what: str, notes: Sequence[str]) -> About:
        """What an output should say of these episodes, which are `what`, with `notes` on their data."""
        counts = self.counts
        found = (
            f"{counts.events:,} events; halts {counts.halts:,}, gaps {counts.gaps:,}, spells of locked or "
            f"crossed quotes {counts.crossed:,}, trades that met no queue {counts.off_exchange:,}"
        )
        errors = "episodes overlap, and intervals take each day as one observation"
        if not self._by_date:
            errors = (
                f"episodes overlap, and intervals rest on long stretches of time; with under {ENOUGH_DAYS} "
                "days they hold for days like these, and other days may differ by more"
            )
        about: About = {
            "source": f"{what}, {in_words(self.days)}",
            "cleaning": [f"a tick is {self.tick:g} and a lot {self.lot:,}", found, *notes, errors],
        }
        if counts.skipped:
            sides = len(SIGNS[self.side])
            about["left_out"] = {"crossed quotes, an empty side, a halt or a gap": sides * counts.skipped}
        return about
