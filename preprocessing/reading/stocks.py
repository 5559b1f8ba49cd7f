"""``read_stocks``: the bars of every stock in some files and folders, by symbol."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from .cells import listing
from .keywords import release_text
from .prices import price_readers
from .symbols import symbol_key

_ENDINGS = re.compile(r"(\.(csv|tsv|txt|dat|xlsx?|xlsm|xlsb|ods|parquet|pq|gz|bz2|xz|zst|zip|tar))+$", re.I)
_NO_DATA = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|(readme|licen[cs]e)\b.*|.*\.md", re.I)
"""Hidden files, those that Excel and Windows leave behind, and a folder's own documents."""
SHOWN_FAULTS = 10

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class StockBars:
    """What ``read_stocks`` found.

    Attributes:
        bars: each stock's, as ``read_prices`` gives them, in the order of their symbols.
        origins: for messages, each stock's file, with its symbol if the file holds several.
        files: every file that was read.
        unread: the names of the files, folders, stocks and columns of a wide table that were not.
    """

    bars: dict[str, pd.DataFrame]
    origins: dict[str, str]
    files: list[Path]
    unread: list[str]


class _Piece(NamedTuple):
    """One stock's rows of one file."""

    symbol: str
    origin: str
    bars: pd.DataFrame


def read_stocks(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    only: Collection[str] = (),
    skip: Collection[str] = (),
    **keywords: Any,
) -> StockBars:
    """Read every stock of a folder, of several files, or of a table with rows or columns for each.

    A stock is named by its symbol column, its column in a wide table, or else its file. One that is in
    several files is joined, unless they overlap. A folder's hidden files, READMEs and subfolders are listed
    as ``unread``. Any other file that cannot be read raises ``ValueError``, which names all such files.

    Args:
        paths: files or folders.
        only: the symbols to read, in any letter case; by default all.
        skip: symbols or names of files to leave unread.
        keywords: those of ``read_prices``, for every file.
    """
    given = [paths] if isinstance(paths, str | PathLike) else paths
    files, unread = _files_in([Path(path).expanduser() for path in given])
    if len(files) > 1 and isinstance(keywords.get("symbol"), str):
        only = [keywords.pop("symbol")]
    choice = _Choice(only, skip)
    pieces: defaultdict[str, list[_Piece]] = defaultdict(list)
    read = []
    faults = []
    for file in files:
        if choice.skips(file.name):
            continue
        try:
            for piece in _pieces(file, keywords, choice):
                pieces[symbol_key(piece.symbol)].append(piece)
        except ValueError as error:
            faults.append(str(error))
        read.append(file)
    release_text()
    _refuse_all(faults, "To leave a file out, name it in skip (data.skip in a run)" if len(files) > 1 else "")
    choice.check_all_found()
    if not pieces:
        raise ValueError("only and skip leave no stock to read")
    stocks = [_joined(pieces[key]) for key in sorted(pieces)]
    bars = {stock.symbol: stock.bars for stock in stocks}
    return StockBars(bars, {stock.symbol: stock.origin for stock in stocks}, read, unread + choice.skipped)


def each_stock(origins: Mapping[str, str], work: Callable[[str], T]) -> dict[str, T]:
    """``work(symbol)`` for each stock. Any ``ValueError`` is raised at the end, after that stock's origin."""
    results = {}
    faults = []
    for symbol, origin in origins.items():
        try:
            results[symbol] = work(symbol)
        except ValueError as error:
            faults.append(f"{origin}: {error}")
    _refuse_all(faults)
    return results


def _refuse_all(faults: Sequence[str], hint: str = "") -> None:
    """Raise one ``ValueError`` for any faults, so that a folder is not mended one run at a time."""
    if not faults:
        return
    lines = list(faults[:SHOWN_FAULTS])
    if len(faults) > SHOWN_FAULTS:
        lines.append(f"and {len(faults) - SHOWN_FAULTS} more")
    raise ValueError("\n".join([*lines, hint]).rstrip())


def symbol_of(file: Path) -> str:
    """`BRK.B` for `BRK.B.csv.gz`."""
    return _ENDINGS.sub("", file.name) or file.name


class _Choice:
    """The user's ``only`` and ``skip``, and which names they have met."""

    def __init__(self, only: Collection[str], skip: Collection[str]) -> None:
        self._only = {symbol_key(name): name for name in only}
        self._skip = {symbol_key(name): name for name in skip}
        self._met: dict[str, str] = {}
        self.skipped: list[str] = []

    def skips(self, name: str) -> bool:
        self._met[symbol_key(name)] = name
        if symbol_key(name) in self._skip and name not in self.skipped:
            self.skipped.append(name)
        return symbol_key(name) in self._skip

    def wants(self, symbol: str) -> bool:
        return not self.skips(symbol) and (not self._only or symbol_key(symbol) in self._only)

    def check_all_found(self) -> None:
        for keyword, names in (("only", self._only), ("skip", self._skip)):
            for key in sorted(names.keys() - self._met.keys()):
                met = listing(self._met.values())
                raise ValueError(f"{keyword} names {names[key]!r}, which is not among {met}")


def _files_in(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The files to read, and the names of all else in the folders."""
    files = []
    unread = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        entries = sorted(path.iterdir())
        others = {entry for entry in entries if entry.is_dir() or _NO_DATA.fullmatch(entry.name)}
        if len(others) == len(entries):
            raise ValueError(f"{path} holds no price file; files in its subfolders are not read")
        files += [entry for entry in entries if entry not in others]
        unread += [f"{entry.name}/" if entry.is_dir() else entry.name for entry in sorted(others)]
    return files, unread


def _pieces(file: Path, keywords: dict[str, Any], choice: _Choice) -> Iterator[_Piece]:
    if choice.skips(symbol_of(file)):
        return
    readers = price_readers(file, **keywords)
    for name, read in readers.items():
        symbol = name or symbol_of(file)
        origin = f"{file}, {symbol}" if len(readers) > 1 else str(file)
        if read is None:
            if not choice.skips(symbol):
                choice.skipped.append(f"{symbol} (no stock's prices)")
        elif choice.wants(symbol):
            try:
                yield _Piece(symbol, origin, read())
            except ValueError as error:
                raise ValueError(f"{origin}: {error}") from error


def _joined(pieces: list[_Piece]) -> _Piece:
    """One stock's pieces, such as a file for each year, as one series."""
    if len(pieces) == 1:
        return pieces[0]
    pieces = sorted(pieces, key=lambda piece: piece.bars.index[0])
    first = pieces[0]
    for earlier, later in pairwise(pieces):
        twice = f"{first.symbol} is in both {earlier.origin} and {later.origin}"
        if later.bars.index[0] <= earlier.bars.index[-1]:
            raise ValueError(f"{twice}, whose dates overlap; give it once")
        if list(earlier.bars.columns) != list(later.bars.columns):
            raise ValueError(f"{twice}, which have different columns; join them in one file")
        if earlier.bars.attrs.get("timezone") != later.bars.attrs.get("timezone"):
            raise ValueError(f"{twice}, which are on different clocks; give the market's as timezone")
    bars = pd.concat([piece.bars for piece in pieces])
    bars.attrs = {key: value for key, value in first.bars.attrs.items() if key == "timezone"}
    for piece in pieces:
        for problem, count in piece.bars.attrs.get("dropped", {}).items():
            counts = bars.attrs.setdefault("dropped", {})
            counts[problem] = counts.get(problem, 0) + count
            times = bars.attrs.setdefault("dropped_times", {})
            times[problem] = f"{times.get(problem, '')} {piece.bars.attrs['dropped_times'][problem]}"
    return _Piece(first.symbol, f"{first.origin} and {len(pieces) - 1} more", bars)
