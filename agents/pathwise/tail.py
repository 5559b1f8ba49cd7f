"""Learning a CVaR from its tail alone.

Only the episodes beyond a CVaR's level have a gradient, and playing an episode is several times cheaper
than differentiating it. So an update plays many, and differentiates the worst few.
"""

from typing import NamedTuple

import numpy as np

from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.tape import Tape
from ...envs.policies import PolicyLike
from ...envs.rollout import play
from .trace import some_episodes

LEAST_LEVEL = 0.9
"""Below it, too many episodes count for picking them out to save any time."""
_KEPT_TAILS = 2
"""So many times the tail is kept, which leaves episodes on both sides of its edge."""


class Tail(NamedTuple):
    """The CVaR of all the episodes is a CVaR, at a lower level, of the worst `share` of them."""

    share: float
    task: Task
    """With that lower level. It has no control variate, whose mean is not zero among the worst episodes."""

    def worst(self, task: Task, tape: Tape, policy: PolicyLike) -> Tape:
        """The episodes of the `task`'s tape on which a policy costs most."""
        cost = play(Batch(task, task.pack(tape)), tape, policy).cost
        kept = max(round(self.share * len(cost)), _KEPT_TAILS)
        return some_episodes(tape, np.argpartition(cost, -kept)[-kept:])


def is_far_tail(task: Task) -> bool:
    """Whether few episodes decide the objective. With drawn terms, cost alone does not say which."""
    objective = task.config.objective
    return objective.kind == "cvar" and objective.level >= LEAST_LEVEL and not task.draws


def tail_of(task: Task) -> Tail | None:
    """None where every episode is differentiated."""
    if not is_far_tail(task):
        return None
    objective = task.config.objective
    among_worst = objective.model_copy(update={"level": 1 - 1 / _KEPT_TAILS})
    return Tail(
        _KEPT_TAILS * (1 - objective.level), task.replace(objective=among_worst, control_variate=False)
    )
