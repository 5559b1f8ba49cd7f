"""The order book's kit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...kit.columns import Columns, Count
from ...kit.kit import Kit

if TYPE_CHECKING:
    from ...figures.canvas import Panel
    from ...figures.sample import Sample


def _figures(sample: Sample) -> list[Panel | None]:
    from . import figures  # Matplotlib loads only for a report

    return [figures.lots_left(sample), figures.whereabouts(sample), figures.by_imbalance(sample)]


BEYOND_DEPTH = Count("past depth", warning="The book could not take all that was left at the deadline")

ORDER_BOOK = Kit(
    columns=Columns(
        titles={"ticks_vs_mid": "ticks mid", "ticks_vs_touch": "ticks touch", "passive_share": "passive"},
        counts={"beyond_depth": BEYOND_DEPTH},
    ),
    textbook="submit-and-leave",
    figures=_figures,
)
