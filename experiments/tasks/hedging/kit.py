"""Hedging's kit."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from ....envs.hedging.units import ASSUMED_VOLATILITY
from ....storage.envelope import Document
from ...kit.columns import Columns, Percentage
from ...kit.kit import Kit
from .acting import BookActing
from .episodes import BookEpisodes
from .source import HedgingSource

if TYPE_CHECKING:
    from ...figures.canvas import Panel
    from ...figures.sample import Sample


def _figures(sample: Sample) -> list[Panel | None]:
    from . import figures  # Matplotlib loads only for a report

    return [figures.holdings(sample), figures.trade_map(sample)]


def _with_marks_stated(env: Document, columns: Collection[str]) -> Document:
    """With no volatility from its settings or its market, a stored env was marked at the assumed one."""
    if env.get("marks", "model") != "model" or env.get("volatility") is not None or "volatility" in columns:
        return env
    return env | {"volatility": ASSUMED_VOLATILITY}


HEDGING = Kit(
    source=HedgingSource(BookEpisodes()),
    acting=BookActing(),
    columns=Columns(
        y_unit=Percentage(base="premium", when="percent_of_premium", words="% of the premium"),
        premium="premium_received",
    ),
    textbook="delta",
    figures=_figures,
    restore=_with_marks_stated,
)
