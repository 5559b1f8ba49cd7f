"""Gymnasium environments for selling a block and hedging a derivative. Importing this registers them.

The other names here are what a task or an objective of your own is written with; see docs/extending.md.
"""

from . import registry
from .adapters.single import SingleEnv
from .adapters.vector import VectorEnv
from .core.bins import Bins
from .core.compiled import formula
from .core.objectives import Anchors, Objective, register_objective
from .core.rules import Move, Number, PerInstrument, Rules
from .core.tape import Clock, Tape
from .core.task import Declaration, Task
from .core.task_config import TaskConfig
from .hedging import Hedging
from .liquidation import Liquidation
from .order_book import OrderBook
from .registry import TASKS, make_task, register_task

__all__ = [
    "TASKS",
    "Anchors",
    "Bins",
    "Clock",
    "Declaration",
    "Hedging",
    "Liquidation",
    "Move",
    "Number",
    "Objective",
    "OrderBook",
    "PerInstrument",
    "Rules",
    "SingleEnv",
    "Tape",
    "Task",
    "TaskConfig",
    "VectorEnv",
    "formula",
    "make_task",
    "register_objective",
    "register_task",
]

register_task(Liquidation)
register_task(Hedging)
register_task(OrderBook)


def __getattr__(name: str) -> registry.SingleMaker | registry.VectorMaker:
    if name not in registry.ENTRY_POINTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return registry.ENTRY_POINTS[name]
