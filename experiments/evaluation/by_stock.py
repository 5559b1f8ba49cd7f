"""Each stock's own scores, as figures and as a table."""

from collections.abc import Mapping

import numpy as np

from ...envs import Task
from ...envs.core.tape import Array
from ...envs.rollout import Outcome
from ..rows import AGENT, NOT_BASELINES
from .formatting import interval, number, scale_of
from .results import Evaluation, Gap, Scores
from .scoring import Played, score

FEWEST_EPISODES = 2
"""A stock with fewer has no standard deviation, and so no scores of its own."""


def score_stocks(
    task: Task, played: Mapping[str, Played], symbols: Array, groups: Array | None
) -> dict[str, Scores]:
    """The scores of each stock's episodes alone. `symbols` and `groups` have a label for each episode."""
    names, codes, counts = np.unique(symbols.astype(str), return_inverse=True, return_counts=True)
    by_stock = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    scores = {}
    for symbol, rows in zip(names.tolist(), by_stock, strict=True):
        if len(rows) >= FEWEST_EPISODES:
            own = {name: _rows_of(each, rows) for name, each in played.items()}
            scores[symbol] = score(task, own, groups=None if groups is None else groups[rows])
    return scores


def _rows_of(played: Played, rows: Array) -> Played:
    outcome = Outcome(*(field[..., rows] for field in played.outcome))
    return Played(outcome, {name: values[rows] for name, values in played.measures.items()})


def cells_by_stock(result: Evaluation) -> list[dict[str, str]]:
    """A line of text for each stock, by the titles of its columns.

    The agent stands against the baseline that is best overall and, where the luck of prices is kept apart,
    against the one that trades most cheaply overall.
    """
    rows = result["policies"]
    best = result.get("best_baseline")
    baselines = [name for name in rows if name not in NOT_BASELINES and "trading_gap" in rows[name]]
    cheapest = min(baselines, key=lambda name: rows[name]["trading_cost"], default=None)
    shown = [name for name in (AGENT, best) if name in rows] if best else list(rows)
    scale = scale_of(result)
    lines = []
    for symbol, scores in result.get("stocks", {}).items():
        own = scores["policies"]
        cells = {"stock": symbol, "episodes": f"{scores['episodes']:,}"}
        cells |= {name: number(own[name]["objective"], scale) for name in shown}
        if best and (gap := own[best].get("agent_gap")):
            cells[f"agent less {best}"] = number(gap["gap"], scale)
            cells["95% interval"] = interval(gap["low"], gap["high"], scale)
        if cheapest and (gap := own[cheapest].get("trading_gap")):
            cells[f"trading cost against {cheapest}"] = _in_percent(gap, own[cheapest]["trading_cost"])
        lines.append(cells)
    return lines


def _in_percent(gap: Gap, base: float) -> str:
    if not base:
        return "none"
    ends = "too few"
    if gap["low"] is not None and gap["high"] is not None:
        ends = f"{100 * gap['low'] / base:+.2f} to {100 * gap['high'] / base:+.2f}"
    return f"{gap['gap'] / base:+.2%} ({ends})"
