"""K-means in Euclidean or Manhattan distance, with restarts and a stable numbering of the clusters."""

import warnings
from numbers import Integral
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from .matrix import Table, as_matrix, as_names, check_input_features, sample_rows

Metric = Literal["euclidean", "manhattan"]
RESTART_ROWS = 10_000
"""The restarts compete on at most this many rows, so that their cost does not grow with the table."""
TOLERANCE = 1e-3
"""A Manhattan search ends when no centre moves by more than this share of a column's spread."""
SEED_LIMIT = 2**31
"""scikit-learn's seeds are 32-bit."""


class _Search(NamedTuple):
    centres: np.ndarray  # (clusters, columns)
    iterations: int


class KMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """K-means. It does not scale its input.

    Clusters are numbered by their centres, ascending in the first column, then the second, and so on.

    Args:
        n_clusters: how many.
        metric: with `"euclidean"` a centre is its cluster's mean and `inertia_` the sum of squared distances.
            With `"manhattan"` it is the median, and `inertia_` the sum of distances.
        n_init: the best of this many starts is kept. On a long table they compete on a sample, and the winner
            is refined on every row.
        max_iter: the most rounds of one search.
        random_state: the seed of the starts and of the sample.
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

    def fit(self, X: Table, y: None = None) -> Self:
        """Find the centres of `X`, (rows, columns). `y` is ignored."""
        self._check_settings()
        rows = as_matrix(self, X, fitting=True)
        if len(rows) < self.n_clusters:
            raise ValueError(
                f"{self.n_clusters} clusters need more than {len(rows)} sample(s); ask for fewer"
            )
        # One thread, because the order of a threaded sum can decide which start wins.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found = self._best_start(sample_rows(rows, RESTART_ROWS, self.random_state))
            if len(rows) > RESTART_ROWS:
                found = self._refine(rows, found.centres)
        self.n_iter_ = found.iterations
        self.cluster_centers_ = found.centres[np.lexsort(found.centres.T[::-1])]

        distances = self.distances(rows)
        self.labels_ = distances.argmin(axis=1)
        if not np.bincount(self.labels_, minlength=self.n_clusters).all():
            raise ValueError(f"too few rows differ to fill {self.n_clusters} clusters; ask for fewer")
        self.inertia_ = self._inertia(distances)
        return self

    def transform(self, X: Table) -> np.ndarray:
        """Each row's distance from each centre, (rows, clusters)."""
        return self.distances(as_matrix(self, X))

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """`transform` with no checks, for a finite float array of (rows, columns). Always gives an array."""
        return self._between(rows, self.cluster_centers_)

    def predict(self, X: Table) -> np.ndarray:
        """The number of each row's nearest centre."""
        return self.distances(as_matrix(self, X)).argmin(axis=1)

    def score(self, X: Table, y: None = None) -> float:
        """Minus the inertia of `X`, so that higher is better."""
        return -self._inertia(self.distances(as_matrix(self, X)))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """`kmeans0`, `kmeans1` and so on. `input_features`, if given, must be the fitted columns."""
        check_input_features(self, input_features)
        return as_names([f"kmeans{label}" for label in range(len(self.cluster_centers_))])

    def _check_settings(self) -> None:
        if self.metric not in get_args(Metric):
            raise ValueError(f"metric must be 'euclidean' or 'manhattan', not {self.metric!r}")
        counts = {"n_clusters": self.n_clusters, "n_init": self.n_init, "max_iter": self.max_iter}
        for name, value in counts.items():
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")

    def _between(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return cdist(rows, centres, "euclidean" if self.metric == "euclidean" else "cityblock")

    def _inertia(self, distances: np.ndarray) -> float:
        nearest = distances.min(axis=1)
        return float(np.sum(nearest**2 if self.metric == "euclidean" else nearest))

    def _best_start(self, rows: np.ndarray) -> _Search:
        if self.metric == "euclidean":
            return self._means(rows, n_init=self.n_init, tol=0)
        searches = []
        for seed in np.random.default_rng(self.random_state).integers(SEED_LIMIT, size=self.n_init):
            start, _ = cluster.kmeans_plusplus(rows, self.n_clusters, random_state=seed)
            searches.append(self._medians(rows, start))
        return min(searches, key=lambda search: self._inertia(self._between(rows, search.centres)))

    def _refine(self, rows: np.ndarray, start: np.ndarray) -> _Search:
        return self._means(rows, init=start) if self.metric == "euclidean" else self._medians(rows, start)

    def _means(self, rows: np.ndarray, **settings: object) -> _Search:
        model = cluster.KMeans(self.n_clusters, max_iter=self.max_iter, random_state=self.random_state)
        model.set_params(**settings).fit(rows)
        return _Search(model.cluster_centers_, model.n_iter_)

    def _medians(self, rows: np.ndarray, start: np.ndarray) -> _Search:
        centres = start.copy()
        settled = TOLERANCE * rows.std(axis=0)
        for iteration in range(1, self.max_iter + 1):
            before = centres.copy()
            labels = self._between(rows, centres).argmin(axis=1)
            for label in np.flatnonzero(np.bincount(labels)):
                centres[label] = np.median(rows[labels == label], axis=0)
            if (np.abs(centres - before) <= settled).all():
                return _Search(centres, iteration)
        return _Search(centres, self.max_iter)
