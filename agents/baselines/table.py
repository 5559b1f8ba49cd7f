"""The policies that an agent is compared with."""

from ...envs import Hedging, Liquidation, Task
from ...envs.markets import underlying
from ...envs.rollout import Episodes, Rule
from ..optima.optimal import liquidation_optimum
from . import hedging as hedging_rules
from .liquidation import liquidation_baselines

Tuned = dict[str, list[float]]


def tune_baselines(training: Episodes) -> Tuned:
    """Fit the classical rules that have free parameters to the task's objective on training episodes."""
    task = training.task
    return hedging_rules.tune(task, training.keep()) if isinstance(task, Hedging) else {}


def baselines(task: Task, tuned: Tuned | None = None) -> dict[str, Rule]:
    """Every classical rule that applies to the task, by name."""
    if isinstance(task, Hedging):
        return hedging_rules.hedging_baselines(task, tuned)
    assert isinstance(task, Liquidation)
    rules = liquidation_baselines(task)
    if hasattr(underlying(task.market), "chain") and (fixed := liquidation_optimum(task, blind=True)):
        rules["best-fixed"] = fixed.rule
    return rules
