"""Listed contracts, replayed at their own prices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...core.tape import Array, Tape
from ...instruments import Instrument, Option, Quote
from ...instruments.valuation import Valuation
from .quoted import (
    FEWEST_DAYS,
    SHAPE_YEARS,
    SPOT,
    Contract,
    OneDayMoves,
    Pricing,
    QuotedHistory,
    plain_option,
)

if TYPE_CHECKING:
    from pandas import DataFrame

FURTHEST_STRIKE = 0.05
"""Of the underlying's price: a listed strike further than this from a leg's does not stand for it."""
VOLATILITIES = (0.005, 5.0)
"""A price that implies none between these has no implied volatility."""
_HALVINGS = 40  # of that range, which leave an error of 5e-12
_NEAR_THE_MONEY = 1.5  # s.d. of the price: the strikes that a day's shape is fitted to
_RIDGE = 1e-6  # gives a slope of 0 on a day with one expiry, and a skew of 0 with one strike
NONE = -1


class NoContract(ValueError):
    """No day lists a contract for every leg."""


def implied_volatility(contract: Contract, price: Array, pricing: Pricing) -> Array:
    """By bisection, in place of the contract's own. NaN where no volatility gives the price."""

    def is_too_cheap(volatility: Array) -> Array:
        return contract._replace(volatility=volatility).quote(pricing).value < price

    low, high = (np.full(len(price), limit) for limit in VOLATILITIES)
    is_within = is_too_cheap(low) & ~is_too_cheap(high)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        rises = is_too_cheap(middle)
        low = np.where(rises, middle, low)
        high = np.where(rises, high, middle)
    return np.where(is_within, (low + high) / 2, np.nan)


class Listings(NamedTuple):
    """A chain as arrays, with an entry for each contract and day, in that order."""

    contract: Array
    day: Array
    sign: Array
    strike: Array
    days_left: Array
    spot: Array
    price: Array
    half_spread: Array
    carry: Array
    """What the market's forward grows by in a year, beyond the rate less the dividend."""
    volatility: Array
    """Implied by that day's price, or NaN."""

    @classmethod
    def of(cls, chain: "DataFrame", pricing: Pricing) -> Self:
        """From the table that `read_options` gives."""
        contract, _ = chain["contract"].factorize()
        day, _ = chain.index.factorize(sort=True)
        order = np.lexsort((day, contract))
        names = ["strike", "days_left", "underlying", "price", "bid", "ask", "forward"]
        strike, days_left, spot, price, bid, ask, forward = chain[names].to_numpy(float)[order].T
        sign = np.where((chain["kind"] == "call").to_numpy(bool)[order], 1.0, -1.0)
        years = days_left / pricing.days_per_year
        growth = np.log(forward / spot) / np.where(years > 0, years, np.nan)
        carry = np.nan_to_num(growth - (pricing.rate - pricing.dividend))
        half_spread = np.nan_to_num(ask - bid) / 2
        unknown = np.full(len(chain), np.nan)
        listings = cls(
            contract[order], day[order], sign, strike, days_left, spot, price, half_spread, carry, unknown
        )
        for side in np.unique(sign):
            rows = sign == side
            terms = listings.terms(rows, side, pricing)
            listings.volatility[rows] = implied_volatility(terms, price[rows], pricing)
        return listings

    def terms(self, rows: Array, sign: float, pricing: Pricing) -> Contract:
        """The entries at these rows, which are all calls (`sign` 1) or all puts (-1)."""
        years = self.days_left[rows] / pricing.days_per_year
        basis = np.exp(self.carry[rows] * years)
        return Contract(self.spot[rows], self.strike[rows], years, self.volatility[rows], sign, basis)

    def within(self, days: slice) -> Self:
        """The entries of a run of days, which are then counted from its start."""
        rows = (days.start <= self.day) & (self.day < days.stop)
        return self._make(column[rows] for column in self)._replace(day=self.day[rows] - days.start)

    def shape(self, days: int, pricing: Pricing) -> dict[str, Array]:
        """Each day's `level`, `slope` and `skew`, by least squares on its options near the money."""
        root_years = np.sqrt(np.maximum(self.days_left, 1) / pricing.days_per_year)
        below = np.log(self.spot / self.strike) / (self.volatility * root_years)
        rows = (np.abs(below) < _NEAR_THE_MONEY) & (self.days_left >= FEWEST_DAYS)
        short, long = np.sqrt(SHAPE_YEARS)
        along = (np.minimum(root_years, long) - short) / (long - short)
        terms = np.column_stack([np.ones(len(below)), along, below])[rows]
        squares = np.tile(np.diag([0, _RIDGE, _RIDGE]), (days, 1, 1))
        products = np.zeros((days, 3))
        np.add.at(squares, self.day[rows], terms[:, :, None] * terms[:, None, :])
        np.add.at(products, self.day[rows], terms * self.volatility[rows, None])
        level, slope, skew = (np.linalg.pinv(squares) @ products[:, :, None])[:, :, 0].T
        is_fitted = level > VOLATILITIES[0]
        fitted = {"level": level, "slope": slope, "skew": skew}
        return {name: np.where(is_fitted, values, np.nan) for name, values in fitted.items()}


class _Held(NamedTuple):
    """A leg's contract, `(steps + 1, episodes)`. Money is a share of each episode's first price."""

    strike: Array
    years: Array
    volatility: Array
    basis: Array
    excess: Array
    """Its own price, and any spread that is crossed, less its value at that volatility."""


class ListedHistory(QuotedHistory):
    """Windows of days on which each leg is a listed contract, marked at its own price.

    A leg takes the first expiry that is at least its `days` away, and then the nearest strike, among the
    contracts that have an implied volatility on the first day. It is opened and closed across its spread,
    and settled if it expires. On a day with no price it is marked at its last implied volatility.

    Args:
        bars: a row for each day, with `price`, `level`, any `broken`, and the `observed` columns.
        listings: by those rows.
        legs: the env's book. A day on which one has no contract starts no episode.
        steps: decisions in an episode, `every` days apart.
        pricing: as the env has it.
        rescale: the price at which each episode starts.
    """

    def __init__(
        self,
        bars: "DataFrame",
        listings: Listings,
        legs: Sequence[Instrument],
        steps: int,
        *,
        pricing: Pricing = Pricing(),  # noqa: B008
        every: int = 1,
        observed: Sequence[str] = (),
        rescale: float = SPOT,
    ) -> None:
        super().__init__(bars, steps, pricing=pricing, every=every, observed=observed, rescale=rescale)
        self.listings = listings
        chosen = {leg: self._choose(plain_option(leg), rescale) for leg in legs}
        is_listed = np.all([contracts[self.starts] != NONE for contracts in chosen.values()], axis=0)
        if not is_listed.any():
            raise NoContract(
                "no day lists a contract for every leg, with at least its days to expiry and a strike "
                f"within {FURTHEST_STRIKE:.0%} of the price from its own"
            )
        self.starts = self.starts[is_listed]
        self.rows = len(self.starts)
        self.left_out += int((~is_listed).sum())
        self._held = {leg: self._follow(plain_option(leg), chosen[leg][self.starts]) for leg in legs}

    def _choose(self, leg: Option, rescale: float) -> Array:
        """The contract that stands for a leg from each day on, or `NONE`."""
        listings = self.listings
        distance = np.abs(listings.strike / listings.spot - leg.struck_at(rescale) / rescale)
        suits = (listings.sign == leg.sign) & (listings.days_left >= self.days_of(leg))
        rows = np.flatnonzero(suits & (distance <= FURTHEST_STRIKE) & ~np.isnan(listings.volatility))
        rows = rows[np.lexsort((listings.strike[rows], distance[rows], listings.days_left[rows]))]
        days, best = np.unique(listings.day[rows], return_index=True)
        chosen = np.full(len(self.columns["price"]), NONE)
        chosen[days] = listings.contract[rows[best]]
        return chosen

    def _follow(self, leg: Option, contracts: Array) -> _Held:
        """Each episode's contract from its first day to its last."""
        listings = self.listings
        closes = self.columns["price"]
        day = self.starts + self.days_gone()
        keys = listings.contract * len(closes) + listings.day
        latest = np.searchsorted(keys, contracts * len(closes) + day, side="right") - 1
        age = day - listings.day[latest]
        implied = np.where(np.isnan(listings.volatility), 0, np.arange(len(keys)))
        last_implied = np.maximum.accumulate(implied)[latest]
        years = np.maximum(listings.days_left[latest] - age, 0) / self.pricing.days_per_year
        strike = listings.strike[latest[:1]]
        volatility = listings.volatility[last_implied]
        basis = np.exp(listings.carry[last_implied] * years)
        contract = Contract(closes[day], strike, years, volatility, leg.sign, basis)

        is_priced = (age == 0) & ~np.isnan(listings.price[latest])
        unexplained = np.where(is_priced, listings.price[latest] - contract.quote(self.pricing).value, 0)
        crossed = np.zeros((self.steps + 1, 1))
        crossed[0] = np.sign(leg.quantity)  # a buyer pays the ask, and later gets the bid
        crossed[min(round(self.days_of(leg) / self.every), self.steps)] = -np.sign(leg.quantity)
        spread = crossed * listings.half_spread[np.where(is_priced, latest, last_implied)]
        excess = (unexplained + spread) * (years > 0)
        first = closes[self.starts]
        return _Held(strike / first, years, volatility, basis, excess / first)

    def _episodes(self, tape: Tape) -> Array:
        return np.searchsorted(self.starts, tape["day"][0].astype(int))

    def contract(self, leg: Option, tape: Tape) -> Contract:
        if leg not in self._held:
            raise ValueError("these listed contracts were chosen for another book, and for no hedge option")
        held = self._held[leg]
        episodes = self._episodes(tape)
        strike, years, volatility, basis = (
            column.take(episodes, axis=1) for column in (held.strike, held.years, held.volatility, held.basis)
        )
        return Contract(tape["price"], strike * tape["price"][:1], years, volatility, leg.sign, basis)

    def leg_quote(self, leg: Instrument, market: Valuation, tape: Tape) -> Quote:
        """The value is the contract's own price. Its Greeks, and what a bump does, are Black-Scholes'."""
        quote = super().leg_quote(leg, market, tape)
        excess = self._held[leg].excess.take(self._episodes(tape), axis=1)
        return quote._replace(value=quote.value + excess * tape["price"][:1])

    def one_day_moves(self, sign: float) -> OneDayMoves:
        listings = self.listings
        rows = np.flatnonzero((np.diff(listings.contract) == 0) & (np.diff(listings.day) == 1))
        is_priced = ~np.isnan(listings.volatility[rows] + listings.price[rows + 1])
        rows = rows[is_priced & (listings.sign[rows] == sign) & self.sound[listings.day[rows]]]
        today = listings.terms(rows, sign, self.pricing)
        move = np.diff(listings.spot)[rows]
        return OneDayMoves.of(today, self.pricing, move, np.diff(listings.price)[rows], listings.day[rows])
