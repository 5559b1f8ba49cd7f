"""What the training episodes show each signal to foretell: the next move's direction, its size, or volume.

Each is a regression that takes in one term at a time, while some term stands out from chance.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from ...envs.core.tape import Array, Clock, Tape, full
from ...envs.markets import Replay
from ...envs.markets.replayed.drift import SHAPES, Drift, Term

Subject = Literal["direction", "size", "volume"]

FALSE_ALARMS = 0.02
"""The chance that the value of any column of noise is taken to foretell a subject, however many there are."""
ODD_FALSE_ALARMS = 0.005
"""The same for all the other shapes together. They are less likely, and so need more evidence."""
MOST_STEPS = 500_000
"""That are weighed. So many show a correlation of 0.004."""
_ROUNDING = 1e-6  # of a term's size: what is left of it when it repeats the others


class Evidence(NamedTuple):
    """What was found.

    Attributes:
        drift: the return that the signals foretell, shrunk towards zero.
        tells: the subjects of each signal, if any. Those that tell direction come first, by their strength.
    """

    drift: Drift
    tells: dict[str, list[Subject]]

    def telling(self, subject: Subject) -> list[str]:
        return [name for name, subjects in self.tells.items() if subject in subjects]


def weigh(replay: Replay, clock: Clock, signals: Sequence[str], groups: Array | None = None) -> Evidence:
    """The evidence for some of a replay's observed columns.

    Args:
        replay: the training episodes.
        clock: theirs.
        signals: the columns to weigh.
        groups: a label for each row, such as its day, where rows with one label move together.
    """
    tape, dates = _apart(replay, clock, groups)
    price = tape["price"]
    returns = np.diff(price, axis=0) / price[:-1]
    values = [Term(name) for name in signals]
    odd = [Term(name, shape) for name in signals for shape in SHAPES if shape != "value"]

    moments = dates * clock.steps + np.arange(clock.steps)[:, None]
    direction = _Regression(tape, returns, moments)
    direction.take_in(values, FALSE_ALARMS)
    direction.take_in(odd, ODD_FALSE_ALARMS)
    taken: dict[Subject, list[Term]] = {"direction": direction.taken}

    # Calm and busy spells last, so a whole date counts once, and a signal must add to the other columns.
    others = [Term(name) for name in replay.observed if name not in signals]
    levels: dict[Subject, Array] = {"size": np.abs(returns)}
    if "volume" in tape and "expected_volume" in tape:
        levels["volume"] = np.log(full(tape, "volume") / tape["expected_volume"])[:-1]
    for subject, level in levels.items():
        regression = _Regression(tape, level, np.broadcast_to(dates, level.shape))
        regression.allow_for(others)
        regression.take_in(values, FALSE_ALARMS)
        taken[subject] = regression.taken

    found = {subject: [term.column for term in terms] for subject, terms in taken.items()}
    ranked = dict.fromkeys([*(name for names in found.values() for name in names), *signals])
    tells: dict[str, list[Subject]] = {name: [] for name in ranked}
    for subject in taken:
        for name in dict.fromkeys(found[subject]):
            tells[name].append(subject)
    return Evidence(direction.forecast(), tells)


def _apart(replay: Replay, clock: Clock, groups: Array | None) -> tuple[Tape, Array]:
    """Episodes that hold each move once, and the number of each one's date."""
    dates = np.arange(replay.rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    rows = np.flatnonzero(dates % max(replay.overlap, 1) == 0)
    rows = rows[:: len(rows) * clock.steps // MOST_STEPS + 1]
    return replay.take(clock, rows), dates[rows]


class _Regression:
    """Forward selection on a `target`, `(steps, episodes)`. Cells of one of the `clusters` move together."""

    def __init__(self, tape: Tape, target: Array, clusters: Array) -> None:
        self.tape = tape
        self.clusters = clusters.ravel()
        self.unexplained = (target - target.mean(axis=1, keepdims=True)).ravel()
        self.axes = [np.full(target.size, target.size**-0.5)]
        """Orthonormal, and spanning a constant and all that is in the regression."""
        self.taken: list[Term] = []
        self.fitted = np.zeros(target.size)

    def allow_for(self, terms: Sequence[Term]) -> None:
        for term in terms:
            self._add(self._new_axis(term))

    def take_in(self, terms: Sequence[Term], false_alarms: float) -> None:
        """Take the strongest of the terms, again and again, while it passes a two-sided test."""
        bar = -NormalDist().inv_cdf(false_alarms / (2 * len(terms)))
        while True:
            scores = {term: self._score(self._new_axis(term)) for term in terms}
            best = max(terms, key=scores.__getitem__)
            if scores[best] <= bar:
                return
            # Breiman's garrote: a term that only just passes counts for next to nothing.
            kept = 1 - (bar / scores[best]) ** 2
            self.fitted += kept * self._add(self._new_axis(best))
            self.taken.append(best)

    def forecast(self) -> Drift:
        """The terms taken, with the centres and weights that give the shrunken fit."""
        if not self.taken:
            return ()
        columns = np.column_stack([term.of(self.tape).ravel() for term in self.taken])
        centres = columns.mean(axis=0)
        weights = np.linalg.lstsq(columns - centres, self.fitted, rcond=None)[0]
        return tuple(
            term._replace(centre=float(centre), weight=float(weight))
            for term, centre, weight in zip(self.taken, centres, weights, strict=True)
        )

    def _new_axis(self, term: Term) -> Array:
        """What a term adds to those in the regression, at unit length; or zeros if it adds nothing."""
        values = term.of(self.tape).ravel()
        news = values
        for axis in self.axes:
            news = news - axis * (axis @ news)
        length = np.linalg.norm(news)
        return news / length if length > _ROUNDING * np.linalg.norm(values) else np.zeros_like(news)

    def _score(self, axis: Array) -> float:
        """How far the target leans along an axis, in standard errors."""
        sums = np.bincount(self.clusters, axis * self.unexplained)
        error = np.linalg.norm(sums)
        return float(abs(sums.sum()) / error) if error else 0.0

    def _add(self, axis: Array) -> Array:
        """Put an axis in the regression, and give the part of the target that it explains."""
        explained = axis * (axis @ self.unexplained)
        self.unexplained = self.unexplained - explained
        self.axes.append(axis)
        return explained
