"""Measuring each stock's scales, and making its table with them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....preprocessing.clock import times_of
from ....storage.envelope import Document
from ...data.dataset import Dataset
from ...data.timeline import SessionStarts
from ...features.fitted import FittedFeatures
from .episodes import BarEpisodes, scale_days, tabulate
from .facts import Facts
from .recent import Market, usual_of
from .scales import Recent, Stock

WARM_UP_SESSIONS = 10
WARM_UP_BARS = 60
"""A stock with no training span takes its scales from so many first sessions, or daily bars."""
_PRICES = ("price", "close", "open", "high", "low")


def warm_up(dataset: Dataset) -> int:
    """How many first sessions give a stock its scales, if no training span does."""
    return WARM_UP_SESSIONS if dataset.intraday else WARM_UP_BARS


def sessions_of(dataset: Dataset) -> SessionStarts:
    return SessionStarts(times_of(dataset.bars), dataset.calendar)


def daily_volatility(dataset: Dataset, rows: slice) -> float:
    """The standard deviation of the log return from close to close, over the sound days that give scales."""
    days = scale_days(dataset.bars[["price", "broken"]].iloc[rows], dataset.calendar.plain)
    by_day = days.groupby(level=0)
    returns = np.diff(np.log(by_day["price"].last().to_numpy()))[~by_day["broken"].any().to_numpy()[1:]]
    return float(returns.std(ddof=1)) if len(returns) > 1 else 0.0


def at_typical_volatility(dataset: Dataset, relative_volatility: float) -> Dataset:
    """The stock with its log returns divided by that, so that its indicators are like the typical stock's."""
    if relative_volatility == 1:
        return dataset
    bars = dataset.bars
    first = bars["price"].iloc[0]
    prices = {
        name: first * (bars[name] / first) ** (1 / relative_volatility) for name in _PRICES if name in bars
    }
    volatility = bars["realised_volatility"] / relative_volatility
    return replace(dataset, bars=bars.assign(**prices, realised_volatility=volatility))


def relative_to(typical: float, volatility: float) -> float:
    """A stock's volatility over the typical stock's."""
    if not (volatility > 0 and typical > 0):
        raise ValueError("its price does not move on the days that give its scales")
    return volatility / typical


@dataclass(frozen=True)
class Yardstick:
    """What the typical stock has settled, against which any other is measured.

    Attributes:
        episodes: the task's.
        env: the env's id and keywords.
        facts: the typical stock's.
        volatility: its daily one.
        recent: the columns of `history.observe`, if any.
    """

    episodes: BarEpisodes
    env: Document
    facts: Facts
    volatility: float
    recent: Recent | None

    def measure(self, dataset: Dataset, rows: slice) -> Stock:
        """A stock's scales from these of its rows."""
        relative = relative_to(self.volatility, daily_volatility(dataset, rows))
        facts = replace(self.facts, calendar=dataset.calendar, relative_volatility=relative)
        facts = self.episodes.scaled(self.env, facts, tabulate(dataset, None).iloc[rows])
        return self.with_habits(facts, dataset, rows)

    def with_habits(self, facts: Facts, dataset: Dataset, rows: slice) -> Stock:
        """The stock that has these facts."""
        return Stock(facts, usual_of(dataset, rows, self.recent.step_bars) if self.recent else None)


def tabulate_all(
    datasets: Mapping[str, Dataset],
    stocks: Mapping[str, Stock],
    features: FittedFeatures | None,
    market: Market | None,
) -> dict[str, pd.DataFrame]:
    """Each stock's bars, then its features, then what it and the `market` have just done."""
    recent = market.columns() if market else {}
    tables = {}
    for symbol, dataset in datasets.items():
        seen = at_typical_volatility(dataset, stocks[symbol].facts.relative_volatility)
        try:
            table = tabulate(dataset, features.transform(seen) if features else None)
        except ValueError as error:
            raise ValueError(f"{symbol}: {error}" if len(datasets) > 1 else str(error)) from None
        tables[symbol] = table.join(recent.pop(symbol)) if market else table
    return tables
