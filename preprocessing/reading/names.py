"""What vendors call the columns of a price file. Earlier names win over later ones."""

import re
from collections.abc import Iterable

_NAMES = {
    "date": "date, datetime, timestamp, trade date, trading date, open time, time period, observation date, "
    "datum, fecha, data, dates, day, dt, time, gmt time, local time, period, month, year, unix, epoch, ts, "
    "t, ts event, window start, 日期, 日付",
    "time": "time, uhrzeit, zeit, heure, hora",
    "close": "close, close last, closing, px last, schlusskurs, schluss, cloture, clôture, cierre, chiusura, "
    "fechamento, slot, zamkniecie, 收盘, 收盘价, 終値, settle, settlement, last, zuletzt, dernier, último, "
    "ultimo, c, price, prc, kurs",
    "adj_close": "adj close, adjusted close, close adj, close adjusted, adjusted, adj",
    "open": "open, opening, px open, erster, eröffnung, eröffn, ouverture, apertura, abertura, otwarcie, "
    "开盘, 开盘价, 始値, o",
    "high": "high, px high, hoch, haut, plus haut, máximo, massimo, máxima, najwyzszy, 最高, 最高价, 高値, h",
    "low": "low, px low, tief, bas, plus bas, mínimo, minimo, mínima, najnizszy, 最低, 最低价, 安値, l",
    "volume": "volume, vol, px volume, shares traded, total traded quantity, stuecke, stücke, volumen, "
    "wolumen, 成交量, 出来高, v",
    "symbol": "symbol, ticker",
}
_OTHER_MEANING = re.compile(r"\b(?:prev|previous|prior|time|date|change|chg|adj|adjusted|size|return)\b")
ALIASES = {field: names.split(", ") for field, names in _NAMES.items()}
_KNOWN = {name.replace(" ", "") for names in ALIASES.values() for name in names if len(name) > 1}


def words(name: str) -> str:
    """Lower-case words, less numbering, units and "price": ``4. Close Price (USD)`` is ``close``."""
    name = re.sub(r"^\d+[a-z]?\. |(?<=.)(?:\(.*?\)|\[.*?\])", " ", name).lower()
    found = re.findall(r"[^\W_]+|%", name)
    return " ".join([word for word in found if word != "price"] or found)


def is_known(name: str) -> bool:
    """Whether a price file might give a column this name."""
    return words(name).replace(" ", "") in _KNOWN


def find(field: str, names: Iterable[str], qualifier: str = "") -> list[str]:
    """The columns with the best name for ``field``. With the qualifier ``spy``, ``SPY.Close`` is a close."""
    plain = {name: words(name).replace(" ", "") for name in names}
    for alias in ALIASES[field]:
        wanted = {(alias + qualifier).replace(" ", ""), (qualifier + alias).replace(" ", "")}
        if found := [name for name, text in plain.items() if text in wanted]:
            return found
    return []


def qualifier(name: str) -> str | None:
    """What stands beside the word close in a name such as ``SPY.Close``; None if it names no close."""
    found = re.fullmatch(r"(.+) close|close (.+)", words(name))
    return found[1] or found[2] if found and not _OTHER_MEANING.search(found[0]) else None
