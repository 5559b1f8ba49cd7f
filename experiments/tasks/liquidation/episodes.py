"""How bars become episodes of an order."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....envs import Liquidation
from ....envs.liquidation.impact import BASIS_POINT, impact_from_bars
from ....envs.markets import Market, Sessions, VolumeCurve
from ....storage.envelope import Document
from ...sources.bars.episodes import BarEpisodes, bars_per_step, clock_of, quoted_prices
from ...sources.bars.facts import Facts
from ...sources.bars.settings import HistoryConfig

if TYPE_CHECKING:
    import pandas as pd

USUAL_VOLUME_BARS = 20
"""A bar's volume is judged against the mean of so many before it."""
FEWEST_IMPACT_BARS = 20
"""Impact is fitted to the training span's last year, or to so many bars if a year has fewer."""


class OrderEpisodes(BarEpisodes[Liquidation]):
    usual_bars = 5

    def derive(
        self, env: Document, facts: Facts, table: pd.DataFrame, training: slice, how: HistoryConfig
    ) -> tuple[Document, Facts]:
        """An order trades at each day's own prices, with derived impact and spread in proportion to them."""
        from ....preprocessing.clock import times_of

        if how.spot is not None:
            raise ValueError("history.spot is for hedging; an order trades at each day's own prices")
        assert facts.calendar is not None
        calendar = facts.calendar.plain
        train = table.iloc[training]
        spot = float(quoted_prices(train).iloc[-1])
        times = times_of(train)
        if calendar.intraday:
            days = train.set_axis(calendar.session_dates(times))[calendar.in_hours(times)]
        else:
            days = train.iloc[-max(round(calendar.bars_per_year), FEWEST_IMPACT_BARS) :]
        days_per_bar = max(calendar.days_per_bar, 1)
        impact = impact_from_bars(
            days, spot=spot, order_share=1, strength=how.impact_strength, days_per_bar=days_per_bar
        )
        volume = impact["shares"]
        facts = replace(
            facts,
            spot=spot,
            in_currency=True,
            real_prices=True,
            proportional_impact="temporary_impact" not in env,
            daily_volume=volume,
        )
        if calendar.intraday:
            sessions = self.market(train, env, facts)
            assert isinstance(sessions, Sessions) and sessions.profile is not None
            facts = replace(facts, profile=tuple(sessions.profile.tolist()))
            sessions = self.market(train, env, facts)  # with a profile, the first day is an episode too
            assert isinstance(sessions, Sessions)
            impact["volatility"] = spot * _session_deviation(sessions) / env["days"] ** 0.5
            if facts.hours != calendar.hours:
                within = calendar.in_hours(times, facts.hours)
                by_day = train["volume"][within].groupby(calendar.session_dates(times)[within])
                part = float(by_day.sum().median())
                # An even pace through any part of the day then costs what the daily square-root law says.
                impact["temporary_impact"] *= (part / volume) ** env.get("impact_exponent", 0.5)
                volume = part
        lot = env.get("lot_size") or 1
        impact["shares"] = float(lot * max(round(how.order_share * volume / lot), 1))
        if {"shares", "order_share"} & {*env, *env.get("draw", ())}:
            del impact["shares"]
        impact["half_spread"] = 0.0
        if "half_spread" not in env:
            env = env | {"fee_rate": env.get("fee_rate", 0) + how.half_spread_bps * BASIS_POINT}
        return impact | env, facts

    def columns(self, table: pd.DataFrame, env: Document, facts: Facts) -> pd.DataFrame:
        """Adds volume, if impact was fitted to it.

        Daily volume is taken against its last 20 bars and put on the training span's scale, so that the
        order is the same share of the market in every decade.
        """
        plain = super().columns(table, env, facts)
        if facts.daily_volume is None:
            return plain
        if "volume" not in table:
            raise ValueError("this run's impact scales with volume, and the file has no volume column")
        if facts.intraday:
            return plain.assign(volume=table["volume"])
        days, steps = clock_of(env)
        step_volume = facts.daily_volume * days / steps
        bar_volume = step_volume / bars_per_step(env, facts)
        usual = table["volume"].rolling(USUAL_VOLUME_BARS).mean().shift() / bar_volume
        return plain.assign(volume=table["volume"] / usual, expected_volume=step_volume)

    def completed(self, prices: Market, facts: Facts) -> Market:
        if not facts.daily_volume:
            return prices
        return VolumeCurve(base=prices, daily_volume=facts.daily_volume, curve=(1,))

    def assumed(self, task: Liquidation) -> Document:
        return {"volatility": task.volatility}


def _session_deviation(sessions: Sessions) -> float:
    """The standard deviation of an episode's return, which holds no overnight gap."""
    returns = np.diff(np.log(sessions.columns["price"]), axis=0)
    return float(np.sqrt(np.square(returns).sum(axis=0).mean()))
