"""A desk's order as the terms of an episode that the agent might have trained on, or else a refusal."""

from __future__ import annotations

import bisect
import math
from typing import TYPE_CHECKING, NamedTuple

from ....envs import Liquidation
from ....envs.core.draws import Term, term_column
from ....envs.core.tape import Tape, constant
from ....envs.liquidation.orders import daily_volume
from ...kit.answer import figure
from .ticket import Ticket

if TYPE_CHECKING:
    import pandas as pd

_ANY_ORDER = "train 'liquidation-any' for any order"
_HALF_A_SHARE = 0.5


class Desk(NamedTuple):
    """Where the user stands.

    Attributes:
        tape: the episode so far.
        edges: the times that bound its steps, if it is a session.
        share_scale: the tape's shares for each real one.
    """

    tape: Tape
    step: int
    edges: pd.DatetimeIndex | None
    share_scale: float
    position: float

    def when(self, step: int) -> str:
        """The start of a step, in words."""
        return f"step {step}" if self.edges is None else f"{self.edges[step]:%H:%M}"


class Posed(NamedTuple):
    """`terms` are the columns of those that the task draws. Shares are real ones."""

    terms: Tape
    shares: float
    left: float


def pose_order(task: Liquidation, ticket: Ticket | None, desk: Desk) -> Posed:
    """The order on a `ticket`, or with none, the run's own."""
    usual = task.order(task.draws.usual() | desk.tape)
    if ticket is None:
        varying = task.draws.keys() - task.draws.pinned.keys()
        if varying & {"shares", "order_share", "side"}:
            raise ValueError("this agent works any order; give one, as in --order shares=250000,side=sell")
        shares = usual.shares.item() / desk.share_scale
        left = desk.position if usual.side.item() > 0 else shares - desk.position
        if task.orders and not 0 <= left <= shares:
            raise ValueError(f"the position is outside this run's order of {figure(shares)} shares")
        return Posed(_columns(task.config.draws.plain), shares, left)

    side = _side(task, ticket)
    start = None if ticket.start is None else _step_of("start", ticket.start, desk, task.clock.steps)
    left = _left(ticket, side, desk.position, under_way=start is not None and start < desk.step)
    if start is None:
        is_new = left == ticket.shares and "start" in task.draws.keys() - task.draws.pinned.keys()
        start = max(desk.step, usual.first.item()) if is_new else usual.first.item()
    end = usual.end.item() if ticket.end is None else _step_of("end", ticket.end, desk, task.clock.steps)
    if end <= desk.step:
        raise ValueError(f"end={desk.when(end)} has passed: the next slice starts at {desk.when(desk.step)}")
    if end <= start:
        raise ValueError(f"start and end leave no whole slice: {desk.when(start)} to {desk.when(end)}")

    terms = task.config.draws.plain | {"side": 1.0 if side == "sell" else -1.0}
    terms |= _size(task, ticket.shares, usual.shares.item(), desk)
    terms |= _edge(task, "start", start, usual.first.item(), desk)
    terms |= _edge(task, "end", end, usual.end.item(), desk)
    terms |= _stated(task, "participation_cap", "cap", ticket.cap)
    terms |= _stated(task, "urgency", "urgency", ticket.urgency)
    terms |= _stated(task, "risk_aversion", "risk_aversion", ticket.risk_aversion)
    return Posed(_columns({name: terms[name] for name in task.draws}), ticket.shares, left)


def _columns(terms: dict[str, float]) -> Tape:
    return {term_column(name): constant(value) for name, value in terms.items()}


def _trained(task: Liquidation, name: str) -> Term | None:
    """How a term was drawn in training. None if it was a constant."""
    if name in task.config.pin:
        return Term(name, task.draws[name].drawable, [task.config.pin[name]])
    return task.draws.get(name)


def _allows(term: Term, value: object) -> bool:
    try:
        term.checked(value)
    except ValueError:
        return False
    return True


def _refusal(name: str, value: str, trained: str) -> ValueError:
    return ValueError(f"{name}={value} is outside what this agent trained on: {trained}")


def _side(task: Liquidation, ticket: Ticket) -> str:
    term = _trained(task, "side")
    sides = [term.written(choice) for choice in term.choices] if term else [task.config.side]
    if ticket.side is None and len(set(sides)) > 1:
        raise ValueError("--order needs side=sell or side=buy")
    if ticket.side not in (None, *sides):
        raise _refusal("side", str(ticket.side), f"{sides[0]} alone; {_ANY_ORDER}")
    return ticket.side or sides[0]


def _left(ticket: Ticket, side: str, position: float, *, under_way: bool) -> float:
    """The position is what is left of a sale or done of a purchase, unless it cannot be that."""
    if not math.isfinite(position):
        raise ValueError(f"position must be a number of shares, not {position}")
    if ticket.done is not None:
        if ticket.done > ticket.shares:
            raise ValueError(f"done={figure(ticket.done)} is more than shares={figure(ticket.shares)}")
        return ticket.shares - ticket.done
    if 0 <= position <= ticket.shares:
        return position if side == "sell" else ticket.shares - position
    if under_way:
        raise ValueError(
            f"position={figure(position)} does not tell how much of an order for {figure(ticket.shares)} "
            "shares is left; add done=SHARES to --order"
        )
    return ticket.shares


def _step_of(name: str, given: int | str, desk: Desk, steps: int) -> int:
    """The edge of a slice: the first from a start on, or the last up to an end."""
    if isinstance(given, int):
        if given > steps:
            raise ValueError(f"{name}={given} is past the last of {steps} steps; write a time as 10:00")
        return given
    if desk.edges is None:
        raise ValueError(f"{name}={given} needs intraday --data; here give a number of steps, 0 to {steps}")
    import pandas as pd

    edges = list(desk.edges)
    time = pd.Timestamp(f"{edges[0]:%Y-%m-%d} {given}", tz=edges[0].tz)
    if time < edges[0] or (name == "end" and time == edges[0]):  # a session may run past midnight
        time += pd.Timedelta(days=1)
    if time > edges[-1]:
        raise _refusal(name, given, f"the session from {desk.when(0)} to {desk.when(steps)}")
    return bisect.bisect_left(edges, time) if name == "start" else bisect.bisect_right(edges, time) - 1


def _edge(task: Liquidation, name: str, step: int, usual: int, desk: Desk) -> dict[str, float]:
    """The term that puts the window's start or end at a step."""
    steps = task.clock.steps
    term = _trained(task, name)
    if term is None:
        if step != usual:
            raise _refusal(name, desk.when(step), f"{desk.when(usual)} alone; {_ANY_ORDER}")
        return {}
    nearest = term.choices or [min(max(step / steps, term.low), term.high)]
    for value in nearest:
        if round(value * steps) == step:
            return {name: value}
    times = [desk.when(round(value * steps)) for value in term.choices or (term.low, term.high)]
    raise _refusal(name, desk.when(step), (" or " if term.choices else " to ").join(times))


def _size(task: Liquidation, shares: float, usual: float, desk: Desk) -> dict[str, float]:
    name = "order_share" if task.config.sized_by_volume else "shares"
    term = _trained(task, name)
    if term is None:
        if abs(shares - usual / desk.share_scale) > _HALF_A_SHARE:
            trained = f"{figure(round(usual / desk.share_scale))} alone; {_ANY_ORDER}"
            raise _refusal("shares", figure(shares), trained)
        return {}
    unit = (daily_volume(task.clock, desk.tape).item() if name == "order_share" else 1.0) / desk.share_scale
    if _allows(term, shares / unit):
        return {name: shares / unit}
    values = term.choices or [term.low, term.high]
    if near := [value for value in values if abs(value * unit - shares) <= _HALF_A_SHARE]:
        return {name: near[0]}
    trained = (" or " if term.choices else " to ").join(figure(round(value * unit)) for value in values)
    if name == "order_share":
        trained += f", which is {term.in_words} of a day's expected volume of {figure(round(unit))}"
    raise _refusal("shares", figure(shares), trained)


def _stated(task: Liquidation, name: str, called: str, value: float | None) -> dict[str, float]:
    """A term that the ticket may give, where it is `called` by a name of its own."""
    if value is None:
        return {}
    if term := _trained(task, name):
        if not _allows(term, value):
            raise _refusal(called, f"{value:g}", term.in_words)
        return {name: value}
    own = task.config.given(name).get(name)
    if own != value:
        trained = f"orders with no {called}" if own is None else f"{own:g} alone"
        raise _refusal(called, f"{value:g}", f"{trained}; {_ANY_ORDER}")
    return {}
