"""Training, validation and test rows, as slices and as scikit-learn splitters."""

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Protocol, runtime_checkable

import numpy as np
from sklearn.model_selection import BaseCrossValidator, KFold, LeaveOneOut, TimeSeriesSplit

SHARES = (2 / 3, 1 / 6, 1 / 6)
ROUNDING = 1e-6
"""Shares such as a third are inexact, so sums and products of them may fall this far short."""


@runtime_checkable
class _Shaped(Protocol):
    """Arrays and tables. Sparse ones have a shape, but no length."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Rows = _Shaped | Sized
Fold = tuple[np.ndarray, np.ndarray]
"""The numbers of the rows to train on, and of the rows to score on."""


def spans(n_rows: int, shares: Sequence[float] = SHARES) -> tuple[slice, slice, slice]:
    """Consecutive training, validation and test slices that cover `n_rows`, in the given `shares`."""
    if len(shares) != 3 or min(shares) < 0 or not abs(sum(shares) - 1) < ROUNDING:
        raise ValueError(f"shares must be three numbers, none negative, that sum to 1, not {shares}")
    train_share, _, test_share = shares
    train_end = int(n_rows * train_share + ROUNDING)
    test_start = int(n_rows * (1 - test_share) + ROUNDING)
    sizes = (train_end, test_start - train_end, n_rows - test_start)
    if any(size < 1 for size, share in zip(sizes, shares, strict=True) if share):
        raise ValueError(f"{n_rows} rows are too few to split into training, validation and test")
    return slice(0, train_end), slice(train_end, test_start), slice(test_start, n_rows)


def _rows(X: Rows) -> np.ndarray:
    return np.arange(X.shape[0] if isinstance(X, _Shaped) else len(X))


class TrainValidationTest(BaseCrossValidator):
    """One split into training and validation rows. The test rows are held back: only `parts` gives them.

    Args:
        shares: of the rows, for training, validation and test.
        shuffle: draws the parts at random instead of in time order, which suits cross-sections only.
        random_state: the seed of that draw.
    """

    def __init__(
        self, shares: Sequence[float] = SHARES, *, shuffle: bool = False, random_state: int = 0
    ) -> None:
        self.shares = shares
        self.shuffle = shuffle
        self.random_state = random_state

    def parts(self, X: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row numbers for training, validation and test."""
        rows = _rows(X)
        if self.shuffle:
            rows = np.random.default_rng(self.random_state).permutation(rows)
        train, validation, test = spans(len(rows), self.shares)
        return rows[train], rows[validation], rows[test]

    def split(self, X: Rows, y: object = None, groups: object = None) -> Iterator[Fold]:  # pyright: ignore[reportIncompatibleMethodOverride]
        train, validation, _test = self.parts(X)
        yield train, validation

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        return 1


class PurgedWalkForward(BaseCrossValidator):
    """Test on `n_splits` consecutive blocks, training on the rows before each.

    Args:
        n_splits: how many blocks.
        purge: drops the last training rows, whose labels reach into the block: their horizon.
        embargo: drops the block's first rows, whose features reach back into training: their window.
        max_train_size: makes the training span roll instead of grow.
    """

    def __init__(
        self, n_splits: int = 5, *, purge: int = 0, embargo: int = 0, max_train_size: int | None = None
    ) -> None:
        if n_splits < 2 or purge < 0 or embargo < 0:
            raise ValueError("n_splits must be at least 2, and purge and embargo cannot be negative")
        self.n_splits = n_splits
        self.purge = purge
        self.embargo = embargo
        self.max_train_size = max_train_size

    def split(self, X: Rows, y: object = None, groups: object = None) -> Iterator[Fold]:  # pyright: ignore[reportIncompatibleMethodOverride]
        folds = TimeSeriesSplit(self.n_splits, gap=self.purge, max_train_size=self.max_train_size)
        for train, test in folds.split(_rows(X)):
            if len(test) <= self.embargo:
                raise ValueError(f"embargo={self.embargo} leaves nothing of a test block of {len(test)} rows")
            yield train, test[self.embargo :]

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.n_splits


SPLITTERS: dict[str, Callable[..., BaseCrossValidator]] = {
    "holdout": TrainValidationTest,
    "k-fold": KFold,
    "leave-one-out": LeaveOneOut,
    "walk-forward": PurgedWalkForward,
}


def make_splitter(name: str, **options: object) -> BaseCrossValidator:
    """A splitter by name. K-fold and leave-one-out train on later rows, so they suit cross-sections only."""
    if name not in SPLITTERS:
        raise ValueError(f"splitter must be one of {', '.join(SPLITTERS)}, not {name!r}")
    return SPLITTERS[name](**options)
