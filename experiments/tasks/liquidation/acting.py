"""`act` for an order."""

from dataclasses import dataclass, replace

import numpy as np

from ....envs import Liquidation
from ....envs.core.batch import Batch
from ....envs.core.draws import term_column
from ....envs.core.tape import Array, Tape, full
from ....envs.liquidation.measures import BASIS_POINTS
from ....envs.liquidation.order import Order
from ....envs.liquidation.orders import daily_volume
from ....envs.markets import observed_columns
from ....envs.markets.replayed.paths import impact_level
from ...kit.acting import Acting, Decision, Moment, Question
from ...kit.answer import SMALLEST, Answer, Slice, figure
from ...sources.bars.past import BarSetup
from ...sources.protocol import Source
from .posing import Desk, Posed, pose_order
from .slices import in_lots, whole_lots, write_slices
from .ticket import OrderOptions

_VOLUME_SURPRISES = ("volume_surprise", "recent_step_surprise", "recent_lead_surprise")
"""The endings of the observed columns that measure volume against its forecast."""


@dataclass(frozen=True, kw_only=True)
class OrderMoment(Moment[Liquidation]):
    """An episode on the desk's own order."""

    desk: Desk
    posed: Posed
    options: OrderOptions

    @property
    def order(self) -> Order:
        return self.task.order(self.tape)

    @property
    def side(self) -> str:
        return "sell" if self.order.side.item() > 0 else "buy"

    @property
    def lot(self) -> float | None:
        """In real shares. A run's own order keeps fractions of a share, unless it has lots."""
        lot = self.options.lot or self.task.config.lot_size
        return lot or (1.0 if self.options.order else None)


class OrderActing(Acting[Liquidation, OrderOptions]):
    options_type = OrderOptions
    remembered = ("cost", "impact")
    known_ahead = ("expected_volume", "variance_share")

    def moment(self, source: Source, setup: BarSetup, question: Question[OrderOptions]) -> OrderMoment:
        """Volume to come is taken to be as expected, and impact follows the arrival price."""
        options = question.options
        if options.symbol:
            if question.data is None:
                raise ValueError("--symbol picks a stock from --data, which is not given")
            question = replace(question, settings=question.settings | {"symbol": options.symbol})
        latest = self.latest(source, setup, question)
        moment = self.moment_of(latest, source, setup, question)
        tape = _as_expected(moment, knows_volume=question.data is not None)
        if question.data is None and setup.past and setup.past.facts.proportional_impact:
            tape |= impact_level(tape["price"][:1], setup.past.facts.spot)
        desk = Desk(tape, moment.step, latest.edges, latest.share_scale, question.position)
        posed = pose_order(moment.task, options.order, desk)
        tape = moment.task.draws.usual() | tape | posed.terms
        held = posed.left * desk.share_scale
        if options.order:  # the task's own size may differ by rounding
            held = min(held, moment.task.order(tape).shares.item())
        fields = vars(moment) | {"tape": tape, "held": [held]}
        return OrderMoment(**fields, desk=desk, posed=posed, options=options)

    def explain(self, decision: Decision[Liquidation], answer: Answer) -> None:
        moment = decision.moment
        assert isinstance(moment, OrderMoment)
        allowed = _allowed(moment, decision.tape)
        shares = _planned(moment, decision)
        if moment.lot:
            allowed = whole_lots(allowed, moment.lot)
            shares = in_lots(shares, moment.posed.left, allowed, moment.lot)
        costs = _costs(moment, decision, shares, answer["observation"].get("impact", 0.0))
        steps_after = moment.task.clock.steps - moment.order.end.item()
        value = moment.posed.left * moment.price

        answer["trade"] = float(-moment.order.side.item() * shares[0]) + 0.0
        answer["position"] = moment.desk.position + answer["trade"]
        answer["schedule"] = shares.tolist() + [0.0] * steps_after
        answer["slices"] = _slices(moment, shares, costs)
        answer["expected_cost"] = float(costs.sum())
        answer["expected_cost_bps"] = BASIS_POINTS * answer["expected_cost"] / value if value else 0.0
        answer["can_finish"] = bool(moment.posed.left <= allowed.sum() + SMALLEST)
        answer["assumed"] += _in_words(moment, answer["slices"], answer["expected_cost_bps"])
        if moment.order.cap is not None:
            lines = answer["assumed"] if answer["can_finish"] else answer["warnings"]
            lines.append(_cap_in_words(moment, float(allowed.sum()), can_finish=answer["can_finish"]))
        if moment.options.order and moment.options.order.done is None and not moment.posed.left:
            answer["warnings"].append("By --position the order is finished. If it is new, add done=0 to it.")
        if moment.options.out:
            write_slices(moment.options.out, answer["slices"])
            answer["assumed"].append(f"Slices saved in {moment.options.out}")


def _as_expected(moment: Moment[Liquidation], *, knows_volume: bool) -> Tape:
    """The moment's tape, in which no volume is a surprise from now on."""
    tape = dict(moment.tape)
    if "expected_volume" not in tape:
        return tape
    steps = np.arange(len(tape["price"]))[:, None]
    is_past = steps < (moment.step if knows_volume else 0)
    tape["volume"] = np.where(is_past, tape["volume"], tape["expected_volume"])
    for name in observed_columns(moment.task.market):
        if name.endswith(_VOLUME_SURPRISES):
            tape[name] = np.where(steps <= moment.step, tape[name], 0.0)
    return tape


def _planned(moment: OrderMoment, decision: Decision[Liquidation]) -> Array:
    """The real shares that the policy trades in each slice, from now to the order's end."""
    order = moment.order
    positions = [decision.after[0]]
    positions += [decision.trade_again()[0] for _ in range(moment.step + 1, order.end.item())]
    left = np.array(positions) if moment.side == "sell" else order.shares.item() - np.array(positions)
    return np.abs(np.diff(left, prepend=decision.before[0])) / moment.desk.share_scale


def _allowed(moment: OrderMoment, tape: Tape) -> Array:
    """The most real shares in each of those slices. With no cap, more than the order."""
    order = moment.task.order(tape)
    most = order.is_open * (moment.posed.shares + (moment.lot or 0))
    if order.cap is not None:
        most = order.cap * order.volume / moment.desk.share_scale
    return most[moment.step : order.end.item(), 0]


def _costs(moment: OrderMoment, decision: Decision[Liquidation], shares: Array, impact: float) -> Array:
    """The trading cost of each slice in the user's currency, given the observed transient `impact`."""
    task = moment.task
    push = impact * task.config.transient_impact * moment.order.shares.item()
    batch = Batch(task, task.pack(decision.tape), 0, 1)
    batch.place(moment.step, held=decision.before[:, None], push=push)
    costs = []
    for traded in shares * moment.desk.share_scale:
        batch.trade(batch.held - traded)
        costs.append(batch.trading_cost[0])
    return np.array(costs) / (moment.scale * moment.desk.share_scale)


def _slices(moment: OrderMoment, shares: Array, costs: Array) -> list[Slice]:
    """Those within the order's window."""
    edges = moment.desk.edges
    left = moment.posed.left - shares.cumsum()
    volume = None
    if "expected_volume" in moment.tape:
        volume = full(moment.tape, "expected_volume")[:, 0] / moment.desk.share_scale
    slices = []
    for step in range(max(moment.step, moment.order.first.item()), moment.order.end.item()):
        k = step - moment.step
        part = Slice(
            step=step,
            start=None if edges is None else f"{edges[step]:%H:%M}",
            end=None if edges is None else f"{edges[step + 1]:%H:%M}",
            side=moment.side,
            shares=float(shares[k]),
            left=max(float(left[k]), 0.0),
            expected_volume=None if volume is None else round(volume[step]),
            expected_cost=round(float(costs[k]), 2),
        )
        slices.append(part)
    return slices


def _in_words(moment: OrderMoment, slices: list[Slice], cost_bps: float) -> list[str]:
    order = moment.order
    first = order.first.item()
    terms = f"{moment.side} {figure(moment.posed.shares)} shares"
    if moment.task.config.sized_by_volume:
        day = daily_volume(moment.task.clock, moment.tape).item() / moment.desk.share_scale
        terms += f" ({100 * moment.posed.shares / day:.3g}% of the {figure(round(day))} expected in a day)"
    if moment.options.order or moment.task.orders:
        terms += f" from {moment.desk.when(first)} to {moment.desk.when(order.end.item())}"
    if "urgency" in moment.task.draws:
        terms += f" at urgency {moment.tape[term_column('urgency')].item():g}"
    arrival = order.price_at(order.first).item() / moment.scale
    sizes = [figure(each["shares"]) for each in slices]
    if moment.options.order and moment.desk.edges is not None:
        sizes = [f"{each['start']} {size}" for each, size in zip(slices, sizes, strict=True)]
    cost = sum(each["expected_cost"] for each in slices)
    return [
        f"Order: {terms}, {figure(moment.posed.left)} of them still to trade. "
        f"Arrival price {figure(arrival)}, now {figure(moment.price)}.",
        f"Slices to come, if the market stays as it is: {'; '.join(sizes)}.",
        f"Expected cost of spread, fees and impact: {cost:,.2f}, or {cost_bps:.2f} bp of what is left.",
    ]


def _cap_in_words(moment: OrderMoment, allowed: float, *, can_finish: bool) -> str:
    assert moment.order.cap is not None
    fate = "breaks the cap in the last slice"
    if moment.task.config.remainder == "block":
        fate = "crosses as a block"
    outcome = "the order can finish" if can_finish else f"the order cannot finish, and the rest {fate}"
    return (
        f"The participation cap of {100 * moment.order.cap.item():g}% allows about {figure(round(allowed))} "
        f"more shares at the expected volume, and {figure(moment.posed.left)} are left: {outcome}."
    )
