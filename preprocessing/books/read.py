"""``read_book``: a file or a folder of order-book data, as days of events."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..reading.cells import listing
from ..reading.keywords import reader
from .days import Day, cut_into_days
from .events import FINEST, Feed, check_count
from .files import Source, find_sources
from .keywords import BookKeywords
from .units import find_lot, find_tick, in_ticks


@dataclass(frozen=True)
class Book:
    """One instrument's order book over some days.

    Attributes:
        days: in order of time.
        tick: the price step, in currency.
        lot: shares or contracts in a lot.
        left_out: what the files held that is not used as it stands, counted by reason.
        files: those that were read.
    """

    days: tuple[Day, ...]
    tick: float
    lot: int
    left_out: dict[str, int]
    files: tuple[Path, ...] = ()


@reader(BookKeywords)
def read_book(path: Path, keywords: BookKeywords) -> Book:
    """Read LOBSTER's, Databento's or Lean's files, or ordinary tables of best quotes and trades.

    A damaged row, or one out of order, raises ``ValueError`` with its file and line.

    Args:
        path: a folder of days, or one file, whose book file or file of trades is found by its name.
            Files may be packed.
        {keywords}
    """
    sources = find_sources(path, keywords)
    feeds = _feeds(sources, keywords)
    tick = find_tick([feed.events for feed in feeds], keywords.tick)
    lot = keywords.lot or find_lot([feed.events for feed in feeds])

    days: list[tuple[Day, Path]] = []
    left_out: Counter[str] = Counter()
    for source in sources:
        feed = feeds.pop(0)  # so that no file's events are held twice
        feed.events, moved = in_ticks(feed.events, tick)
        feed.left_out["orders and quotes between ticks, moved outwards"] += moved
        days += [(day, source.paths[0]) for day in cut_into_days(feed, keywords.hours)]
        left_out += feed.left_out
    if not days:
        within = f"within hours={list(keywords.hours)}" if keywords.hours else "in a regular session"
        raise ValueError(f"nothing trades on the exchange {within}; check hours= and timezone=")
    files = tuple(file for source in sources for file in source.paths)
    return Book(_in_order(days), tick / FINEST, lot, dict(left_out), files)


def _feeds(sources: list[Source], keywords: BookKeywords) -> list[Feed]:
    feeds = []
    count = 0
    for source in sources:
        feeds.append(source.read())
        count += len(feeds[-1].events.time)
        check_count(count)
    if not count:
        raise ValueError(f"no row has symbol={keywords.symbol!r}" if keywords.symbol else "it has no events")
    symbols = sorted({feed.symbol for feed in feeds if feed.symbol})
    if len(symbols) > 1:
        raise ValueError(f"it holds several instruments; pass symbol= with one of {listing(symbols)}")
    return feeds


def _in_order(days: list[tuple[Day, Path]]) -> tuple[Day, ...]:
    days = sorted(days, key=lambda each: each[0].opens)
    for (earlier, earlier_file), (later, later_file) in pairwise(days):
        if later.opens < earlier.closes:
            raise ValueError(
                f"{earlier_file.name} and {later_file.name} both hold {later.date}; keep one of them, or if "
                "they are different days, put each one's date in its name"
            )
    return tuple(day for day, _ in days)
