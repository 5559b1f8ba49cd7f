"""Principal components with labelled loadings and signs that never flip."""

from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import decomposition
from sklearn.base import BaseEstimator, TransformerMixin
from threadpoolctl import threadpool_limits

from .matrix import Table, as_matrix, as_names, check_input_features, fitted_columns

NEGLIGIBLE = 1e-12
"""A share of the variance that is only rounding."""
TIE_DECIMALS = 8
"""Loadings that agree this far are tied, so that rounding cannot choose a component's sign."""


class PCA(TransformerMixin, BaseEstimator):
    """Principal component analysis. It centres its input and does not scale it.

    Each component is signed so that its largest loading is positive; in a tie, the first.
    Fitted attributes are scikit-learn's, with `loadings_` as a table.

    Args:
        n_components: a count, a share of variance in (0, 1) to reach, or None for all.
    """

    n_features_in_: int

    def __init__(self, n_components: int | float | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Table, y: None = None) -> Self:
        """Find the components of `X`, (rows, columns). `y` is ignored."""
        rows = as_matrix(self, X, fitting=True)
        if len(rows) < 2 or not np.ptp(rows, axis=0).any():
            raise ValueError(f"PCA needs rows that differ, but got {len(rows)} sample(s), all the same")
        self.mean_ = rows.mean(axis=0)
        with threadpool_limits(1):  # threads change the order of sums, and so the last bits
            full = decomposition.PCA(svd_solver="covariance_eigh", copy=False).fit(rows - self.mean_)
        shares = np.asarray(full.explained_variance_ratio_)
        count = self._count(shares)

        components = np.asarray(full.components_)[:count]
        largest = np.abs(components).round(TIE_DECIMALS).argmax(axis=1)
        signs = np.sign(components[np.arange(count), largest])
        self.n_components_ = count
        self.components_ = components * signs[:, None]
        self.explained_variance_ = np.asarray(full.explained_variance_)[:count]
        self.explained_variance_ratio_ = shares[:count]
        return self

    def transform(self, X: Table) -> np.ndarray:
        """The scores, (rows, components). A row's scores do not depend on the rows beside it."""
        return self.project(as_matrix(self, X))

    def project(self, rows: np.ndarray) -> np.ndarray:
        """`transform` with no checks, for a finite float array of (rows, columns). Always gives an array."""
        # Unlike a BLAS product, this sum rounds a row in the same way whatever the size of the batch.
        scores = np.zeros((len(self.components_), len(rows)))
        for loadings, column, mean in zip(self.components_.T, rows.T, self.mean_, strict=True):
            centred = column - mean
            for score, loading in zip(scores, loadings, strict=True):
                score += loading * centred
        return scores.T

    def inverse_transform(self, X: Table) -> np.ndarray:
        """The rows that the scores `X`, (rows, components), stand for."""
        components = np.ascontiguousarray(self.components_)
        return np.einsum("rc,cf->rf", np.asarray(X, float), components) + self.mean_

    def reconstruction_error(self, X: Table) -> np.ndarray:
        """Each row's Euclidean distance from what the kept components make of it."""
        rows = as_matrix(self, X)
        residual = rows - self.inverse_transform(self.project(rows))
        return np.linalg.norm(np.ascontiguousarray(residual), axis=1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """`pc1`, `pc2` and so on. `input_features`, if given, must be the fitted columns."""
        check_input_features(self, input_features)
        return as_names(component_names(self.n_components_))

    @property
    def loadings_(self) -> pd.DataFrame:
        """One row per input column and one column per component."""
        return pd.DataFrame(self.components_.T, fitted_columns(self), component_names(self.n_components_))

    def _count(self, shares: np.ndarray) -> int:
        wanted = len(shares) if self.n_components is None else self.n_components
        if isinstance(wanted, Integral) and 1 <= wanted <= len(shares):
            return int(wanted)
        if isinstance(wanted, Real) and 0 < wanted < 1:
            return int(np.searchsorted(shares.cumsum(), wanted - NEGLIGIBLE)) + 1
        raise ValueError(
            f"n_components must be a count from 1 to {len(shares)} (the fewer of rows and columns) "
            f"or a share of variance between 0 and 1, not {wanted!r}"
        )


def component_names(count: int) -> list[str]:
    """`pc1` to `pc<count>`."""
    return [f"pc{number}" for number in range(1, count + 1)]
