"""What the book is marked at: the volatility, and the market's model or real prices where it has them."""

import numpy as np

from ..core.tape import Array, Tape
from ..core.task import Task
from ..instruments import ForecastsVariance, PricesOptions
from ..instruments.marks import Marker, QuotesOptions, trailing_volatility
from ..markets import Replay, observed_columns, offered
from . import units
from .config import HedgingConfig

_LEAST_VOLATILITY = 1e-6  # keeps its logarithm finite


class Marking:
    """The setting `marks`, applied to the task's market. It refuses a market that does not suit."""

    def __init__(self, task: Task[HedgingConfig]) -> None:
        _check_market(task)
        config = task.config
        self.task = task
        is_left_to_market = config.marks == "model" and not _is_stated(task) and "volatility" in task.probe
        self.follows_market = is_left_to_market or config.marks == "quoted"
        """Whether marks are the market's own, at its `volatility` column."""
        model = None
        quotes = None
        if self.follows_market:
            model = offered(task.market, PricesOptions) or offered(task.market, ForecastsVariance)
            quotes = offered(task.market, QuotesOptions)
        self.marker = Marker(task.clock, config.rate, config.dividend, model, quotes)
        self.usual = _usual_volatility(task)
        """The usual level of volatility, which is the mark if nothing else sets it."""
        self.unit = self.usual or units.ASSUMED_VOLATILITY
        """The same but never zero: the scale of observations, limits and bumps."""
        probed = self.volatility(task.draws.usual() | task.probe)
        self.moves = len(probed) > 1
        """Whether the marking volatility changes within an episode."""
        units.check_price_levels(
            config.named_instruments, task.spot, max(self.usual, probed.max()), task.clock
        )

    @property
    def is_news(self) -> bool:
        """Whether the marking volatility tells an agent something that the market's columns do not."""
        market_shows_it = self.follows_market and "volatility" in observed_columns(self.task.market)
        return self.moves and not market_shows_it

    def volatility(self, tape: Tape) -> Array:
        """The tape's `mark_volatility`, which has one row if it never moves."""
        marks = self.task.config.marks
        stated = np.atleast_2d(self.task.term(tape, "volatility", self.usual))
        if marks in ("model", "quoted"):
            return tape["volatility"] if self.follows_market else stated
        if f"{marks}_volatility" in tape:
            return tape[f"{marks}_volatility"]
        return trailing_volatility(tape["price"], stated, self.task.clock)

    def relative(self, volatility: Array) -> Array:
        """As agents see it: its logarithm over the usual level."""
        return np.log(np.maximum(volatility, _LEAST_VOLATILITY) / self.unit)


def _is_stated(task: Task[HedgingConfig]) -> bool:
    return task.config.volatility is not None or "volatility" in task.draws


def _usual_volatility(task: Task[HedgingConfig]) -> float:
    if task.config.volatility is not None:
        return task.config.volatility
    if "volatility" in task.probe and task.known_moments:
        return float(task.probe["volatility"][0, 0])
    return units.ASSUMED_VOLATILITY


def _check_market(task: Task[HedgingConfig]) -> None:
    marks = task.config.marks
    if marks == "implied" and "implied_volatility" not in task.probe:
        raise ValueError("marks='implied' needs a market with an implied_volatility column")
    has_quotes = offered(task.market, QuotesOptions) is not None
    if marks == "quoted" and not has_quotes:
        raise ValueError("marks='quoted' needs option prices: a surface or a chain, as in --data")
    if has_quotes and task.draws:
        raise ValueError("draw does not go with real option prices; state the book")
    prices = units.sample_prices(task.market, task.clock)
    units.check_positive(prices)
    if marks == "model" and not _is_stated(task) and "volatility" not in task.probe:
        units.check_assumed_volatility(prices, task.clock, replayed=isinstance(task.market, Replay))
