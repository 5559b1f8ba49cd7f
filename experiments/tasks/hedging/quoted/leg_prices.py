"""The implied volatility of a desk's listed options, from the last day of a surface or a chain."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .....envs.markets.replayed.listed import implied_volatility
from .....envs.markets.replayed.quoted import Contract, Pricing
from ..listed import Leg, Mark
from .prices import daily, surface_of


@dataclass(frozen=True, eq=False)
class LegPrices:
    """`table` is one day of what `read_options` gives."""

    table: pd.DataFrame
    pricing: Pricing

    @property
    def spot(self) -> float:
        return float(daily(self.table)["price"].iloc[-1])

    def mark(self, leg: Leg) -> Mark:
        """What a leg with its `days` is valued at. A chain refuses one that it has no price for."""
        assert leg.days
        years = leg.days / self.pricing.days_per_year
        if "contract" in self.table:
            return self._on_chain(leg, years)
        surface = surface_of(self.table, self.pricing, slice(None))
        volatility = surface.volatility(np.array(0), np.log(leg.strike / self.spot), years)
        return Mark(leg.volatility or float(volatility))

    def _on_chain(self, leg: Leg, years: float) -> Mark:
        """A leg that states its volatility takes only its forward from the chain."""
        chain = self.table
        series = chain.loc[
            chain["expiry"].dt.date == leg.expiry if leg.expiry else chain["days_left"] == leg.days
        ]
        usual_forward = self.spot * np.exp((self.pricing.rate - self.pricing.dividend) * years)
        forwards = series["forward"].dropna()
        basis = float(forwards.iloc[0] / usual_forward) if len(forwards) else 1.0
        if leg.volatility:
            return Mark(leg.volatility, basis)

        rows = series.loc[(series["kind"] == leg.kind) & np.isclose(series["strike"], leg.strike)]
        if rows.empty:
            raise ValueError(f"the chain does not list {leg}; check it, or give its volatility")
        price = rows["price"].dropna().to_numpy()[:1]
        contract = Contract(self.spot, leg.strike, years, 0.0, leg.sign, basis)
        volatility = implied_volatility(contract, price, self.pricing)
        if not np.isfinite(volatility).any():
            raise ValueError(
                f"the chain has no price for {leg} that implies a volatility; give its volatility"
            )
        return Mark(volatility.item(), basis)
