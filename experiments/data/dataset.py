"""The clean bars that a run's `[data]` table stands for. pandas loads on first use."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from .settings import DataConfig

if TYPE_CHECKING:
    import pandas as pd

    from ...preprocessing.calendar import Calendar
    from ...preprocessing.sentiment import SentimentDictionary
    from .bars import CleanBars
    from .side_files import SideTables
    from .signal_files import SignalFile
    from .timeline import Spans, Timeline


@dataclass(frozen=True, eq=False)
class Dataset:
    """One stock's clean bars, stamped by their start on the market's clock, and all else that features use.

    | Column of `bars` | Meaning |
    |---|---|
    | `price`, `close` | the adjusted close where there is one |
    | `quoted_price` | with an adjusted close: the close as it was quoted |
    | `open`, `high`, `low`, `volume` | where the file has them; prices are on the basis of `price` |
    | `realised_volatility` | trailing and annualised; NaN while warming up |
    | `implied_volatility` | where given: a decimal, as last known at the bar's end |
    | `signal:NAME` | each of the user's own columns, as last known; NaN with no recent value |
    | `broken` | no episode may span this row |
    """

    symbol: str
    bars: pd.DataFrame
    report: pd.DataFrame
    sha256: str  # of all the run's files
    calendar: Calendar  # of the file as it was stamped
    spans: Spans  # rows of `bars`, which may be none for a stock that is one of many
    yields: pd.DataFrame | None = None  # on the bars' index, as last known
    news: pd.Series | None = None  # headlines by their own dates
    labelled: pd.DataFrame | None = None  # `text`, `label` and `category`
    dictionary: SentimentDictionary | None = None
    stale: str | None = None  # why the last bar has no implied volatility, if it has none

    @property
    def intraday(self) -> bool:
        return self.calendar.intraday


@dataclass(frozen=True, eq=False)
class Stocks:
    """One stock or many, split at the same dates.

    Attributes:
        datasets: by symbol.
        origins: for messages, each stock's file.
        timeline: the times of all their bars.
        spans: of the timeline.
        notes: on what was not read, or looks repeated.
    """

    datasets: dict[str, Dataset]
    origins: dict[str, str]
    timeline: Timeline
    spans: Spans
    notes: list[str]

    @property
    def first(self) -> Dataset:
        """A stock to ask for what all share, such as the market's hours."""
        return next(iter(self.datasets.values()))

    @property
    def report(self) -> pd.DataFrame:
        """All the findings. Among several stocks, each row's day follows its symbol, as `keep` takes it."""
        from ...preprocessing.cleaning.report import combine, label

        if len(self.datasets) == 1:
            return self.first.report
        reports = []
        for symbol, dataset in self.datasets.items():
            days = dataset.report["row"].map(label, na_action="ignore").fillna("")
            reports.append(dataset.report.assign(row=[f"{symbol} {day}".strip() for day in days]))
        return combine(reports)

    def named(self, symbol: str) -> Stocks:
        """The only stock, under this symbol."""
        origin = self.origins[self.first.symbol]
        return replace(self, datasets={symbol: replace(self.first, symbol=symbol)}, origins={symbol: origin})

    def split(self, spans: Sequence[slice]) -> Stocks:
        """The same stocks with these training, validation and test spans of the timeline."""
        training, validation, test = spans
        datasets = {
            symbol: replace(dataset, spans=self.timeline.rows_in(spans, dataset.bars))
            for symbol, dataset in self.datasets.items()
        }
        return replace(self, datasets=datasets, spans=(training, validation, test))


def load_stocks(config: DataConfig, trained: Calendar | None = None, *, as_stamped: bool = False) -> Stocks:
    """Read, clean, join and split the files of `config`.

    Args:
        trained: the calendar of the run that these are new prices for. None reads one from the training rows.
        as_stamped: keep the file's stamps, and annualise by counting them, as runs of format 1 do.
    """
    from .bars import clean_bars, read_files
    from .side_files import read_side_tables
    from .signal_files import read_signal_files
    from .timeline import Timeline, split

    read, notes = read_files(config)
    clean = clean_bars(read, config, trained, as_stamped)
    side = read_side_tables(config)
    signals = read_signal_files(config, list(clean))
    joined = [_with_side_files(symbol, own, config, side, signals) for symbol, own in clean.items()]
    sha256 = _sha256(config, read.files)
    datasets = {dataset.symbol: replace(dataset, sha256=sha256) for dataset in joined}
    timeline = Timeline.of([dataset.bars for dataset in datasets.values()])
    spans = split(timeline, next(iter(clean.values())).calendar, config.split)
    return Stocks(datasets, read.origins, timeline, spans, notes).split(spans)


def load_dataset(config: DataConfig) -> Dataset:
    """`load_stocks`, for files that hold one stock."""
    stocks = load_stocks(config)
    if len(stocks.datasets) > 1:
        raise ValueError(f"the data holds {len(stocks.datasets)} stocks; name one in data.only")
    return stocks.first


def _with_side_files(
    symbol: str, clean: CleanBars, config: DataConfig, side: SideTables, signals: list[SignalFile]
) -> Dataset:
    """A stock's dataset, not yet hashed or split."""
    from ...preprocessing.cleaning.report import combine
    from . import side_files, signal_files

    bars, report, calendar = clean
    found = [report]
    stale = yields = news = None
    if side.implied_volatility is not None:
        path = config.paths()["implied_volatility"]
        bars, report, stale = side_files.with_implied_volatility(bars, side.implied_volatility, path)
        found.append(report)
    if side.yields is not None:
        yields, report = side_files.known_yields(bars, side.yields)
        found.append(report)
    if side.news is not None:
        news, report = side_files.headlines(bars, side.news)
        found.append(report)
    if config.has_signals:
        bars, report = signal_files.with_signals(bars, calendar, signals, config, symbol)
        found.append(report)
    spans = (slice(0, len(bars)), slice(0, 0), slice(0, 0))
    return Dataset(
        symbol, bars, combine(found), "", calendar, spans, yields, news, side.labelled, side.dictionary, stale
    )


def _sha256(config: DataConfig, prices: list[Path]) -> str:
    """One file's own hash, or for several the hash of their fields and hashes."""
    paths = {"file": prices[0]}
    if len(prices) > 1:  # their names are the stocks' symbols
        paths = {f"file {place} {path.name}": path for place, path in enumerate(prices)}
    paths |= {key: path for key, path in config.paths().items() if key.split()[0] != "file"}
    digests = {}
    for name, path in paths.items():
        with path.open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    listing = "\n".join(f"{name} {digest}" for name, digest in digests.items())
    return digests["file"] if len(digests) == 1 else hashlib.sha256(listing.encode()).hexdigest()
