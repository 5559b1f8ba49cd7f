"""What the solver must know of a terminal objective: by formula if it is built in, and else by probing."""

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ...envs import Task
from ...envs.core.objectives import Anchors, Measure, Utility
from ...envs.core.tape import Array

_THRIFT = 1e-3
"""This share of the cost is added to its utility. CVaR ignores all but the worst episodes, and would
otherwise trade at random in the rest."""
_QUANTILES = 4000
"""They stand for a normal cost."""
_PROBED_SPREADS = (0.1, 1.0, 10.0)
"""In cost units."""
_OTHER_CENTRES = np.geomspace(0.01, 4, 12)
"""In s.d. either way: none may give a lower mean utility than the objective's own centre."""
_TILTS = (0.01, 4.0)
"""The range of a guide's aversion x spread under a registered utility."""
_SAME = 1e-9


class Shape(NamedTuple):
    """Each function of `Anchors` is for a normal cost, whose mean and s.d. are the centre and the spread."""

    aversion: Callable[[Anchors], float]
    """What a unit of variance adds to the objective, in currency."""
    centre: Callable[[Anchors], float]
    """How far its anchor is above the mean of that cost."""
    from_utility: Callable[[Array, Anchors], Array] = lambda utility, anchors: utility
    """The objective, from an expected utility at a centre of zero."""
    scale: Callable[[Anchors], float] = lambda anchors: anchors.spread
    """One s.d. of cost in the objective's units."""
    thrift: float = 0.0
    floats: bool = True
    """Whether the anchor is whatever minimises the utility. If not, it is a cost of zero."""


def _tail_start(anchors: Anchors) -> float:
    return NormalDist().inv_cdf(anchors.level) * anchors.spread


def _tail_aversion(anchors: Anchors) -> float:
    normal = NormalDist()
    return normal.pdf(normal.inv_cdf(anchors.level)) / (1 - anchors.level) / (2 * anchors.spread)


def _mean_std(utility: Array, anchors: Anchors) -> Array:
    """The utility is E(C - m)^2, scaled and shifted, for a target m that its anchors set.

    By Cauchy and Schwarz, mean + w s.d. is the least, over m, of m + sqrt((1 + w^2) E(C - m)^2).
    """
    weight = anchors.weight
    if not weight:
        return utility
    target = -anchors.spread / weight
    squared = 2 * anchors.spread * utility / weight - anchors.spread**2 + target**2
    return target + np.sqrt((1 + weight**2) * np.maximum(squared, 0))


_BUILT_IN = {
    "mean-std": Shape(lambda anchors: anchors.weight / (2 * anchors.spread), lambda anchors: 0.0, _mean_std),
    "cvar": Shape(_tail_aversion, _tail_start, thrift=_THRIFT),
    "entropic": Shape(
        lambda anchors: anchors.risk_aversion / 2,
        lambda anchors: anchors.risk_aversion * anchors.spread**2 / 2,
    ),
}


def anchors_at(task: Task, centre: float, spread: float) -> Anchors:
    objective = task.config.objective
    return Anchors(centre, spread, objective.weight, objective.level, task.config.risk_aversion)


def shape_of(task: Task) -> Shape | None:
    """The shape of a task's terminal objective, or None if it is no least expected utility.

    A registered utility is one if it reads no anchor; or if it reads only the centre, is that centre plus
    a function of the cost beyond it, and the centre minimises it.
    """
    objective = task.config.objective
    if objective.kind in _BUILT_IN:
        return _BUILT_IN[objective.kind]
    measure = objective.measure
    utility = measure.utility
    assert utility is not None
    probes = _probes(task)
    if not all(_ignores(utility, cost, at, at._replace(spread=2 * at.spread)) for cost, at in probes):
        return None
    aversion = partial(_aversion, measure, utility)
    if all(_ignores(utility, cost, at, at._replace(centre=at.centre + at.spread)) for cost, at in probes):
        scale = partial(_scatter, utility)
        return Shape(aversion, lambda anchors: -anchors.centre, scale=scale, floats=False)
    if all(_is_least_at_centre(utility, cost, at) for cost, at in probes):
        return Shape(aversion, partial(_centre, measure), thrift=_THRIFT)
    return None


def _standard_normal() -> Array:
    from scipy.special import ndtri

    sample = ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    return sample / sample.std()


def _normal(anchors: Anchors) -> Array:
    return anchors.centre + anchors.spread * _standard_normal()


def _probes(task: Task) -> list[tuple[Array, Anchors]]:
    """Samples of cost, with their anchors. They are skewed, so that the mean is not also the median."""
    skewed = np.exp(_standard_normal() / 2) - 1
    samples = [spread * task.cost_unit * skewed for spread in _PROBED_SPREADS]
    return [(cost, task.config.objective.sample_anchors(cost, task.config.risk_aversion)) for cost in samples]


def _ignores(utility: Utility, cost: Array, anchors: Anchors, others: Anchors) -> bool:
    return np.array_equal(utility(cost, anchors), utility(cost, others))


def _is_least_at_centre(utility: Utility, cost: Array, anchors: Anchors) -> bool:
    """Whether the utility moves one for one with cost and centre together, and no other centre lowers it."""

    def moved(cost_by: float, centre_by: float) -> Array:
        return utility(cost + cost_by, anchors._replace(centre=anchors.centre + centre_by))

    own = moved(0, 0)
    spread = anchors.spread
    slack = _SAME * np.abs(own).max()
    if not np.allclose(moved(spread, spread), own + spread, rtol=0, atol=slack):
        return False
    others = spread * np.concatenate([_OTHER_CENTRES, -_OTHER_CENTRES])
    return all(moved(0, other).mean() >= own.mean() - slack for other in others)


def _centre(measure: Measure, anchors: Anchors) -> float:
    return measure.centre(_normal(anchors), anchors) - anchors.centre


def _scatter(utility: Utility, anchors: Anchors) -> float:
    return float(utility(_normal(anchors), anchors).std())


def _aversion(measure: Measure, utility: Utility, anchors: Anchors) -> float:
    """The mean utility's slope in the variance over its slope in the mean, both by Stein's lemma."""
    standard = _standard_normal()
    values = utility(_normal(anchors), anchors._replace(centre=anchors.centre + _centre(measure, anchors)))
    slope = np.mean(values * standard)
    bend = np.mean(values * (standard**2 - 1)) / 2
    tilt = bend / slope if slope > 0 else np.inf
    return float(np.clip(tilt, *_TILTS)) / anchors.spread
