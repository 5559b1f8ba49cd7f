"""The files of a source: which there are, what each holds, and which belong together."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from ..reading.cells import listing
from . import databento, lean, lobster
from .events import MAX_EVENTS, Events, Feed, gathered
from .keywords import BookKeywords
from .quotes import merged
from .tables import Table, read_named_table
from .text import Text, peek

_DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".dbn", ".zip", ".parquet", ".xlsx", ".gz", ".zst", ".bz2", ".xz"}
_NOT_DATA = re.compile(r"^[._~]|read_?me|licen[sc]e|symbology", re.IGNORECASE)
_COMPANIONS = {"message": "orderbook", "quote": "trade"}
"""The word in the name of a leading file, and the word in that of the file that goes with it."""
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0\d|1[0-2])[-_.]?([0-3]\d)(?!\d)")
_LOBSTER_NAME = re.compile(r"([A-Z][A-Z.]*)_\d{4}-\d\d-\d\d_")
_ESTIMATE_MARGIN = 1.1
"""How far past the limit an estimate from the files' first lines must be to refuse them unread."""


class Source:
    """One file of events, and the book file or the file of trades that goes with it."""

    def __init__(self, leading: Path, companion: Path | None, keywords: BookKeywords, asked: Path) -> None:
        self._asked = asked
        self.paths = [leading] if companion is None else [leading, companion]
        self._keywords = keywords
        self._texts = []
        for path in self.paths:
            with self._naming(path):
                self._texts.append(peek(path, keywords.sep))

    @property
    def lines(self) -> int:
        """About how many lines of events there are."""
        counted = self._texts[:1] if lobster.is_messages(self._texts[0]) else self._texts
        return sum(text.lines for text in counted)

    def read(self) -> Feed:
        """The events of both files."""
        leading = self._texts[0]
        with self._naming(leading.path):
            midnight = _midnight(leading.path)
            if databento.is_databento(leading):
                return databento.read_databento(leading, self._keywords)
        if lobster.is_messages(leading):
            return self._lobster(midnight)
        return self._quotes_and_trades(midnight)

    def _lobster(self, midnight: int) -> Feed:
        messages, *books = self._texts
        with self._naming(messages.path):
            feed = lobster.read_messages(messages, midnight, has_book=bool(books))
        for book in books:
            with self._naming(book.path):
                lobster.with_book(feed, book)
        feed.symbol = _symbol_in_name(messages.path)
        return feed

    def _quotes_and_trades(self, midnight: int) -> Feed:
        feed = Feed(Events.of([], []), levels=1)
        tables = []
        for text in self._texts:
            with self._naming(text.path):
                tables.append(self._table(text, midnight, feed.left_out))
        quotes = tables[0]
        trades = tables[-1]
        with self._naming(self.paths[0]):
            if not (quotes.has_quotes and trades.has_trades):
                raise ValueError(
                    "best quotes and trades are both needed: in one table, or in two files whose names "
                    "differ only in the words 'quote' and 'trade'"
                )
            if quotes.symbol and trades.symbol and quotes.symbol != trades.symbol:
                raise ValueError(f"the quotes are of {quotes.symbol!r}, but the trades of {trades.symbol!r}")
            if trades is not quotes and (quotes.has_trades or trades.has_quotes):
                raise ValueError(f"it and {self.paths[1].name} both hold quotes, or both trades")
        feed.events = quotes.events if trades is quotes else merged(quotes.events, trades.events)
        feed.symbol = quotes.symbol
        if lean.is_quotes(self._texts[0]):
            feed.regular_hours = lean.REGULAR_HOURS
        return feed

    def _table(self, text: Text, midnight: int, left_out: Counter[str]) -> Table:
        if lean.is_quotes(text):
            quotes = gathered(lean.quote_batches(text, midnight, left_out))
            return Table(quotes, has_quotes=True, has_trades=False, symbol=None)
        if lean.is_trades(text):
            trades = gathered(lean.trade_batches(text, midnight, left_out))
            return Table(trades, has_quotes=False, has_trades=True, symbol=None)
        return read_named_table(text.path, midnight, self._keywords)

    @contextmanager
    def _naming(self, path: Path) -> Iterator[None]:
        """Put a file's name before any refusal, unless it is the path that was asked for."""
        try:
            yield
        except ValueError as error:
            if path == self._asked:
                raise
            raise ValueError(f"{path.name}: {error}") from error


def find_sources(path: Path, keywords: BookKeywords) -> list[Source]:
    """The sources in a folder, or the one that a file is part of. Too many events are refused unread."""
    sources = [Source(*pair, keywords, path) for pair in _pairs(path, keywords.symbol)]
    lines = sum(source.lines for source in sources)
    if lines > MAX_EVENTS * _ESTIMATE_MARGIN:
        raise ValueError(f"about {lines:,} events are past the limit of {MAX_EVENTS:,}; use fewer days")
    return sources


def _pairs(path: Path, symbol: str | None) -> list[tuple[Path, Path | None]]:
    if not path.exists():
        raise ValueError("no such file or folder")
    folder = path if path.is_dir() else path.parent
    files = sorted(each for each in folder.iterdir() if each == path or _is_data(each))
    by_name = {_bare_name(file): file for file in files}
    pairs = {file: by_name.get(_companion_name(file)) for file in files}
    companions = set(pairs.values())
    found = [(file, companion) for file, companion in pairs.items() if file not in companions]
    if not path.is_dir():
        return [pair for pair in found if path in pair]

    found = [pair for pair in found if not _is_beside_messages(pair[0], files)]
    symbols = sorted({name for file, _ in found if (name := _symbol_in_name(file))})
    if symbol is None and len(symbols) > 1:
        raise ValueError(f"it holds several instruments; pass symbol= with one of {listing(symbols)}")
    found = [pair for pair in found if symbol is None or _symbol_in_name(pair[0]) in (None, symbol)]
    if not found:
        inner = sorted(each.name for each in folder.iterdir() if each.is_dir())
        advice = f"; name one of its folders, {listing(inner)}" if inner else ""
        raise ValueError(f"it holds no files of quotes, trades or orders{advice}")
    return found


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in _DATA_SUFFIXES and not _NOT_DATA.search(path.name) and path.is_file()


def _is_beside_messages(path: Path, files: list[Path]) -> bool:
    """Whether a file is some other view of a LOBSTER day whose messages are there too."""
    day = _LOBSTER_NAME.match(path.name)
    if not day or "message" in path.name:
        return False
    return any(file.name.startswith(day[0]) and "message" in file.name for file in files)


def _bare_name(path: Path) -> str:
    """A file's name in lower case, without the suffixes of its format and packing."""
    while path.suffix.lower() in _DATA_SUFFIXES:
        path = path.with_suffix("")
    return path.name.lower()


def _companion_name(path: Path) -> str:
    """The bare name that the companion of a leading file has; "" for any other file."""
    name = _bare_name(path)
    for word, other in _COMPANIONS.items():
        if word in name:
            return name.replace(word, other)
    return ""


def _symbol_in_name(path: Path) -> str | None:
    found = _LOBSTER_NAME.match(path.name)
    return found[1] if found else None


def _midnight(path: Path) -> int:
    """The start of the day in a file's name, in nanoseconds; with none, of 1970."""
    found = _DATE_IN_NAME.search(path.name)
    return pd.Timestamp("-".join(found.groups())).as_unit("ns").value if found else 0
