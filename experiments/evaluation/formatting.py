"""Figures and intervals as text, to the places that they deserve."""

import math

from .results import Scores

FIGURES = 4
MOST_PLACES = 12


def number(value: float, scale: float) -> str:
    """`value` to the places that give `scale` four significant figures."""
    return f"{value:,.{_places(scale, FIGURES)}f}"


def interval(low: float | None, high: float | None, scale: float) -> str:
    """An interval's ends, with more places than `scale` asks for if they would otherwise look equal."""
    if low is None or high is None:
        return "too few"
    if low == high:
        return "exact"
    places = max(_places(scale, FIGURES), _places(high - low, 1))
    return f"{low:,.{places}f} to {high:,.{places}f}"


def scale_of(scores: Scores) -> float:
    """The size that sets the places of every sum of money in a table."""
    return min(abs(row["objective"]) for row in scores["policies"].values())


def _places(size: float, figures: int) -> int:
    magnitude = math.floor(math.log10(abs(size) or 1))
    return min(max(figures - 1 - magnitude, 0), MOST_PLACES)
