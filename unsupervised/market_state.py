"""Scaling, PCA and K-means joined into one fitted, saveable description of the market."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from ..preprocessing import make_scaler
from ..preprocessing.saved import numbers, seal, strings, unseal
from .choosing import Criterion, choose_k, score_clusters
from .kmeans import SCIPY_METRICS, KMeans, Metric
from .matrix import as_matrix
from .pca import PCA

Anomaly = Literal["reconstruction", "distance"]
NEGLIGIBLE = 1e-12  # a share of the variance that is only rounding


class MarketState(TransformerMixin, BaseEstimator):
    """Scale a table of indicators, take its principal components, and cluster those into regimes.

    | Setting | Meaning |
    |---|---|
    | `n_components` | a count, or a share of variance in (0, 1) |
    | `n_regimes` | a count, or `"elbow"` or `"silhouette"` to choose it |
    | `scaler` | a name that `make_scaler` takes |
    | `metric` | `"euclidean"` or `"manhattan"` |
    | `anomaly` | adds a score: `"reconstruction"` error, or `"distance"` to the regime's centre |
    | `whiten` | gives each `pc` column unit variance on the fitted rows; regimes are the same either way |

    `transform` gives the columns `pc1`.., `regime` (ascending in `pc1`) and `anomaly` (1 on the average
    fitted row). The fitted parts are `center_`, `scale_`, `pca_` and `kmeans_`.
    """

    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(
        self,
        n_components: int | float = 3,
        n_regimes: int | Criterion = 2,
        *,
        scaler: str = "standard",
        metric: Metric = "euclidean",
        anomaly: Anomaly | None = None,
        whiten: bool = False,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.n_regimes: int | Criterion = n_regimes
        self.scaler = scaler
        self.metric: Metric = metric
        self.anomaly: Anomaly | None = anomaly
        self.whiten = whiten
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        if self.anomaly not in (None, "reconstruction", "distance"):
            raise ValueError(f"anomaly must be 'reconstruction', 'distance' or None, not {self.anomaly!r}")
        rows = as_matrix(self, X, fitting=True)
        # Every scaler is a straight line, so two of its points are all that need saving.
        zero, one = (
            make_scaler(self.scaler).fit(rows).inverse_transform(np.outer([0, 1], np.ones(rows.shape[1])))
        )
        self.center_, self.scale_ = zero, one - zero
        scaled = self.scale(X)
        self.pca_ = PCA(self.n_components).fit(scaled)
        shares = self.pca_.explained_variance_ratio_
        if shares[-1] < NEGLIGIBLE:
            raise ValueError(
                f"the table varies in only {np.sum(shares >= NEGLIGIBLE)} direction(s), having few rows or "
                f"constant or repeated columns; ask for fewer than {len(shares)} components"
            )
        if self.anomaly == "reconstruction" and shares.sum() > 1 - NEGLIGIBLE:
            raise ValueError("the components explain everything; ask for fewer, or for anomaly='distance'")
        scores = self.pca_.transform(scaled)
        count = self.n_regimes
        if isinstance(count, str):
            count = choose_k(score_clusters(scores, metric=self.metric, seed=self.random_state), count)
        self.kmeans_ = KMeans(count, metric=self.metric, random_state=self.random_state).fit(scores)
        self.anomaly_scale_ = (float(self._anomaly(scaled, scores).mean()) or 1.0) if self.anomaly else 1.0
        return self

    def scale(self, X: Any) -> np.ndarray:
        """The table as the PCA sees it."""
        return (as_matrix(self, X) - self.center_) / self.scale_

    def transform(self, X: Any) -> pd.DataFrame:
        """The state of each row, on the table's index. Columns are matched by name; others are ignored."""
        scaled = self.scale(X)
        scores = self.pca_.transform(scaled)
        state = pd.DataFrame(
            scores / np.sqrt(self.pca_.explained_variance_) if self.whiten else scores,
            index=X.index if isinstance(X, pd.DataFrame) else None,
            columns=self.pca_.get_feature_names_out(),
        )
        state["regime"] = self.kmeans_.predict(scores)
        if self.anomaly:
            state["anomaly"] = self._anomaly(scaled, scores) / self.anomaly_scale_
        return state

    @property
    def loadings_(self) -> pd.DataFrame:
        """One row per input column and one column per component."""
        return self.pca_.loadings_.set_axis(getattr(self, "feature_names_in_", range(len(self.center_))))

    def to_dict(self) -> dict[str, Any]:
        """The settings and the fit, as JSON values."""
        return seal(
            "MarketState",
            settings={key: np.asarray(value).item() for key, value in self.get_params().items()},
            columns=getattr(self, "feature_names_in_", None),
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
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        with unseal("MarketState", saved):
            self = cls(**{key: saved["settings"][key] for key in cls().get_params()})
            if self.metric not in SCIPY_METRICS:
                raise KeyError("metric")
            self.center_ = numbers(saved, "center", -1)
            self.n_features_in_ = width = len(self.center_)
            if saved["columns"] is not None:
                self.feature_names_in_ = np.array(strings(saved, "columns"), dtype=object)
                if self.feature_names_in_.shape != (width,):
                    raise KeyError("columns")
            self.scale_ = numbers(saved, "scale", width, positive=True)
            self.anomaly_scale_ = float(numbers(saved, "anomaly_scale", positive=True))

            self.pca_ = pca = PCA(self.n_components)
            pca.mean_, pca.components_ = (
                numbers(saved, "mean", width),
                numbers(saved, "components", -1, width),
            )
            pca.n_components_ = count = len(pca.components_)
            pca.explained_variance_ = numbers(saved, "variance", count, positive=True)
            pca.explained_variance_ratio_ = numbers(saved, "variance_share", count)

            centres = numbers(saved, "centres", -1, count)
            self.kmeans_ = KMeans(len(centres), metric=self.metric, random_state=self.random_state)
            self.kmeans_.cluster_centers_ = centres
            pca.n_features_in_, self.kmeans_.n_features_in_ = width, count
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write `to_dict` as a JSON file."""
        Path(path).write_text(json.dumps(self.to_dict(), indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote. Nothing in it is run."""
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, RecursionError) as error:
            raise ValueError(f"cannot load {path}: {error}") from None

    def _anomaly(self, scaled: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if self.anomaly == "reconstruction":
            return self.pca_.reconstruction_error(scaled)
        return self.kmeans_.transform(scores).min(axis=1)
