"""The contracts that a run's agent has trained on."""

import numpy as np

from ....envs import Hedging
from ....envs.core.draws import Draw, Term
from ....envs.hedging.config import HedgingConfig
from ...sources.protocol import Setup
from .listed import Leg

_MUST_BE_DRAWN = ("moneyness", "expiry")
_SAMPLED = 200
"""Simulated episodes, whose marks show the volatilities of training."""
_SIZED_SETTINGS = ("fixed_cost", "quadratic_cost", "lot_size", "position_limits")
"""With any of these, what was learned holds for one size of book alone."""


class Trained:
    """The range of each term in training. One that was a constant has a single choice."""

    def __init__(self, setup: Setup) -> None:
        task = setup.task
        assert isinstance(task, Hedging)
        for name in _MUST_BE_DRAWN:
            if name not in task.draws:
                raise ValueError(
                    f"this run trained on one {name}, so it cannot hedge listed options; train 'hedging-any'"
                )
        config = task.config
        for name in _SIZED_SETTINGS:
            if dict(config)[name]:
                raise ValueError(f"this run has a {name}, so what it learned suits no other size of book")
        if "risk_aversion" in task.draws:
            raise ValueError("this run draws risk_aversion; for listed options, draw relative_risk_aversion")
        (leg,) = config.legs
        self.task = task
        self.size = abs(leg.quantity)
        constants: dict[str, Draw] = {
            "kind": [leg.kind],
            "side": ["short" if leg.quantity < 0 else "long"],
            "volatility": _volatilities(setup, task),
            "cost_rate": [config.cost_rate],
            "relative_risk_aversion": [config.risk_aversion * task.notional],
        }
        draws = constants | config.draw | {name: [value] for name, value in config.pin.items()}
        self.terms = {name: Term(name, HedgingConfig.drawable[name], draw) for name, draw in draws.items()}

    @property
    def only_volatility(self) -> float | None:
        term = self.terms["volatility"]
        return term.low if term.low == term.high else None

    def check(self, leg: Leg, spot: float) -> None:
        """Refuse a leg, whose terms are all filled in, that the agent has not trained on."""
        values = {
            "kind": leg.kind,
            "side": "short" if leg.quantity < 0 else "long",
            "moneyness": leg.strike / spot,
            "expiry": leg.days,
            "volatility": leg.volatility,
        }
        units = {"moneyness": f" (the strike over the price of {spot:g})", "expiry": " trading days"}
        for name, value in values.items():
            self._checked(name, value, f"{leg}: ", units.get(name, ""))

    def stated(self, **values: float | None) -> dict[str, float]:
        """The user's values of some terms, checked, or for those that are None the usual ones."""
        return {
            name: self.terms[name].usual if value is None else self._checked(name, value)
            for name, value in values.items()
        }

    def nearest(self, values: dict[str, float]) -> dict[str, float]:
        """The values drawn in to their ranges, which a stand-in's may pass."""
        terms = self.terms
        return {
            name: float(np.clip(value, terms[name].low, terms[name].high)) for name, value in values.items()
        }

    def _checked(self, name: str, value: object, whose: str = "", unit: str = "") -> float:
        term = self.terms[name]
        try:
            return term.checked(value)
        except ValueError:
            shown = value if isinstance(value, str) else f"{value:.4g}"
            raise ValueError(
                f"{whose}{name}={shown} is outside what this agent trained on, {term.in_words}{unit}"
            ) from None


def _volatilities(setup: Setup, task: Hedging) -> Draw:
    """Those that options were marked at, where none was drawn."""
    marks = task.config.marks
    if setup.past and f"{marks}_volatility" in setup.past.table:
        seen = setup.past.table[f"{marks}_volatility"].iloc[setup.past.rows("training")].to_numpy()
    else:
        seen = task.sample(_SAMPLED, np.random.default_rng(0))["mark_volatility"]
    possible = HedgingConfig.drawable["volatility"]
    low, high = np.clip([np.nanmin(seen), np.nanmax(seen)], possible.low, possible.high).tolist()
    return {"low": low, "high": high} if low < high else [low]
