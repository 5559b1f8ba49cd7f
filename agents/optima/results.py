"""What the solvers give: the best policy, and bounds that no policy can reach."""

from typing import Literal, NamedTuple

from ...envs.core.objectives import Objective
from ...envs.policies import Policy, Rule


class Solution(NamedTuple):
    """What an induction found."""

    rule: Rule | Policy
    value: float
    """The objective that it forecasts, in currency."""


class Optimum(NamedTuple):
    """The best policy among those that use only what a trader knows at each decision."""

    rule: Rule | Policy
    """For `Episodes.play`. It is a `Policy` where it must see the cost so far, which a `Rule` cannot."""
    method: str
    """How it was found, in a few words."""
    objective: Objective
    """What it minimises, which is always the task's own objective."""
    value: float | None = None
    """That objective's expected value in currency, where the method gives it."""


class Hindsight(NamedTuple):
    """The best policy for one who knows what a trader cannot. It is a floor, not a rival."""

    rule: Rule | Policy
    method: str
    """What it knows, in a few words."""
    bounds: Literal["objective", "trading_cost"]
    """What it is a floor on."""
    value: float | None = None
    """That floor in currency, where the method gives it."""
