"""A desk's positions in listed options, as brokers and spreadsheets save them.

Price tables pass over rows with no date, as titles or notes. Here such a row may be a position, so every row
below the header is read, and one that cannot be understood is refused.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..reading.blocks import to_numbers
from ..reading.cells import extract, refuse
from ..reading.files import read_grids
from ..reading.grid import Cells, Grid
from ..reading.keywords import FileKeywords, reader
from ..reading.layout import Block
from ..reading.names import Names, aliases
from ..reading.stamps import read_times

MAX_ROWS = 10_000
SHARES = "shares"
"""The `kind` of a row that holds the underlying itself."""

_COLUMNS = {
    "kind": "kind, right, put call, call put, cp, pc, cp flag, option type, type",
    "strike": "strike, exercise",
    "expiry": "expiry, expiration, expiry date, expiration date, exp date, exp, exdate, maturity",
    "days": "trading days, days",
    "quantity": "quantity, qty, position, pos, net position, contracts, lots",
    "multiplier": "multiplier, mult, contract multiplier, contract size",
    "volatility": "implied volatility, implied vol, impl vol, impl volatility, iv, volatility",
    "side": "side, long short, buy sell, direction",
    "underlying": "underlying, underlying symbol, root, ticker",
    "symbol": "option symbol, contract symbol, symbol, contract",
}
"""What a file may call each column. Earlier names win."""
_KINDS = {"c": "call", "call": "call", "calls": "call", "p": "put", "put": "put", "puts": "put"}
_SIDES = {"long": 1, "buy": 1, "bought": 1, "l": 1, "b": 1, "short": -1, "sell": -1, "sold": -1, "s": -1}
_ROOT = r"^\W*(?P<root>\pL*)"
_LISTED_SYMBOL = r"(?P<expiry>\d{6})(?P<kind>[CP])(?P<strike>\d{8})$"
_STRIKE_UNIT = 1000
"""A symbol such as SPY240614P00500000 has its strike in thousandths."""
_TOTAL = r"(?i)^(?:grand |sub|account )?(?:total|sum)s?\b"
_HEADING_ROWS = 50
_MOST_AS_SHARE = 3.0
"""Volatilities that are mostly above it are in percent."""


@reader(FileKeywords)
def read_position_rows(path: Path, keywords: FileKeywords) -> pd.DataFrame:
    """Read a table with a row for each position in one underlying.

    The rows are indexed by line. They have ``kind`` (call, put or shares) and ``quantity``, negative when
    short. Options also have ``strike``, and ``expiry`` or trading ``days``, and any ``multiplier`` and
    ``volatility``. What a row leaves out is NaN.

    Args:
        path: any file that ``read_table`` takes.
        {keywords}
    """
    sheets = [_positions_in(grid) for grid in read_grids(path, keywords.sep, keywords.encoding)]
    blocks = [block for block in sheets if block]
    if len(blocks) != 1:
        raise ValueError(f"one table with a column 'quantity' is needed, and the file has {len(blocks)}")
    (block,) = blocks
    cells = block.cells
    _check_one_underlying(block)
    figures = [
        name for name in ("strike", "days", "quantity", "multiplier", "volatility") if name in cells.names
    ]
    rows = to_numbers(block, cells.select(figures), keywords)
    terms = _written_terms(block)
    if "strike" not in rows:
        rows["strike"] = pd.to_numeric(terms["strike"].replace("", None)) / _STRIKE_UNIT
    if "expiry" in terms and (is_dated := terms["expiry"] != "").any():
        stamps = read_times(terms.loc[is_dated, "expiry"], keywords).stamps
        rows["expiry"] = pd.Series(stamps.date, rows.index[is_dated])
    if "expiry" in terms:
        rows = rows.drop(columns="days", errors="ignore")  # a broker's are calendar days

    kind = terms["kind"].str.lower().map(_KINDS)
    has_no_terms = rows.filter(["strike", "expiry", "days"]).isna().all(axis=1)
    rows["kind"] = kind.mask(kind.isna() & has_no_terms, SHARES)
    refuse(terms["kind"], rows["kind"].isna().to_numpy(), "is neither a call nor a put")
    refuse(cells.column("quantity"), rows["quantity"].isna().to_numpy(), "is not a number")
    if "side" in cells.names:
        rows["quantity"] = _signed(rows["quantity"], cells.column("side"))
    if "volatility" in rows:
        is_marked = cells.column("volatility").str.contains("%").to_numpy(bool)
        in_percent = is_marked | (rows["volatility"].where(~is_marked).median() > _MOST_AS_SHARE)
        rows["volatility"] = rows["volatility"].to_numpy() / np.where(in_percent, 100, 1)
    return rows


def _positions_in(grid: Grid) -> Block | None:
    """The rows below the first that names a quantity, less totals and notes, with the `_COLUMNS`' names."""
    top = grid.cells.rows(slice(_HEADING_ROWS)).to_lists()
    line = next((line for line, row in enumerate(top, 1) if _is_header(row)), None)
    if line is None:
        return None
    labels = top[line - 1]
    body = grid.cells.rows(slice(line, None))
    if len(body) > MAX_ROWS:
        raise ValueError(f"it has {len(body):,} rows, past the limit of {MAX_ROWS:,} positions")
    places = {term: place for term in _COLUMNS if (place := _place(labels, term)) is not None}
    cells = replace(body.columns(list(places.values())), names=list(places))
    is_position = cells.filled.sum(axis=1) > 1
    is_position &= _names_a_contract(cells) | ~body.matches(_TOTAL).any(axis=1)
    is_position &= (cells.column("quantity") != labels[places["quantity"]]).to_numpy(bool)  # a header again
    cells = cells.rows(is_position)
    if grid.fields is not None:
        for long_line in cells.lines[grid.fields[cells.lines - 1] > grid.fields[line - 1]]:
            raise ValueError(f"line {long_line} has more fields than the header on line {line}")
    return Block(cells, grid.sheet, grid.sep, dated=False) if len(cells) else None


def _names_a_contract(cells: Cells) -> np.ndarray:
    if "strike" in cells.names:
        return cells.select(["strike"]).matches(r"\d")[:, 0]
    return cells.matches(_LISTED_SYMBOL).sum(axis=1) > 0


def _is_header(row: list[str]) -> bool:
    return _place(row, "quantity") is not None and sum(_place(row, term) is not None for term in _COLUMNS) > 1


def _place(labels: list[str], term: str) -> int | None:
    """Which of a header's columns holds a term."""
    bare = [label.replace("%", " ") for label in labels]
    found = Names(bare).best(aliases(_COLUMNS[term]))
    if len(found) > 1:
        raise ValueError(f"both {found[0]!r} and {found[1]!r} may be the {term}")
    return bare.index(found[0]) if found else None


def _written_terms(block: Block) -> pd.DataFrame:
    """The kind, the strike and any expiry as text: from their own columns, or else from listed symbols."""
    cells = block.cells
    terms = {}
    if "symbol" in cells.names and "strike" not in cells.names:
        parts = extract(cells.column("symbol"), _LISTED_SYMBOL)
        if parts["strike"].notna().any():
            has_digits = cells.column("symbol").str.contains(r"\d{4}")
            is_garbled = (has_digits & parts["strike"].isna()).to_numpy(bool)
            refuse(cells.column("symbol"), is_garbled, "is not a symbol such as SPY240614P00500000")
            terms = {"kind": parts["kind"], "strike": parts["strike"], "expiry": "20" + parts["expiry"]}
    terms |= {name: cells.column(name) for name in ("kind", "strike", "expiry") if name in cells.names}
    for term in ("kind", "strike") if "days" in cells.names else ("kind", "strike", "expiry"):
        if term not in terms:
            raise ValueError(f"it has no column for the {term}; name one {term!r}")
    return pd.DataFrame(terms).fillna("")


def _signed(quantity: pd.Series, side: pd.Series) -> pd.Series:
    """A row with no side keeps its own sign."""
    sign = side.str.lower().map(_SIDES).astype(float)
    is_doubtful = (sign.isna() & (side != "")) | ((sign > 0) & (quantity < 0))
    refuse(side, is_doubtful.to_numpy(bool), "must be long or short, and agree with the quantity")
    return (sign * quantity.abs()).fillna(quantity)


def _check_one_underlying(block: Block) -> None:
    name = "underlying" if "underlying" in block.cells.names else "symbol"
    if name not in block.cells.names:
        return
    roots = extract(block.cells.column(name), _ROOT)["root"].str.upper()
    found = roots[roots != ""].dropna().unique()
    if len(found) > 1:
        raise ValueError(f"it holds positions on {found[0]} and on {found[1]}; give one underlying's")
