"""Refusals of a book that does not fit its market: most are slips of units."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.tape import Array, Clock
from ..instruments import Instrument
from ..markets import Market, Replay, draw

ASSUMED_VOLATILITY = 0.2
"""What options are marked at when nothing says otherwise, provided that the prices bear it out."""

HEDGING_ERROR = 0.2
"""Of the price's s.d. over the horizon: about what a hedged option still risks."""

_UNREACHABLE = 8  # standard deviations of the price before expiry
_FAR = 4.0  # times the spot, either way: no leg is meant to be that far off and unreachable
_FAR_FOR_ALL = 1.5  # the same for a whole book
_SAMPLED_MOVES = 4000  # enough to tell a volatility to a few percent, and few enough to draw at once
_FEWEST_MOVES = 100  # with fewer, the prices cannot contradict the assumed volatility
_TOLERATED = (1 / 1.3, 1.3)  # the ratio of a simulator's volatility to the assumed one
_TOLERATED_IN_REPLAYS = (0.0, 1.7)  # they are often scenarios for a desk's marks, but must not hide risk

_HINTS = {
    "strike": "strike is in currency; for a multiple of the first price, use moneyness",
    "moneyness": "moneyness is a multiple of the first price; for currency, use strike",
    "barrier": "a barrier is in currency beside a strike, and otherwise a multiple of the first price",
}


def check_price_levels(legs: Sequence[Instrument], spot: float, volatility: float, clock: Clock) -> None:
    """Refuse a strike or a barrier that the price, from `spot`, could never come near."""
    strikes_out_of_reach = []
    for leg in legs:
        deviation = volatility * ((leg.days or clock.days) / clock.days_per_year) ** 0.5
        for name, level in leg.price_levels(spot).items():
            distance = abs(math.log(level / spot))
            if distance <= _UNREACHABLE * deviation:
                continue
            if distance > math.log(_FAR):
                raise _slip(name, level, spot)
            if distance > math.log(_FAR_FOR_ALL) and name != "barrier":
                strikes_out_of_reach.append((name, level))
    if len(strikes_out_of_reach) == len(legs):
        name, level = strikes_out_of_reach[0]
        raise _slip(name, level, spot)


def _slip(name: str, level: float, spot: float) -> ValueError:
    hint = _HINTS.get(name, "check its units")
    return ValueError(f"{name} comes to {level:g}, out of reach of a price that starts at {spot:g}: {hint}")


def check_positive(price: Array) -> None:
    if price.min() <= 0:
        raise ValueError(
            f"hedging needs prices above zero, but the market's reach {price.min():.3g}; "
            "lower its volatility, or use a geometric market such as 'gbm'"
        )


def sample_prices(market: Market | Replay, clock: Clock) -> Array:
    """Some episodes' prices, on which to check the market before any is played."""
    episodes = math.ceil(_SAMPLED_MOVES / clock.steps)
    if isinstance(market, Replay):
        spread_out = np.linspace(0, market.rows - 1, min(episodes, market.rows)).astype(int)
        return market.take(clock, spread_out)["price"]
    return draw(market, clock, episodes, np.random.default_rng(0))["price"]


def check_assumed_volatility(price: Array, clock: Clock, *, replayed: bool) -> None:
    """Refuse to mark at the assumed volatility where these prices plainly move at another."""
    returns = np.diff(np.log(price), axis=0)
    found = float(returns.std() / clock.step_years**0.5)
    least, most = _TOLERATED_IN_REPLAYS if replayed else _TOLERATED
    if returns.size >= _FEWEST_MOVES and not least <= found / ASSUMED_VOLATILITY <= most:
        raise ValueError(
            f"the market has no volatility column, and its prices move at {found:.0%} a year; say what to "
            f"mark options at, with volatility={found:.2g} or marks='realised'"
        )
