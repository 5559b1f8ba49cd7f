"""The hedging task: what it declares, and the marks and Greeks that it adds to a tape."""

import math
from functools import cached_property, reduce

import numpy as np

from ..core.bins import UNUSED, Bins
from ..core.planning import blank_row, trade_cost
from ..core.rules import State
from ..core.stakes import Stakes
from ..core.tape import Array, Numbers, Tape
from ..core.task import Declaration, Task
from ..instruments import ForecastsVariance, Option, PricesOptions, Quote
from ..instruments.marks import Marker, QuotesOptions, trailing_volatility
from ..markets import ClientOrders, GeometricBrownian, HasMoments, Replay, observed_columns, offered
from . import rules, targets, units
from .config import HedgingConfig
from .contracts import DRAWN_COST_UNIT, Contracts
from .hedge_config import Greek
from .hedges import BookSize, hedges_of
from .issues import ORDERS, owed_to_clients
from .ladder import Ladder
from .units import ASSUMED_VOLATILITY, HEDGING_ERROR

LEVELS = {
    "gap": (0, 0.12, 0.25, 0.4, 0.6, 0.92, 1),
    "offset": (-0.2, -0.14, -0.1, -0.06, -0.03, 0, 0.03, 0.06, 0.1, 0.14, 0.2),
    "grid": tuple(np.linspace(0, 1, 21)),
}
"""Default discrete actions: the share of the gap to delta to close; or, as a share of the range between
the position limits, an offset from delta or a height above the lower limit."""
_LEVEL_WORDS = {
    "gap": "close {:g}% of the gap",
    "offset": "neutral {:+g}% of the range",
    "grid": "hold {:g}% of the range",
}

_BINS = {
    "moneyness": UNUSED,
    "delta": Bins(count=8, low=0, high=1),
    "holding": UNUSED,
    "gap": Bins(count=21, low=-0.7, high=0.7, root=True),
    "relative_volatility": Bins(count=3, low=-0.9, high=0.6),
}
_HEDGE_BINS = {
    "holding": Bins(count=5, low=0.4, high=1),
    "target": Bins(count=5, low=0.4, high=1),
    "delta": UNUSED,
}
_EXOTIC_MONEYNESS = Bins(count=9, low=-2, high=2)

_LEAST_VOLATILITY = 1e-6  # keeps its logarithm finite
_FLOW_REACH = 5.0  # standard deviations of clients' net orders, all of which may end deep in the money
_FLOW_SIZE = 0.1  # of that range: the book that needs as much room in hedges as the orders
_FLOW_RISK = 0.025  # and the one whose hedging error is about theirs
_ISSUING_THRIFT = 2  # every step marks an option for each step before it
_LEAST_PREMIUM = 1e-6  # of the cost unit, for cost to be quoted in percent of it
_ROUNDING = 1e-9  # of the range between the limits


class Hedging(Task[HedgingConfig]):
    """Hedge a book of options, by default one short at-the-money call, at the least cost and risk.

    | Observation | Meaning |
    |---|---|
    | `time_left` | share of the steps still to come |
    | `moneyness` | return since the start, in standard deviations over the horizon |
    | `delta`, `holding` | shares that would flatten the book, and shares held; 0 and 1 are the limits |
    | `gap` | holding less delta, net of any hedge options, on that scale |
    | `option_holding`, `option_target` | with a hedge option: options held, and those that flatten gamma |
    | `option_delta` | with a hedge option: its delta |
    | `hedge1_holding`, `hedge1_target`, `hedge1_delta`, ... | the same for each of `hedges` |
    | `path1`, ... | for each leg that depends on the path, what that has fixed so far |
    | `cost` | with a terminal objective: cost so far, over its typical size |
    | `relative_volatility` | when the marking volatility moves: the log of it over its usual level |
    | `alive1`, ... | for each barrier leg, whether it is still open |
    | `days_left`, `friction`, ... | with `draw`: the episode's contract; see docs/any-contract.md |
    | others | the market's observed columns |

    A discrete action picks a level of `action_scheme`. A continuous action a holds the share (a + 1) / 2
    of the way between the position limits. The last step settles the book, unwinds and terminates.
    The reward is `-(change in cost + risk_aversion * pnl^2) / reward_scale`.
    """

    id = "qdesk/Hedging-v0"
    config_type = HedgingConfig
    position_kind = "hedge"
    terms: rules.Terms

    def default_market(self) -> GeometricBrownian:
        return GeometricBrownian.model_validate(self.config.given("spot", "drift", "volatility"))

    @cached_property
    def contracts(self) -> Contracts | None:
        """Each episode's option, if any term is drawn."""
        return Contracts(self) if self.draws else None

    @cached_property
    def client_option(self) -> Option | None:
        """What clients order, if the market has any."""
        option = self.config.client_option
        if ORDERS not in self.probe:
            if option:
                raise ValueError(f"client_option needs a market with {ORDERS}, such as 'client-orders'")
            return None
        option = option or Option()
        self.config.check_issued("a client's option", option)
        return option

    @cached_property
    def notional(self) -> float:
        """What the shares under all the book's options are worth at the start, long or short."""
        first_price = float(np.median(units.sample_prices(self.market, self.clock)[0]))
        return first_price * sum(abs(leg.quantity) for leg in self.config.legs)

    def stakes(self, tape: Tape) -> Stakes:
        config = self.config
        risk_aversion = super().stakes(tape).risk_aversion
        if config.relative_risk_aversion is not None or "relative_risk_aversion" in self.draws:
            relative = self.term(tape, "relative_risk_aversion", config.relative_risk_aversion or 0.0)
            risk_aversion = relative / self.notional
        if self.contracts is None:
            return Stakes(risk_aversion)
        return Stakes(
            risk_aversion, self.contracts.scale(tape, risk_aversion, self.notional) / DRAWN_COST_UNIT
        )

    def market_under_terms(self, tape: Tape) -> Tape:
        return self.contracts.market_under_terms(tape) if self.contracts else {}

    def moments(self, market: HasMoments, tape: Tape) -> tuple[Numbers, Numbers | None]:
        return (self.contracts and self.contracts.moments(tape)) or super().moments(market, tape)

    def cost_rate(self, tape: Tape) -> Numbers:
        """Each episode's, for trades in the shares."""
        return self.term(tape, "cost_rate", self.config.cost_rate)

    def steps_left(self, tape: Tape) -> Array:
        """At each step, how many more the book is hedged for."""
        to_the_end = np.arange(self.clock.steps, -1.0, -1)[:, None]
        return np.minimum(self.contracts.steps_left(tape), to_the_end) if self.contracts else to_the_end

    def declare(self) -> Declaration:
        config = self.config
        clock = self.clock
        self._check_market()
        self._own_model = config.marks == "model" and config.volatility is None and "volatility" in self.probe
        self._own_model &= "volatility" not in self.draws
        self._own_model |= config.marks == "quoted"
        model = offered(self.market, PricesOptions) or offered(self.market, ForecastsVariance)
        model = model if self._own_model else None
        quotes = offered(self.market, QuotesOptions) if self._own_model else None
        self.marker = Marker(clock, config.rate, config.dividend, model, quotes)
        self.volatility = self._usual_volatility()
        """The usual level of volatility: the scale of observations, and the mark if nothing else sets it."""
        probe = self.draws.usual() | self.probe
        self._marks_move = len(self._mark_volatility(probe)) > 1
        highest = max(self.volatility, self._mark_volatility(probe).max())
        units.check_price_levels(config.named_instruments, self.spot, highest, clock)

        # Data must not set the task's constants, so only a model's own spot is taken as it is.
        price_scale = self.spot if self.known_moments else 10.0 ** round(math.log10(self.spot))
        usual = self.volatility or ASSUMED_VOLATILITY
        move = usual * (clock.days / clock.days_per_year) ** 0.5
        delta_range = self._delta_range(price_scale * move)
        flow_range = self._flow_range()
        size = BookSize(float(np.ptp(delta_range + _FLOW_SIZE * flow_range)), price_scale, usual)
        self.hedges = hedges_of(config, clock, delta_range + flow_range, size)
        """The traded instruments: the shares, then any others."""
        self.position_names = tuple(f"{hedge.prefix}holding" for hedge in self.hedges)
        self.own_names = (*self.position_names, "gap", "cost")
        notional = float(np.ptp(delta_range + _FLOW_RISK * flow_range)) * price_scale
        cost_unit = notional * (HEDGING_ERROR * move + config.cost_rate)
        features = self._features()
        plain = Declaration(
            rules=rules.RULES,
            terms=self._terms(move),
            row=self._row(),
            observation=self._observation(),
            limits=[(hedge.low, hedge.high) for hedge in self.hedges],
            levels=LEVELS[config.action_scheme],
            cost_unit=cost_unit,
            reward_scale=2 * cost_unit / clock.steps**0.5,
            features=features,
            bins=self._bins(features),
            info_names=[f"{hedge.prefix}position" for hedge in self.hedges],
            withholds=config.reward == "cash-flow",
        )
        if self.client_option or self.hedges[-1].renewed:
            self.thrift = _ISSUING_THRIFT
        if self.hedges[-1].renewed:
            return Ladder(self.marker, self.hedges[-1]).declaration(plain)
        return self.contracts.declaration(plain, self.notional) if self.contracts else plain

    def _check_market(self) -> None:
        config = self.config
        if config.marks == "implied" and "implied_volatility" not in self.probe:
            raise ValueError("marks='implied' needs a market with an implied_volatility column")
        has_quotes = offered(self.market, QuotesOptions) is not None
        if config.marks == "quoted" and not has_quotes:
            raise ValueError("marks='quoted' needs option prices: a surface or a chain, as in --data")
        if has_quotes and self.draws:
            raise ValueError("draw does not go with real option prices; state the book")
        prices = units.sample_prices(self.market, self.clock)
        units.check_positive(prices)
        is_stated = config.volatility is not None or "volatility" in {*self.probe, *self.draws}
        if config.marks == "model" and not is_stated:
            units.check_assumed_volatility(prices, self.clock, replayed=isinstance(self.market, Replay))

    def _usual_volatility(self) -> float:
        if self.config.volatility is not None:
            return self.config.volatility
        if "volatility" in self.probe and self.known_moments:
            return float(self.probe["volatility"][0, 0])
        return ASSUMED_VOLATILITY

    def _delta_range(self, price_move: float) -> Array:
        """The lowest and the highest number of shares that usually flatten the book."""
        if self.contracts:
            return np.array([-self.contracts.size, self.contracts.size])
        spans = [np.sort(-leg.quantity * np.array(leg.delta_range(price_move))) for leg in self.config.legs]
        return np.sum(spans, axis=0)

    def _flow_range(self) -> Array:
        """The same for clients' orders. A replay is taken to have one a day, either way."""
        if self.client_option is None:
            return np.zeros(2)
        flow = offered(self.market, ClientOrders) or ClientOrders()
        orders = flow.per_day * self.clock.days
        net_short = orders * (1 - 2 * flow.long_share) * self.client_option.sign
        reach = _FLOW_REACH * orders**0.5
        span = np.array([min(net_short, 0) - reach, max(net_short, 0) + reach])
        return abs(self.client_option.quantity) * span

    def _terms(self, move: float) -> rules.Terms:
        config = self.config
        hedges = self.hedges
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
            per_move=1 / move,
        )

    def _row(self) -> rules.Row:
        config = self.config
        options = [hedge.prefix for hedge in self.hedges[1:]]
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

    def _observation(self) -> rules.Observation:
        options = [hedge.prefix for hedge in self.hedges[1:]]
        return rules.Observation(
            moneyness="moneyness",
            delta="delta",
            holding="holding",
            gap="gap",
            option_holding=(None, *(f"{name}holding" for name in options)),
            option_target=(None, *(f"{name}target" for name in options)),
        )

    def _features(self) -> list[str]:
        features = []
        market_shows_marks = self._own_model and "volatility" in observed_columns(self.market)
        if self._marks_move and not market_shows_marks:
            features.append("relative_volatility")
        features.extend(f"alive{k}" for k, leg in enumerate(self.config.legs, 1) if leg.ends_early)
        features.extend(f"path{k}" for k, leg in enumerate(self.config.legs, 1) if leg.remembers)
        features.extend(f"{hedge.prefix}delta" for hedge in self.hedges[1:])
        return features

    def _bins(self, features: list[str]) -> dict[str, Bins]:
        bins = _BINS | {name: Bins.whole(2) for name in features if name.startswith("alive")}
        for hedge in self.hedges[1:]:
            bins |= {hedge.prefix + name: cut for name, cut in _HEDGE_BINS.items()}
        further = len(features) + len(observed_columns(self.market)) + self.config.objective.terminal
        if further > 1 or len(self.hedges) > 1:  # the table has more to tell apart, and no more visits
            bins["gap"] = bins["gap"].model_copy(update={"count": 15})
        if not all(leg.plain for leg in self.config.legs):  # their delta does not tell where the price is
            bins["moneyness"] = _EXOTIC_MONEYNESS
        return bins

    def _mark_volatility(self, tape: Tape) -> Array:
        marks = self.config.marks
        stated = np.atleast_2d(self.term(tape, "volatility", self.volatility))
        if marks in ("model", "quoted"):
            return tape["volatility"] if self._own_model else stated
        if f"{marks}_volatility" in tape:
            return tape[f"{marks}_volatility"]
        return trailing_volatility(tape["price"], stated, self.clock)

    def book(
        self,
        tape: Tape,
        marker: Marker | None = None,
        *,
        gamma: bool = True,
        move: Array | float | None = None,
        volatility_move: Array | float | None = None,
    ) -> tuple[Quote, Tape]:
        """What the desk owes on its book, and the `alive` and `open_liability` columns.

        Args:
            tape: with `price` and `mark_volatility`.
            marker: another way to value the legs than the task's own.
            gamma: whether gamma is wanted.
            move: a bump to the price, in currency.
            volatility_move: a bump to the marking volatility.
        """
        if self.contracts:
            return self.contracts.book(tape, marker or self.marker, move, volatility_move, gamma=gamma)
        quotes = []
        columns = {}
        for k, leg in enumerate(self.config.legs, 1):
            marks = (marker or self.marker).mark(
                leg, tape, gamma=gamma, move=move, volatility_move=volatility_move
            )
            owed = (
                marks.quote if leg.quantity == -1 else Quote(*(-leg.quantity * part for part in marks.quote))
            )
            quotes.append(owed)
            if leg.ends_early:
                columns[f"alive{k}"] = marks.is_open.astype(float)
            if self.config.reward == "cash-flow":
                columns["open_liability"] = columns.get("open_liability", 0.0) + owed.value * marks.is_open
        if option := self.client_option:
            marker = marker or self.marker
            quotes.append(
                owed_to_clients(marker, option, tape, gamma=gamma, move=move, volatility_move=volatility_move)
            )
        return reduce(Quote.plus, quotes), columns

    def vega_bump(self, tape: Tape) -> Array:
        """The rise in `mark_volatility` whose gain stands for vega."""
        return targets.vega_bump(tape["mark_volatility"], self.volatility or ASSUMED_VOLATILITY)

    def owed(self, tape: Tape, greek: Greek) -> Array:
        """The gamma or the vega of the liability, from a prepared tape."""
        if greek == "gamma":
            return tape["gamma"]
        bumped, _ = self.book(tape, gamma=False, volatility_move=self.vega_bump(tape))
        return bumped.value - tape["liability"]

    def derive(self, tape: Tape, *, rich: bool) -> Tape:
        config = self.config
        units.check_positive(tape["price"])
        volatility = self._mark_volatility(tape)
        marked = tape | {"mark_volatility": volatility}
        needs_gamma = rich or config.control_variate or len(self.hedges) > 1 or bool(self.contracts)
        owed, columns = self.book(marked, gamma=needs_gamma)
        if self.contracts:
            columns |= self.contracts.columns(marked, owed.gamma)
        columns |= {
            "mark_volatility": volatility,
            "liability": owed.value,
            "delta": owed.delta,
            "gamma": owed.gamma,
        }
        if config.rate:
            columns["discount"] = self.marker.discount
            columns["discounted_price"] = self.marker.discount * tape["price"]
        if self._marks_move or self.contracts:
            usual = self.volatility or ASSUMED_VOLATILITY
            columns["relative_volatility"] = np.log(np.maximum(volatility, _LEAST_VOLATILITY) / usual)
        for k, leg in enumerate(config.legs, 1):
            if leg.remembers:
                columns[f"path{k}"] = self.marker.memory(leg, marked)
        if others := self.hedges[1:]:
            marked |= columns
            flattened: set[Greek] = {hedge.flattens for hedge in others}
            greeks: dict[Greek, Array] = {greek: self.owed(marked, greek) for greek in flattened}
            columns |= targets.hedge_columns(self.marker, others, marked, greeks, self.vega_bump(marked))
        return columns

    def measures(self, tape: Tape, cost: Array, state: State) -> dict[str, Array]:
        received = tape["liability"][0].copy()
        premium = np.abs(received)
        measures = {"premium": premium, "premium_received": received}
        if not self.contracts and premium.min() > _LEAST_PREMIUM * self.cost_unit:
            measures["percent_of_premium"] = 100 * cost / premium
        return measures

    def classical_action(self, obs: Array) -> Array:
        """Delta hedging; with a hedge option, delta-gamma hedging."""
        seen = dict(zip(self.observation_names, obs.T, strict=True))
        shares, *options = self.hedges
        references = [seen["delta"]]
        for option in options:
            held = option.low + seen[f"{option.prefix}holding"] * (option.high - option.low)
            references[0] = references[0] - held * seen[f"{option.prefix}delta"] / (shares.high - shares.low)
            references.append(seen[f"{option.prefix}target"])
        action = np.zeros(len(obs), int)
        for k, reference in enumerate(references):
            wanted = {"gap": 1.0, "offset": 0.0, "grid": reference[:, None]}[self.config.action_scheme]
            action += np.abs(self.levels - wanted).argmin(axis=-1) * len(self.levels) ** k
        return action

    def action_label(self, action: int) -> str:
        """A discrete action in the desk's words."""
        words = _LEVEL_WORDS[self.config.action_scheme]
        parts = []
        for hedge in self.hedges:
            action, choice = divmod(action, len(self.levels))
            parts.append(hedge.prefix.replace("_", ": ") + words.format(round(100 * self.levels[choice], 2)))
        return "; ".join(parts)

    @property
    def last_trade(self) -> int:
        return self.clock.steps

    @property
    def unplannable(self) -> str | None:
        if self.config.hedges:
            return "the instruments of hedges"
        return "terms that are drawn for each episode" if self.draws else None

    def cost_terms(self, held: Array, target: Array) -> Array:
        """Costs per unit of the shares' price, of the discount if there are tickets, and of each option's."""
        before = held[:, :, None]
        after = target[:, None, :]
        after = np.where(np.abs(after - before) < _ROUNDING * np.ptp(self.limits), before, after)
        blank = blank_row(self)
        rows = [blank._replace(price=tuple(unit)) for unit in np.eye(self.instruments)]
        if self.config.fixed_cost:
            rows.insert(1, blank._replace(discount=1.0))
        return np.array([trade_cost(self, row, before, after) for row in rows])

    def cost_scales(self, tape: Tape) -> Array:
        row = self.row(tape)
        scales = np.abs(np.broadcast_arrays(*row.price))
        scales[:, -1] *= np.array(self.terms.unwound)[:, None]
        if not self.config.fixed_cost:
            return scales
        tickets = np.broadcast_to(row.discount, scales.shape[1:]).copy()
        tickets[-1] *= self.config.unwind
        return np.insert(scales, 1, tickets, axis=0)
