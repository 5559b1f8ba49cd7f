"""The level, twist and curvature of a yield curve: its first three principal components."""

from typing import Self, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from ..storage.envelope import Document
from .market_state import MarketState
from .matrix import Table, as_matrix, as_names, check_input_features, fitted_columns

FACTORS = ["level", "twist", "curvature"]


class YieldCurve(TransformerMixin, BaseEstimator):
    """Three factors of standardised yields, each of unit variance on the fitted rows.

    `level` rises with all yields, `twist` as the curve steepens, and `curvature` as its middle rises above
    its ends. A curve of two maturities has no curvature.
    """

    n_features_in_: int
    feature_names_in_: np.ndarray

    def fit(self, X: Table, y: None = None) -> Self:
        """Fit on yields, (dates, maturities), from the shortest maturity to the longest. `y` is ignored."""
        maturities = as_matrix(self, X, fitting=True).shape[1]
        if maturities < 2:
            raise ValueError("a yield curve needs at least 2 maturities, but the table has 1 feature(s)")
        count = min(len(FACTORS), maturities)
        self.state_ = MarketState(count, n_regimes=1, whiten=True).fit(X)

        place = np.linspace(-1, 1, maturities)
        flat = np.ones(maturities)
        arch = np.mean(place**2) - place**2
        shapes = np.array([flat, place, arch])[:count]
        components = self.state_.pca_.components_
        upside_down = np.sum(components * shapes, axis=1) < 0
        components[upside_down] *= -1
        return self

    @overload
    def transform(self, X: pd.DataFrame) -> pd.DataFrame: ...  # pyright: ignore[reportOverlappingOverload]
    @overload
    def transform(self, X: ArrayLike) -> np.ndarray: ...
    def transform(self, X: Table) -> pd.DataFrame | np.ndarray:
        """Each row's factors: a DataFrame on the index of a DataFrame, and otherwise an array."""
        yields = as_matrix(self, X)
        *factors, _regime = self.state_.columns_of(yields)
        values = np.column_stack(factors)
        return pd.DataFrame(values, X.index, self._factors()) if isinstance(X, pd.DataFrame) else values

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The factors' names. `input_features`, if given, must be the fitted columns."""
        check_input_features(self, input_features)
        return as_names(self._factors())

    @property
    def loadings_(self) -> pd.DataFrame:
        """One row per maturity and one column per factor."""
        return self.state_.loadings_.set_axis(self._factors(), axis=1)

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        """Each factor's share of the variance of the standardised yields."""
        return self.state_.pca_.explained_variance_ratio_

    def to_dict(self) -> Document:
        """The fit, as JSON values."""
        return self.state_.to_dict()

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The model that `to_dict` described."""
        curve = cls()
        curve.state_ = MarketState.from_dict(saved)
        curve.n_features_in_ = curve.state_.n_features_in_
        if names := fitted_columns(curve.state_):
            curve.feature_names_in_ = as_names(names)
        return curve

    def _factors(self) -> list[str]:
        return FACTORS[: self.state_.pca_.n_components_]
