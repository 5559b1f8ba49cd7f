"""The classical rules of each kind of task, and their tuning."""

from collections.abc import Mapping
from functools import singledispatch

from ...envs import Hedging, Liquidation, Task
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes, Rule
from ..optima.liquidation import best_fixed_schedule
from .hedging import hedging_baselines, tune_hedging
from .liquidation import liquidation_baselines, tune_liquidation
from .order_book import order_book_baselines, tune_order_book
from .regressions import fit_regressions, regression_rules
from .tuning import Tuned


@singledispatch
def baselines(task: Task, tuned: Tuned | None = None) -> Mapping[str, PolicyLike]:
    """Every classical rule that applies to the task, by name.

    Give a task of your own its rules with `@baselines.register`.

    Args:
        task: Its type picks the rules.
        tuned: From `tune_baselines`. Without it, rules that need tuning are left out or take a default.
    """
    return {}


@singledispatch
def tuned_parameters(task: Task, training: Episodes) -> Tuned:
    """What `tune_baselines` calls. Give a task of your own its tuning with `@tuned_parameters.register`."""
    return {}


def tune_baselines(training: Episodes) -> Tuned:
    """The free parameters of the classical rules, fitted to the task's objective on training episodes."""
    return tuned_parameters(training.task, training)


@baselines.register
def _with_best_fixed(task: Liquidation, tuned: Tuned | None = None) -> dict[str, Rule]:
    rules = liquidation_baselines(task, tuned)
    if fixed := best_fixed_schedule(task):
        rules["best-fixed"] = fixed
    return rules


@baselines.register
def _with_regressions(task: Hedging, tuned: Tuned | None = None) -> dict[str, Rule]:
    return hedging_baselines(task, tuned) | regression_rules(task, tuned or {})


@tuned_parameters.register
def _with_fitted_regressions(task: Hedging, training: Episodes) -> Tuned:
    return tune_hedging(task, training) | fit_regressions(task)


baselines.register(order_book_baselines)
tuned_parameters.register(tune_liquidation)
tuned_parameters.register(tune_order_book)
