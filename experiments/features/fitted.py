"""The frozen fit that turns bars into an agent's market state. pandas and scikit-learn load on first use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict

from ...envs.core.config import unknown
from ...storage.envelope import Document, Format, Record, UnreadableError
from .settings import LIMIT, FeatureConfig
from .state import FittedState, fit_state

if TYPE_CHECKING:
    import pandas as pd

    from ..data.dataset import Dataset
    from .extras import Extra


class SavedFeatures(Record):
    """Beside these fields, each optional feature has one under its setting's name."""

    model_config = ConfigDict(extra="allow")

    config: Document
    state: Document


FORMAT = Format("qdesk.features", SavedFeatures)


@dataclass(frozen=True)
class FittedFeatures:
    """Every fitted part of a run's features. `extras` holds the optional ones, by their setting's name."""

    config: FeatureConfig
    state: FittedState
    extras: dict[str, Extra]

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
        extras = {name: extra.to_dict() for name, extra in self.extras.items()}
        config = self.config.model_dump(mode="json")
        return FORMAT.seal(SavedFeatures(config=config, state=self.state.to_dict(), **extras))

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        from .extras import chosen

        record = FORMAT.unseal(saved)
        try:
            config = FeatureConfig(**record.config)
            extras = {name: kind.from_dict(saved[name]) for name, kind in chosen(config).items()}
        except (ValueError, KeyError) as error:
            raise UnreadableError(
                f"the saved features are damaged ({error!r:.200}); fit them again"
            ) from None
        return cls(config, FittedState.from_dict(record.state), extras)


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
