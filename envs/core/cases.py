"""A terminal objective when terms are drawn: the mean of each set of terms' own measure.

The CVaR of a mix of contracts is mostly that of the largest, and an agent that minimised it would neglect
the rest. So a sample deals its episodes among a few *cases*, each one set of terms on many paths, and the
measure is taken within each case.

An episode's measure is that of m x cost, over m, where m is the tape's `AVERSION`. For entropic risk that
is the measure at the episode's own risk aversion. CVaR and mean-std do not change with m, which is then one
over the episode's scale: that lets one pair of anchors serve the rewards of all episodes.
"""

import zlib
from collections.abc import Callable, Collection

import numpy as np

from .objectives import Objective
from .stakes import AVERSION, Stakes
from .tape import Array, Numbers, Tape, chunks, full

CASE = "case"
"""The tape column that tells an episode's case. Equal terms give equal numbers."""

_LEAST_EPISODES = 100
_TAIL_EPISODES = 10
"""In a case, and beyond its CVaR's level. A sample so small understates an s.d. or a CVaR by about 1%."""
_PAIR = 2
"""Neighbours get one case, since a market may serve them as mirror images."""


def aversion_multiple(stakes: Stakes, objective: Objective, usual: float) -> Numbers:
    """The tape's `AVERSION`, given the config's `usual` risk aversion."""
    if objective.terminal and "{risk_aversion" not in objective.measure.description:
        return 1 / stakes.scale
    if objective.terminal and not np.all(stakes.risk_aversion):
        raise ValueError(f"objective {objective.kind!r} needs every episode's risk aversion to be above 0")
    if not usual and np.any(stakes.risk_aversion):
        raise ValueError("the usual or pinned risk aversion is 0, so no episode can have another")
    return stakes.risk_aversion / usual if usual else 1.0


def case_size(objective: Objective) -> int:
    """The episodes that a case should have."""
    if objective.kind != "cvar":
        return _LEAST_EPISODES
    return max(_LEAST_EPISODES, round(_TAIL_EPISODES / (1 - objective.level)))


def check_case_fits(objective: Objective, steps: int) -> None:
    """Refuse a tail too thin to be measured on the episodes that are sampled together."""
    together = chunks(case_size(objective), steps)[0].stop
    if 2 * together < case_size(objective):
        raise ValueError(
            f"with draw, a CVaR at {objective.level:g} needs {case_size(objective) // 2:,} episodes on each "
            f"set of terms, and at {steps:,} steps there is room for {together:,}; lower level or steps"
        )


def dealt_into_cases(tape: Tape, terms: Collection[str], objective: Objective) -> Tape:
    """The tape with its first few episodes' `terms`, which are columns, dealt in turn to all the rest."""
    episodes = tape["price"].shape[1]
    count = max(episodes // case_size(objective), 1)
    leaders = _PAIR * np.arange(count)
    sets = np.array([full(tape, name)[0, leaders] for name in terms]).reshape(len(terms), count)
    labels = np.array([zlib.crc32(each.tobytes()) for each in sets.T], float)
    turn = np.arange(episodes)[None] // _PAIR % count
    return (
        tape | {name: values[turn] for name, values in zip(terms, sets, strict=True)} | {CASE: labels[turn]}
    )


def cases_of(tape: Tape) -> Array:
    """Each episode's case and its m, `(2, episodes)`. It has no rows for a tape that was not dealt."""
    if CASE not in tape:
        return np.empty((0, tape["price"].shape[1]))
    return np.array([tape[CASE][0], full(tape, AVERSION)[0]])


def multiples(cases: Array) -> Array | float:
    """Each episode's m, from `cases_of`."""
    return cases[1] if len(cases) else 1.0


def within_cases(function: Callable[[Array], Array], cost: Array, cases: Array) -> Array:
    """Each episode's number from a `function` of m x cost in all the episodes of its case."""
    if not len(cases):
        return function(cost)
    scaled = cost * multiples(cases)
    in_order = np.argsort(cases[0], kind="stable")
    found = np.empty(len(cost))
    for members in np.split(in_order, np.flatnonzero(np.diff(cases[0, in_order])) + 1):
        found[members] = function(scaled[members])
    return found
