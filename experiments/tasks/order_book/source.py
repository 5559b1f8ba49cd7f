"""The `Source` of a run on a real order book. The readers and pandas load only once it is used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....envs import Task
from ....storage.envelope import Document
from ...data.settings import Files, one_path
from ...sources.protocol import About, Setup
from .settings import BookData, BookFeatureConfig, BookHistory, BookRecipe

if TYPE_CHECKING:
    import pandas as pd

    from .past import BookPast


class BookSource:
    """Reads days of events, splits them in order of time, and fits the book's state."""

    data_type = BookData
    history_type = BookHistory
    features_type = BookFeatureConfig

    def fit(self, recipe: BookRecipe) -> BookPast:
        from .fitting import fit

        return fit(recipe)

    def reopen(self, recipe: BookRecipe, env: Document, table: pd.DataFrame, saved: Document) -> BookPast:
        from .past import BookPast, SavedBook

        return BookPast(recipe, env, table, SavedBook(**saved))

    def task_on(self, setup: Setup, files: Files, settings: Document) -> tuple[Task, About]:
        from .new_days import task_on_days

        return task_on_days(setup, one_path(files), settings)
