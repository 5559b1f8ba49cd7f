"""What an output says of the history behind it. Each note is a sentence with no full stop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....envs.markets import History, Market, Replay, Sessions
from ..protocol import About
from .facts import Facts

if TYPE_CHECKING:
    import pandas as pd

    from ...data.dataset import Dataset

LISTED_DATES = 10


def dates_of(rows: pd.DataFrame) -> str:
    return f"{rows.index[0]:%Y-%m-%d} to {rows.index[-1]:%Y-%m-%d}"


def about_history(
    source: str, rows: pd.DataFrame, facts: Facts, market: Market | Replay, cleaning: list[str]
) -> About:
    """The notes on a `market` that was made of `rows`."""
    about = About(
        source=source,
        cleaning=cleaning,
        calendar=[*calendar_notes(rows, facts), _units_note(facts)],
        left_out_dates=_left_out_sessions(market) if isinstance(market, Sessions) else _broken_moves(rows),
    )
    if isinstance(market, History | Sessions) and market.left_out:
        about["left_out"] = market.left_out
    return about


def cleaning_notes(dataset: Dataset) -> list[str]:
    """One line for each kind of change or finding in the data."""
    from ....preprocessing.cleaning.report import describe

    return describe(dataset.report)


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
    if facts.real_prices:
        return "costs are in the file's currency, at each episode's own prices"
    if facts.in_currency:
        return f"costs are in the file's currency, with every episode starting at {facts.spot:,.7g}"
    return f"costs are per {facts.spot:,.7g} of spot, the price that every episode is rescaled to start at"


def _left_out_sessions(market: Sessions) -> list[str]:
    notes = []
    for reason in market.left_out:
        dates = [date for date, why in market.left_out_days.items() if why == reason]
        notes.append(f"{reason}: {_listed(dates)}")
    return notes


def _broken_moves(rows: pd.DataFrame) -> list[str]:
    moves = rows["price"].pct_change()[rows["broken"]].dropna()
    largest_first = moves.sort_values(key=abs, ascending=False)
    dates = [f"{date:%Y-%m-%d} ({move:+.1%})" for date, move in largest_first.items()]
    return [f"every episode that spans {_listed(dates)}"] if dates else []


def _listed(dates: list[str]) -> str:
    more = f" and {len(dates) - LISTED_DATES:,} more" if len(dates) > LISTED_DATES else ""
    return ", ".join(dates[:LISTED_DATES]) + more
