"""The clean bars that a run's `[data]` table stands for. pandas loads on first use."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ... import preprocessing
from .settings import DataConfig

if TYPE_CHECKING:
    import pandas as pd

    from ...preprocessing.calendar import Calendar
    from ...preprocessing.sentiment import SentimentDictionary


@dataclass(frozen=True, eq=False)
class Dataset:
    """Clean bars, stamped by their start on the market's clock, with whatever else the features draw on.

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

    bars: pd.DataFrame
    report: pd.DataFrame
    sha256: str
    calendar: Calendar  # of the file as it was stamped
    spans: tuple[slice, slice, slice]  # training, validation and test rows
    yields: pd.DataFrame | None = None  # on the bars' index, as last known
    news: pd.Series | None = None  # headlines by their own dates
    labelled: pd.DataFrame | None = None  # `text`, `label` and `category`
    dictionary: SentimentDictionary | None = None
    stale: str | None = None  # why the last bar has no implied volatility, if it has none

    @property
    def intraday(self) -> bool:
        return self.calendar.intraday

    def split_at(self, row: int) -> int:
        """The first row of the session that holds `row`."""
        firsts = _session_starts(self.bars, self.calendar)
        return int(firsts[np.searchsorted(firsts, row, side="right") - 1])


def load_dataset(config: DataConfig, trained: Calendar | None = None, *, as_stamped: bool = False) -> Dataset:
    """Read, clean, join and split the files of `config`.

    Args:
        trained: the calendar of the run that these are new prices for. None reads one from the training rows.
        as_stamped: keep the file's stamps, and annualise by counting them, as runs of format 1 do.
    """
    from ...preprocessing.cleaning.report import combine
    from . import side_files, signal_files
    from .bars import read_bars

    paths = config.paths()
    bars, report, calendar = read_bars(paths["file"], config, trained, as_stamped)
    found = [report]
    stale = yields = news = labelled = dictionary = None
    if path := paths.get("implied_volatility"):
        bars, report, stale = side_files.with_implied_volatility(bars, path, config)
        found.append(report)
    if path := paths.get("yields"):
        yields, report = side_files.read_yields(bars, path, config)
        found.append(report)
    if path := paths.get("news"):
        news, report = side_files.read_news(bars, path, config)
        found.append(report)
    if path := paths.get("labelled"):
        labelled = side_files.read_labelled(path, config)
    if path := paths.get("dictionary"):
        dictionary = preprocessing.SentimentDictionary.loughran_mcdonald(path)
    if config.has_signals:
        files = signal_files.read_signal_files(config)
        symbol = config.symbol if isinstance(config.symbol, str) else paths["file"].stem
        bars, report = signal_files.with_signals(bars, calendar, files, config, symbol)
        found.append(report)
    spans = _spans(bars, calendar, config.split)
    return Dataset(
        bars, combine(found), _sha256(paths), calendar, spans, yields, news, labelled, dictionary, stale
    )


def _session_starts(bars: pd.DataFrame, calendar: Calendar) -> np.ndarray:
    """The first row of each session."""
    from ...preprocessing.clock import times_of

    return np.flatnonzero(~calendar.plain.session_dates(times_of(bars)).duplicated())


def _spans(bars: pd.DataFrame, calendar: Calendar, shares: tuple[float, ...]) -> tuple[slice, slice, slice]:
    if not calendar.intraday:
        return preprocessing.spans(len(bars), shares)
    firsts = _session_starts(bars, calendar).tolist()
    try:
        days = preprocessing.spans(len(firsts), shares)
    except ValueError as error:
        raise ValueError(
            f"intraday bars are split by whole days, and there are {len(firsts)}: {error}"
        ) from None
    edges = [*firsts, len(bars)]
    train, validation, test = (slice(edges[span.start], edges[span.stop]) for span in days)
    return train, validation, test


def _sha256(paths: dict[str, Path]) -> str:
    """One file's own hash, or for several the hash of their fields and hashes."""
    digests = {}
    for name, path in paths.items():
        with path.open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    listing = "\n".join(f"{name} {digest}" for name, digest in digests.items())
    return digests["file"] if len(digests) == 1 else hashlib.sha256(listing.encode()).hexdigest()
