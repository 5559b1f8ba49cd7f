"""What a leg of a book is."""

from abc import abstractmethod
from typing import ClassVar, Self

from pydantic import Field, model_validator

from ...storage.config import Config
from ..core.tape import MAX_AMOUNT, MAX_DAYS, Array
from .black_scholes import Quote
from .valuation import Valuation


class Instrument(Config):
    """A payoff that a book can hold.

    A subclass gives `kind` a `Literal` of its names, writes `quote`, and is marked `@register_instrument`.

    Attributes:
        quantity: how many are held; negative when short.
        days: trading days to expiry; by default, the episode's.
    """

    kind: str
    quantity: float = Field(default=-1, ge=-MAX_AMOUNT, le=MAX_AMOUNT)
    days: float | None = Field(default=None, gt=0, le=MAX_DAYS)

    ends_early: ClassVar[bool] = False
    """Whether the path can close it before expiry. Agents are then told if it is still open."""
    remembers: ClassVar[bool] = False
    """Whether its value depends on something of the path so far, which `memory` then shows to agents."""

    @model_validator(mode="after")
    def _check_quantity(self) -> Self:
        if not self.quantity:
            raise ValueError("quantity must not be zero")
        return self

    @abstractmethod
    def quote(self, market: Valuation) -> Quote:
        """One long unit's value, undiscounted, and its Greeks. At the step it closes, what it pays."""

    def ended(self, market: Valuation) -> Array:
        """With `ends_early`: whether the path has closed it by each step."""
        raise NotImplementedError(f"{type(self).__name__} ends early, so it must say when in `ended`")

    def memory(self, market: Valuation) -> Array:
        """With `remembers`: what the path has fixed by each step, as a number of order one."""
        raise NotImplementedError(f"{type(self).__name__} remembers, so it must say what in `memory`")

    def delta_range(self, move: float) -> tuple[float, float]:
        """The deltas that one long unit usually spans, given the price's s.d. over the horizon."""
        return -1.0, 1.0

    def price_levels(self, spot: float) -> dict[str, float]:
        """Its strikes and barriers in currency, by name, for an episode that starts at `spot`."""
        return {}

    @property
    def in_currency(self) -> bool:
        """Whether it has a term that is an amount of currency, so that it does not scale with the price."""
        return True

    @property
    def plain(self) -> bool:
        """Whether it is a call or a put, whose delta tells where the price is."""
        return False

    @property
    def path_dependent(self) -> bool:
        """Whether its value may depend on more than the spot, the first price and the time."""
        return True
