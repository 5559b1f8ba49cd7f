"""Liquidation's kit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ....envs import Liquidation, Task
from ...kit.columns import Columns, Count, Yardstick
from ...kit.kit import Kit
from ...sources.bars.settings import HistoryConfig
from ...sources.bars.source import BarSource
from .acting import OrderActing
from .episodes import OrderEpisodes

if TYPE_CHECKING:
    from ...figures.canvas import Panel
    from ...figures.sample import Sample


def _figures(sample: Sample) -> list[Panel | None]:
    from . import figures  # Matplotlib loads only for a report

    if figures.has_many_orders(sample):
        return [figures.share_paths(sample), figures.pace_by_market(sample)]
    return [figures.inventory_paths(sample), figures.pace_map(sample), figures.trade_map(sample)]


def _plain_orders(task: Task) -> Mapping[str, Task]:
    """The same episodes under the terms that bind least, where the volume profile is hardest to beat."""
    assert isinstance(task, Liquidation)
    draws = task.config.draws
    pin = draws.plain
    if pin.items() <= draws.pinned.items():
        return {}
    words = "whole-day orders" if task.clock.days == 1 else "whole-horizon orders"
    if not task.order(draws.usual() | task.probe).is_open[:-1].all():
        words = "the longest orders"
    if "order_share" in draws.keys() - draws.pinned.keys():
        usual = HistoryConfig.model_fields["order_share"].default
        term = draws["order_share"]
        pin["order_share"] = usual if not term.choices and term.low <= usual <= term.high else term.usual
        words += f" for {100 * pin['order_share']:.3g}% of a day's volume"
    return {f"{words}, in the least hurry": task.replace(pin=task.config.pin | pin)}


OVER_CAP = Count("over cap", warning="The order could not be finished within the participation cap")

LIQUIDATION = Kit(
    source=BarSource(OrderEpisodes()),
    acting=OrderActing(),
    columns=Columns(
        titles={
            "shortfall_bps": "bp arrival",
            "vwap_shortfall_bps": "bp VWAP",
            "close_shortfall_bps": "bp close",
            "variance_bps2": "variance",
        },
        counts={"over_cap": OVER_CAP},
        timing_apart=True,  # on real bars the luck of prices swamps what an order cost to trade
        yardstick=Yardstick("vwap", "the volume profile", risk="variance_bps2"),
    ),
    textbook="almgren-chriss",
    figures=_figures,
    alternatives=_plain_orders,
)
