"""The level, twist and curvature of a yield curve: its first three principal components."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from .market_state import MarketState

FACTORS = ["level", "twist", "curvature"]


class YieldCurve(TransformerMixin, BaseEstimator):
    """Three factors of standardised yields, each of unit variance on the fitted rows.

    The table's columns go from the shortest maturity to the longest. `level` rises with all yields,
    `twist` as the curve steepens, and `curvature` as its middle rises above its ends.
    """

    def fit(self, X: pd.DataFrame, y: None = None) -> Self:
        if X.shape[1] < len(FACTORS):
            raise ValueError(f"a yield curve needs at least 3 maturities, not {list(X.columns)}")
        self.state_ = MarketState(len(FACTORS), 1, whiten=True).fit(X)
        place = np.linspace(-1, 1, X.shape[1])
        shapes = np.array([np.ones_like(place), place, np.mean(place**2) - place**2])
        components = self.state_.pca_.components_
        components[np.sum(components * shapes, axis=1) < 0] *= -1
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.state_.transform(X).drop(columns="regime").set_axis(FACTORS, axis=1)

    @property
    def loadings_(self) -> pd.DataFrame:
        """One row per maturity and one column per factor."""
        return self.state_.loadings_.set_axis(FACTORS, axis=1)

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        return self.state_.pca_.explained_variance_ratio_

    def to_dict(self) -> dict[str, Any]:
        return self.state_.to_dict()

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        self = cls()
        self.state_ = MarketState.from_dict(saved)
        return self
