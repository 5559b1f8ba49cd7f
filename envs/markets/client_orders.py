"""Clients' orders that arrive at random."""

from typing import Literal

import numpy as np
from pydantic import Field, SkipValidation

from ..core.tape import Clock, Tape
from .overlays import Overlay
from .protocol import Market
from .registry import register_market
from .simulated.brownian import GeometricBrownian


@register_market("client-orders")
class ClientOrders(Overlay):
    """Adds the column `client_orders`: the orders that leave the desk long, less those that leave it short.

    They arrive as a Poisson stream, just before every decision but the first.

    Attributes:
        base: The market that makes the prices.
        per_day: How many are expected in a day.
        long_share: The chance that one leaves the desk long.
    """

    kind: Literal["client-orders"] = "client-orders"
    base: SkipValidation[Market] = GeometricBrownian.model_construct()
    per_day: float = Field(default=1, gt=0, le=1e6)
    long_share: float = Field(default=0.5, ge=0, le=1)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """The base market's episodes, with `client_orders`."""
        tape = self.base.sample(clock, episodes, rng)
        expected = self.per_day * clock.step_days
        shape = (clock.steps - 1, episodes)
        orders = np.zeros((clock.steps + 1, episodes))
        orders[1:-1] = rng.poisson(expected * self.long_share, shape)
        orders[1:-1] -= rng.poisson(expected * (1 - self.long_share), shape)
        return tape | {"client_orders": orders}
