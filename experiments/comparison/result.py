"""What `compare` returns: a DataFrame, a view for notebooks and terminals, and a page."""

import html
import math
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..evaluation.formatting import interval, number, scale_of
from ..evaluation.results import Evaluation, Row
from ..evaluation.table import aligned, cells_by_policy, heading
from ..evaluation.verdict import clear_of_zero
from ..rows import AGENT, HINDSIGHT, OPTIMAL
from .standings import Standings

_ROLES = {OPTIMAL: "optimum", HINDSIGHT: "bound"}


class Comparison:
    """Policies on the same episodes. docs/compare.md lists the columns of `table`."""

    def __init__(self, standings: Standings, seed: int) -> None:
        self._standings = standings
        self._seed = seed

    @property
    def best_baseline(self) -> str | None:
        """The name of the classical rule with the lowest objective, if the task has any."""
        return self._standings.best_baseline

    @property
    def episodes(self) -> int:
        return self._overall["episodes"]

    @property
    def findings(self) -> list[str]:
        """How each of the given policies stands, in words."""
        return self._standings.findings()

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each policy, from the best objective to the worst. Sums are in currency."""
        rows = {}
        for name, row in self._overall["policies"].items():
            rows[name] = {"objective": row["objective"], **row}
            for role, yardstick in self._yardsticks.items():
                rows[name] |= _gap_columns(f"gap_to_{role}", self._paired[name]["policies"][yardstick])
        table = pd.DataFrame.from_dict(rows, orient="index").apply(pd.to_numeric)
        table["role"] = [self._role(name) for name in rows]
        return table.rename_axis("policy").sort_values("objective", kind="stable")

    def report(self, path: str | Path, policy: str | None = None) -> Path:
        """Write one self-contained HTML page, and return its path.

        Args:
            path: a file there is replaced only if it is such a page, unchanged.
            policy: the one whose behaviour the figures show; by default the first that was given.
        """
        from .page import write_page  # Matplotlib loads only for a report

        return write_page(Path(path), self._standings, policy, self._seed)

    def __repr__(self) -> str:
        lines = aligned([{"policy": name} | cells for name, cells in self._cells().items()])
        return "\n".join([*heading(self._overall), "", *lines, "", *self.findings])

    def _repr_html_(self) -> str:
        table = pd.DataFrame.from_dict(self._cells(), orient="index").to_html(escape=True, border=0)
        above = "<br>".join(map(html.escape, heading(self._overall)))
        below = "<br>".join(map(html.escape, self.findings))
        # The classes keep a notebook from reading dollar signs in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{above}</p>{table}<p>{below}</p></div>'

    @cached_property
    def _yardsticks(self) -> dict[str, str]:
        """The rows that every policy has a gap to, by their role."""
        names = {"baseline": self.best_baseline, "optimum": OPTIMAL}
        return {role: name for role, name in names.items() if name and name in self._standings.rivals}

    @cached_property
    def _paired(self) -> dict[str, Evaluation]:
        """Each row's evaluation as the agent, against the yardsticks."""
        standings = self._standings
        yardsticks = {name: standings.rivals[name] for name in self._yardsticks.values()}
        everyone = standings.everyone.items()
        return {name: standings.judge(name, {AGENT: played} | yardsticks) for name, played in everyone}

    @cached_property
    def _overall(self) -> Evaluation:
        """One evaluation with every row under its own name."""
        overall = next(iter(self._paired.values())).copy()
        overall["policies"] = {name: result["policies"][AGENT] for name, result in self._paired.items()}
        return overall

    def _role(self, name: str) -> str:
        return "policy" if name in self._standings.players else _ROLES.get(name, "baseline")

    def _cells(self) -> dict[str, dict[str, str]]:
        """A run's table as text, with each policy's gap to the best baseline."""
        by_policy = cells_by_policy(self._overall)
        scale = scale_of(self._overall)
        best = self.best_baseline
        for name, cells in by_policy.items():
            if best and (gap := self._paired[name]["policies"][best].get("agent_gap")):
                ends = interval(gap["low"], gap["high"], scale)
                cells[f"less {best}"] = "" if name == best else f"{number(gap['gap'], scale)} ({ends})"
        return by_policy


def _gap_columns(title: str, yardstick: Row) -> dict[str, float | None]:
    """The gap that a yardstick's row holds. A percentage of an objective that may be zero means nothing."""
    assert "agent_gap" in yardstick
    gap = yardstick["agent_gap"]
    return {
        title: gap["gap"],
        f"{title}_low": gap["low"],
        f"{title}_high": gap["high"],
        f"{title}_percent": gap["gap_percent"] if clear_of_zero(yardstick) else math.nan,
    }
