"""The `Source` of any task that plays on price bars."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....envs import Task
from ....storage.config import Config
from ....storage.envelope import Document
from ...data.dataset import load_stocks
from ...data.settings import DataConfig, DataFiles, Files
from ...features.fitted import FittedFeatures
from ...features.settings import FeatureConfig
from ..protocol import About, Block, Latest
from .episodes import BarEpisodes
from .facts import Facts
from .latest import latest_episode
from .new_data import task_on_files
from .past import BarPast, BarSetup, SavedBars
from .scales import Scales
from .settings import BarRecipe, HistoryConfig

if TYPE_CHECKING:
    import pandas as pd

FOLD_TRAINING_SHARE = 0.8
"""Of the rows before a fold's test block. The rest are for validation."""


@dataclass(frozen=True)
class BarSource:
    """Reads bars, fits their features, and leaves what is particular to a task to its `episodes`."""

    episodes: BarEpisodes = field(default_factory=BarEpisodes)
    data_type: type[DataFiles] = DataConfig
    history_type: type[Config] = HistoryConfig
    features_type: type[FeatureConfig] = FeatureConfig

    def fit(self, recipe: BarRecipe) -> BarPast:
        from .fitting import fit_past

        return fit_past(self.episodes, recipe, load_stocks(_data(recipe)))

    def reopen(self, recipe: BarRecipe, env: Document, table: pd.DataFrame, saved: Document) -> BarPast:
        record = SavedBars(**saved)
        facts = Facts.from_dict(record.facts)
        return BarPast(
            episodes=self.episodes,
            how=recipe.history,
            env=env,
            table=table,
            facts=facts,
            features=FittedFeatures.from_dict(record.features) if record.features else None,
            scales=Scales.from_saved(record.scales) if record.scales else Scales.unmeasured(facts),
            spans={span: slice(*rows) for span, rows in record.spans.items()},
            sha256=record.data_sha256,
            cleaning=record.cleaning,
        )

    def task_on(self, setup: BarSetup, files: Files, settings: Document) -> tuple[Task, About]:
        return task_on_files(self.episodes, setup, files, settings)

    def latest(self, setup: BarSetup, files: Files, settings: Document, step: int | None) -> Latest:
        return latest_episode(self.episodes, setup, files, settings, step)

    def in_currency(self, setup: BarSetup) -> bool:
        return setup.past.facts.in_currency if setup.past else self.episodes.in_currency(setup.task)

    def blocks(self, recipe: BarRecipe, count: int) -> Iterator[Block]:
        """Each fold trains on the rows before its block, keeping their last fifth for validation.

        Episodes lie wholly within a span, which purges them; the embargo is the trailing volatility's window.
        """
        from ....preprocessing import PurgedWalkForward
        from ...data.timeline import SessionStarts
        from .fitting import fit_past

        data = _data(recipe)
        stocks = load_stocks(data)
        times = stocks.timeline.times
        sessions = SessionStarts(times, stocks.first.calendar)
        typical = None  # the same in each fold, so that all costs are on one scale
        for before, block in PurgedWalkForward(count, embargo=data.window).split(times):
            trained = sessions.holding(int(len(before) * FOLD_TRAINING_SHARE))
            validated = sessions.holding(len(before))
            start = sessions.holding(block[0])
            stop = block[-1] + 1
            if stop < len(times):
                stop = sessions.holding(stop)
            spans = (slice(0, trained), slice(trained, validated), slice(start, stop))
            past = fit_past(self.episodes, recipe, stocks.split(spans), typical)
            typical = past.scales.typical
            yield Block(past, f"{times[start]:%Y-%m-%d}", f"{times[stop - 1]:%Y-%m-%d}")


def _data(recipe: BarRecipe) -> DataConfig:
    if recipe.data is None:
        raise ValueError("this needs a run on history")
    return recipe.data
