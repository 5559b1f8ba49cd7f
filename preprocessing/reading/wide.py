"""Telling the stocks of a table that has columns for each, from one stock's several kinds of price."""

import re
from collections.abc import Mapping, Sequence

from .fields import TICKER, Fields, find_fields
from .headings import UNNAMED
from .names import ADJ_CLOSE, CLOSE, FIELDS, Names, aliases, qualifier, squashed, words

_QUOTES = frozenset(aliases("bid, ask, offer, mid, buy, sell"))
_NO_STOCK = _QUOTES.union(*FIELDS.values(), aliases("return, returns, change, vwap, nav, dividend, yield"))
_CLOSE_WORD = re.compile(r"[\W_]*close[\W_]*", re.IGNORECASE)


def stock_columns(names: Sequence[str], numeric: Sequence[str]) -> Mapping[str, Fields | None]:
    """Each stock's fields by its symbol, if the table has columns for several stocks; otherwise nothing.

    In a table of closes, a column with no name or no numbers has None.

    Args:
        names: the table's columns, less those of the time.
        numeric: those of them that hold numbers.
    """
    closes = [name for name in names if qualifier(name)]
    if len(closes) > 1:
        symbols = [_CLOSE_WORD.sub("", name) for name in closes]
        if Names(names).best(CLOSE) or _are_quotes(symbols):
            return {}
        return {
            symbol: find_fields(names, numeric, close) for symbol, close in zip(symbols, closes, strict=True)
        }
    stocks = [name for name in numeric if not name.startswith(UNNAMED)]
    if len(stocks) < 2 or _are_quotes(stocks) or not all(map(_could_be_stock, stocks)) or _is_one_bar(names):
        return {}
    plain = {name: Fields({"close": name}, like_trades=False, sized=False) for name in stocks}
    return {name: plain.get(name) for name in names}


def _are_quotes(names: Sequence[str]) -> bool:
    return len(_QUOTES.intersection(map(squashed, names))) > 1


def _could_be_stock(name: str) -> bool:
    """`LOW` and `Goldman Sachs` could be, and `Low` and `AAPL Volume` could not."""
    if TICKER.fullmatch(name):
        return True
    telling = [word for word in (*words(name), squashed(name)) if len(word) > 1]
    return _NO_STOCK.isdisjoint(telling)


def _is_one_bar(names: Sequence[str]) -> bool:
    """Whether short names, such as `o,h,l,c` or `LAST,VOL`, are the fields of one stock."""
    try:
        close = find_fields(names, names, None).columns["close"]
    except ValueError:
        return False
    return squashed(close) in CLOSE + ADJ_CLOSE
