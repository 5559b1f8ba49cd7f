"""The shape of an evaluation: what `evaluate` returns and `metrics.json` holds.

All are plain dicts at run time. Figures are in currency, and lower is better. docs/evaluation.md explains
each key.
"""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict, cast


class Gap(TypedDict):
    """The agent's figure less another policy's, paired episode by episode.

    `low` and `high` are the ends of a 95% interval. With too few episodes they and `gap_se` are None, and
    `no_interval` says why.
    """

    gap: float
    gap_se: float | None
    gap_percent: float | None
    low: float | None
    high: float | None
    no_interval: NotRequired[str]


class Row(TypedDict):
    """One policy's line of the table. It also holds the mean of each of the task's own measures."""

    objective: float
    objective_se: float | None
    objective_low: float | None
    objective_high: float | None
    mean: float
    mean_se: float | None
    mean_low: float | None
    mean_high: float | None
    std: float
    cvar95: float
    Y: float
    trading_cost: float
    indifference_price: NotRequired[float]
    """The premium at which the objective would be zero. Negative where the desk pays."""
    agent_gap: NotRequired[Gap]
    trading_gap: NotRequired[Gap]
    timing_gap: NotRequired[Gap]


def figures_of(row: Row) -> Mapping[str, float]:
    """A row as a place to look up the task's own measures."""
    return cast(Mapping[str, float], row)


class OptimumGap(Gap):
    """The agent's gap to the policy that is optimal for the run's objective."""

    method: str
    objective: str


class HindsightGap(Gap):
    """The agent's gap to a rule that sees the future, on the figure that the rule bounds."""

    method: str
    bounds: Literal["objective", "trading_cost"]


class YardstickGaps(TypedDict):
    """The agent's gaps to the baseline `rule`. `variance` is given only where the objective minds it."""

    rule: str
    trading_cost: Gap
    variance: NotRequired[Gap]


class TwinGap(Gap):
    """The agent's gap to its twin, which was trained `without` some observations."""

    without: list[str]


class Signal(TypedDict):
    """One of the user's columns, or a feature of the news."""

    observed_as: str | None
    """None for a column that goes into the PCA."""
    tells: list[Literal["direction", "size", "volume"]]
    """What it predicts on the training span."""
    leak: NotRequired[str]


class Scores(TypedDict):
    """Named policies on the same episodes."""

    objective: str
    episodes: int
    overlap: int
    policies: dict[str, Row]
    best_baseline: NotRequired[str]
    optimum: NotRequired[OptimumGap]
    hindsight: NotRequired[HindsightGap]
    yardstick: NotRequired[YardstickGaps]


# `from` is a keyword, so the class syntax cannot declare it.
Fold = TypedDict("Fold", {"from": str, "to": str, "objective": dict[str, float], "learned": bool})


class Evaluation(Scores):
    """A run's scores, with where the episodes came from and all that qualifies them."""

    env: str
    agent: str
    source: str
    learned: NotRequired[bool]
    kept_round: NotRequired[int]
    unvisited: NotRequired[float]
    left_out: NotRequired[int | dict[str, int]]
    left_out_dates: NotRequired[list[str]]
    cleaning: NotRequired[list[str]]
    calendar: NotRequired[list[str]]
    notes: NotRequired[list[str]]
    signals: NotRequired[dict[str, Signal]]
    twin: NotRequired[TwinGap]
    folds: NotRequired[list[Fold]]
    stocks: NotRequired[dict[str, Scores]]
    alternatives: NotRequired[dict[str, Scores]]
