"""The best hedge of a task whose terms are drawn: that of its one contract, once they are all pinned."""

from ...envs import Hedging
from .hedging import hedging_optimum
from .results import Optimum


def contract_optimum(task: Hedging) -> Optimum | None:
    """The optimum of any hedging task, or None where it is not known, as while terms still vary."""
    if task.contracts is None:
        return hedging_optimum(task)
    settings = task.contracts.as_constants()
    return None if settings is None else hedging_optimum(task.replace(**settings))
