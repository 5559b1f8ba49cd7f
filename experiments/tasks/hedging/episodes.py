"""How bars become episodes of hedging."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ....envs import Hedging
from ....envs.hedging.config import HedgingConfig
from ....envs.markets import Bootstrap, History, Market, Pooled, Replay
from ....storage.envelope import Document
from ...sources.bars.episodes import BarEpisodes, Episodes, quoted_prices
from ...sources.bars.facts import Facts
from ...sources.bars.settings import HistoryConfig
from .currency import check_strikes, has_currency_terms

if TYPE_CHECKING:
    import pandas as pd


class BookEpisodes(BarEpisodes[Hedging]):
    def derive(
        self, env: Document, facts: Facts, table: pd.DataFrame, training: slice, how: HistoryConfig
    ) -> tuple[Document, Facts]:
        """A book with a term in currency is hedged from today's price along each past path.

        That last price is the one value that is read from beyond the training rows.
        """
        env = {"marks": "implied" if "implied_volatility" in table else "realised"} | env
        env |= {name: _without_market(env[name]) for name in ("draw", "pin") if name in env}
        book = HedgingConfig(**{key: value for key, value in env.items() if key != "id"})
        if how.spot is None and not has_currency_terms(book):
            return env, facts
        spot = how.spot or float(quoted_prices(table).iloc[-1])
        check_strikes(book, spot)
        return env, replace(facts, spot=spot, in_currency=True)

    def pooled(
        self, given: Document, env: Document, facts: Facts, how: HistoryConfig
    ) -> tuple[Document, Facts]:
        """One series of implied volatility is no stock's own, and one price in currency suits none."""
        if given.get("marks") == "implied":
            raise ValueError(
                "marks='implied' would mark every stock at one implied volatility; use 'realised'"
            )
        if facts.in_currency and how.spot is None:
            raise ValueError(
                "the book has a term in currency, and the stocks have different prices; give a moneyness, or "
                "history.spot for the price that every stock is to start at"
            )
        return env | {"marks": given.get("marks", "realised")}, facts

    def columns(self, table: pd.DataFrame, env: Document, facts: Facts) -> pd.DataFrame:
        """Adds the volatility that options are marked at, annualised by the env's own year."""
        plain = super().columns(table, env, facts)
        name = f"{env.get('marks')}_volatility"
        if name not in table:
            return plain
        volatility = table[name]
        if name == "realised_volatility" and facts.calendar:
            own_year = facts.calendar.days_per_year
            volatility = volatility * (env.get("days_per_year", own_year) / own_year) ** 0.5
        return plain.assign(**{name: volatility})

    def resampled(self, replay: Episodes, how: HistoryConfig) -> Market | Replay:
        windows = replay.base if isinstance(replay, Pooled) else replay
        if isinstance(windows, History):
            return Bootstrap(windows, block=how.block)
        return super().resampled(replay, how)

    def in_currency(self, task: Hedging) -> bool:
        return has_currency_terms(task.config)

    def assumed(self, task: Hedging) -> Document:
        config = task.config
        marks = {"marks": "realised"} if "volatility" in config.draw else {"volatility": task.volatility}
        return marks | {"draw": _without_market(config.draw), "pin": _without_market(config.pin)}


def _without_market(terms: Document) -> Document:
    """On history, the volatility and the drift are the market's own."""
    return {name: value for name, value in terms.items() if name not in ("volatility", "drift")}
