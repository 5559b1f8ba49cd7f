"""A renewed hedge's columns, and its part of the task's declaration. See `ladder_rules.py`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.tape import Array, Tape, constant
from ..core.task import Declaration
from ..instruments import Option
from ..instruments.marks import Marker, expiry_step
from .hedge_config import Greek
from .hedges import LEAST_GREEK, Hedge
from .issues import by_age, issues
from .ladder_rules import LADDER_RULES

MOST_RUNGS = 64
"""Each is three columns of the tape, and a part of the compiled step."""


class Ladder:
    """The options of a renewed hedge, by their age in steps."""

    def __init__(self, marker: Marker, hedge: Hedge) -> None:
        assert isinstance(hedge.instrument, Option)
        self.marker = marker
        self.hedge = hedge
        self.option = hedge.instrument
        self.life = round(expiry_step(self.option, marker.clock))
        self.ages = range(1, min(self.life, marker.clock.steps) + 1)
        if len(self.ages) > MOST_RUNGS:
            raise ValueError(
                f"a renewed hedge would hold {len(self.ages)} options at once, past the limit of "
                f"{MOST_RUNGS}; take fewer steps, or a shorter option"
            )

    def greeks(self, tape: Tape, greek: Greek, bump: Array) -> tuple[Array, Array, Array]:
        """Price, delta and the `greek`, each `(age, step, episodes)`. Vega is the gain from `bump`."""
        quotes = list(issues(self.marker, self.option, tape, gamma=greek == "gamma"))
        if greek == "gamma":
            exposures = [quote.gamma for quote in quotes]
        else:
            bumped = issues(self.marker, self.option, tape, gamma=False, volatility_move=bump)
            exposures = [up.value - quote.value for up, quote in zip(bumped, quotes, strict=True)]
        oldest = self.ages[-1]
        price = by_age([quote.value for quote in quotes], oldest)
        delta = by_age([quote.delta for quote in quotes], oldest)
        return price, delta, by_age(exposures, oldest)

    def columns(self, tape: Tape, bump: Array) -> tuple[Tape, Array]:
        """Its columns but the target, and the Greek that it flattens of each step's new option."""
        price, delta, exposure = self.greeks(tape, self.hedge.flattens, bump)
        exposure[1:] *= 1 / np.maximum(exposure[0], LEAST_GREEK)
        prefix = self.hedge.prefix
        columns = {f"{prefix}price": price[0], f"{prefix}delta": constant(0.0), "new_delta": delta[0]}
        for name, rungs in {"price": price, "delta": delta, "exposure": exposure}.items():
            columns |= dict(zip(self._names(name), rungs[1:], strict=True))
        return columns, exposure[0]

    def declaration(self, plain: Declaration) -> Declaration:
        """The task's declaration, with the rules and columns that a ladder needs."""
        hedge = self.hedge
        row: Any = plain.row
        terms: Any = plain.terms
        closing_rates = tuple(hedge.cost_rate * (hedge.unwound and age < self.life) for age in self.ages)
        return replace(
            plain,
            rules=LADDER_RULES,
            terms=terms._replace(ladder_cost_rate=closing_rates),
            row=row._replace(
                new_delta="new_delta",
                ladder_price=self._names("price"),
                ladder_delta=self._names("delta"),
                ladder_exposure=self._names("exposure"),
            ),
            info_names=[*plain.info_names[:-1], f"{hedge.prefix}trade"],
        )

    def _names(self, what: str) -> tuple[str, ...]:
        return tuple(f"ladder_{what}{age}" for age in self.ages)
