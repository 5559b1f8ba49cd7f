"""Options that are struck afresh at each step: those that clients order, and those of a renewed hedge."""

from collections.abc import Iterator

import numpy as np

from ..core.tape import Array, Numbers, Tape
from ..instruments import Option, Quote
from ..instruments.marks import Marker, expiry_step

ORDERS = "client_orders"
"""The market's column of the net orders that have just arrived; positive ones leave the desk long."""


def issues(
    marker: Marker,
    option: Option,
    tape: Tape,
    *,
    gamma: bool = True,
    move: Numbers | None = None,
    volatility_move: Numbers | None = None,
) -> Iterator[Quote]:
    """For each step, the discounted marks of the option struck then, until it expires or the episode ends.

    Each is `(age, episodes)`. The keywords are those of `Marker.mark`.
    """
    life = round(expiry_step(option, marker.clock))
    for step, price in enumerate(tape["price"]):
        stop = step + life + 1
        market = marker.valuation(tape, step + life, gamma=gamma, move=move, volatility_move=volatility_move)
        quote = market.between(step, stop).european(option.struck_at(price), sign=option.sign)
        quote.delta[life:] = 0.0
        yield quote._replace(value=quote.value * marker.discount[step:stop]) if marker.rate else quote


def owed_to_clients(
    marker: Marker,
    option: Option,
    tape: Tape,
    *,
    gamma: bool,
    move: Numbers | None,
    volatility_move: Numbers | None,
) -> Quote:
    """What the desk owes on the orders so far, less the premiums, which changed hands at the marks."""
    owed = Quote(*np.zeros((3, *tape["price"].shape)))
    short = -abs(option.quantity) * np.broadcast_to(tape[ORDERS], owed.value.shape)
    is_bumped = move is not None or volatility_move is not None
    quotes = issues(marker, option, tape, gamma=gamma, move=move, volatility_move=volatility_move)
    premiums = issues(marker, option, tape, gamma=False) if is_bumped else None
    for step, quote in enumerate(quotes):
        premium = (next(premiums) if premiums else quote).value[0]
        stop = step + len(quote.value)
        loss = short[step] * (quote.value - premium)
        owed.value[step:stop] += loss
        owed.value[stop:] += loss[-1]
        owed.delta[step:stop] += short[step] * quote.delta
        if gamma:
            owed.gamma[step:stop] += short[step] * quote.gamma
    return owed


def by_age(parts: list[Array], oldest: int) -> Array:
    """Each issue's `(age, episodes)` numbers as `(age, step, episodes)`, with 0 where there is none."""
    found = np.zeros((oldest + 1, len(parts), parts[0].shape[1]))
    for step, part in enumerate(parts):
        ages = np.arange(len(part))
        found[ages, step + ages] = part
    return found
