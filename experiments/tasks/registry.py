"""Each task's kit."""

from ...envs import TASKS, Hedging, Liquidation, OrderBook, Task
from ..kit.kit import Kit
from .hedging.kit import HEDGING
from .liquidation.kit import LIQUIDATION
from .order_book.kit import ORDER_BOOK

KITS: dict[type[Task], Kit] = {Task: Kit(), Hedging: HEDGING, Liquidation: LIQUIDATION, OrderBook: ORDER_BOOK}


def register_kit(task_type: type[Task], kit: Kit) -> None:
    """Use `kit` for a task, and for its subclasses that have none of their own."""
    KITS[task_type] = kit


def kit_for(task: Task | str) -> Kit:
    """The kit of a task or of an env's id; the default one if none is registered."""
    task_type = TASKS.get(task, Task) if isinstance(task, str) else type(task)
    return next(KITS[each] for each in task_type.__mro__ if each in KITS)


def file_keys() -> set[str]:
    """The keys of `[data]` that hold a path, for any task."""
    return {key for kit in KITS.values() for key in kit.source.data_type.FILES}
