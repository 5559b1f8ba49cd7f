"""What has been decided about each return: for episodes, for observations, and for the report."""

import numpy as np
import pandas as pd

from .moves import Moves
from .report import combine, findings, label

DOUBTS_NAMED = 10
"""The most days that one error lists."""


class Verdicts:
    """What has been decided about each row's return. Rows are given as masks or as numbers.

    Args:
        moves: the returns being judged.
        kept: a mask of the rows that the user says are real. No verdict touches them.
    """

    def __init__(self, moves: Moves, kept: np.ndarray) -> None:
        self.moves = moves
        self.kept = kept
        self.broken = np.zeros(len(kept), bool)
        self.suspect = np.zeros(len(kept), np.int8)
        self._report: list[pd.DataFrame] = []
        self._doubts: dict[int, str] = {}

    @property
    def unsettled(self) -> np.ndarray:
        """A mask of the rows that are neither broken nor named as real."""
        return ~(self.broken | self.kept)

    def distrust(self, rows: np.ndarray, returns: int = 1) -> None:
        """Keep the latest `returns` at these rows from observations. The reason may use no later row."""
        chosen = self._mask(rows) & ~self.kept
        self.suspect[chosen] = np.maximum(self.suspect[chosen], returns)

    def leave_out(self, rows: np.ndarray, problem: str) -> None:
        """Keep these rows' returns from episodes. The reason may use later rows."""
        chosen = self._mask(rows) & self.unsettled
        self.broken |= chosen
        self.note(chosen, problem, "marked broken")

    def reject(self, rows: np.ndarray, problem: str) -> None:
        """Keep these rows' returns from both, for a reason that is plain when each bar ends."""
        self.distrust(rows)
        self.leave_out(rows, problem)

    def doubt(self, row: int, alternative: str) -> None:
        """Record that the data cannot tell this row's move from the `alternative`."""
        self._doubts.setdefault(row, alternative)

    def note(self, rows: np.ndarray, problem: str, action: str) -> None:
        """Report these rows' moves, with their sizes."""
        size = np.expm1(self.moves.change[rows])
        if len(size):
            self._report.append(findings(self.moves.price.iloc[rows], problem, action, size=size))

    def report(self) -> pd.DataFrame:
        """The findings, or an error that names the moves in doubt."""
        if not self._doubts:
            return combine(self._report)
        rows = sorted(self._doubts)[:DOUBTS_NAMED]
        days = [label(self.moves.times[row]) for row in rows]
        questions = [
            f"the move of {np.expm1(self.moves.change[row]):+.1%} on {day} is real or {self._doubts[row]}"
            for row, day in zip(rows, days, strict=True)
        ]
        raise ValueError(
            f"the data cannot tell whether {', or whether '.join(questions)}. Name each real move, as in "
            f'keep=["{days[0]}"], and each false one, as in broken=["{days[0]}"] '
            "(data.keep and data.broken in a run)"
        )

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        mask = np.zeros(len(self.kept), bool)
        mask[rows] = True
        return mask
