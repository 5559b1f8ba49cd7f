"""The market in which listed options are valued: its date, price, volatility and trading days."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ....envs import Hedging
from ....envs.markets import observed_columns
from ....envs.markets.replayed.paths import checked
from ....envs.markets.replayed.quoted import Pricing
from ....storage.envelope import Document
from ...data.settings import Files
from ...sources.bars.episodes import quoted_prices
from ...sources.bars.new_data import read_for
from ...sources.protocol import Setup
from .episodes import BookEpisodes

if TYPE_CHECKING:
    import pandas as pd

    from .quoted.leg_prices import LegPrices

_EXCHANGES = ("XNYS", "XLON", "XETR", "XTKS", "XSHG", "XHKG")
"""One whose sessions are exactly a file's latest dates gives the holidays still to come."""
_MATCHED_ROWS = 120
"""So many of a file's last dates are compared with those sessions."""
_WEEKS = {365: "1111111", 302: "1111110"}
"""The days that are traded, from Monday, by the trading days in a year. Otherwise, Monday to Friday."""
_LONGEST_CLOSURE = 14
"""In calendar days. A calendar of a shorter span might have no session."""
_HOLIDAYS_AHEAD = 1100
"""In calendar days, which reach the longest listed options."""


@dataclass(frozen=True)
class Today:
    """The moment of the question.

    Attributes:
        spot: the latest price.
        volatility: annualised over `year`; None where only prices were given.
        year: trading days in a year.
        exchange: whose holidays are not trading days, if it is known.
        features: the market's observed columns.
        notes: what to say of the data.
        option_prices: today's, if the data is a surface or a chain.
    """

    date: datetime.date
    spot: float
    year: float
    exchange: str | None
    volatility: float | None = None
    volatility_source: str = "stated"
    features: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    option_prices: LegPrices | None = None

    def trading_days(self, expiries: Sequence[datetime.date]) -> list[int]:
        """For each date, the sessions after today's up to and including its own."""
        holidays = []
        if self.exchange and expiries:
            days = np.datetime64(self.date) + np.arange(_HOLIDAYS_AHEAD + 1)
            sessions = _sessions(self.exchange, self.date, days[-1].item())
            holidays = np.setdiff1d(days[days <= sessions.max(initial=days[0])], sessions)
        week = _WEEKS.get(round(self.year), "1111100")
        ends = np.array(expiries, "datetime64[D]") + 1
        return np.busday_count(np.datetime64(self.date) + 1, ends, weekmask=week, holidays=holidays).tolist()

    @property
    def calendar_in_words(self) -> str:
        days = f"{self.exchange}'s sessions" if self.exchange else "counted with no holidays"
        return f"trading days are {days}, {self.year:g} a year"


def from_prices(
    setup: Setup, prices: Sequence[float], date: datetime.date | None, settings: Document
) -> Today:
    """The last of the `prices`, on `date` or else today. Of the `settings`, only `exchange` counts."""
    table = setup.past.table if setup.past else None
    return Today(
        date=date or datetime.date.today(),
        spot=float(checked("prices", prices)[-1]),
        year=setup.task.clock.days_per_year,
        exchange=_exchange(setup, settings, table),
    )


def from_file(setup: Setup, file: Files, settings: Document) -> Today:
    """The last day of a price file, a surface or a chain, read with any `[data]` `settings`."""
    from ....preprocessing.options.keywords import OptionKeywords
    from ....preprocessing.options.read import holds_options
    from .quoted.fitting import settings_for

    if not isinstance(file, Path) or file.is_dir():
        return _from_bars(setup, file, settings)
    known = settings_for(setup, file, settings)
    keywords = {name: known[name] for name in known.keys() & OptionKeywords.model_fields.keys()}
    if holds_options(file, **keywords):
        return _from_option_prices(setup, file, keywords | settings)
    return _from_bars(setup, file, settings)


def _from_option_prices(setup: Setup, file: Path, keywords: Document) -> Today:
    from ....preprocessing import read_options
    from ....preprocessing.cleaning.report import describe
    from .quoted.leg_prices import LegPrices
    from .quoted.prices import daily

    task: Hedging = setup.task  # pyright: ignore[reportAssignmentType]
    pricing = Pricing(task.config.rate, task.config.dividend, task.clock.days_per_year)
    keywords = keywords | {"rate": pricing.rate, "dividend": pricing.dividend}
    table, report = read_options(file, **keywords)
    days = daily(table)
    prices = LegPrices(table.loc[table.index == days.index[-1]], pricing)
    date = days.index[-1].date()
    return Today(
        date=date,
        spot=prices.spot,
        year=pricing.days_per_year,
        exchange=_exchange(setup, keywords, days),
        notes=[f"option prices of {date}", *describe(report.loc[report["row"] == days.index[-1]])],
        option_prices=prices,
    )


def _from_bars(setup: Setup, file: Files, settings: Document) -> Today:
    task: Hedging = setup.task  # pyright: ignore[reportAssignmentType]
    new = read_for(BookEpisodes(), setup, file, settings)
    if new.stale:
        raise ValueError(new.stale)
    table = new.table
    last = table.iloc[-1]
    year = task.clock.days_per_year if setup.past else new.calendar.days_per_year
    source = "implied" if "implied_volatility" in table else "realised"
    volatility = float(last[f"{source}_volatility"])
    if source == "realised":
        volatility *= (year / new.calendar.days_per_year) ** 0.5
    features = {name: float(last[name]) for name in observed_columns(task.market)}
    if not np.isfinite(list(features.values())).all():
        raise ValueError(f"{file} is too short to give this agent's features")
    date = table.index[-1].date()
    return Today(
        date=date,
        spot=float(quoted_prices(table).iloc[-1]),
        year=year,
        exchange=_exchange(setup, settings, table),
        volatility=volatility if volatility > 0 else None,
        volatility_source=source,
        features=features,
        notes=[f"prices up to {date}", *new.cleaning],
    )


def _exchange(setup: Setup, settings: Document, table: pd.DataFrame | None) -> str | None:
    """The one that the user or the run names, or else one whose sessions are the table's last dates."""
    from ....preprocessing.calendar import exchange_session

    data = setup.recipe.data
    if named := settings.get("exchange") or (data and data.exchange):
        exchange_session(named)  # refuses an unknown name
        return named
    if table is None:
        return None
    dates = table.index.unique()[-_MATCHED_ROWS:].to_numpy().astype("datetime64[D]")
    if len(dates) == np.busday_count(dates[0], dates[-1] + 1):  # it shows no holiday to tell one by
        return None
    for exchange in _EXCHANGES:
        sessions = _sessions(exchange, dates[0].item(), dates[-1].item())
        if np.array_equal(sessions, dates):
            return exchange
    return None


def _sessions(exchange: str, start: datetime.date, end: datetime.date) -> np.ndarray:
    """An exchange's trading dates from `start` to `end`, as far as its holidays are on record."""
    import exchange_calendars
    import pandas as pd

    kind = type(exchange_calendars.get_calendar(exchange, start="2020-01-02", end="2020-01-31"))
    first = max(pd.Timestamp(start), kind.bound_min() or pd.Timestamp.min)
    last = min(pd.Timestamp(end), kind.bound_max() or pd.Timestamp.max)
    if last - first < pd.Timedelta(days=_LONGEST_CLOSURE):
        return np.array([], "datetime64[D]")
    return kind(start=first, end=last).sessions.to_numpy().astype("datetime64[D]")
