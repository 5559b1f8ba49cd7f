"""A run's `[features]` table, and the frozen fit that turns bars into an agent's market state.

pandas and scikit-learn load on first use.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field

from ...envs.core.config import Config, unknown

if TYPE_CHECKING:
    import pandas as pd

    from ...unsupervised import MarketState
    from ..data.dataset import Dataset

LEAST_ROWS = 10
LIMIT = 10  # an overnight gap can be thirty standard deviations of a minute bar


class FeatureConfig(Config):
    """What the agent is told about the market. The defaults draw on the bars' indicators alone."""

    window: int = Field(default=20, ge=2)  # bars behind the indicators
    indicators: tuple[str, ...] | None = None  # columns of `state_inputs`; None is all that the data gives
    scaler: Literal["standard", "minmax", "robust"] = "standard"
    components: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] = 3
    regimes: Annotated[int, Field(ge=1, le=LIMIT)] | Literal["elbow", "silhouette"] = 2
    metric: Literal["euclidean", "manhattan"] = "euclidean"
    anomaly: Literal["reconstruction", "distance"] | None = None

    yield_curve: bool = False  # from data.yields
    maturities: tuple[str, ...] | None = None  # shortest first; None is all with no gap in the training span

    forecast: Literal["ridge", "lasso"] | None = None
    forecast_horizon: int = Field(default=20, ge=2)  # bars

    sentiment: Literal["dictionary", "classifier"] | None = None  # of data.news
    sentiment_days: float = Field(default=5, gt=0, le=3650)
    root: Literal["word", "stem", "lemma"] = "word"
    ngrams: int = Field(default=2, ge=1, le=5)  # this and the next two are for the classifier
    drop_stop_words: bool = False
    negation: bool = True


@dataclass(frozen=True)
class FittedState:
    """Scaling, PCA, K-means and the anomaly score, fitted on any table of indicators."""

    model: MarketState

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Float columns `pc1`.. (of unit variance), `regime` and any `anomaly`. A row with NaN gives NaN."""
        table = table.rename(columns=str).filter(list(self.model.feature_names_in_))
        complete = table.notna().all(axis=1).to_numpy()
        state = self.model.transform(table.fillna(0)).astype(float)
        state.loc[~complete] = float("nan")
        return state

    def to_dict(self) -> dict[str, Any]:
        return self.model.to_dict()

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        from ...unsupervised import MarketState

        return cls(MarketState.from_dict(saved))


@dataclass(frozen=True)
class FittedFeatures:
    """Every fitted part of a run's features. `extras` holds the optional ones, by their setting's name."""

    config: FeatureConfig
    state: FittedState
    extras: dict[str, Any]

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        """Float columns of order one on the bars' index, each row known at that bar's end.

        They are `pc1`.. and `regime`, then any of `anomaly`, `forecast`, `sentiment`, `level`, `twist` and
        `curvature`. Values are clipped to +-10, and are NaN only while warming up.
        """
        import pandas as pd

        from ...preprocessing.state_inputs import state_inputs

        inputs = state_inputs(dataset.bars, self.config.window)
        if absent := [name for name in self.state.model.feature_names_in_ if name not in inputs]:
            raise ValueError(
                f"the features were fitted with {absent}, which this data cannot give; supply the same kinds "
                "of column and file, or train with fewer features.indicators"
            )
        extras = (extra.transform(dataset) for extra in self.extras.values())
        return pd.concat([self.state.transform(inputs), *extras], axis=1).clip(-LIMIT, LIMIT)

    def to_dict(self) -> dict[str, Any]:
        from ...preprocessing.saved import seal

        extras = {name: extra.to_dict() for name, extra in self.extras.items()}
        return seal(
            "features", config=self.config.model_dump(mode="json"), state=self.state.to_dict(), **extras
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        from ...preprocessing.saved import unseal
        from .extras import chosen

        with unseal("features", saved):
            config = FeatureConfig(**saved["config"])
            extras = {name: kind.from_dict(saved[name]) for name, kind in chosen(config).items()}
            return cls(config, FittedState.from_dict(saved["state"]), extras)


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


def training_inputs(config: FeatureConfig, dataset: Dataset, train: slice) -> pd.DataFrame:
    """The indicator rows that the market state is fitted on."""
    from ...preprocessing.state_inputs import state_inputs

    bars = dataset.bars.iloc[: train.stop]
    table = state_inputs(bars, config.window).iloc[train][~bars["broken"].iloc[train]]
    for name in config.indicators or ():
        if name not in table:
            raise ValueError(f"features.indicators: {unknown('indicator', name, list(table.columns))}")
    chosen = table[list(config.indicators)] if config.indicators else table.dropna(axis=1, how="all")
    return chosen.dropna() if table["volatility"].notna().any() else table[:0]


def fit_features(config: FeatureConfig, dataset: Dataset, train: slice, validation: slice) -> FittedFeatures:
    """Fit on the `train` rows. The `validation` rows only pick the size of the forecast."""
    from .extras import chosen

    state = fit_state(config, training_inputs(config, dataset, train))
    extras = {name: kind.fit(config, dataset, train, validation) for name, kind in chosen(config).items()}
    return FittedFeatures(config, state, extras)
