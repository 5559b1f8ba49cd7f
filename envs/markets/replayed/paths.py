"""A user's own arrays as a market."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.layout import BOUND
from ...core.tape import Array, Clock, Numbers, Tape
from ..protocol import Replay

_POSITIVE = ("volume", "expected_volume", "liquidity", "price_level")
_VOLATILITIES = ("volatility", "implied_volatility", "realised_volatility")


class Paths(Replay):
    """Unimpacted `prices` of shape `(episodes, steps + 1)`, served in order from each seeded reset.

    Further keywords are columns of that shape, or of one row for all episodes; `observed` names those
    that agents see. `shuffle=True` draws rows by seed, which is what training wants.
    """

    def __init__(
        self, /, prices: Any, *, shuffle: bool = False, observed: Sequence[str] = (), **columns: Any
    ) -> None:
        price = checked("prices", prices)
        if price.ndim != 2 or price.shape[0] < 1 or price.shape[1] < 2:
            raise ValueError(f"prices must have shape (episodes, steps + 1), not {price.shape}")
        self.rows, self.shuffle, self.observed = len(price), shuffle, tuple(observed)
        self.columns = {"price": price.T.copy()}
        for name, values in columns.items():
            column = checked(name, values, observed=name in self.observed)
            if column.shape not in (price.shape, price.shape[1:]):
                raise ValueError(f"column {name!r} has shape {column.shape}, but prices have {price.shape}")
            self.columns[name] = np.atleast_2d(column).T.copy()

    def take(self, clock: Clock, rows: Array) -> Tape:
        length = len(self.columns["price"])
        if length != clock.steps + 1:
            raise ValueError(f"paths of {length} prices need steps={length - 1}, not steps={clock.steps}")
        return {
            name: column.take(rows, axis=1) if column.shape[1] == self.rows else column
            for name, column in self.columns.items()
        }


def impact_level(first_price: Array, reference_price: Numbers) -> Tape:
    """The column that keeps temporary impact, stated at `reference_price`, in proportion to the price."""
    return {"price_level": first_price / reference_price}


def checked(name: str, values: Any, *, observed: bool = False) -> Array:
    """A column of a replayed market as floats, refused if the rules could not use it."""
    try:
        column = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of numbers") from None
    if not np.isfinite(column).all():
        raise ValueError(
            f"{name} has a NaN or infinite value at {np.argwhere(~np.isfinite(column))[0].tolist()}"
        )
    if name in (*_POSITIVE, "prices", "price") and (column <= 0).any():
        raise ValueError(f"{name} must be above zero, but reaches {column.min():g}")
    if name in _VOLATILITIES and ((column < 0).any() or np.median(column) > 5):
        raise ValueError(f"{name} must be an annualised decimal, such as 0.2 for 20%")
    if observed and np.mean(np.abs(column) > BOUND) > 0.25:
        raise ValueError(f"observed column {name!r} must be of order one; scale it first")
    return column
