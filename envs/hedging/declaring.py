"""From a hedge's settings to its declaration: its size, its instruments, and what its rules read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.tape import Array
from ..core.task import Declaration, Task
from ..instruments import Option
from ..markets import ClientOrders, Mirrored, observed_columns, offered
from . import observations, rules
from .actions import LEVELS
from .config import HedgingConfig
from .hedges import BookSize, Hedge, hedges_of
from .marking import Marking
from .units import HEDGING_ERROR

_FLOW_REACH = 5.0  # standard deviations of clients' net orders, all of which may end deep in the money
_FLOW_SIZE = 0.1  # of that range: the book that needs as much room in hedges as the orders
_FLOW_RISK = 0.025  # and the one whose hedging error is about theirs


class Size(NamedTuple):
    """What follows from how much there is to hedge."""

    hedges: tuple[Hedge, ...]
    """The traded instruments, with their limits."""
    move: float
    """The usual s.d. of the return across the horizon."""
    cost_unit: float


def size_of(task: Task[HedgingConfig], volatility: float, client_option: Option | None) -> Size:
    """The size of the task's book and its clients' orders, at a usual `volatility` above zero."""
    clock = task.clock
    # Data must not set the task's constants, so only a model's own spot is taken as it is.
    is_model = task.known_moments and not offered(task.market, Mirrored)
    price = task.spot if is_model else 10.0 ** round(math.log10(task.spot))
    move = volatility * (clock.days / clock.days_per_year) ** 0.5
    delta_range = _delta_range(task, price * move)
    flow_range = _flow_range(task, client_option) if client_option else np.zeros(2)
    book = BookSize(float(np.ptp(delta_range + _FLOW_SIZE * flow_range)), price, volatility)
    notional = float(np.ptp(delta_range + _FLOW_RISK * flow_range)) * price
    return Size(
        hedges=hedges_of(task.config, clock, delta_range + flow_range, book),
        move=move,
        cost_unit=notional * (HEDGING_ERROR * move + task.config.cost_rate),
    )


def plain_declaration(task: Task[HedgingConfig], size: Size, marking: Marking) -> Declaration:
    """The declaration when no term is drawn and no hedge is renewed. Those two cases each amend it."""
    config = task.config
    hedges = size.hedges
    features = observations.features(config, hedges, marks_shown=marking.is_news)
    return Declaration(
        rules=rules.RULES,
        terms=_terms(config, size),
        row=_row(config, hedges),
        observation=observations.of_the_rules(hedges),
        limits=[(hedge.low, hedge.high) for hedge in hedges],
        levels=LEVELS[config.action_scheme],
        cost_unit=size.cost_unit,
        reward_scale=2 * size.cost_unit / task.clock.steps**0.5,
        features=features,
        bins=observations.bins(config, hedges, [*features, *observed_columns(task.market)]),
        info_names=[f"{hedge.prefix}position" for hedge in hedges],
        withholds=config.reward == "cash-flow",
    )


def _delta_range(task: Task[HedgingConfig], price_move: float) -> Array:
    """The lowest and the highest number of shares that usually flatten the book."""
    legs = task.config.legs
    if task.draws:  # the one leg may be long or short, a call or a put
        return abs(legs[0].quantity) * np.array([-1.0, 1.0])
    spans = [np.sort(-leg.quantity * np.array(leg.delta_range(price_move))) for leg in legs]
    return np.sum(spans, axis=0)


def _flow_range(task: Task[HedgingConfig], option: Option) -> Array:
    """The same for clients' orders of `option`. A replay is taken to have one a day, either way."""
    flow = offered(task.market, ClientOrders) or ClientOrders()
    orders = flow.per_day * task.clock.days
    net_short = orders * (1 - 2 * flow.long_share) * option.sign
    reach = _FLOW_REACH * orders**0.5
    span = np.array([min(net_short, 0) - reach, max(net_short, 0) + reach])
    return abs(option.quantity) * span


def _terms(config: HedgingConfig, size: Size) -> rules.Terms:
    hedges = size.hedges
    return rules.Terms(
        low=tuple(hedge.low for hedge in hedges),
        high=tuple(hedge.high for hedge in hedges),
        lowest_lot=tuple(hedge.in_lots(config.lot_size)[0] for hedge in hedges),
        highest_lot=tuple(hedge.in_lots(config.lot_size)[1] for hedge in hedges),
        cost_rate=tuple(hedge.cost_rate for hedge in hedges),
        quadratic_cost=tuple(hedge.quadratic_cost for hedge in hedges),
        growth=tuple(hedge.growth for hedge in hedges),
        unwound=tuple(float(hedge.unwound) for hedge in hedges),
        fixed_cost=config.fixed_cost,
        lot=config.lot_size or 0.0,
        scheme=rules.SCHEMES.index(config.action_scheme),
        per_move=1 / size.move,
    )


def _row(config: HedgingConfig, hedges: Sequence[Hedge]) -> rules.Row:
    options = [hedge.prefix for hedge in hedges[1:]]
    # With options held, the book's gamma alone would add noise to the reward instead of removing it.
    needs_gamma = config.control_variate and not options
    return rules.Row(
        spot="price",
        discount="discount" if config.rate else 1.0,
        price=("discounted_price" if config.rate else "price", *(f"{name}price" for name in options)),
        unit_delta=(1.0, *(f"{name}delta" for name in options)),
        reference=("delta", *(f"{name}target" for name in options)),
        liability="liability",
        open_liability="open_liability" if config.reward == "cash-flow" else 0.0,
        gamma="gamma" if needs_gamma else 0.0,
    )
