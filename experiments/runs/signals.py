"""What the evidence on a run's signals changes in its training, and what its outputs say of them."""

from collections.abc import Mapping

from ...envs.core.bins import Bins
from ...envs.markets import Bootstrap, Market, Mirrored, Replay
from ...envs.markets.replayed.drift import Drift, Drifting
from ..evaluation.results import Signal
from ..features.evidence import Evidence
from ..features.fitted import FittedFeatures

DIRECTION_BINS = (9, 3)
"""In a table, for the strongest signals of direction. Each bin shares the visits out further."""
DIRECTION_REACH = 2.25
"""In standard deviations."""
OTHER_BINS = (3,)
"""For the strongest signal of anything else."""


def keeping_direction(market: Market | Replay, drift: Drift, *, memorises: bool) -> Market | Replay:
    """A resampled market in which the signals foretell their `drift`, and no more.

    A bootstrap keeps them already, but with all the luck that an agent can memorise through them. It stays
    only for implied volatility, whose ways it keeps better, and not even then for an agent that `memorises`.
    """
    if drift and isinstance(market, Mirrored):
        return Drifting(market.replay, drift)
    if drift and isinstance(market, Bootstrap):
        is_implied = "implied_volatility" in market.history.columns
        return market if is_implied and not memorises else Drifting(market.history, drift)
    return market


def table_bins(evidence: Evidence, regimes: int | None) -> dict[str, Bins | int]:
    """How a table cuts the signals, and a market state with so many `regimes`.

    It has no room for a signal that tells nothing, nor for the state beside a signal of direction, which
    matters far more.
    """
    direction = evidence.telling("direction")
    others = [name for name, subjects in evidence.tells.items() if subjects and name not in direction]
    bins: dict[str, Bins | int] = dict.fromkeys(evidence.tells, 1)
    if regimes:
        bins |= {"pc1": 1, "regime": 1} if direction else {"regime": Bins.whole(regimes)}
    for name, count in zip(direction, DIRECTION_BINS, strict=False):
        bins[name] = Bins(count=count, low=-DIRECTION_REACH, high=DIRECTION_REACH)
    for name, count in zip(others, OTHER_BINS, strict=False):
        bins[name] = Bins(count=count, low=-1.5, high=1.5)
    return bins


def idle_signals(evidence: Evidence) -> list[str]:
    """Those that tell nothing. A network could only memorise the training span through them."""
    return [name for name, subjects in evidence.tells.items() if not subjects]


def signal_summaries(features: FittedFeatures, evidence: Evidence) -> dict[str, Signal]:
    """What an evaluation says of each signal, by the user's name for it."""
    summaries: dict[str, Signal] = {}
    own = {column.observed_as: column for column in features.own}
    for name in dict.fromkeys([*own, *evidence.tells]):
        column = own.get(name)
        summary = Signal(observed_as=None, tells=[])
        if name in evidence.tells:
            summary = Signal(observed_as=name, tells=list(evidence.tells[name]))
        if column and column.leak:
            summary["leak"] = column.leak
        is_free = column and column.name not in evidence.tells
        summaries[column.name if column and is_free else name] = summary
    return summaries


def as_observed(features: FittedFeatures | None, stated: Mapping[str, float]) -> dict[str, float]:
    """Stated observations, with the user's own columns turned from their units into the agent's."""
    columns = [column for column in features.own if not column.in_pca] if features else []
    own = {column.observed_as: column for column in columns}
    return {name: float(own[name].scaled(value)) if name in own else value for name, value in stated.items()}
