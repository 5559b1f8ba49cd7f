"""Training, validation and test rows, as slices and as scikit-learn splitters."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, KFold, LeaveOneOut, TimeSeriesSplit

SHARES = (2 / 3, 1 / 6, 1 / 6)


def spans(n_rows: int, shares: Sequence[float] = SHARES) -> tuple[slice, slice, slice]:
    """Consecutive training, validation and test slices that cover ``n_rows``."""
    if len(shares) != 3 or min(shares) < 0 or not abs(sum(shares) - 1) < 1e-6:
        raise ValueError(f"shares must be three numbers, none negative, that sum to 1, not {shares}")
    first, second = (int(n_rows * share + 1e-6) for share in (shares[0], 1 - shares[2]))
    sizes = (first, second - first, n_rows - second)
    if any(size < 1 for size, share in zip(sizes, shares, strict=True) if share):
        raise ValueError(f"{n_rows} rows are too few to split into training, validation and test")
    return slice(0, first), slice(first, second), slice(second, n_rows)


def _rows(X: Any) -> np.ndarray:
    return np.arange(X.shape[0] if hasattr(X, "shape") else len(X))


class TrainValidationTest(BaseCrossValidator):
    """One split into training and validation rows. The test rows are held back: only ``parts`` gives them.

    The parts are chronological. ``shuffle=True`` draws them at random, which suits cross-sections only.
    """

    def __init__(
        self, shares: Sequence[float] = SHARES, *, shuffle: bool = False, random_state: int = 0
    ) -> None:
        self.shares, self.shuffle, self.random_state = shares, shuffle, random_state

    def parts(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row numbers for training, validation and test."""
        rows = np.random.default_rng(self.random_state).permutation(_rows(X)) if self.shuffle else _rows(X)
        train, validation, test = spans(len(rows), self.shares)
        return rows[train], rows[validation], rows[test]

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        yield self.parts(X)[:2]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        return 1


class PurgedWalkForward(BaseCrossValidator):
    """Test on ``n_splits`` consecutive blocks, training on the rows before each.

    ``purge`` drops the last training rows, whose labels reach into the test block: set it to the labels'
    horizon. ``embargo`` drops the first test rows, whose features reach back into training: set it to the
    features' window. ``max_train_size`` makes the training span roll instead of grow.
    """

    def __init__(
        self, n_splits: int = 5, *, purge: int = 0, embargo: int = 0, max_train_size: int | None = None
    ) -> None:
        if n_splits < 2 or purge < 0 or embargo < 0:
            raise ValueError("n_splits must be at least 2, and purge and embargo cannot be negative")
        self.n_splits, self.purge, self.embargo, self.max_train_size = (
            n_splits,
            purge,
            embargo,
            max_train_size,
        )

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        folds = TimeSeriesSplit(self.n_splits, gap=self.purge, max_train_size=self.max_train_size)
        for train, test in folds.split(_rows(X)):
            if len(test) <= self.embargo:
                raise ValueError(f"embargo={self.embargo} leaves nothing of a test block of {len(test)} rows")
            yield train, test[self.embargo :]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.n_splits


SPLITTERS = {
    "holdout": TrainValidationTest,
    "k-fold": KFold,
    "leave-one-out": LeaveOneOut,
    "walk-forward": PurgedWalkForward,
}


def make_splitter(name: str, **options: Any) -> BaseCrossValidator:
    """A splitter by name. K-fold and leave-one-out train on later rows, so they suit cross-sections only."""
    if name not in SPLITTERS:
        raise ValueError(f"splitter must be one of {', '.join(SPLITTERS)}, not {name!r}")
    return SPLITTERS[name](**options)
