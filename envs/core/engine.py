"""An engine keeps what does not fit in a task's named state, such as an order book for each lane.

It goes first in every step: it reads the orders, moves its market, and writes the outcome into the rows of
the named state. The task's `Rules` then only pass that on, so that rewards, objectives and observations
come from the same stages as every other task's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from .layout import Layout
from .stages import DIRECT, LOOK, START
from .tape import Array

Advance = Callable[[Array, Array, Array, Array, int, int, int], bool]
AdvanceOne = Callable[[Array, Array, float, int], tuple[float, float, float, bool]]


class Engine(Protocol):
    def advance(self, tape: Array, lanes: Array, t: int, first: int, request: int) -> bool:
        """Begin the episodes or step them, on the arguments of `stages.advance`.

        It reads the rows `layout.action` of `lanes`, and writes `layout.state` and, in `layout.order`,
        the positions reached. False, with nothing changed, if an order is illegal.
        """
        ...

    def take(self, lanes: Array) -> Self:
        """A copy with these lanes only, which moves on its own."""
        ...

    def picture(self) -> Array:
        """The first lane, as RGB bytes of shape `(480, 640, 3)`."""
        ...


@dataclass(frozen=True)
class Driven:
    """A task's kernel for a batch, with its engine ahead of it. It is called as the kernel is."""

    engine: Engine
    kernel: Advance

    def __call__(
        self, parameters: Array, tape: Array, lanes: Array, obs: Array, t: int, first: int, request: int
    ) -> bool:
        if request == LOOK:
            raise ValueError("this task's market reacts to the agent, so a batch cannot jump to a state")
        if request == START:
            self.kernel(parameters, tape, lanes, obs, t, first, START)
        if not self.engine.advance(tape, lanes, t, first, request):
            return False
        return self.kernel(parameters, tape, lanes, obs, t, first, LOOK if request == START else DIRECT)


class DrivenOne:
    """The same for a single env's kernel, on the lane in its `parameters`."""

    def __init__(self, engine: Engine, kernel: AdvanceOne, parameters: Array, layout: Layout) -> None:
        self._engine = engine
        self._kernel = kernel
        self._lane = parameters["lane"][0]
        self._t = parameters["t"]
        self._episode = parameters["episode"]
        self._steps = parameters["steps"].item()
        self._action_row = layout.action.start
        self._order_row = layout.order.start

    def __call__(
        self, parameters: Array, tape: Array, order: float, request: int
    ) -> tuple[float, float, float, bool]:
        if request == START:
            self._kernel(parameters, tape, order, START)
        t = self._t.item()
        done = t == self._steps
        self._lane[self._action_row, 0] = order
        if done or not self._engine.advance(tape, self._lane, t, self._episode.item(), request):
            return np.nan, np.nan, np.nan, done
        reached = self._lane.item(self._order_row)
        return self._kernel(parameters, tape, reached, LOOK if request == START else DIRECT)
