"""Rows that show a book's best levels, as the changes from each row to the next."""

from typing import NamedTuple

import numpy as np

from .compiled import loop
from .events import ASK, BID, Events, Kind

SIDES = (BID, ASK)
"""The order of the sides in an array of levels."""
_BEYOND = np.iinfo(np.int64).min  # ranks below every price


class Levels(NamedTuple):
    """Prices and sizes, each `(rows, sides, levels)`, best first. An empty level has a size of 0."""

    price: np.ndarray
    size: np.ndarray


class Snapshots:
    """Compares each row of a file with the one before it, across batches."""

    def __init__(self) -> None:
        self._last: Levels | None = None

    def changes(
        self, time: np.ndarray, levels: Levels, lines: np.ndarray, causes: Events | None = None
    ) -> tuple[np.ndarray, Events]:
        """The row of each change to a level, and the changes as events.

        Args:
            time: of each row.
            levels: what each row shows.
            lines: of each row, to name one that is refused.
            causes: the event that led to each row. What it explains is not a change.
        """
        _check_ranks(levels, lines)
        is_first = self._last is None
        last = self._last or Levels(np.zeros_like(levels.price[:1]), np.zeros_like(levels.size[:1]))
        self._last = Levels(levels.price[-1:], levels.size[-1:])
        shown = Levels(np.concatenate([last.price, levels.price]), np.concatenate([last.size, levels.size]))

        expected = np.zeros((len(time), 3), np.int64)
        if causes is not None:
            sign = causes.are(Kind.ADD).astype(int) - causes.are(Kind.CANCEL, Kind.EXECUTE)
            expected = np.column_stack([causes.side, causes.price, sign * causes.size])
            if is_first:  # the book before it is not on file
                expected[0] = 0
        written = np.empty((2 * levels.size.size, 5), np.int64)
        count, unexplained = _changes(shown, expected, written)
        if unexplained >= 0:
            raise ValueError(
                f"line {lines[unexplained]} does not follow from the line before it and its message; "
                "the two files must have a row each for the same events"
            )
        rows, *columns = written[:count].T
        return rows, Events.of(time[rows], *columns)


def _check_ranks(levels: Levels, lines: np.ndarray) -> None:
    rank = levels.price * np.array(SIDES)[:, None]
    is_worse = (np.diff(rank, axis=2) < 0) & (levels.size[..., :-1] > 0)
    misplaced = ((levels.size[..., 1:] > 0) & ~is_worse).any(axis=(1, 2))
    if misplaced.any():
        raise ValueError(f"line {lines[misplaced.argmax()]}: the levels are not in order of price")


@loop
def _rank(shown: Levels, row: int, column: int, level: int) -> int:
    """A level's price, signed so that better is higher."""
    if level == shown.size.shape[2] or shown.size[row, column, level] == 0:
        return _BEYOND
    return SIDES[column] * shown.price[row, column, level]


@loop
def _changes(shown: Levels, expected: np.ndarray, out: np.ndarray) -> tuple[int, int]:
    """Write (row, kind, side, price, size) to `out` for each level that differs from the row before.

    `shown` starts with the row before the first. `expected` holds the side, price and added size of each
    row's cause. Returns the count of changes, and the first row that lacks its expected one, or -1.
    """
    depth = shown.size.shape[2]
    count = 0
    for row in range(len(expected)):
        cause_side, cause_price, added = expected[row]
        explained = added == 0
        for column, side in enumerate(SIDES):
            old = 0
            new = 0
            while True:
                old_rank = _rank(shown, row, column, old)
                new_rank = _rank(shown, row + 1, column, new)
                rank = max(old_rank, new_rank)
                if rank == _BEYOND:
                    break
                kind = Kind.UNSEEN.value if new == depth else Kind.LEVEL.value
                old_size = 0
                new_size = 0
                if old_rank == rank:
                    old_size = shown.size[row, column, old]
                    old += 1
                if new_rank == rank:
                    new_size = shown.size[row + 1, column, new]
                    new += 1
                price = side * rank
                if added and side == cause_side and price == cause_price and old_size + added == new_size:
                    explained = True
                elif old_size != new_size:
                    for position, value in enumerate((row, kind, side, price, new_size)):
                        out[count, position] = value
                    count += 1
        if not explained:
            return count, row
    return count, -1
