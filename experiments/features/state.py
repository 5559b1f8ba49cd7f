"""The market state, fitted on any table of indicators. pandas and scikit-learn load on first use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .settings import FeatureConfig

if TYPE_CHECKING:
    import pandas as pd

    from ...unsupervised import MarketState

LEAST_ROWS = 10
_ROWS_AT_ONCE = 100_000
"""Transformed together, so that a long table is never copied whole."""


@dataclass(frozen=True)
class FittedState:
    """Scaling, PCA, K-means and the anomaly score, fitted on any table of indicators."""

    model: MarketState

    @property
    def regimes(self) -> int:
        return len(self.model.kmeans_.cluster_centers_)

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Float columns `pc1`.. (of unit variance), `regime` and any `anomaly`. A row with NaN gives NaN."""
        import pandas as pd

        table = table.rename(columns=str).filter(list(self.model.feature_names_in_))
        complete = table.notna().all(axis=1).to_numpy()
        names = list(self.model.get_feature_names_out())
        state = np.empty((len(table), len(names)), order="F")
        for start in range(0, len(table), _ROWS_AT_ONCE):
            run = slice(start, start + _ROWS_AT_ONCE)
            state[run] = self.model.transform(table.iloc[run].fillna(0))
        state[~complete] = np.nan
        return pd.DataFrame(state, table.index, names, copy=False)

    def to_dict(self) -> dict[str, Any]:
        return self.model.to_dict()

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        from ...unsupervised import MarketState

        return cls(MarketState.from_dict(saved))


def fit_state(config: FeatureConfig, table: pd.DataFrame) -> FittedState:
    """Fit on every complete row of `table`."""
    from ...unsupervised import MarketState

    rows = table.rename(columns=str).dropna()
    if len(rows) < LEAST_ROWS:
        raise ValueError(
            f"only {len(rows)} training rows have every indicator, and the market state needs {LEAST_ROWS}; "
            "use more history or a shorter features.window"
        )
    if (rows.max() == rows.min()).all():
        raise ValueError(
            "the data never changes over the training rows; check the price column and the split"
        )
    options = config.model_dump(include={"scaler", "metric", "anomaly"})
    return FittedState(MarketState(config.components, config.regimes, whiten=True, **options).fit(rows))
