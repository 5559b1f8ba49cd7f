"""How the terms of orders are drawn: often the plain ones, and with room for the order to finish."""

from collections.abc import Mapping

import numpy as np

from ..core.draws import Draw, Drawable, Draws, Term, Value, term_column
from ..core.tape import Array, Tape, constant

DRAWABLE = {
    "shares": Drawable(low=1e-9),
    "order_share": Drawable(low=1e-9, high=10),
    "side": Drawable(words={"sell": 1.0, "buy": -1.0}),
    "start": Drawable(high=1),
    "end": Drawable(high=1),
    "participation_cap": Drawable(low=1e-9, high=1),
    "urgency": Drawable(high=1e6),
    "risk_aversion": Drawable(),
}
_START = term_column("start")
_END = term_column("end")
_CAP = term_column("participation_cap")
_SIZE = term_column("order_share")
_PLAIN_WHEN_LOWEST = ("start", "urgency", "risk_aversion")
_PLAIN_WHEN_HIGHEST = ("end", "participation_cap")
_OFTEN_PLAIN = ("start", "end", "urgency")
_PLAIN_SHARE = 0.5
"""Real orders cluster at the open, the close and no urgency, which an even spread would never draw."""


class _OftenPlain(Term):
    """A range that gives its plain end for `_PLAIN_SHARE` of all draws."""

    def at(self, shares: Array) -> Array:
        spread = np.maximum(shares - _PLAIN_SHARE, 0) / (1 - _PLAIN_SHARE)
        return super().at(spread if self.name in _PLAIN_WHEN_LOWEST else 1 - spread)

    @property
    def usual(self) -> float:
        return float(super().at(np.array(0.5)))


class OrderDraws(Draws):
    """The drawn terms of an order.

    Args:
        constants: the `start`, `end`, `order_share` and `participation_cap` where they are not drawn.
        days: in the horizon.
    """

    def __init__(
        self, draw: Mapping[str, Draw], pin: Mapping[str, Value], constants: Mapping[str, float], days: float
    ) -> None:
        super().__init__(DRAWABLE, draw, pin)
        for name in _OFTEN_PLAIN:
            if name in self and not self[name].choices:
                self[name] = _OftenPlain(name, DRAWABLE[name], draw[name])
        self._days = max(days, 1)
        self._loosest = {term_column(name): self.plain.get(name, value) for name, value in constants.items()}
        self._widest = {name: self._loosest[name] for name in (_START, _END)}
        _check_window(self._widest[_START], self._widest[_END])

    @property
    def plain(self) -> dict[str, float]:
        """The drawn terms that bind an order least: the widest window, no hurry and the loosest cap."""
        values = {name: self[name].low for name in _PLAIN_WHEN_LOWEST if name in self}
        values |= {name: self[name].high for name in _PLAIN_WHEN_HIGHEST if name in self}
        return {name: self.pinned.get(name, value) for name, value in values.items()}

    def usual(self) -> Tape:
        columns = super().usual()
        return columns | {name: constant(edge) for name, edge in self._widest.items() if name in columns}

    def sample(self, episodes: int, rng: np.random.Generator, first: int) -> Tape:
        """An order with no room to finish, or even to start, gets the widest window and the loosest cap."""
        columns = super().sample(episodes, rng, first)
        if not columns:
            return columns
        terms = self._loosest | columns
        room = (terms[_END] - terms[_START]) * self._days * terms[_CAP]
        is_cramped = room <= terms[_SIZE]
        for name in columns.keys() & {_START, _END, _CAP}:
            columns[name] = np.where(is_cramped, self._loosest[name], columns[name])
        return columns

    def chosen(self, options: Mapping[str, object], lanes: int) -> Tape:
        """An order that is given only one end of its window gets the widest other end."""
        columns = super().chosen(options, lanes)
        if not columns:
            return columns
        given = {name: columns.get(name, np.full((1, lanes), np.nan)) for name in self._widest}
        is_set = ~np.isnan(given[_START]) | ~np.isnan(given[_END])
        window = {name: np.nan_to_num(given[name], nan=edge) for name, edge in self._widest.items()}
        for start, end in zip(window[_START][is_set], window[_END][is_set], strict=True):
            _check_window(start, end)
        for name in ("start", "end"):
            if name in self and is_set.any():
                columns[term_column(name)] = np.where(is_set, window[term_column(name)], np.nan)
        return columns


def _check_window(start: float, end: float) -> None:
    if start >= end:
        raise ValueError(f"an order's start must come before its end, not start={start:g} and end={end:g}")
