"""The optimum and the hindsight bound of each kind of task."""

from functools import singledispatch

from ...envs import Task
from .contracts import contract_optimum
from .liquidation import liquidation_hindsight
from .orders import order_optimum
from .results import Hindsight, Optimum


@singledispatch
def optimum(task: Task) -> Optimum | None:
    """The best policy for the task's own objective, or None where it is not known.

    Give a task of your own its optimum with `@optimum.register`.
    """
    return None


@singledispatch
def hindsight(task: Task) -> Hindsight | None:
    """The best policy for one who sees what is hidden or still to come, or None where it is not known.

    Give a task of your own such a bound with `@hindsight.register`.
    """
    return None


optimum.register(contract_optimum)
optimum.register(order_optimum)
hindsight.register(liquidation_hindsight)
