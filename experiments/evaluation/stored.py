"""Metrics stored in format 1, in today's shape."""

import copy

from ..rows import HINDSIGHT, OPTIMAL
from .results import Evaluation

NO_INTERVAL = "these metrics were stored without intervals; qdesk evaluate gives them"


def is_current(result: Evaluation) -> bool:
    """Whether the metrics have intervals, which format 1 did not."""
    return all("objective_low" in row for row in result["policies"].values())


def upgraded(result: Evaluation) -> Evaluation:
    """The same figures, less what format 1 overclaimed: its errors, and an `optimal` that was not."""
    if is_current(result):
        return result
    result = copy.deepcopy(result)
    rows = result["policies"]
    for row in rows.values():
        row.update(objective_low=None, objective_high=None, mean_low=None, mean_high=None)
        if "agent_gap" in row:
            row["agent_gap"].update(low=None, high=None, no_interval=NO_INTERVAL)
    optimum = result.pop("optimum", None)
    if optimum is None:
        return result
    if optimum["method"].startswith(HINDSIGHT):
        rows[HINDSIGHT] = rows.pop(OPTIMAL)
    elif optimum["objective"] != result["objective"]:
        rows["per-step-rule"] = rows.pop(OPTIMAL)
    else:
        optimum.update(low=None, high=None, no_interval=NO_INTERVAL)
        result["optimum"] = optimum
    return result
