"""The best hedge of a task whose terms are drawn: that of its one contract, once they are all pinned."""

from typing import cast

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array, Numbers, Tape
from ...envs.rollout import Rule
from .hedging import hedging_optimum
from .results import Optimum


def contract_optimum(task: Hedging) -> Optimum | None:
    """The optimum of any hedging task, or None where it is not known, as while terms still vary."""
    if task.contracts is None:
        return hedging_optimum(task)
    settings = task.contracts.as_constants()
    if settings is None:
        return None
    alone = task.replace(**settings)
    best = hedging_optimum(alone)
    if best is None:
        return None

    until_expiry = cast(Rule, best.rule)  # only a terminal objective's needs more than the tape

    def rule(tape: Tape, t: int, held: Array) -> Numbers:
        return until_expiry(tape, t, held) if t < alone.clock.steps else np.zeros_like(held)

    return best._replace(rule=rule)
