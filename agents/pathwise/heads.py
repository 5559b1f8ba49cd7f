"""Heads: how the network's outputs become an action. Each is written once, for arrays and for tensors.

A head gives the policy the shape that theory expects of it, so that the network has little left to learn.
Positions and actions are shares: 0 at an instrument's lower limit and 1 at its upper.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import singledispatch
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ...envs import Hedging, Liquidation, Task
from ...envs.core.rules import Number
from ...envs.core.tape import Array
from ...envs.markets import Mirrored
from ...storage.envelope import Record

Seen = Mapping[str, Number]
"""Observations by name, each with one entry per row."""

_LEAST_UNIT = 0.01
"""Of the range between the limits, for a reference position that hardly moves."""
_FREE_SHARES = 0.005
"""Of the usual unit. Beside a ladder of options, the risk that is left is far less than delta's range."""
_OFFSET = 0.3
_WIDTH = 0.1
"""An output of 1 moves a band's centre by `_OFFSET` units, and one of 0 gives a half-width of `_WIDTH`."""
_NARROWEST = -2.0
_OVERSHOOT = 0.3
"""Each 1 by which a width's output is below `_NARROWEST` sends a trade `_OVERSHOOT` units past the band."""
_FIRST_PACE = 2.0
"""The log odds of the share of the way to the band that is traded, at an output of 0."""
_GATE_BLUR = 0.3
"""Of the distance at which a fixed cost is paid: in training, that choice is spread over so much."""
_STEEPEST = 20.0
"""Outputs are kept within this before `exp`, which then cannot overflow."""
_SUREST = 1e-4
"""A schedule starts no nearer than this to trading nothing or everything, so that it can still learn."""
_NONE_LEFT = 1e-30
_SLIVER = 1e-12
"""They keep 0 / 0 out of a finished order: as a share of the limits, and of the order."""


class Maths(NamedTuple):
    """The few functions in which NumPy and torch differ."""

    exp: Callable[[Number], Number]
    sign: Callable[[Number], Number]
    relu: Callable[[Number], Number]
    beyond: Callable[[Number, Number], Number]
    """`(distance, half_width)`: how far a position is past a band's edge, or 0 if it is inside.
    This and `relu` may overwrite their first argument."""
    given: Callable[[Number], Number]
    """The same values, with no gradient."""
    gate: Callable[[int, Number], Number]
    """`(instrument, urge)`: 1 where the urge to pay a fixed cost is above 1, and else 0."""

    def positive(self, output: Number) -> Number:
        return self.exp(output.clip(-_STEEPEST, _STEEPEST))

    def share(self, log_odds: Number) -> Number:
        return 1 / (1 + self.positive(-log_odds))


def gradual_gate(urge: Number) -> Number:
    """The gate of training: where the choice is close, part of the trade is made, for part of the fixed cost.

    The slopes along the way then add up to the whole difference between trading and staying.
    """
    return ((urge - 1) / _GATE_BLUR + 0.5).clip(0, 1)


class Direct(Record):
    """For any task: the outputs are the actions."""

    kind: Literal["direct"] = "direct"
    outputs: int = Field(ge=1)

    @property
    def instruments(self) -> int:
        return self.outputs

    @property
    def positions(self) -> Sequence[str]:
        """The observations that `actions` takes as `held`."""
        return ()

    @property
    def unseen(self) -> Sequence[str]:
        """The observations that the network does not need."""
        return ()

    def first_levels(self, held: Array) -> Array:
        """The outputs to start from, `(outputs, steps)`, given a baseline's `(instruments, steps + 1)`."""
        return np.zeros((self.outputs, held.shape[1] - 1))

    def actions(self, maths: Maths, outputs: Number, seen: Seen, held: Sequence[Number]) -> list[Number]:
        """Each instrument's action, from `(outputs, rows)` and the positions `held`."""
        return [maths.share(output) for output in outputs]


class Pace(Record):
    """For an inventory: the output is the log odds of the share of it to trade."""

    kind: Literal["pace"] = "pace"
    last_step: float
    """The `time_left` below which the rest must be traded."""

    @property
    def outputs(self) -> int:
        return 1

    @property
    def instruments(self) -> int:
        return 1

    @property
    def positions(self) -> Sequence[str]:
        return ()

    @property
    def unseen(self) -> Sequence[str]:
        return ()

    def first_levels(self, held: Array) -> Array:
        before = held[:, :-1]
        even = 1 / np.arange(before.shape[1], 0.0, -1)[None]
        traded = np.divide(before - held[:, 1:], before, out=even, where=before > 0)
        traded = traded.clip(_SUREST, 1 - _SUREST)
        return np.log(traded / (1 - traded))

    def actions(self, maths: Maths, outputs: Number, seen: Seen, held: Sequence[Number]) -> list[Number]:
        is_last = seen["time_left"] < self.last_step
        return [(maths.share(outputs[0]) + is_last).clip(0, 1)]


class Planned(Record):
    """For an order on any terms: the output shifts the plan that the task shows for those terms."""

    kind: Literal["planned"] = "planned"
    tracks: bool
    """Whether it shifts the odds of the share of the order to have left, or else of the share to trade."""
    capped: bool
    """Whether a participation cap sets a least trade, so as to finish in time."""
    alike: tuple[str, ...] = ()
    """Terms on which the best shift does not depend, and which would only add noise."""

    @property
    def outputs(self) -> int:
        return 1

    @property
    def instruments(self) -> int:
        return 1

    @property
    def positions(self) -> Sequence[str]:
        return ("inventory",)

    @property
    def unseen(self) -> Sequence[str]:
        """The plan, and the terms that other observations sum up."""
        return ("pace", "start", "end", "participation_cap", "urgency", "risk_aversion", *self.alike)

    def first_levels(self, held: Array) -> Array:
        return np.zeros((1, held.shape[1] - 1))

    def actions(self, maths: Maths, outputs: Number, seen: Seen, held: Sequence[Number]) -> list[Number]:
        # It is 1, but has the slope that an observation of the inventory would have.
        growth = (held[0] + _NONE_LEFT) / (maths.given(held[0]) + _NONE_LEFT)
        if self.tracks:
            weighted = seen["plan_left"] * maths.positive(-outputs[0])
            aim = weighted / (weighted + (1 - seen["plan_left"]))
            kept = (aim / (seen["inventory"] * growth + _SLIVER)).clip(0, 1)
        else:
            kept = maths.share(-seen["pace"] - outputs[0])
        if self.capped:
            kept = kept / (kept * seen["cap_use"] * growth).clip(1, None)
        return [1 - kept]


class Traded(Record):
    """One instrument of a hedge, and the names of its observations."""

    holding: str
    reference: str
    """The position that flattens the book."""
    delta: str
    """One unit's delta. The shares' own is not read."""
    zero: float
    """Where holding nothing lies between the limits."""
    reach: float
    """The range between its limits, over that of the shares."""
    unit: float
    """How much the reference usually varies, which scales the band."""


class Band(Record):
    """For a hedge: the outputs place a no-trade band for each instrument, and a trade goes to its edge.

    The shares come last, since their band is around the delta that the other instruments leave.
    """

    kind: Literal["band"] = "band"
    traded: tuple[Traded, ...] = Field(min_length=1)
    """The shares, then any others."""
    gradual: bool
    """Whether a further output says how much of the way to the edge to trade."""
    tickets: bool
    """Whether a further output says how far past the edge a position must be to pay a fixed cost."""
    overshoots: bool = False
    """Whether the narrowest bands are overshot. That wastes money, which lowers the s.d. after good luck."""
    terminal: bool = False
    """Whether the band depends on the cost so far, and so on the holding, which sets what a trade adds.
    Under a fixed cost the network does better without it."""

    @property
    def outputs(self) -> int:
        """For each other instrument, a weight on its reference and its band. Then the shares' band."""
        return self.instruments * (1 + self._band_outputs) - 1

    @property
    def _band_outputs(self) -> int:
        return 2 + self.gradual + self.tickets

    @property
    def instruments(self) -> int:
        return len(self.traded)

    @property
    def positions(self) -> Sequence[str]:
        return [each.holding for each in self.traded]

    @property
    def unseen(self) -> Sequence[str]:
        return () if self.terminal and not self.tickets else (self.traded[0].holding, "gap")

    def first_levels(self, held: Array) -> Array:
        """An instrument that the baseline never holds starts with no weight on its reference."""
        levels = np.zeros((self.outputs, held.shape[1] - 1))
        for k, other in enumerate(held[1:]):
            levels[k * (1 + self._band_outputs)] = 0 if other.any() else -1
        return levels

    def actions(self, maths: Maths, outputs: Number, seen: Seen, held: Sequence[Number]) -> list[Number]:
        rows = iter(outputs)
        net_delta = seen[self.traded[0].reference]
        others = []
        for k, other in enumerate(self.traded[1:], 1):
            aim = other.zero + (1 + next(rows)) * (seen[other.reference] - other.zero)
            position = self._trade(maths, rows, k, aim, held[k])
            net_delta = net_delta - (position - other.zero) * other.reach * seen[other.delta]
            others.append(position)
        return [self._trade(maths, rows, 0, net_delta, held[0]), *others]

    def _trade(self, maths: Maths, rows: Iterator[Number], k: int, aim: Number, held: Number) -> Number:
        """The position in instrument k after its trade. It takes the next few `rows` of outputs."""
        unit = self.traded[k].unit
        centre = aim + _OFFSET * unit * next(rows)
        width = next(rows)
        half_width = _WIDTH * unit * maths.positive(width)
        gap = centre - held
        trade = maths.beyond(gap - half_width, half_width) - maths.beyond(-gap - half_width, half_width)
        if self.overshoots:
            trade = trade + _OVERSHOOT * unit * maths.sign(gap) * maths.relu(_NARROWEST - width)
        if self.gradual:
            trade = trade * maths.share(_FIRST_PACE + next(rows))
        trade = (held + trade).clip(0, 1) - held
        if self.tickets:
            trigger = half_width + _WIDTH * unit * maths.positive(next(rows))
            # Where the choice is close, both ways cost the same, so its slope in `held` is only noise.
            trade = trade * maths.gate(k, abs(centre - maths.given(held)) / trigger)
        return held + trade


Head = Direct | Pace | Planned | Band


@singledispatch
def head_for(task: Task, seen: Seen) -> Head:
    """The head that suits a task, given a sample of its observations."""
    return Direct(outputs=task.instruments)


@head_for.register
def _pace(task: Liquidation, seen: Seen) -> Head:
    if task.orders:
        return Planned(tracks=task.config.benchmark == "vwap", capped=task.config.capped, alike=_alike(task))
    return Pace(last_step=1.5 / task.clock.steps)


def _alike(task: Liquidation) -> tuple[str, ...]:
    """Where prices have no direction, the side is one; and so is the size, if all impact is temporary."""
    if type(task.market) is not Mirrored:  # a subclass keeps what signals predict
        return ()
    if task.config.permanent_impact or task.config.transient_impact:
        return ("side",)
    return ("side", "shares", "order_share")


@head_for.register
def _band(task: Hedging, seen: Seen) -> Head:
    ranges = np.ptp(task.limits, axis=1)
    traded = []
    for k, hedge in enumerate(task.hedges):
        reference = f"{hedge.prefix}target" if k else "delta"
        instrument = Traded(
            holding=f"{hedge.prefix}holding",
            reference=reference,
            delta=f"{hedge.prefix}delta",
            zero=-hedge.low / ranges[k],
            reach=ranges[k] / ranges[0],
            unit=max(float(seen[reference].std()), _LEAST_UNIT),
        )
        traded.append(instrument)
    config = task.config
    if task.hedges[-1].renewed and config.shares_are_free:
        traded[0] = traded[0].model_copy(update={"unit": _FREE_SHARES * traded[0].unit})
    return Band(
        traded=tuple(traded),
        gradual=config.quadratic_cost > 0,
        tickets=config.fixed_cost > 0,
        overshoots=config.objective.kind == "mean-std",
        terminal=config.objective.terminal,
    )
