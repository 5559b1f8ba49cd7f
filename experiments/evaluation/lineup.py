"""Who plays: the given policies, the task's baselines, and its optimum and hindsight bound if it has them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...agents import baselines
from ...agents.baselines.table import Tuned
from ...agents.optima.results import Hindsight, Optimum
from ...agents.optima.table import hindsight, optimum
from ...envs import Task
from ...envs.policies import PolicyLike
from ..rows import HINDSIGHT, OPTIMAL


class Lineup(NamedTuple):
    """Policies by the name of their row, and what the rows `optimal` and `hindsight` are."""

    policies: dict[str, PolicyLike]
    optimum: Optimum | None
    hindsight: Hindsight | None


def line_up(
    task: Task, own: Mapping[str, PolicyLike], tuned: Tuned, only: Sequence[str] | None = None
) -> Lineup:
    """Put policies beside all that they should be compared with.

    Args:
        task: what they will play.
        own: the policies to judge, by name.
        tuned: the baselines' parameters, from `tune_baselines`.
        only: the names to keep, if not all. An optimum that is not wanted is not solved.
    """
    policies: dict[str, PolicyLike] = {**own, **baselines(task, tuned)}
    best = None
    bound = None
    if not only or any(name not in policies for name in only):
        best = optimum(task)
        bound = hindsight(task)
    if best:
        policies[OPTIMAL] = best.rule
    if bound:
        policies[HINDSIGHT] = bound.rule
    for name in only or ():
        if name not in policies:
            raise ValueError(f"no policy {name!r} for this run; choose from {', '.join(policies)}")
    return Lineup({name: policies[name] for name in only or policies}, best, bound)
