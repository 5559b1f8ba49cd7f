"""What vendors call the columns of a price file. In each list, earlier names win over later ones."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from .limits import MAX_COLUMNS


def aliases(listed: str) -> tuple[str, ...]:
    """Names separated by commas, in the form that ``squashed`` gives."""
    return tuple(listed.replace(" ", "").split(","))


DATE = aliases(
    "date, datetime, timestamp, trade date, trading date, open time, time period, observation date, datum, "
    "fecha, data, dates, day, dt, time, gmt time, local time, period, month, year, unix, epoch, ts, t, "
    "ts event, window start, dlycaldt, datadate, 日期, 交易日期, 日付"
)
TIME = aliases("time, time utc, time gmt, uhrzeit, zeit, heure, hora, 时间")
CLOSE = aliases(
    "close, close last, closing, px last, schlusskurs, schluss, cloture, clôture, cierre, chiusura, "
    "fechamento, slot, zamkniecie, 收盘, 收盘价, 終値, settle, settlement, last, zuletzt, dernier, último, "
    "ultimo, c, price, prc, dlyprc, mthprc, prccd, kurs"
)
ADJ_CLOSE = aliases("adj close, adjusted close, close adj, close adjusted, adjusted, adj")
OPEN = aliases(
    "open, opening, px open, erster, eröffnung, eröffn, ouverture, apertura, abertura, otwarcie, 开盘, "
    "开盘价, 始値, openprc, dlyopen, prcod, o"
)
HIGH = aliases(
    "high, px high, hoch, haut, plus haut, máximo, massimo, máxima, najwyzszy, 最高, 最高价, 高値, askhi, "
    "dlyhigh, prchd, h"
)
LOW = aliases(
    "low, px low, tief, bas, plus bas, mínimo, minimo, mínima, najnizszy, 最低, 最低价, 安値, bidlo, dlylow, "
    "prcld, l"
)
VOLUME = aliases(
    "volume, vol, px volume, shares traded, total traded quantity, stuecke, stücke, volumen, wolumen, "
    "成交量, 出来高, dlyvol, cshtrd, v"
)
SYMBOL = aliases(  # identifiers that outlast a change of ticker come first
    "permno, symbol, ticker, tic, ric, ts code, 股票代码, 证券代码"
)
FIELDS = {"open": OPEN, "high": HIGH, "low": LOW, "close": CLOSE, "adj_close": ADJ_CLOSE, "volume": VOLUME}

_KNOWN = frozenset().union(DATE, TIME, SYMBOL, *FIELDS.values())
_NUMBERING_OR_UNITS = re.compile(r"^\d+[a-z]?\. |(?<=.)(?:\(.*?\)|\[.*?\])")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+|%")
_BESIDE_CLOSE = re.compile(r"(.+) close|close (.+)")
_OTHER_MEANING = re.compile(r"\b(?:prev|previous|prior|time|date|change|chg|adj|adjusted|size|return)\b")


@lru_cache(MAX_COLUMNS)
def words(name: str) -> tuple[str, ...]:
    """Lower-case words, less numbering, units and "price": ``4. ClosePrice (USD)`` is ``close``."""
    bare = _NUMBERING_OR_UNITS.sub(" ", name)
    found = _WORD.findall(_CAMEL_HUMP.sub(" ", bare).lower())
    telling = [word for word in found if word != "price"]
    return tuple(telling or found)


def squashed(name: str) -> str:
    """The ``words`` of ``name`` with nothing between them, which is how names are compared."""
    return "".join(words(name))


def is_known(name: str) -> bool:
    """Whether a price file might give a column this name. A single letter could be anything."""
    text = squashed(name)
    return len(text) > 1 and text in _KNOWN


def qualifier(name: str) -> str | None:
    """What stands beside the word close in a name such as ``SPY.Close``; None if it names no close."""
    found = _BESIDE_CLOSE.fullmatch(" ".join(words(name)))
    if not found or _OTHER_MEANING.search(found[0]):
        return None
    return (found[1] or found[2]).replace(" ", "")


class Names:
    """Column names, to be looked up by their meaning."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_text: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            self._by_text[squashed(name)].append(name)

    def best(self, wanted: Iterable[str], qualifier: str = "") -> list[str]:
        """The columns called by the earliest of ``wanted``. With qualifier spy, ``SPY.Close`` is a close."""
        for alias in wanted:
            if found := self.every(dict.fromkeys([alias + qualifier, qualifier + alias])):
                return found
        return []

    def every(self, wanted: Iterable[str]) -> list[str]:
        """The columns called by any of ``wanted``, in that order."""
        return [name for alias in wanted for name in self._by_text.get(alias, ())]
