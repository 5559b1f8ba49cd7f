"""What an output says of the history behind it. Each note is a sentence with no full stop."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ....envs.markets import History, Market, Pooled, Replay, Sessions
from ..protocol import About
from .facts import Facts
from .scales import Stock
from .stacking import SYMBOL

if TYPE_CHECKING:
    import pandas as pd

    from ...data.dataset import Stocks

LISTED_DATES = 10
UNEVEN_ENDS = 5
"""Markets have their own holidays, so a stock has delisted only if it misses more last sessions than this."""


def dates_of(rows: pd.DataFrame) -> str:
    return f"{rows.index[0]:%Y-%m-%d} to {rows.index[-1]:%Y-%m-%d}"


def about_history(
    source: str, rows: pd.DataFrame, facts: Facts, market: Market | Replay, cleaning: list[str]
) -> About:
    """The notes on a `market` that was made of `rows`."""
    if isinstance(market, Pooled):
        count = len(set(market.symbols))
        source = f"{count:,} stocks in {source}" if count > 1 else f"{market.symbols[0]} in {source}"
    about = About(
        source=source,
        cleaning=cleaning,
        calendar=[*calendar_notes(rows, facts), _units_note(facts)],
        left_out_dates=_left_out(rows, facts, market),
    )
    if isinstance(market, History | Sessions | Pooled) and market.left_out:
        about["left_out"] = market.left_out
    return about


def data_notes(stocks: Stocks, measured: Mapping[str, Stock]) -> list[str]:
    """What was not read, which stocks come and go, and a line for each kind of finding in the data."""
    from ....preprocessing.cleaning.report import describe

    return [*stocks.notes, *_listing_notes(stocks, measured), *describe(stocks.report)]


def _listing_notes(stocks: Stocks, measured: Mapping[str, Stock]) -> list[str]:
    """Which stocks have too few rows to be `measured`, list late, delist, or miss days."""
    import pandas as pd

    from ....preprocessing.clock import times_of

    if len(stocks.datasets) == 1:
        return []
    calendar = stocks.first.calendar.plain
    days = {
        symbol: pd.Series(True, calendar.session_dates(times_of(stocks.datasets[symbol].bars)).unique())
        for symbol in measured
    }
    traded = pd.concat(days, axis=1, sort=True).notna()
    started = traded.cummax()
    to_trade_again = traded[::-1].cummax()[::-1]
    listed = started & to_trade_again
    is_open = traded.sum(axis=1) > listed.sum(axis=1) / 2
    missed = (listed & ~traded)[is_open].sum()
    late = traded.idxmax()[(~started).sum() > UNEVEN_ENDS]
    gone = traded[::-1].idxmax()[(~to_trade_again).sum() > UNEVEN_ENDS]
    found = {
        "left out for having too few days to take scales from": [
            symbol for symbol in stocks.datasets if symbol not in measured
        ],
        "listed late": [f"{symbol} {day:%Y-%m-%d}" for symbol, day in late.items()],
        "played only after the rows that give their scales, from": [
            f"{symbol} {stock.ready:%Y-%m-%d}" for symbol, stock in measured.items() if stock.ready
        ],
        "last traded early": [f"{symbol} {day:%Y-%m-%d}" for symbol, day in gone.items()],
        "days missing that most others have": [
            f"{symbol} {count:,}" for symbol, count in missed.items() if count
        ],
    }
    return [f"{what}: {', '.join(which)}" for what, which in found.items() if which]


def calendar_notes(rows: pd.DataFrame, facts: Facts) -> list[str]:
    """The calendar, the hours used, and the share of volume outside them."""
    from ....preprocessing.calendar import Calendar
    from ....preprocessing.clock import bar_length, times_of
    from ....preprocessing.hours import in_words

    notes = [str(facts.calendar)] if facts.calendar else []
    if not facts.intraday:
        return notes
    times = times_of(rows)
    calendar = facts.calendar or Calendar(bar_length(times).total_seconds(), hours=facts.hours)
    used = f"episodes use {in_words(facts.hours)}"
    if "volume" in rows and (total := rows["volume"].sum()) > 0:
        outside = rows["volume"][~calendar.plain.in_hours(times, facts.hours)].sum()
        used += f", and {outside / total:.1%} of the volume trades outside those hours"
    return [*notes, used]


def _units_note(facts: Facts) -> str:
    if facts.typical and facts.daily_volume and not facts.real_volumes:
        prices = "keeps its own prices" if facts.real_prices else f"starts at {facts.spot:,.7g}"
        return (
            f"costs are on the scale of {facts.typical}, the typical stock: each stock's volume is rescaled "
            f"to {facts.daily_volume:,.0f} shares a day, and each episode {prices}"
        )
    if facts.real_prices:
        return "costs are in the file's currency, at each episode's own prices"
    if facts.in_currency:
        return f"costs are in the file's currency, with every episode starting at {facts.spot:,.7g}"
    return f"costs are per {facts.spot:,.7g} of spot, the price that every episode is rescaled to start at"


def _left_out(rows: pd.DataFrame, facts: Facts, market: Market | Replay) -> list[str]:
    if isinstance(market, Sessions):
        return _left_out_sessions({"": market.left_out_days})
    if not isinstance(market, Pooled):
        return _broken_moves(rows)
    notes = _left_out_sessions(market.left_out_days) if facts.intraday else _broken_moves(rows)
    for reason in dict.fromkeys(market.absent.values()):
        symbols = [symbol for symbol, why in market.absent.items() if why == reason]
        notes.append(f"all of {', '.join(symbols)} ({reason})")
    return notes


def _left_out_sessions(stocks: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A line for each reason, given each stock's reason for each of its days."""
    found: dict[str, dict[str, list[str]]] = {}
    for symbol, days in stocks.items():
        for date, reason in days.items():
            found.setdefault(reason, {}).setdefault(date, []).append(symbol)

    def in_words(date: str, symbols: list[str]) -> str:
        if len(stocks) == 1:
            return date
        return f"{date} ({symbols[0]})" if len(symbols) == 1 else f"{date} ({len(symbols)} stocks)"

    return [
        f"{reason}: {_listed([in_words(*day) for day in sorted(days.items())])}"
        for reason, days in found.items()
    ]


def _broken_moves(rows: pd.DataFrame) -> list[str]:
    prices = rows.groupby(SYMBOL, observed=True)["price"] if SYMBOL in rows else rows["price"]
    broken = rows.assign(move=prices.pct_change().to_numpy())[rows["broken"].to_numpy()].dropna(subset="move")
    broken = broken.sort_values("move", key=abs, ascending=False)
    dates = [f"{date:%Y-%m-%d} ({move:+.1%})" for date, move in broken["move"].items()]
    if SYMBOL in rows:
        dates = [f"{symbol} {date}" for symbol, date in zip(broken[SYMBOL], dates, strict=True)]
    return [f"every episode that spans {_listed(dates)}"] if dates else []


def _listed(dates: list[str]) -> str:
    more = f" and {len(dates) - LISTED_DATES:,} more" if len(dates) > LISTED_DATES else ""
    return ", ".join(dates[:LISTED_DATES]) + more
