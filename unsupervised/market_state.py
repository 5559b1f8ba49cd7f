"""Scaling, PCA and K-means joined into one fitted, saveable description of the market."""

from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from ..preprocessing import make_scaler
from ..storage.envelope import Document
from .choosing import Criterion, choose_k, score_clusters
from .kmeans import KMeans, Metric
from .matrix import Table, as_matrix, as_names, check_input_features, fitted_columns
from .pca import NEGLIGIBLE, PCA, component_names
from .saved_state import STATE_FORMAT, Anomaly, SavedState, StateSettings

USUAL_COMPONENTS = 3
"""Enough for direction, volatility and activity, and few enough for a table of values to cover."""
ROWS_AT_A_TIME = 16_384
"""What is worked out on the way then stays in the processor's cache, and takes no memory to speak of."""


class Folded(NamedTuple):
    """A row's scores are `weights @ (row - mean)`, and its regime is the nearest of the `centres`."""

    mean: np.ndarray
    weights: np.ndarray
    centres: np.ndarray
    units: np.ndarray
    """What the scores are then divided by."""
    manhattan: bool


class MarketState(TransformerMixin, BaseEstimator):
    """Scale a table of indicators, take its principal components, and cluster those into regimes.

    `transform` gives the columns `pc1`.., `regime` (ascending in `pc1`) and `anomaly` (1 on the average
    fitted row). The fitted parts are `center_`, `scale_`, `pca_` and `kmeans_`.

    Args:
        n_components: a count, or a share of variance in (0, 1). `"auto"` is 3, or fewer for fewer columns.
        n_regimes: a count, or `"elbow"` or `"silhouette"` to choose it.
        scaler: a name that `make_scaler` takes.
        metric: `"euclidean"` or `"manhattan"`.
        anomaly: adds a score: `"reconstruction"` error, or `"distance"` to the regime's centre.
        whiten: gives each `pc` column unit variance on the fitted rows; regimes are the same either way.
        random_state: the seed of K-means.
    """

    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(
        self,
        n_components: int | float | Literal["auto"] = "auto",
        n_regimes: int | Criterion = 2,
        *,
        scaler: str = "standard",
        metric: Metric = "euclidean",
        anomaly: Anomaly | None = None,
        whiten: bool = False,
        random_state: int = 0,
    ) -> None:
        self.n_components: int | float | Literal["auto"] = n_components
        self.n_regimes: int | Criterion = n_regimes
        self.scaler = scaler
        self.metric: Metric = metric
        self.anomaly: Anomaly | None = anomaly
        self.whiten = whiten
        self.random_state = random_state

    def fit(self, X: Table, y: None = None) -> Self:
        """Fit all three steps on the training rows `X`, (rows, indicators). `y` is ignored."""
        if self.anomaly not in (None, *get_args(Anomaly)):
            raise ValueError(f"anomaly must be 'reconstruction', 'distance' or None, not {self.anomaly!r}")
        rows = as_matrix(self, X, fitting=True)
        self._fit_scaler(rows)
        scaled = rows - self.center_
        scaled /= self.scale_
        self._fit_pca(scaled)
        scores = self.pca_.project(scaled)
        self._fit_regimes(scores)
        self.anomaly_scale_ = 1.0
        if self.anomaly:
            usual = self._anomaly(scaled, self.kmeans_.distances(scores)).mean()
            self.anomaly_scale_ = float(usual) or 1.0
        return self

    def scale(self, X: Table) -> np.ndarray:
        """The table as the PCA sees it."""
        return (as_matrix(self, X) - self.center_) / self.scale_

    @overload
    def transform(self, X: pd.DataFrame) -> pd.DataFrame: ...  # pyright: ignore[reportOverlappingOverload]
    @overload
    def transform(self, X: ArrayLike) -> np.ndarray: ...
    def transform(self, X: Table) -> pd.DataFrame | np.ndarray:
        """The state of each row: a DataFrame on the index of a DataFrame, and otherwise an array.

        A DataFrame's columns are matched by name, and others are ignored.
        """
        columns = self.columns_of(X)
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(dict(zip(self._names(), columns, strict=True)), X.index, copy=False)
        return np.column_stack(columns)

    def columns_of(self, X: Table) -> list[np.ndarray]:
        """The columns of `transform`, each (rows,), whatever `set_output` says."""
        rows = as_matrix(self, X)
        whole: list[np.ndarray] = []
        for begin in range(0, len(rows), ROWS_AT_A_TIME):
            run = slice(begin, begin + ROWS_AT_A_TIME)
            parts = self._columns(rows[run])
            whole = whole or [np.empty(len(rows), part.dtype) for part in parts]
            for column, part in zip(whole, parts, strict=True):
                column[run] = part
        return whole

    def folded(self) -> Folded:
        """The fit with scaling and PCA as one linear map, for compiled code. It leaves out any anomaly."""
        variance = self.pca_.explained_variance_
        return Folded(
            mean=self.center_ + self.scale_ * self.pca_.mean_,
            weights=self.pca_.components_ / self.scale_,
            centres=self.kmeans_.cluster_centers_,
            units=np.sqrt(variance) if self.whiten else np.ones_like(variance),
            manhattan=self.metric == "manhattan",
        )

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The columns of `transform`. `input_features`, if given, must be the fitted columns."""
        check_input_features(self, input_features)
        return as_names(self._names())

    @property
    def loadings_(self) -> pd.DataFrame:
        """One row per input column and one column per component."""
        return self.pca_.loadings_.set_axis(fitted_columns(self) or range(self.n_features_in_))

    def to_dict(self) -> Document:
        """The settings and the fit, as JSON values."""
        return STATE_FORMAT.seal(self._record())

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The model that `to_dict` described."""
        return cls._from_record(STATE_FORMAT.unseal(saved))

    def save(self, path: str | PathLike[str]) -> None:
        """Write `to_dict` as a JSON file, whole or not at all."""
        STATE_FORMAT.write(Path(path), self._record())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote. Nothing in it is run."""
        return cls._from_record(STATE_FORMAT.read(Path(path)))

    def _columns(self, rows: np.ndarray) -> list[np.ndarray]:
        scaled = (rows - self.center_) / self.scale_
        scores = self.pca_.project(scaled)
        distances = self.kmeans_.distances(scores)
        if self.whiten:
            scores = scores / np.sqrt(self.pca_.explained_variance_)
        columns = [*scores.T, distances.argmin(axis=1)]
        if self.anomaly:
            columns.append(self._anomaly(scaled, distances) / self.anomaly_scale_)
        return columns

    def _fit_scaler(self, rows: np.ndarray) -> None:
        """Every scaler is a straight line, so two of its points are all that need saving."""
        points = np.outer([0, 1], np.ones(rows.shape[1]))
        zero, one = make_scaler(self.scaler).fit(rows).inverse_transform(points)
        self.center_ = zero
        self.scale_ = one - zero

    def _fit_pca(self, scaled: np.ndarray) -> None:
        wanted = self.n_components
        if wanted == "auto":
            wanted = min(USUAL_COMPONENTS, self.n_features_in_)
        self.pca_ = PCA(wanted).fit(scaled)
        shares = self.pca_.explained_variance_ratio_
        if shares[-1] < NEGLIGIBLE:
            raise ValueError(
                f"the table varies in only {np.sum(shares >= NEGLIGIBLE)} direction(s), having few rows or "
                f"constant or repeated columns; ask for fewer than {len(shares)} components"
            )
        if self.anomaly == "reconstruction" and shares.sum() > 1 - NEGLIGIBLE:
            raise ValueError("the components explain everything; ask for fewer, or for anomaly='distance'")

    def _fit_regimes(self, scores: np.ndarray) -> None:
        count = self.n_regimes
        if isinstance(count, str):
            count = choose_k(score_clusters(scores, metric=self.metric, seed=self.random_state), count)
        self.kmeans_ = KMeans(count, metric=self.metric, random_state=self.random_state).fit(scores)

    def _anomaly(self, scaled: np.ndarray, distances: np.ndarray) -> np.ndarray:
        if self.anomaly == "reconstruction":
            return self.pca_.reconstruction_error(scaled)
        return distances.min(axis=1)

    def _names(self) -> list[str]:
        names = [*component_names(self.pca_.n_components_), "regime"]
        if self.anomaly:
            names.append("anomaly")
        return names

    def _record(self) -> SavedState:
        settings = self.get_params() | {"n_components": self.pca_.n_components}
        return SavedState(
            settings=StateSettings(**{name: np.asarray(value).item() for name, value in settings.items()}),
            columns=fitted_columns(self),
            center=self.center_,
            scale=self.scale_,
            mean=self.pca_.mean_,
            components=self.pca_.components_,
            variance=self.pca_.explained_variance_,
            variance_share=self.pca_.explained_variance_ratio_,
            centres=self.kmeans_.cluster_centers_,
            anomaly_scale=self.anomaly_scale_,
        )

    @classmethod
    def _from_record(cls, saved: SavedState) -> Self:
        state = cls(**saved.settings.model_dump())
        state.n_features_in_ = len(saved.center)
        if saved.columns is not None:
            state.feature_names_in_ = as_names(saved.columns)
        state.center_ = saved.center
        state.scale_ = saved.scale
        state.anomaly_scale_ = saved.anomaly_scale

        state.pca_ = PCA(saved.settings.n_components)
        state.pca_.n_features_in_ = len(saved.center)
        state.pca_.n_components_ = len(saved.components)
        state.pca_.mean_ = saved.mean
        state.pca_.components_ = saved.components
        state.pca_.explained_variance_ = saved.variance
        state.pca_.explained_variance_ratio_ = saved.variance_share

        state.kmeans_ = KMeans(len(saved.centres), metric=state.metric, random_state=state.random_state)
        state.kmeans_.n_features_in_ = len(saved.components)
        state.kmeans_.cluster_centers_ = saved.centres
        return state
