"""Summaries of played episodes, with standard errors that allow for overlapping windows."""

import numpy as np

from ...envs import Task
from ...envs.core.objectives import Objective
from ...envs.core.tape import Array
from ...envs.rollout import Outcome


def standard_error(values: Array, overlap: int = 0) -> float:
    """Of the mean of a series in which each value shares data with the next `overlap`.

    Newey and West's estimate over three times that many lags, as its weights fade well before their end.
    """
    centred, width = values - values.mean(), min(3 * overlap, len(values) // 4) + 1
    sums = np.convolve(centred, np.ones(width)) if width > 1 else centred
    return float(np.sqrt(np.square(sums).sum() / width / (len(values) - width) / len(values)))


def summarise(task: Task, outcome: Outcome, measures: dict[str, Array], overlap: int) -> dict[str, float]:
    """One policy's row of the table. Y is mean + 1.5 s.d.; for hedging, in percent of the premium."""
    cost, config = outcome.cost, task.config
    terms = config.objective.terms(cost, outcome.squared_pnl, config.risk_aversion)
    tail = Objective(kind="cvar").terms(cost, outcome.squared_pnl, 0)
    unit = float(measures["premium"].mean()) / 100 if "percent_of_premium" in measures else 1.0
    return {
        "mean": float(cost.mean()),
        "mean_se": standard_error(cost, overlap),
        "std": float(cost.std(ddof=1)),
        "cvar95": float(tail.mean()),
        "objective": float(terms.mean()),
        "objective_se": standard_error(terms, overlap),
        "Y": float(cost.mean() + 1.5 * cost.std(ddof=1)) / unit,
        "trading_cost": float(outcome.trading_cost.mean()),
    } | {name: float(values.mean()) for name, values in measures.items()}


def difference(
    task: Task, objective: Objective, ours: Outcome, theirs: Outcome, overlap: int
) -> dict[str, float | None]:
    """How much higher our objective is than theirs, paired episode by episode."""
    own, other = (
        objective.terms(each.cost, each.squared_pnl, task.config.risk_aversion) for each in (ours, theirs)
    )
    gap, base = float((own - other).mean()), abs(float(other.mean()))
    return {
        "gap": gap,
        "gap_se": standard_error(own - other, overlap),
        "gap_percent": 100 * gap / base if base else None,
    }
