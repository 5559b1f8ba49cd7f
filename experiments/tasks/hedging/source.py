"""Hedging's `Source`: price bars or, with `marks = "quoted"`, option prices, which load only then."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ....envs import Task
from ....storage.envelope import Document
from ...data.settings import Files, one_path
from ...sources.bars.settings import BarRecipe
from ...sources.bars.source import BarSource
from ...sources.protocol import About, Block, Past, Setup

if TYPE_CHECKING:
    import pandas as pd


def _is_quoted(env: Document) -> bool:
    return env.get("marks") == "quoted"


class HedgingSource(BarSource):
    """Both kinds of data share the tables of a config, and `quoted/` refuses what is for bars alone."""

    def fit(self, recipe: BarRecipe) -> Past:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not _is_quoted(recipe.env):
            return super().fit(recipe)
        from .quoted.fitting import fit

        return fit(recipe)

    def reopen(self, recipe: BarRecipe, env: Document, table: pd.DataFrame, saved: Document) -> Past:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not _is_quoted(env):
            return super().reopen(recipe, env, table, saved)
        from .quoted.past import QuotedPast, SavedQuotes

        return QuotedPast(env, table, SavedQuotes(**saved))

    def task_on(self, setup: Setup, files: Files, settings: Document) -> tuple[Task, About]:
        if not _is_quoted(setup.env):
            return super().task_on(setup, files, settings)
        from .quoted.new_prices import task_on_prices

        return task_on_prices(setup, one_path(files), settings)

    def blocks(self, recipe: BarRecipe, count: int) -> Iterator[Block]:
        if not _is_quoted(recipe.env):
            return super().blocks(recipe, count)
        from .quoted.fitting import blocks

        return blocks(recipe, count)
