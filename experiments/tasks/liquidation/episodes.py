"""How bars become episodes of an order."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....envs import Liquidation
from ....envs.liquidation.impact import BASIS_POINT, impact_from_bars
from ....envs.markets import Market, Sessions, VolumeCurve
from ....storage.envelope import Document
from ...sources.bars.episodes import (
    USUAL_VOLUME_BARS,
    BarEpisodes,
    bars_per_step,
    clock_of,
    quoted_prices,
    scale_days,
)
from ...sources.bars.facts import Facts
from ...sources.bars.settings import HistoryConfig

if TYPE_CHECKING:
    import pandas as pd

    from ....preprocessing.calendar import Calendar

IN_CURRENCY = ("half_spread", "fee", "temporary_impact", "volatility")
"""Settings that hold at each stock's own prices."""
IN_SHARES = ("permanent_impact", "transient_impact")
"""Settings that hold for its real shares too."""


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
        impact = _impact(train, calendar, spot=spot, strength=how.impact_strength)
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
            facts, deviation = self._with_profiles(env, facts, train)
            impact["volatility"] = spot * deviation / env["days"] ** 0.5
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

    def pooled(
        self, given: Document, env: Document, facts: Facts, how: HistoryConfig
    ) -> tuple[Document, Facts]:
        """Every order is the same share of its stock's day, and of the same value: stocks count alike.

        What the user states in shares or in currency holds for each stock as it really traded.
        """
        real_volumes = any(
            "shares" in terms for terms in (given, given.get("draw", ()), given.get("pin", ()))
        )
        unscaled = [name for name in IN_SHARES if given.get(name)]
        if given.get("impact_scale") == "time":
            unscaled.append("impact_scale='time'")
        if unscaled and not real_volumes:
            raise ValueError(
                f"env.{unscaled[0]} counts real shares, and the order is a share of each stock's volume; "
                "give env.shares too"
            )
        real_prices = real_volumes or any(given.get(name) for name in IN_CURRENCY)
        return env, replace(
            facts, real_volumes=real_volumes, real_prices=real_prices, in_currency=real_prices
        )

    def suits_any_stock(self, env: Document) -> bool:
        return bool(env.get("order_share")) or "order_share" in env.get("draw", ())

    def scaled(self, env: Document, facts: Facts, rows: pd.DataFrame) -> Facts:
        assert facts.calendar is not None and facts.daily_volume is not None
        volume = _impact(rows, facts.calendar.plain)["shares"]
        if facts.real_volumes:
            facts = replace(facts, daily_volume=volume)
        else:
            facts = replace(facts, share_scale=facts.daily_volume / volume)
        return self._with_profiles(env, facts, rows)[0] if facts.intraday else facts

    def _with_profiles(self, env: Document, facts: Facts, rows: pd.DataFrame) -> tuple[Facts, float]:
        """The facts with each slice's volume and share of the variance, and a session's return's s.d."""
        sessions = self.market(rows, env, replace(facts, profile=None))
        assert isinstance(sessions, Sessions) and sessions.profile is not None
        facts = replace(facts, profile=tuple(sessions.profile.tolist()))
        prices = self.market(rows, env, facts).columns["price"]  # with a profile, the first day counts too
        squares = np.square(np.diff(np.log(prices), axis=0))
        variance = float(squares.sum(axis=0).mean())
        shares = squares.mean(axis=1) / variance if variance else np.full(len(squares), 1 / len(squares))
        return replace(facts, variance_share=tuple(shares.tolist())), variance**0.5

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
            return plain.assign(volume=table["volume"] * facts.share_scale)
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


def _impact(
    rows: pd.DataFrame, calendar: Calendar, spot: float | None = None, strength: float = 1
) -> Document:
    """The square-root law's settings, for an order of one median day's volume."""
    days_per_bar = max(calendar.days_per_bar, 1)
    days = scale_days(rows, calendar)
    return impact_from_bars(days, spot=spot, order_share=1, strength=strength, days_per_bar=days_per_bar)
