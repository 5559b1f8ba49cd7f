"""What an agent sees of a drawn contract. Nothing here depends on the book's size or the level of prices."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiled import formula
from ..core.rules import Number, clip
from ..core.tape import Array, Tape
from ..instruments.elementary import log
from ..instruments.elementwise import Elementwise

FEATURES = ("days_left", "days_hedged", "strike_distance", "delta_move", "friction", "direction")
"""docs/any-contract.md gives each one's meaning."""

_FARTHEST_STRIKE = 4.0  # standard deviations: further off, an option is as good as shares or nothing
_LEAST_FRICTION = 1e-4
_MOST_FRICTION = 1e4  # steps: beyond these two, trading is as good as free, or never worth it
_FRICTION_UNIT = 3.0  # of its logarithm, which makes the observation of order one
_USUAL_DELTA_MOVE = 0.1  # in a step, for each option: that of one at the money with 16 steps left
_LEAST = 1e-12  # of a deviation or a variance, to divide by


class Situation(NamedTuple):
    """One option at one step. Arrays broadcast."""

    price: Number
    strike: Number
    step_deviation: Number
    """The s.d. of the return over a step."""
    gamma: Number
    steps_left: Number
    """To expiry."""
    episode_steps_left: Number
    episode_steps: Number
    cost_rate: Number
    penalty: Number
    """What a unit of one option's squared P&L is charged, for each option."""


@formula
def _features(now: Situation) -> tuple[float, float, float, float, float]:
    steps_hedged = min(now.steps_left, now.episode_steps_left)
    to_expiry = max(now.step_deviation * math.sqrt(now.steps_left), _LEAST)
    delta_move = abs(now.gamma) * now.price * now.step_deviation
    charge = max(now.penalty * now.step_deviation * now.step_deviation * now.price, _LEAST)
    return (
        log(max(now.steps_left, 1.0) / now.episode_steps),
        log(max(steps_hedged, 1.0) / now.episode_steps),
        clip(log(now.price / now.strike) / to_expiry, -_FARTHEST_STRIKE, _FARTHEST_STRIKE),
        math.sqrt(delta_move * (1 / _USUAL_DELTA_MOVE)),
        log(clip(now.cost_rate / charge, _LEAST_FRICTION, _MOST_FRICTION)) * (1 / _FRICTION_UNIT),
    )


_OVER_TAPE = Elementwise(_features, outputs=len(FEATURES) - 1)


def feature_columns(situation: Situation, direction: Array) -> Tape:
    """The `FEATURES`, given the sign of the shares that flatten the book."""
    return dict(zip(FEATURES, [*_OVER_TAPE(situation), direction], strict=True))


def friction_steps(tape: Tape) -> Array:
    """How many steps' charge for the risk of the whole book, unhedged, it costs to trade that once.

    A no-trade band's width goes as the cube root of this.
    """
    return np.exp(_FRICTION_UNIT * tape["friction"])
