"""The `Source` of any task that plays on price bars."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ....envs import Task
from ....envs.core.config import Config
from ....storage.envelope import Document
from ...data.dataset import Dataset, load_dataset
from ...data.settings import DataConfig, DataFiles
from ...features.fitted import FittedFeatures, fit_features
from ...features.settings import FeatureConfig
from ..protocol import SPANS, About, Block, Latest
from .episodes import BarEpisodes, tabulate
from .facts import Facts
from .latest import latest_episode
from .new_data import task_on_file
from .notes import cleaning_notes
from .past import BarPast, BarSetup, SavedBars
from .settings import BarRecipe, HistoryConfig

if TYPE_CHECKING:
    import pandas as pd

FOLD_TRAINING_SHARE = 0.8
"""Of the rows before a fold's test block. The rest are for validation."""
MOSTLY_BROKEN = 0.5
"""With more than this share of the test rows lacking an implied volatility, that file is to blame."""


@dataclass(frozen=True)
class BarSource:
    """Reads bars, fits their features, and leaves what is particular to a task to its `episodes`."""

    episodes: BarEpisodes = field(default_factory=BarEpisodes)
    data_type: type[DataFiles] = DataConfig
    history_type: type[Config] = HistoryConfig
    features_type: type[FeatureConfig] = FeatureConfig

    def fit(self, recipe: BarRecipe) -> BarPast:
        dataset = load_dataset(_data(recipe))
        return self.fit_spans(recipe, dataset, dataset.spans)

    def fit_spans(self, recipe: BarRecipe, dataset: Dataset, spans: Sequence[slice]) -> BarPast:
        """The past with these training, validation and test rows."""
        from .clock import usual_settings

        training, validation, test = spans
        if dataset.stale and dataset.bars["broken"].iloc[test].mean() > MOSTLY_BROKEN:
            raise ValueError(dataset.stale)
        features = None
        if recipe.features or _data(recipe).has_signals:
            features = fit_features(recipe.features, dataset, training, validation)
        table = tabulate(dataset, features)
        last_day = table.index[training][-1]
        env, facts = usual_settings(recipe, dataset.calendar, last_day, self.episodes.usual_bars)
        env, facts = self.episodes.derive(env, facts, table, training, recipe.history)
        return BarPast(
            episodes=self.episodes,
            how=recipe.history,
            env=env,
            table=table,
            facts=facts,
            features=features,
            spans=dict(zip(SPANS, spans, strict=True)),
            sha256=dataset.sha256,
            cleaning=cleaning_notes(dataset),
        )

    def reopen(self, recipe: BarRecipe, env: Document, table: pd.DataFrame, saved: Document) -> BarPast:
        record = SavedBars(**saved)
        return BarPast(
            episodes=self.episodes,
            how=recipe.history,
            env=env,
            table=table,
            facts=Facts.from_dict(record.facts),
            features=FittedFeatures.from_dict(record.features) if record.features else None,
            spans={span: slice(*rows) for span, rows in record.spans.items()},
            sha256=record.data_sha256,
            cleaning=record.cleaning,
        )

    def task_on(self, setup: BarSetup, path: Path, settings: Document) -> tuple[Task, About]:
        return task_on_file(self.episodes, setup, path, settings)

    def latest(self, setup: BarSetup, path: Path, settings: Document, step: int | None) -> Latest:
        return latest_episode(self.episodes, setup, path, settings, step)

    def in_currency(self, setup: BarSetup) -> bool:
        return setup.past.facts.in_currency if setup.past else self.episodes.in_currency(setup.task)

    def blocks(self, recipe: BarRecipe, count: int) -> Iterator[Block]:
        """Each fold trains on the rows before its block, keeping their last fifth for validation.

        Episodes lie wholly within a span, which purges them; the embargo is the trailing volatility's window.
        """
        from ....preprocessing import PurgedWalkForward

        data = _data(recipe)
        dataset = load_dataset(data)
        times = dataset.bars.index
        for before, block in PurgedWalkForward(count, embargo=data.window).split(dataset.bars):
            trained = dataset.split_at(int(len(before) * FOLD_TRAINING_SHARE))
            validated = dataset.split_at(len(before))
            start = dataset.split_at(block[0])
            stop = block[-1] + 1
            if stop < len(times):
                stop = dataset.split_at(stop)
            spans = (slice(0, trained), slice(trained, validated), slice(start, stop))
            past = self.fit_spans(recipe, dataset, spans)
            yield Block(past, f"{times[start]:%Y-%m-%d}", f"{times[stop - 1]:%Y-%m-%d}")


def _data(recipe: BarRecipe) -> DataConfig:
    if recipe.data is None:
        raise ValueError("this needs a run on history")
    return recipe.data
