"""What a run keeps of each of its stocks, and of how they move together."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple, Self

from ....storage.envelope import Document, Record
from .facts import Facts
from .settings import Observation


class Usual(Record):
    """A stock's habits by the minute of the day at which a bar starts. Daily bars have the one minute 0.

    Attributes:
        minutes: ascending.
        move: the root mean square of the log return over the step that ends with that bar.
        volume: an intraday bar's mean volume, if the stock has any.
    """

    minutes: tuple[int, ...]
    move: tuple[float, ...]
    volume: tuple[float, ...] | None


class Exposure(NamedTuple):
    """One stock's measure = mean + spread x (loading x factor + noise)."""

    mean: float
    spread: float
    loading: float


class Factor(Record):
    """The first principal component of one measure across stocks. It has a variance of one.

    Attributes:
        noise: the variance that it leaves in a stock's standardised measure.
        exposures: by symbol.
    """

    noise: float
    exposures: dict[str, Exposure]


class Recent(Record):
    """How the columns of `history.observe` are made.

    Attributes:
        names: those columns.
        step_bars: the bars in a step.
        lagged: whether the stocks may close at different times, so that each sees the market a bar late.
        factors: for each of the market's columns.
    """

    names: tuple[Observation, ...]
    step_bars: int
    lagged: bool
    factors: dict[str, Factor]

    def for_stocks(self, known_as: Mapping[str, str | None]) -> Self:
        """The same for other stocks, given the run's symbol for each. A new one has the median exposure."""
        factors = {}
        for name, factor in self.factors.items():
            usual = Exposure(*map(median, zip(*factor.exposures.values(), strict=True)))
            exposures = {symbol: factor.exposures.get(old or "", usual) for symbol, old in known_as.items()}
            factors[name] = Factor(noise=factor.noise, exposures=exposures)
        return self.model_copy(update={"factors": factors})


@dataclass(frozen=True)
class Stock:
    """One stock's scales, from its training rows or else from its earliest.

    Attributes:
        facts: the run's, with this stock's calendar, volume and volatility.
        usual: if the run has columns that need it.
        ready: the first time after the rows that gave the scales, if those were not training rows.
    """

    facts: Facts
    usual: Usual | None = None
    ready: datetime.datetime | None = None


class _SavedStock(Record):
    facts: Document
    usual: Usual | None
    ready: datetime.datetime | None


class SavedScales(Record):
    typical: str
    volatility: float
    stocks: dict[str, _SavedStock]
    recent: Recent | None


@dataclass(frozen=True)
class Scales:
    """A run's stocks. All are put on the scale of one of them, from which the env's settings derive.

    Attributes:
        typical: the symbol of that one.
        volatility: the standard deviation of its daily log return.
        stocks: by symbol.
        recent: None if the run observes none of those columns.
    """

    typical: str
    volatility: float
    stocks: dict[str, Stock]
    recent: Recent | None = None

    @classmethod
    def unmeasured(cls, facts: Facts) -> Self:
        """For a run of format 1, whose one stock has no name and no known volatility."""
        return cls("", 0.0, {"": Stock(facts)})

    def saved(self) -> SavedScales:
        stocks = {
            symbol: _SavedStock(facts=stock.facts.to_dict(), usual=stock.usual, ready=stock.ready)
            for symbol, stock in self.stocks.items()
        }
        return SavedScales(
            typical=self.typical, volatility=self.volatility, stocks=stocks, recent=self.recent
        )

    @classmethod
    def from_saved(cls, saved: SavedScales) -> Self:
        stocks = {
            symbol: Stock(Facts.from_dict(stock.facts), stock.usual, stock.ready)
            for symbol, stock in saved.stocks.items()
        }
        return cls(saved.typical, saved.volatility, stocks, saved.recent)
