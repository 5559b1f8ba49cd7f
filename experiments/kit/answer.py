"""What `act` answers, and how its numbers are written."""

from typing import NotRequired, TypedDict

import numpy as np

FIGURES = 6
SMALLEST = 1e-6
"""In shares, options or currency. Anything less is rounding."""


class Greeks(TypedDict):
    """Of options as they are held, without any shares. Money is in the currency of the prices."""

    value: float
    delta: float
    """In shares."""
    gamma: float
    """The change in delta when the price rises by 1."""
    vega: float
    """The change in value when volatility rises by one percentage point."""
    theta: float
    """The change in value in a trading day."""


class ListedLeg(TypedDict):
    """A listed option as it was valued."""

    kind: str
    strike: float
    expiry: str | None
    days: int
    quantity: float
    multiplier: float
    volatility: float
    delta: float
    """The shares that flatten it."""


class Trade(TypedDict):
    trade: float
    position: float


class Slice(TypedDict):
    """A part of an order. `start` and `end` are times on the market's clock, if it has one."""

    step: int
    start: str | None
    end: str | None
    side: str
    shares: float
    left: float
    """Of the order, after it."""
    expected_volume: float | None
    expected_cost: float


class Answer(TypedDict):
    """The keys of `qdesk act --json`, as in docs/history.md. A task's `explain` adds the optional ones."""

    step: int
    steps: int
    policy: str
    trade: float
    position: float
    option_trade: NotRequired[float]
    option_position: NotRequired[float]
    delta: NotRequired[float]
    greeks: NotRequired[Greeks]
    legs: NotRequired[list[ListedLeg]]
    baselines: NotRequired[dict[str, Trade]]
    schedule: NotRequired[list[float]]
    slices: NotRequired[list[Slice]]
    expected_cost: NotRequired[float]
    expected_cost_bps: NotRequired[float]
    can_finish: NotRequired[bool]
    observation: dict[str, float]
    assumed: list[str]
    warnings: list[str]
    notes: list[str]


def figure(value: float, beside: float = 0.0) -> str:
    """A number to six figures or to the unit, with no exponent and no float noise.

    It gets as many places as a smaller number `beside` it, so that the two add up as they are shown.
    """
    if abs(value) <= SMALLEST:
        return "0"
    size = min(abs(value), abs(beside)) if abs(beside) > SMALLEST else abs(value)
    places = max(FIGURES - 1 - int(np.floor(np.log10(size))), 0)
    text = f"{value:,.{places}f}"
    return text.rstrip("0").removesuffix(".") if places else text


def trade_in_words(trade: float, position: float, what: str) -> str:
    """Such as `buy 20 shares, to hold 120`."""
    if abs(trade) <= SMALLEST:
        return f"trade no {what}, to hold {figure(position)}"
    side = "buy" if trade > 0 else "sell"
    return f"{side} {figure(abs(trade), position)} {what}, to hold {figure(position, trade)}"
