"""A file's table of option prices, with its columns looked up by their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ..reading.blocks import load_block, to_numbers
from ..reading.cells import listing, refuse
from ..reading.layout import Block
from ..reading.names import SYMBOL, aliases, squashed
from ..reading.stamps import read_times
from .keywords import OptionKeywords

STRIKE = aliases("strike, strikes, exercise, k, 行权价")
DAY = aliases("quote date, data date, trade date, trading date, session, date, as of, quote datetime, 日期")
UNDERLYING = aliases(
    "underlying, underlying close, underlying last, active underlying, stock close, spot, stock, index"
)
_HEADING_LINES = 50


@dataclass(frozen=True)
class Sheet:
    """``labels`` are the columns' names as the file has them, so they repeat where sides are alike."""

    block: Block
    labels: Sequence[str]
    preamble: Sequence[str]
    """The cells above the header."""
    keywords: OptionKeywords

    @classmethod
    def load(cls, path: Path, keywords: OptionKeywords) -> Self:
        block = load_block(path, keywords)
        cells = block.cells
        lines = np.arange(1, cells.lines[0])[-_HEADING_LINES:]
        above = replace(cells, lines=lines).to_lists() if len(lines) else []
        for position, row in reversed(list(enumerate(above))):
            if any(squashed(cell) in STRIKE for cell in row):
                preamble = [cell for earlier in above[:position] for cell in earlier]
                return cls(block, row, preamble, keywords)._of_one_symbol()
        return cls(block, cells.names, (), keywords)._of_one_symbol()

    def every(self, wanted: Sequence[str]) -> list[str]:
        """The columns called by the earliest of ``wanted`` that any is."""
        named = list(zip(self.block.cells.names, map(squashed, self.labels), strict=True))
        for alias in wanted:
            if found := [name for name, label in named if label == alias]:
                return found
        return []

    def find(self, wanted: Sequence[str]) -> str | None:
        return next(iter(self.every(wanted)), None)

    def need(self, wanted: Sequence[str], meaning: str) -> str:
        if name := self.find(wanted):
            return name
        raise ValueError(f"no column gives {meaning} among {listing(self.labels)}; call it {wanted[0]!r}")

    def text(self, name: str) -> pd.Series:
        return self.block.cells.column(name)

    def numbers(self, name: str | None) -> np.ndarray:
        """A column as floats, or NaN for one that the file lacks."""
        if name is None:
            return np.full(len(self.block.cells), np.nan)
        return to_numbers(self.block, self.block.cells.select([name]), self.keywords)[name].to_numpy(float)

    def positive(self, name: str) -> np.ndarray:
        """A column that every row must fill with a number above zero."""
        values = self.numbers(name)
        refuse(self.text(name), ~(values > 0), "is not a number above zero")
        return values

    def days(self, text: pd.Series) -> np.ndarray:
        """Dates, less any time of day."""
        return read_times(text, self.keywords).stamps.normalize().to_numpy("M8[us]")

    @property
    def day_column(self) -> str | None:
        given = self.keywords.date
        return self.block.cells.name_like(given, "date") if isinstance(given, str) else self.find(DAY)

    @property
    def underlying_column(self) -> str | None:
        """Some vendors give the underlying's ticker under the name that others give its price."""
        if self.keywords.close:
            return self.block.cells.name_like(self.keywords.close, "close")
        named = [name for alias in UNDERLYING for name in self.every([alias])]
        return next((name for name in named if not self._is_words(name)), None)

    def _is_words(self, name: str) -> bool:
        return bool(self.block.cells.select([name]).sample.share(r"^\W?\pL")[0] == 1)

    def _of_one_symbol(self) -> Self:
        named = self.every(["underlyingsymbol", "underlying", *SYMBOL])
        name = next(filter(self._is_words, named), None)
        if name is None:
            return self
        symbols = self.text(name)
        found = symbols.unique().tolist()
        if len(found) == 1 or symbols.str.contains(r"\d{4}").all():  # those are the contracts' own symbols
            return self
        if self.keywords.symbol not in found:
            raise ValueError(f"the file holds several underlyings; pass symbol= with one of {listing(found)}")
        rows = self.block.cells.rows((symbols == self.keywords.symbol).to_numpy(bool))
        return replace(self, block=replace(self.block, cells=rows))
