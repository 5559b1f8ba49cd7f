"""The one table of a file that the keywords ask for."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from .cells import listing, quoted
from .files import read_grids
from .grid import Cells
from .headings import UNNAMED
from .keywords import FileKeywords
from .layout import Block, find_blocks
from .numerals import decimal_mark, parse_numbers

_SHOWN_TABLES = 6


def load_block(path: Path, keywords: FileKeywords) -> Block:
    """The chosen table of the file at ``path``, as text. Notes beside a single dated table need no choice."""
    header = keywords.header
    given_names = ()
    if isinstance(header, tuple):
        given_names = header
        header = False
    blocks = []
    for grid in read_grids(path, keywords.sep, keywords.encoding):
        blocks += find_blocks(grid, header)
    block = _chosen(blocks, keywords.table)

    renamed = {f"{UNNAMED}{number}": name for number, name in enumerate(given_names, start=1)}
    names = [renamed.get(name, name) for name in block.cells.names]
    if len(set(names)) < len(names):
        raise ValueError(f"columns share a name among {listing(names)}; check header=")
    return replace(block, cells=replace(block.cells, names=names))


def to_numbers(block: Block, cells: Cells, keywords: FileKeywords) -> pd.DataFrame:
    """``cells``, a part of ``block``, as floats by line. The whole block is evidence of the decimal mark."""
    if not cells.width:
        return pd.DataFrame(index=pd.Index(cells.lines))
    decimal = keywords.decimal or decimal_mark(block.cells.sample.text, block.sep)
    return parse_numbers(cells, decimal, keywords.missing)


def _chosen(blocks: list[Block], table: int | str | None) -> Block:
    if not blocks:
        raise ValueError("the file has no rows of data")
    fitting = _fitting(blocks, table)
    if len(fitting) == 1:
        return fitting[0]
    choices = []
    for position, block in enumerate(blocks[:_SHOWN_TABLES]):
        lines = block.cells.lines
        choices.append(f"table={position} (lines {lines[0]}-{lines[-1]}, {quoted(block.title)})")
    raise ValueError(f"choose a table: pass {' or '.join(choices)}")


def _fitting(blocks: list[Block], table: int | str | None) -> list[Block]:
    if table is None:
        return [block for block in blocks if block.dated] or blocks
    wanted = str(table).lower()
    exact = [block for position, block in enumerate(blocks) if wanted in (str(position), block.title.lower())]
    if exact or isinstance(table, int):
        return exact
    return [block for block in blocks if wanted in block.title.lower()]
