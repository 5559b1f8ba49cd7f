"""K-means in Euclidean or Manhattan distance, with restarts and a stable numbering of the clusters."""

import warnings
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from .matrix import as_matrix, sample_rows

Metric = Literal["euclidean", "manhattan"]
SCIPY_METRICS: dict[str, Any] = {"euclidean": "euclidean", "manhattan": "cityblock"}
RESTART_ROWS = 10_000
TOLERANCE = 1e-3  # a Manhattan search ends when no centre moves by more than this share of the spread


class KMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """K-means. It does not scale its input.

    With `metric="euclidean"` a centre is its cluster's mean and `inertia_` the sum of squared distances.
    With `"manhattan"` it is the median, and `inertia_` the sum of distances. The best of `n_init` starts is
    kept; on a long table the starts compete on a sample, and the winner is refined on every row.
    Clusters are numbered by their centres, ascending in the first column, then the second, and so on.
    """

    n_features_in_: int

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        metric: Metric = "euclidean",
        n_init: int = 30,
        max_iter: int = 300,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric: Metric = metric
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        if self.metric not in SCIPY_METRICS:
            raise ValueError(f"metric must be 'euclidean' or 'manhattan', not {self.metric!r}")
        for name in ("n_clusters", "n_init", "max_iter"):
            if not isinstance(value := getattr(self, name), Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
        rows = as_matrix(self, X, fitting=True)
        if len(rows) < self.n_clusters:
            raise ValueError(
                f"{self.n_clusters} clusters need more than {len(rows)} sample(s); ask for fewer"
            )
        search = self._means if self.metric == "euclidean" else self._medians
        # One thread, because the order of a threaded sum can decide which start wins.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            centres, self.n_iter_ = search(sample_rows(rows, RESTART_ROWS, self.random_state), None)
            if len(rows) > RESTART_ROWS:
                centres, self.n_iter_ = search(rows, centres)
        self.cluster_centers_ = centres[np.lexsort(centres.T[::-1])]
        distances = self._distances(rows, self.cluster_centers_)
        self.labels_ = distances.argmin(axis=1)
        if not np.bincount(self.labels_, minlength=self.n_clusters).all():
            raise ValueError(f"too few rows differ to fill {self.n_clusters} clusters; ask for fewer")
        self.inertia_ = self._inertia(distances)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each row's distance from each centre, (rows, clusters)."""
        return self._distances(as_matrix(self, X), self.cluster_centers_)

    def predict(self, X: Any) -> np.ndarray:
        """The number of each row's nearest centre."""
        return self.transform(X).argmin(axis=1)

    def score(self, X: Any, y: None = None) -> float:
        """Minus the inertia of `X`, so that higher is better."""
        return -self._inertia(self.transform(X))

    def _distances(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return cdist(rows, centres, SCIPY_METRICS[self.metric])

    def _inertia(self, distances: np.ndarray) -> float:
        return float(np.sum(distances.min(axis=1) ** (2 if self.metric == "euclidean" else 1)))

    def _means(self, rows: np.ndarray, start: np.ndarray | None) -> tuple[np.ndarray, int]:
        starts: dict[str, Any] = {"n_init": self.n_init, "tol": 0} if start is None else {"init": start}
        model = cluster.KMeans(
            self.n_clusters, max_iter=self.max_iter, random_state=self.random_state, **starts
        )
        return model.fit(rows).cluster_centers_, model.n_iter_

    def _medians(self, rows: np.ndarray, start: np.ndarray | None) -> tuple[np.ndarray, int]:
        if start is None:
            seeds = np.random.default_rng(self.random_state).integers(2**31, size=self.n_init)
            starts = (cluster.kmeans_plusplus(rows, self.n_clusters, random_state=seed)[0] for seed in seeds)
            found = (self._medians(rows, centres) for centres in starts)
            return min(found, key=lambda result: self._inertia(self._distances(rows, result[0])))
        centres, still = start.copy(), TOLERANCE * rows.std(axis=0)
        for iteration in range(1, self.max_iter + 1):
            labels, before = self._distances(rows, centres).argmin(axis=1), centres.copy()
            for label in np.flatnonzero(np.bincount(labels)):
                centres[label] = np.median(rows[labels == label], axis=0)
            if (np.abs(centres - before) <= still).all():
                return centres, iteration
        return centres, self.max_iter
