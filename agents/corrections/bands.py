"""A classical hedge as a no-trade band that needs only observations, and the corrections to it.

Positions are as the agent observes them: 0 at an instrument's lower limit, and 1 at its upper.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from ...envs.core.bins import Bins
from ...envs.core.compiled import formula, kernel
from ...envs.core.rules import clip
from ...envs.core.tape import Array
from ...storage.envelope import Record
from ..discretiser import Discretiser
from ..spaces import Spaces

OFFSET, HALF_WIDTH, NOTCH = range(3)
"""What each cell holds for each instrument. A correction moves or widens the band by so many notches."""


class Band(Record):
    """One instrument's band, as far as it is the same in every cell.

    Its centre is `slope` x the position that flattens the book, plus the cell's offset.

    Attributes:
        prefix: of the instrument's observations; empty for the shares.
        in_shares: its range of positions over that of the shares.
        slope: see above.
        overshoot: a trade goes this share of the way from the edge to the centre.
        pace: only this share of that trade is made.
    """

    prefix: str
    in_shares: float
    slope: float
    overshoot: float
    pace: float


class Correction(Record):
    """One action: the band of one `instrument` is moved up by `shift` notches, and widened by `widen`."""

    instrument: int = Field(default=0, ge=0)
    shift: float = 0
    widen: float = 0


class CorrectionLayout(Record):
    """The name of the classical `rule`, the `cells` that its `bands` vary over, and the `menu` of actions."""

    rule: str
    cells: dict[str, Bins]
    bands: tuple[Band, ...] = Field(min_length=1)
    menu: tuple[Correction, ...] = Field(min_length=1)

    def labels(self) -> list[str]:
        """Each action in the desk's words."""
        return [self._label(each) for each in self.menu]

    def _label(self, correction: Correction) -> str:
        what = f"{self.bands[correction.instrument].prefix.rstrip('_') or 'share'}s"
        if correction.shift:
            return f"{correction.shift:+g} notch in {what}"
        if correction.widen:
            return f"trade {what} {'later' if correction.widen > 0 else 'sooner'}"
        return f"follow {self.rule}"


class Corrections:
    """Turns each choice from the menu into the env's continuous action. Choice 0 is the rule itself.

    Args:
        names: of the observations.
        layout: the rule and the menu.
        cells: `(cells, instruments, 3)`: each band's `OFFSET`, `HALF_WIDTH` and `NOTCH`.
    """

    def __init__(self, names: Sequence[str], layout: CorrectionLayout, cells: Array) -> None:
        self.layout = layout
        self.cells = cells
        self._discretiser = Discretiser(names, layout.cells)
        if cells.shape != (self._discretiser.states, len(layout.bands), 3) or cells.dtype != np.float32:
            raise ValueError("its classical rule does not fit its layout")
        if not np.isfinite(cells).all():
            raise ValueError("its classical rule is not finite")
        self._bands = np.array([_band_record(names, band) for band in layout.bands], _BAND)
        self._shifts = np.zeros((len(layout.menu), len(layout.bands)))
        self._widenings = np.zeros_like(self._shifts)
        for choice, correction in enumerate(layout.menu):
            self._shifts[choice, correction.instrument] = correction.shift
            self._widenings[choice, correction.instrument] = correction.widen

    def __len__(self) -> int:
        return len(self.layout.menu)

    def actions(self, obs: Array, choices: Array) -> Array:
        """`(rows, instruments)` from -1 to 1, for `(rows, observations)` and a choice for each row."""
        seen = np.ascontiguousarray(obs.T, np.float32)
        actions = np.empty((len(self._bands), len(obs)), np.float32)
        places = _Places(self._discretiser(obs), np.asarray(choices, np.int64))
        _correct(seen, places, self._bands, self.cells, self._shifts, self._widenings, actions)
        return actions.T


class Uncorrected(NamedTuple):
    """The rule alone, as a policy."""

    spaces: Spaces
    corrections: Corrections

    def predict(
        self, obs: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        """The rule's action for one observation, or for each of a batch, with SB3's signature."""
        rows, single = self.spaces.rows(obs)
        actions = self.corrections.actions(rows, np.zeros(len(rows), int))
        return actions[0] if single else actions, None


class _Places(NamedTuple):
    cell: Array
    choice: Array


_BAND = np.dtype(
    [
        ("holding", np.int32),
        ("aim", np.int32),
        ("delta", np.int32),
        ("in_shares", float),
        ("slope", float),
        ("overshoot", float),
        ("pace", float),
    ],
    align=True,
)
"""A `Band` as the kernel reads it. The first three are columns of the observations. `aim` is an option's
target, or the shares' gap."""


def _band_record(names: Sequence[str], band: Band) -> tuple[float, ...]:
    aim = f"{band.prefix}target" if band.prefix else "gap"
    columns = map(names.index, (f"{band.prefix}holding", aim, f"{band.prefix}delta"))
    return *columns, band.in_shares, band.slope, band.overshoot, band.pace


@formula
def banded(held: float, centre: float, half_width: float, overshoot: float, pace: float) -> float:
    """The position after a band's trade: none inside it, and outside it one towards the nearer edge."""
    edge = clip(held, centre - half_width, centre + half_width)
    aim = edge + overshoot * (centre - edge) * (edge != held)
    return clip(held + pace * (aim - held), 0.0, 1.0)


@kernel
def _correct(
    obs: Array, places: _Places, bands: Array, cells: Array, shifts: Array, widenings: Array, actions: Array
) -> None:
    """The shares come last, since they flatten the delta that the options leave."""
    for row in range(places.cell.size):
        cell = places.cell[row]
        choice = places.choice[row]
        delta_bought = 0.0
        for k in range(len(bands) - 1, -1, -1):
            band = bands[k]
            held = obs[band["holding"], row]
            aim = obs[band["aim"], row]
            neutral = aim if k else held - aim - delta_bought
            notch = cells[cell, k, NOTCH]
            centre = band["slope"] * neutral + cells[cell, k, OFFSET] + shifts[choice, k] * notch
            half_width = max(cells[cell, k, HALF_WIDTH] + widenings[choice, k] * notch, 0.0)
            target = banded(held, centre, half_width, band["overshoot"], band["pace"])
            delta_bought += (target - held) * obs[band["delta"], row] * band["in_shares"]
            actions[k, row] = 2 * target - 1
