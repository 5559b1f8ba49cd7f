"""Which column of a price file is the close, and which are its open, high, low, adjusted close and volume."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .cells import listing
from .headings import UNNAMED
from .names import ADJ_CLOSE, CLOSE, FIELDS, HIGH, LOW, OPEN, Names, aliases, qualifier, squashed

_RANGE = (OPEN, HIGH, LOW)
_FIELD_NAMES = frozenset().union(*FIELDS.values())
TICKER = re.compile(r"[A-Z]{1,4}|[a-z]")  # C is Citigroup, V is Visa and LOW is Lowe's
_TRADE_PRICE = aliases("price, last, trade, px")
_TRADE_SIZE = aliases("size, qty, quantity, trade size, trade volume, last size, amount")


@dataclass(frozen=True)
class Fields:
    """Where the bars come from."""

    columns: dict[str, str]  # the file's column for each field that it has, in the order of `FIELDS`
    like_trades: bool  # a price and a size, with no open, high or low and nothing called a close
    sized: bool  # whether the volume is called a size or quantity, as only a trade's is


def find_fields(names: Sequence[str], numeric: Sequence[str], close: str | None) -> Fields:
    """The fields of a table.

    Args:
        names: its columns, less those of the time.
        numeric: those of them that hold numbers.
        close: the user's choice among ``names``, or None to tell it from the names.
    """
    tickers = _tickers(numeric)
    meaningful = [name for name in names if name not in tickers]
    close = close or _close_column(meaningful, numeric or names)
    others = Names(name for name in meaningful if name != close)
    beside = _qualifier(close, others)
    is_adjusted = squashed(close) in ADJ_CLOSE
    is_called_close = bool(beside) or squashed(close) in CLOSE

    columns = {}
    for field, wanted in FIELDS.items():
        if field == "close":
            found = [close]
        elif field == "adj_close" and (is_adjusted or not is_called_close):
            found = []  # it would override the user's choice in every return
        elif is_adjusted and wanted in _RANGE:
            found = others.best(wanted, beside) if beside else []  # the plain ones are on another scale
        else:
            found = others.best(wanted, beside) or others.best(wanted)
        if len(found) == 1:
            columns[field] = found[0]

    could_be_trades = squashed(close) in _TRADE_PRICE and columns.keys() <= {"close", "volume"}
    sizes = others.best(_TRADE_SIZE) if could_be_trades and "volume" not in columns else []
    if sizes:
        columns["volume"] = sizes[0]
    return Fields(columns, like_trades=could_be_trades and "volume" in columns, sized=bool(sizes))


def columns_of_symbol(names: Sequence[str], symbol: str) -> list[str]:
    """The closes of ``symbol`` in a wide table: those of ``names`` that are like ``JPM`` or ``Close JPM``."""
    wanted = squashed(symbol)
    return [name for name in names if wanted in (squashed(name), qualifier(name))]


def _tickers(numeric: Sequence[str]) -> set[str]:
    """The columns that are named like fields, but are stocks of a table with a column for each."""
    like_fields = [name for name in numeric if squashed(name) in _FIELD_NAMES]
    doubtful = {name for name in like_fields if TICKER.fullmatch(name)}
    names = Names(like_fields)
    has_worded_close = any(len(name) > 1 for name in names.every(CLOSE + ADJ_CLOSE))
    has_range = all(names.best(wanted) for wanted in _RANGE)
    stranger_count = len(numeric) - len(like_fields)
    is_bar = has_range and stranger_count < len(like_fields)
    is_terse = stranger_count == 0 and all(name.islower() for name in doubtful)  # t,c,v
    if has_worded_close or is_bar or is_terse or any(map(qualifier, numeric)):
        return set()
    return doubtful


def _close_column(meaningful: Sequence[str], numeric: Sequence[str]) -> str:
    names = Names(meaningful)
    found = names.best(CLOSE) or list(filter(qualifier, meaningful)) or names.best(ADJ_CLOSE)
    if not found and len(numeric) == 1:
        lone = squashed(numeric[0])
        is_other_field = len(lone) > 1 and lone in _FIELD_NAMES
        found = [] if is_other_field else numeric
    if len(found) == 1:
        return found[0]
    if all(name.startswith(UNNAMED) for name in numeric):
        raise ValueError(
            f"the columns have no names; pass header=['date', ...], or close={numeric[0]!r} or the like"
        )
    raise ValueError(
        f"cannot tell which ticker or price to read; pass close= with one of {listing(found or numeric)}"
    )


def _qualifier(close: str, others: Names) -> str:
    """What ``close`` shares with its own open, high and low: ``bid`` for ``BidClose`` or ``bid_c``."""
    text = squashed(close)
    if text in CLOSE:
        return ""
    for alias in CLOSE:
        for rest in (text.removesuffix(alias), text.removeprefix(alias)):
            if rest != text and all(others.best(wanted, rest) for wanted in _RANGE):
                return rest
    return qualifier(close) or ""
