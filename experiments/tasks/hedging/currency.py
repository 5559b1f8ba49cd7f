"""Which terms of a book are amounts of currency, and whether they suit a price."""

from ....envs.hedging.config import HedgingConfig
from ....envs.instruments import Option

FURTHEST_STRIKE = 3
"""A strike more than this many times the price, or under its inverse, is likely in other units."""


def has_currency_terms(config: HedgingConfig) -> bool:
    """Whether the hedge depends on the level of prices, and not on their returns alone."""
    return (
        bool(config.fixed_cost)
        or "strike" in config.draw
        or any(leg.in_currency for leg in config.named_instruments)
    )


def check_strikes(config: HedgingConfig, spot: float) -> None:
    """Refuse a strike that is far from `spot`."""
    for leg in config.named_instruments:
        if (
            isinstance(leg, Option)
            and leg.strike
            and not 1 / FURTHEST_STRIKE < leg.strike / spot < FURTHEST_STRIKE
        ):
            raise ValueError(
                f"strike={leg.strike:g} is far from the price of {spot:,.6g}, so likely in other units; "
                "give it in the prices' currency, or give moneyness for a multiple of the first price"
            )
