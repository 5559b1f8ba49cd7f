"""Liquidation's kit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...kit.columns import Columns, Count
from ...kit.kit import Kit
from ...sources.bars.source import BarSource
from .acting import OrderActing
from .episodes import OrderEpisodes

if TYPE_CHECKING:
    from ...figures.canvas import Panel
    from ...figures.sample import Sample


def _figures(sample: Sample) -> list[Panel | None]:
    from . import figures  # Matplotlib loads only for a report

    return [figures.inventory_paths(sample), figures.pace_map(sample), figures.trade_map(sample)]


OVER_CAP = Count("over cap", warning="The order could not be finished within the participation cap")

LIQUIDATION = Kit(
    source=BarSource(OrderEpisodes()),
    acting=OrderActing(),
    columns=Columns(
        titles={"shortfall_bps": "bp arrival", "vwap_shortfall_bps": "bp VWAP"},
        counts={"over_cap": OVER_CAP},
        timing_apart=True,  # on real bars the luck of prices swamps what an order cost to trade
    ),
    textbook="almgren-chriss",
    figures=_figures,
)
