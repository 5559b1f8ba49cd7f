"""Markets that react: Poisson order flow whose rates depend on the book."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...storage.config import Config, unknown
from ..core.tape import MAX_AMOUNT, Array, Clock, Tape
from . import poisson
from .book import REACH, SECOND
from .engine import Source
from .poisson import AT_MARKET, GUIDES, MAX_DEPTH, MAX_SIZE, OUTCOME, RATES

_MOST_RATE = 1e4  # a second
_MOST_EVENTS = 1e8  # in an episode
_SEEDS = 2**52  # as many as a float holds exactly
_ROOM = 32  # ticks that the price may always move each way
_ROOM_A_SECOND = 0.25  # more than a strategic trader and the agent together push it

Rate = Annotated[float, Field(ge=0, le=_MOST_RATE)]
Rates = Annotated[tuple[Rate, ...], Field(min_length=1, max_length=MAX_DEPTH)]
Chances = Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1, max_length=MAX_SIZE)]
Lots = Annotated[int, Field(ge=0, le=10**6)]


def _half_normal_sizes(scale: float, largest: int) -> tuple[float, ...]:
    """The chance of each size from 1 up, for round(min(1 + |Z|, largest)) with Z normal of s.d. `scale`."""
    below = [math.erf((size - 0.5) / scale / math.sqrt(2)) for size in range(1, largest)]
    return tuple(np.diff([0.0, *below, 1.0]).tolist())


# Cheridito and Weiss's noise traders.
_SIZES = _half_normal_sizes(scale=2, largest=20)
# fmt: off
_LIMIT_RATES = (
    0.2842, 0.5255, 0.2971, 0.2307, 0.0826, 0.0682, 0.0631, 0.0481, 0.0462, 0.0321, 0.0178, 0.0015, 0.0001,
)
_CANCEL_RATES = (
    0.08636, 0.04635, 0.01487, 0.01096, 0.00402, 0.00341, 0.00311, 0.00237, 0.00233, 0.00178, 0.00127,
    0.00012, 0.00001,
)
_START_BOOK = (
    4, 11, 16, 19, 20, 20, 20, 19, 18, 18, 17, 16, 15, 14, 14, 13, 12, 12, 11, 11, 10, 9, 9, 8, 8, 7, 7, 6,
    6, 6,
)
# fmt: on


class Trader(Config):
    """Someone who buys all episode, or sells, with even odds, and never cancels."""

    every: float = Field(default=3, ge=0.01, description="seconds between its orders")
    market_lots: Lots = Field(default=1, description="in each market order")
    limit_lots: Lots = Field(default=2, description="one tick from the opposite best price")


class PoissonFlow(Config):
    """Orders that arrive at random. The defaults are Cheridito and Weiss's noise market.

    Rates are a second, on each side. Entry i of a list of rates is i + 1 ticks from the opposite best price.
    With imbalance I, market buys, bids and cancels of asks come 1 + `reaction` x max(I, 0) times as fast,
    and their mirror images likewise.
    """

    market_rate: Rate = Field(default=0.1237, description="of market orders")
    limit_rates: Rates = Field(default=_LIMIT_RATES, description="of limit orders")
    cancel_rates: Rates = Field(default=_CANCEL_RATES, description="for each lot at the level")
    market_sizes: Chances = Field(default=_SIZES, description="the odds of 1 lot, of 2, and so on")
    limit_sizes: Chances = Field(default=_SIZES, description="the same for limit orders")
    cancel_sizes: Chances = Field(default=_SIZES, description="the same for cancels")
    cancels: Literal["newest", "random"] = Field(default="newest", description="which lots of a level go")
    activity: float = Field(default=1, gt=0, le=1000, description="multiplies every rate")
    reaction: float = Field(default=0, ge=0, le=100, description="how strongly rates follow the imbalance")
    decay: float = Field(default=0.65, ge=0, description="d ticks behind the best price weighs exp(-decay d)")
    trader: Trader | None = Field(default=None, description="a large trader, beside the random orders")
    start_book: tuple[Lots, ...] = Field(
        default=_START_BOOK, min_length=1, max_length=MAX_DEPTH, description="lots, from the best price out"
    )
    firm_start: bool = Field(default=True, description="whether the starting book is never cancelled")
    warm_up: float = Field(default=15, ge=0, le=86_400, description="seconds before the first decision")
    spot: float = Field(default=10, gt=0, le=MAX_AMOUNT, description="the first bid")
    tick: float = Field(default=0.01, ge=1e-6, le=MAX_AMOUNT, description="the price step, in currency")
    lot: float = Field(default=100, gt=0, le=MAX_AMOUNT, description="shares")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.limit_rates) != len(self.cancel_rates):
            raise ValueError("limit_rates and cancel_rates must cover the same levels")
        if not any(self.limit_rates):
            raise ValueError("limit_rates must not all be 0")
        if not all(map(any, (self.market_sizes, self.limit_sizes, self.cancel_sizes))):
            raise ValueError("the odds of an order's sizes must not all be 0")
        if not self.start_book[0]:
            raise ValueError("start_book must begin with at least 1 lot, at the best price")
        return self

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """A seed for each step. Prices come only as the episode is played, so `price` is the first bid."""
        draws = rng.integers(_SEEDS, size=(episodes, clock.steps + 1)).T.astype(float)
        return {"price": np.full(draws.shape, self.spot), "draw": draws}

    def source(self, seconds: float) -> Source:
        """What the engine needs for episodes of this length."""
        lasting = self.warm_up + seconds
        order_rates = self.activity * np.array([self.market_rate, *self.limit_rates])
        if lasting * order_rates.sum() > _MOST_EVENTS:
            raise ValueError(f"an episode would pass the limit of {_MOST_EVENTS:g} orders; lower seconds")
        sizes = [self.market_sizes] + [self.limit_sizes] * len(self.limit_rates)
        orders = _outcomes(order_rates, sizes)
        cancels = _outcomes(np.ones(1), [self.cancel_sizes])
        trader_orders = math.ceil(lasting / self.trader.every) + 1 if self.trader else 0
        room = _ROOM + math.ceil(_ROOM_A_SECOND * lasting * max(order_rates.sum() / 2, 1) ** 0.5)
        return Source(
            kernel=poisson.advance,
            flow=(self._rates(float(order_rates.sum())), *orders, *cancels),
            widths=np.array(2 * (REACH + room)),
            orders=2 * len(self.start_book) + trader_orders,
        )

    def _rates(self, order_rate: float) -> Array:
        rates = np.zeros(1, RATES)
        rates["order_rate"] = order_rate
        rates["depth"] = len(self.cancel_rates)
        rates["cancel_rates"][0, : len(self.cancel_rates)] = self.activity * np.array(self.cancel_rates)
        rates["cancels_newest"] = self.cancels == "newest"
        rates["reaction"] = self.reaction
        rates["weights"][0, : MAX_DEPTH // 2] = np.exp(-self.decay * np.arange(MAX_DEPTH // 2))
        rates["start_book"][0, : len(self.start_book)] = self.start_book
        rates["firm_start"] = self.firm_start
        rates["warm_up"] = round(self.warm_up * SECOND)
        rates["spot"] = round(self.spot / self.tick)
        if self.trader:
            rates["trader_period"] = round(self.trader.every * SECOND)
            rates["trader_market"] = self.trader.market_lots
            rates["trader_limit"] = self.trader.limit_lots
        return rates


def _outcomes(rates: Array, sizes: Sequence[Sequence[float]]) -> tuple[Array, Array]:
    """A table of every distance and size, from the rate and the odds of sizes at each, and its guide."""
    rows = []
    for distance, (rate, odds) in enumerate(zip(rates, sizes, strict=True), AT_MARKET):
        rows.extend((rate * chance / sum(odds), distance, size) for size, chance in enumerate(odds, 1))
    table = np.array(rows, OUTCOME)
    running = table["below"].cumsum()
    table["below"] = running / running[-1]
    guide = np.searchsorted(table["below"], np.arange(GUIDES) / GUIDES, side="right")
    return table, guide.astype(np.uint32)


_TACTICAL = {"activity": 0.85, "reaction": 2.0}
FLOWS: dict[str, dict[str, object]] = {
    "noise": {},
    "tactical": {**_TACTICAL},
    "strategic": {**_TACTICAL, "trader": {}},
}
"""Cheridito and Weiss's three markets, as changes to the defaults of `PoissonFlow`."""


def named_flow(given: str | Mapping[str, object]) -> PoissonFlow:
    """A flow from its name, or from `{"kind": name, **settings}`."""
    settings = {"kind": given} if isinstance(given, str) else dict(given)
    kind = settings.pop("kind", "noise")
    if not isinstance(kind, str) or kind not in FLOWS:
        raise ValueError(unknown("order-book market", kind, FLOWS))
    return PoissonFlow(**FLOWS[kind] | settings)  # pyright: ignore[reportArgumentType]
