"""Terms that belong to the episode: how they are drawn, checked and shown.

A task's config lists what it lets vary in `drawable`, and its setting `draw` says which of those do:

    draw = {"kind": ["call", "put"], "cost_rate": {"low": 0.0001, "high": 0.01, "log": True}}

Each becomes a tape column with one value for each episode, named by `term_column`.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from ...storage.config import Config, unknown
from .tape import MAX_AMOUNT, Array, Tape, constant

Value = float | str
Draw = list[float | str] | dict[str, float | bool]
"""As a config holds it: a list of choices, or the settings of a `Range`."""

_ROUNDING = 1e-9  # of a value, which may so far pass the end of its range or miss a choice


class Drawable(NamedTuple):
    """A term that a task lets vary from one episode to the next."""

    low: float = 0.0
    high: float = MAX_AMOUNT
    """The values that it can ever take."""
    words: Mapping[str, float] | None = None
    """For a term such as a side: each word, and the number that stands for it on the tape."""
    whole: bool = False
    shown: bool = True
    """Whether agents observe it under its own name, from -1 to 1. If not, the task shows it another way."""


class Range(Config):
    """Values spread evenly from `low` to `high`; with `log`, evenly in their logarithm."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low < self.high:
            raise ValueError(f"low must be below high, not {self.low:g} and {self.high:g}")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range must start above 0, not at {self.low:g}")
        return self


def _range(name: str, draw: Mapping[str, Any]) -> Range:
    try:
        return Range(**draw)
    except ValueError as error:
        raise ValueError(f"the range of {name}: {error}") from None


def term_column(name: str) -> str:
    """The tape column of a drawn term. Its shape is `(1, episodes)`."""
    return f"term_{name}"


class Term:
    """One term as it is drawn. `low`, `high` and `choices` are numbers, as the tape holds them."""

    def __init__(self, name: str, drawable: Drawable, draw: Draw) -> None:
        self.name = name
        self.drawable = drawable
        self.choices: list[float] = []
        self.log = False
        if isinstance(draw, Mapping):
            if drawable.words:
                raise ValueError(f"{name} needs a list of choices, such as {list(drawable.words)}")
            spread = _range(name, draw)
            self.log = spread.log
            values = [self._possible(spread.low), self._possible(spread.high)]
        else:
            values = self.choices = [self._possible(choice) for choice in draw]
        if not values:
            raise ValueError(f"{name} needs at least one choice")
        self.low = min(values)
        self.high = max(values)

    def at(self, shares: Array) -> Array:
        """The values that these shares of all draws, in [0, 1), come before."""
        if self.choices:
            return np.array(self.choices)[(shares * len(self.choices)).astype(int)]
        margin = 0.5 if self.drawable.whole else 0.0  # so that rounding is fair to the ends
        low = self.low - margin
        high = self.high + margin
        values = low * (high / low) ** shares if self.log else low + (high - low) * shares
        return np.clip(np.rint(values) if self.drawable.whole else values, self.low, self.high)

    @property
    def usual(self) -> float:
        """The middle of a range, the first of some words, or the largest of some numbers."""
        if not self.choices:
            return float(self.at(np.array(0.5)))
        return self.choices[0] if self.drawable.words else self.high

    def shown(self, values: Array) -> Array:
        """As agents observe them: -1 at the lowest value that may be drawn, and 1 at the highest."""
        if self.low == self.high:
            return np.zeros_like(values)
        if self.log:
            return 2 * np.log(values / self.low) / math.log(self.high / self.low) - 1
        return 2 * (values - self.low) / (self.high - self.low) - 1

    def checked(self, value: object) -> float:
        """A user's value as the tape holds it, refused unless it might have been drawn."""
        number = self._number(value)
        slack = _ROUNDING * abs(number)
        if self.choices:
            might_be_drawn = any(abs(number - choice) <= slack for choice in self.choices)
        else:
            might_be_drawn = self.low - slack <= number <= self.high + slack
        if not might_be_drawn or math.isinf(number):
            raise ValueError(f"{self.name}={self.written(number)} is outside what is drawn: {self.in_words}")
        return number

    def written(self, number: float) -> str:
        """A value from the tape as a user would give it."""
        words = {code: word for word, code in (self.drawable.words or {}).items()}
        return words.get(number, f"{number:g}")

    @property
    def in_words(self) -> str:
        return " or ".join(map(self.written, self.choices)) or f"{self.low:g} to {self.high:g}"

    def _possible(self, value: object) -> float:
        number = self._number(value)
        low, high, words, *_ = self.drawable
        if not words and not low <= number <= high:
            raise ValueError(f"{self.name} must lie from {low:g} to {high:g}, not at {number:g}")
        return number

    def _number(self, value: object) -> float:
        if words := self.drawable.words:
            if not isinstance(value, str) or value not in words:
                raise ValueError(unknown(self.name, value, words))
            return words[value]
        if isinstance(value, bool) or not isinstance(value, Real):
            raise ValueError(f"{self.name} must be a number, not {value!r:.60}")
        if self.drawable.whole and not float(value).is_integer():
            raise ValueError(f"{self.name} must be a whole number, not {value}")
        return float(value)


class Draws(dict[str, Term]):
    """The terms that a task draws, by name. It is empty for a task whose terms are all constants."""

    def __init__(
        self, drawable: Mapping[str, Drawable], draw: Mapping[str, Draw], pin: Mapping[str, Value]
    ) -> None:
        for name in draw:
            if not drawable:
                raise ValueError(f"this task has no term that can be drawn, such as {name!r}")
            if name not in drawable:
                raise ValueError(f"draw: {unknown('term', name, drawable)}")
        super().__init__({name: Term(name, drawable[name], draw[name]) for name in drawable if name in draw})
        self.pinned = {name: term.low for name, term in self.items() if term.low == term.high}
        """The terms that are held at one value, by `pin` or for want of another choice."""
        self.pinned |= {name: self.named(name).checked(value) for name, value in pin.items()}

    def named(self, name: str) -> Term:
        if name not in self:
            drawn = f"only {', '.join(self)} can be" if self else "list it in the setting draw"
            raise ValueError(f"{name!r} is not drawn for each episode, so it cannot be set; {drawn}")
        return self[name]

    @property
    def shown(self) -> list[str]:
        """The terms that agents observe under their own names."""
        return [name for name, term in self.items() if term.drawable.shown]

    def usual(self) -> Tape:
        """Columns of the pinned value of each term, or else its usual one."""
        return {term_column(name): constant(self.pinned.get(name, self[name].usual)) for name in self}

    def sample(self, episodes: int, rng: np.random.Generator, first: int) -> Tape:
        """Columns of fresh terms. `rng` is not moved on, so a seed's market is the same with or without.

        `first` tells apart the runs of episodes that a replay serves in order, which uses no random number.
        """
        if not self:
            return {}
        seed = int(copy.deepcopy(rng).integers(2**63))
        shares = np.random.default_rng([seed, first]).random((episodes, len(self))).T
        drawn = {name: self[name].at(share) for name, share in zip(self, shares, strict=True)}
        drawn |= {name: np.full(episodes, value) for name, value in self.pinned.items()}
        return {term_column(name): values[None] for name, values in drawn.items()}

    def chosen(self, options: Mapping[str, object], lanes: int) -> Tape:
        """Columns of the terms that a reset sets, with NaN for a lane that keeps what it drew.

        Args:
            options: for each term one value, or a list with a value or None for each lane.
            lanes: how many episodes are starting.
        """
        columns = {}
        for name, given in options.items():
            if not self:
                raise ValueError(
                    f"reset() has no option {name!r}; give settings to gym.make or gym.make_vec, "
                    "or list the terms that vary in the setting draw"
                )
            term = self.named(name)
            values = given.tolist() if isinstance(given, np.ndarray) else given
            if isinstance(values, str) or not isinstance(values, Sequence):
                numbers = [term.checked(values)] * lanes
            elif len(values) == lanes:
                numbers = [np.nan if value is None else term.checked(value) for value in values]
            else:
                raise ValueError(f"{name} needs one value, or one for each of {lanes} lanes")
            columns[term_column(name)] = np.array([numbers])
        return columns
