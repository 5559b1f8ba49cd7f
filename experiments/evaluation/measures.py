"""A policy's objective, and its gap to another's, estimated from the episodes that they played."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...envs.core.objectives import Objective
from ...envs.core.tape import Array
from ...envs.rollout import Outcome
from .entropic import deviations, too_steep
from .statistics import MIN_FOR_RISK, Dependence, Estimate, Risk, estimate


@dataclass(frozen=True)
class Measured:
    """One policy's outcome under an objective. All figures are in currency, and lower is better."""

    outcome: Outcome
    objective: Objective
    risk_aversion: float
    dependence: Dependence

    @cached_property
    def terms(self) -> Array:
        """One number for each episode, whose mean is the objective."""
        return self.outcome.terms(self.objective, self.risk_aversion)

    @property
    def timing(self) -> Array:
        """The part of each episode's cost that came from the market's moves."""
        return self.outcome.cost - self.outcome.trading_cost

    def level(self) -> Estimate:
        """The objective."""
        return self._estimate(self.terms, self.outcome.cost, [self])

    def gap(self, other: "Measured") -> Estimate:
        """The objective less that of `other`, which played the same episodes."""
        return self._estimate(self.terms - other.terms, self.outcome.cost - other.outcome.cost, [self, other])

    def _estimate(self, terms: Array, cost: Array, sides: list["Measured"]) -> Estimate:
        kind = self.objective.kind
        if kind == "cost" or (kind == "mean-variance" and not self.risk_aversion):
            return estimate(terms, self.dependence)
        if kind == "entropic":
            for side in sides:
                reason = too_steep(
                    deviations(side.outcome), self.risk_aversion, historical=self.dependence.historical
                )
                if reason:
                    return Estimate(float(terms.mean()), no_interval=reason)
        risk = Risk(
            premium=float(terms.mean() - cost.mean()),
            turbulence=sides[0].outcome.squared_pnl + sides[-1].outcome.squared_pnl,
            tail=1 - self.objective.level if kind == "cvar" else 1.0,
        )
        cases = self.outcome.cases[:1].ravel()
        if self.dependence.historical or len(np.unique(cases)) < MIN_FOR_RISK:  # then taken as given
            return estimate(terms, self.dependence, risk)
        # Episodes that share their terms move together, and each such case holds a whole tail of its own.
        return estimate(terms, Dependence(groups=cases), risk._replace(tail=1.0))
