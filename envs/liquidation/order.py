"""The orders on a tape: their terms, their windows, and the prices that they are judged against."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.tape import Array, Tape
from .config import Benchmark


class Tracking(NamedTuple):
    """A benchmark as it takes shape. Each is `(steps + 1, episodes)`."""

    mark: Array
    """The benchmark if the price stood still from this decision on, and volume came as expected."""
    fixed: Array
    """The share of it that later moves no longer change, once the step's volume is known."""
    revision: Array | None = None
    """For VWAP: what that volume multiplies every earlier step's `fixed` by."""


@dataclass(frozen=True)
class Order:
    """One order for each episode of a tape. Each term broadcasts to `(1, episodes)`.

    Attributes:
        side: 1 to sell and -1 to buy.
        first: the first step that may trade.
        end: the step after the last that may.
        cap: the most of a step's volume that may be traded, if there is a limit.
    """

    tape: Tape
    shares: Array
    side: Array
    first: Array
    end: Array
    cap: Array | None

    @property
    def steps(self) -> Array:
        """The step of each row, as a column."""
        return np.arange(len(self.tape["price"]))[:, None]

    @cached_property
    def is_open(self) -> Array:
        """Whether each step lies in the window."""
        return (self.steps >= self.first) & (self.steps < self.end)

    @property
    def time_left(self) -> Array:
        """The share of the window's steps still to come at each price."""
        return np.clip((self.end - self.steps) / (self.end - self.first), 0, 1)

    @cached_property
    def volume_to_come(self) -> Array:
        """What the market is expected to trade in the window from each step on; 1 a step with no forecast."""
        expected = self.is_open * self.tape.get("expected_volume", 1.0)
        return expected[::-1].cumsum(axis=0)[::-1]

    @cached_property
    def later_volume(self) -> Array:
        """The same from the next step on."""
        return next_row(self.volume_to_come)

    @property
    def volume_left(self) -> Array:
        """The share of the window's expected volume still to come at each price."""
        return self.volume_to_come / self.volume_to_come[:1]

    @cached_property
    def volume(self) -> Array:
        """What the market trades in each step of the window, which no decision knows yet."""
        return self.is_open * self.tape.get("volume", self.tape.get("expected_volume", 1.0))

    @cached_property
    def earlier_volume(self) -> Array:
        """What it has traded in the window before each step."""
        return sum_before(self.volume)

    @property
    def vwap(self) -> Array:
        """The mean of the prices at the window's decisions, weighted by volume, `(episodes,)`."""
        return np.einsum("te,te->e", *np.broadcast_arrays(self.volume, self.tape["price"])) / self.volume.sum(
            0
        )

    def price_at(self, step: Array) -> Array:
        """The price at each episode's `step`, `(episodes,)`."""
        price = self.tape["price"]
        return price[step.item()] if step.size == 1 else np.take_along_axis(price, step, axis=0)[0]

    def price_by(self, step: Array) -> Array:
        """The price at each row, standing still once it reaches each episode's `step`."""
        return np.where(self.steps < step, self.tape["price"], self.price_at(step))

    def tracking(self, benchmark: Benchmark) -> Tracking:
        if benchmark == "vwap":
            return self._vwap()
        fixed_at = self.first if benchmark == "arrival" else self.end
        return Tracking(self.price_by(fixed_at), self.steps >= fixed_at)

    def _vwap(self) -> Tracking:
        price = self.tape["price"]
        value = sum_before(self.volume * price) + self.volume_to_come * price
        total_before = self.earlier_volume + self.volume_to_come
        so_far = self.earlier_volume + self.volume
        total_after = so_far + self.later_volume
        return Tracking(value / total_before, so_far / total_after, total_before / total_after)


def sum_before(column: Array) -> Array:
    """For each row, the sum of the rows above it."""
    sums = np.zeros(column.shape)
    np.cumsum(column[:-1], axis=0, out=sums[1:])
    return sums


def next_row(column: Array) -> Array:
    """Each row's successor. The last stays as it is."""
    return np.concatenate([column[1:], column[-1:]])
