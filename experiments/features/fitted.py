"""The frozen fit that turns bars into an agent's market state. pandas and scikit-learn load on first use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict

from ...storage.config import unknown
from ...storage.envelope import Document, Format, Record, UnreadableError
from .settings import LIMIT, FeatureConfig
from .state import FittedState, fit_state

if TYPE_CHECKING:
    import pandas as pd

    from ..data.dataset import Dataset
    from .extras import Extra
    from .own import OwnColumn

MOST_POOLED_ROWS = 200_000
"""Of many stocks, on which the market state is fitted. More would move no component, and take longer."""


class SavedFeatures(Record):
    """Beside these fields, each optional feature has one under its setting's name."""

    model_config = ConfigDict(extra="allow")

    config: Document | None
    state: Document | None
    own: list[Document]


FORMAT = Format("qdesk.features", SavedFeatures, version=2, migrations={1: lambda old: old | {"own": []}})


@dataclass(frozen=True)
class FittedFeatures:
    """Every fitted part of a run's features.

    Attributes:
        config, state: None for a run that observes the user's own columns alone.
        extras: the optional features, by their setting's name.
        own: the user's own columns.
    """

    config: FeatureConfig | None
    state: FittedState | None
    extras: dict[str, Extra]
    own: tuple[OwnColumn, ...] = ()

    @property
    def regimes(self) -> int | None:
        return self.state.regimes if self.state else None

    @property
    def signals(self) -> list[str]:
        """The columns that hold the user's own data or the news, and so may tell where prices will go."""
        from .extras import news_names

        names = [column.observed_as for column in self.own if not column.in_pca]
        if self.state and any(column.in_pca for column in self.own):
            names += [name for name in self.state.model.get_feature_names_out() if name.startswith("pc")]
        return names + [name for extra in self.extras.values() for name in news_names(extra)]

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        """Float columns of order one on the bars' index, each row known at that bar's end.

        They are the user's own, then `pc1`.. and `regime`, then any `anomaly` and the extras. Values are
        clipped to +-10, and are NaN only while warming up.
        """
        import pandas as pd

        from .own import own_table

        parts = [own_table([column for column in self.own if not column.in_pca], dataset.bars)]
        if self.config and self.state:
            inputs = _inputs(self.config, self.own, dataset.bars)
            if absent := [name for name in self.state.model.feature_names_in_ if name not in inputs]:
                raise ValueError(
                    f"the features were fitted with {absent}, which this data cannot give; supply the same "
                    "kinds of column and file, or train with fewer features.indicators"
                )
            parts.append(self.state.transform(inputs))
        parts += [extra.transform(dataset) for extra in self.extras.values()]
        return pd.concat(parts, axis=1).clip(-LIMIT, LIMIT)

    def check_new(self, dataset: Dataset) -> list[str]:
        """Refuse new data whose signals are in other units. Returns a note for each that newly leaks."""
        import pandas as pd

        from .leaks import find_leaks

        for column in self.own:
            column.check_units(dataset.bars)
        honest = {column.name: column.values(dataset.bars) for column in self.own if not column.leak}
        return list(find_leaks(pd.DataFrame(honest), dataset.bars).values())

    def to_dict(self) -> dict[str, Any]:
        record = SavedFeatures(
            config=self.config.model_dump(mode="json") if self.config else None,
            state=self.state.to_dict() if self.state else None,
            own=[column.model_dump(mode="json") for column in self.own],
            **{name: extra.to_dict() for name, extra in self.extras.items()},
        )
        return FORMAT.seal(record)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        from .extras import chosen
        from .own import OwnColumn

        record = FORMAT.unseal(saved)
        try:
            own = tuple(map(OwnColumn.model_validate, record.own))
            if record.config is None:
                return cls(None, None, {}, own)
            config = FeatureConfig(**record.config)
            extras = {name: kind.from_dict(saved[name]) for name, kind in chosen(config).items()}
        except (ValueError, KeyError) as error:
            raise UnreadableError(
                f"the saved features are damaged ({error!r:.200}); fit them again"
            ) from None
        return cls(config, FittedState.from_dict(record.state or {}), extras, own)


def _inputs(config: FeatureConfig, own: Sequence[OwnColumn], bars: pd.DataFrame) -> pd.DataFrame:
    """The bars' indicators, and those of the user's columns that go into the PCA."""
    from ...preprocessing.state_inputs import state_inputs
    from .own import own_table

    table = state_inputs(bars, config.window)
    reduced = [column for column in own if column.in_pca]
    return table.join(own_table(reduced, bars)) if reduced else table


def training_inputs(
    config: FeatureConfig, dataset: Dataset, train: slice, own: Sequence[OwnColumn] = ()
) -> pd.DataFrame:
    """The rows that the market state is fitted on."""
    bars = dataset.bars.iloc[: train.stop]
    table = _inputs(config, own, bars).iloc[train][~bars["broken"].iloc[train]]
    chosen = table.dropna(axis=1, how="all")
    if config.indicators:
        reduced = {column.name: column.observed_as for column in own if column.in_pca}
        names = [name for name in config.indicators if name not in reduced]
        for name in names:
            if name not in table:
                known = [*table.columns, *(column.name for column in own)]
                raise ValueError(f"features.indicators: {unknown('indicator', name, known)}")
        chosen = table[[*names, *reduced.values()]]
    return chosen.dropna() if table["volatility"].notna().any() else table[:0]


def fit_features(
    config: FeatureConfig | None,
    dataset: Dataset,
    train: slice,
    validation: slice,
    others: Sequence[Dataset] = (),
) -> FittedFeatures:
    """Fit a run's features.

    Args:
        config: None for the user's own columns alone.
        dataset: the stock that the extras are fitted on.
        train: its rows that are fitted on.
        validation: its rows that pick the size of the forecast, and nothing else.
        others: further stocks, whose training spans join `train` for the state and the user's columns.
    """
    import pandas as pd

    from .extras import chosen
    from .own import fit_own

    spans = [(dataset, train), *((other, other.spans[0]) for other in others)]
    if config is None:
        return FittedFeatures(None, None, {}, fit_own(spans, in_pca=False))
    own = fit_own(spans, in_pca=config.signals == "pca" or config.indicators or False)
    rows = [training_inputs(config, stock, span, own) for stock, span in spans]
    every = sum(map(len, rows)) // MOST_POOLED_ROWS + 1 if others else 1
    thinned = [part.iloc[k % every :: every] for k, part in enumerate(rows)]
    state = fit_state(config, pd.concat(thinned, join="inner"))
    extras = {name: kind.fit(config, dataset, train, validation) for name, kind in chosen(config).items()}
    return FittedFeatures(config, state, extras, own)
