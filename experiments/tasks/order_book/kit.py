"""The order book's kit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....envs import Task
from ....envs.order_book import OrderBook
from ...kit.columns import Columns, Count
from ...kit.kit import Kit
from .source import BookSource

if TYPE_CHECKING:
    from ...figures.canvas import Panel
    from ...figures.sample import Sample


def _figures(sample: Sample) -> list[Panel | None]:
    from . import figures, regime_figures  # Matplotlib loads only for a report

    return [
        figures.lots_left(sample),
        figures.whereabouts(sample),
        figures.by_imbalance(sample),
        regime_figures.orders_by_regime(sample),
    ]


def _other_fill_rule(task: Task) -> dict[str, Task]:
    """Without exact queues, the truth lies between a cautious fill rule and a hopeful one."""
    if not isinstance(task, OrderBook) or task.fill_rule == "exact":
        return {}
    if task.fill_rule == "touch":
        return {"the cautious fill rule, trades": task.replace(fill_rule="trades")}
    return {"the most hopeful fill rule, touch": task.replace(fill_rule="touch")}


BEYOND_DEPTH = Count("past depth", warning="The book could not take all that was left at the deadline")

ORDER_BOOK = Kit(
    source=BookSource(),
    columns=Columns(
        titles={"ticks_vs_mid": "ticks mid", "ticks_vs_touch": "ticks touch", "passive_share": "passive"},
        counts={"beyond_depth": BEYOND_DEPTH},
    ),
    textbook="submit-and-leave",
    figures=_figures,
    alternatives=_other_fill_rule,
)
