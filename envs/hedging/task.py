"""The hedging task: what it declares, and the marks and Greeks that it adds to a tape."""

from functools import cached_property, reduce

import numpy as np

from ..core.rules import State
from ..core.stakes import Stakes
from ..core.tape import Array, Numbers, Tape
from ..core.task import Declaration, Task
from ..instruments import Option, Quote
from ..instruments.marks import Marker
from ..markets import GeometricBrownian, HasMoments
from . import actions, declaring, planning, rules, targets, units
from .config import HedgingConfig
from .contracts import DRAWN_COST_UNIT, Contracts
from .hedge_config import Greek
from .issues import ORDERS, owed_to_clients
from .ladder import Ladder
from .marking import Marking

_ISSUING_THRIFT = 2  # every step marks an option for each step before it
_LEAST_PREMIUM = 1e-6  # of the cost unit, for cost to be quoted in percent of it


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

    @property
    def variance_penalty(self) -> float:
        """The weight on the variance of cost that comes nearest to the objective, per unit of currency."""
        objective = self.config.objective
        if objective.kind == "entropic":
            return self.config.risk_aversion / 2
        if objective.terminal:  # a few s.d. of cost, each about a cost unit
            return 1 / self.cost_unit
        return self.penalty

    def cost_rate(self, tape: Tape) -> Numbers:
        """Each episode's, for trades in the shares."""
        return self.term(tape, "cost_rate", self.config.cost_rate)

    def steps_left(self, tape: Tape) -> Array:
        """At each step, how many more the book is hedged for."""
        to_the_end = np.arange(self.clock.steps, -1.0, -1)[:, None]
        return np.minimum(self.contracts.steps_left(tape), to_the_end) if self.contracts else to_the_end

    def declare(self) -> Declaration:
        self.marking = Marking(self)
        self.marker = self.marking.marker
        self.volatility = self.marking.usual
        """The usual level of volatility: the scale of observations, and the mark if nothing else sets it."""
        size = declaring.size_of(self, self.marking.unit, self.client_option)
        self.hedges = size.hedges
        """The traded instruments: the shares, then any others."""
        self.position_names = tuple(f"{hedge.prefix}holding" for hedge in self.hedges)
        self.own_names = (*self.position_names, "gap", "cost")
        plain = declaring.plain_declaration(self, size, self.marking)
        if self.client_option or self.hedges[-1].renewed:
            self.thrift = _ISSUING_THRIFT
        if self.hedges[-1].renewed:
            return Ladder(self.marker, self.hedges[-1]).declaration(plain)
        return self.contracts.declaration(plain, self.notional) if self.contracts else plain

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
        return targets.vega_bump(tape["mark_volatility"], self.marking.unit)

    def owed(self, tape: Tape, greek: Greek) -> Array:
        """The gamma or the vega of the liability, from a prepared tape."""
        if greek == "gamma":
            return tape["gamma"]
        bumped, _ = self.book(tape, gamma=False, volatility_move=self.vega_bump(tape))
        return bumped.value - tape["liability"]

    def derive(self, tape: Tape, *, rich: bool) -> Tape:
        config = self.config
        units.check_positive(tape["price"])
        volatility = self.marking.volatility(tape)
        marked = tape | {"mark_volatility": volatility}
        needs_gamma = rich or config.control_variate or len(self.hedges) > 1 or bool(self.contracts)
        owed, columns = self.book(marked, gamma=needs_gamma)
        if self.contracts:
            columns |= self.contracts.columns(marked, owed.gamma, self.variance_penalty)
        columns |= {
            "mark_volatility": volatility,
            "liability": owed.value,
            "delta": owed.delta,
            "gamma": owed.gamma,
        }
        if config.rate:
            columns["discount"] = self.marker.discount
            columns["discounted_price"] = self.marker.discount * tape["price"]
        if self.contracts or (self.marking.moves and (rich or self.marking.is_news)):
            columns["relative_volatility"] = self.marking.relative(volatility)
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
        measures = {"premium": premium}
        if self.draws.pinned.keys() == self.draws.keys():  # a mix of contracts has no price
            measures["premium_received"] = received
        if not self.contracts and premium.min() > _LEAST_PREMIUM * self.cost_unit:
            measures["percent_of_premium"] = 100 * cost / premium
        return measures

    def classical_action(self, obs: Array) -> Array:
        """Delta hedging; with a hedge option, delta-gamma hedging."""
        seen = dict(zip(self.observation_names, obs.T, strict=True))
        return actions.nearest_to_neutral(self.config.action_scheme, self.levels, self.hedges, seen)

    def action_label(self, action: int) -> str:
        """A discrete action in the desk's words."""
        return actions.label(self.config.action_scheme, self.levels, self.hedges, action)

    @property
    def last_trade(self) -> int:
        return self.clock.steps

    @property
    def unplannable(self) -> str | None:
        if self.config.hedges:
            return "the instruments of hedges"
        return "terms that are drawn for each episode" if self.draws else None

    def cost_terms(self, held: Array, target: Array) -> Array:
        return planning.cost_terms(self, held, target)

    def cost_scales(self, tape: Tape) -> Array:
        return planning.cost_scales(self, tape)
