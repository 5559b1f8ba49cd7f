"""Principal components with labelled loadings and signs that never flip."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import decomposition
from sklearn.base import BaseEstimator, TransformerMixin
from threadpoolctl import threadpool_limits

from .matrix import as_matrix


class PCA(TransformerMixin, BaseEstimator):
    """Principal component analysis. It centres its input and does not scale it.

    `n_components` is a count, a share of variance in (0, 1) to reach, or None for all.
    Each component is signed so that its largest loading is positive; in a tie, the first.
    Fitted attributes are scikit-learn's, with `loadings_` as a table.
    """

    n_features_in_: int

    def __init__(self, n_components: int | float | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: None = None) -> Self:
        rows = as_matrix(self, X, fitting=True)
        if len(rows) < 2 or not np.ptp(rows, axis=0).any():
            raise ValueError(f"PCA needs rows that differ, but got {len(rows)} sample(s), all the same")
        self.mean_ = rows.mean(axis=0)
        with threadpool_limits(1):  # threads change the order of sums, and so the last bits
            full: Any = decomposition.PCA(svd_solver="covariance_eigh").fit(rows - self.mean_)
        self.n_components_ = count = self._count(full.explained_variance_ratio_)
        components = full.components_[:count]
        largest = np.abs(components).round(8).argmax(axis=1)
        self.components_ = components * np.sign(components[np.arange(count), largest])[:, None]
        self.explained_variance_ = full.explained_variance_[:count]
        self.explained_variance_ratio_ = full.explained_variance_ratio_[:count]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The scores, (rows, components). A row's scores do not depend on the rows beside it."""
        centred = as_matrix(self, X) - self.mean_
        # Unlike a BLAS product, this sum rounds a row in the same way whatever the size of the batch.
        scores = np.zeros((len(self.components_), len(centred)))
        for loadings, column in zip(self.components_.T, centred.T, strict=True):
            scores += loadings[:, None] * column
        return scores.T

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The rows that the scores `X` stand for."""
        return (
            np.einsum("rc,cf->rf", np.asarray(X, float), np.ascontiguousarray(self.components_)) + self.mean_
        )

    def reconstruction_error(self, X: Any) -> np.ndarray:
        """Each row's Euclidean distance from what the kept components make of it."""
        residual = np.ascontiguousarray(as_matrix(self, X) - self.inverse_transform(self.transform(X)))
        return np.linalg.norm(residual, axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"pc{i + 1}" for i in range(self.n_components_)], dtype=object)

    @property
    def loadings_(self) -> pd.DataFrame:
        """One row per input column and one column per component."""
        names = getattr(self, "feature_names_in_", None)
        return pd.DataFrame(self.components_.T, index=names, columns=self.get_feature_names_out())

    def _count(self, shares: np.ndarray) -> int:
        wanted = len(shares) if self.n_components is None else self.n_components
        if isinstance(wanted, Integral) and 1 <= wanted <= len(shares):
            return int(wanted)
        if isinstance(wanted, Real) and 0 < wanted < 1:
            return int(np.searchsorted(shares.cumsum(), wanted - 1e-12)) + 1
        raise ValueError(
            f"n_components must be a count from 1 to {len(shares)} (the fewer of rows and columns) "
            f"or a share of variance between 0 and 1, not {wanted!r}"
        )
