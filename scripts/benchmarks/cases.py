"""The settings that the envs are timed under."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qdesk.envs.instruments import Payoff
from qdesk.envs.markets import Bootstrap, History, Paths
from qdesk.experiments import read_config
from qdesk.experiments.runs.problem import pose

SELL = "qdesk/Liquidation-v0"
HEDGE = "qdesk/Hedging-v0"
BOOK = "qdesk/OrderBook-v0"

Settings = dict[str, object]


class Case(NamedTuple):
    env: str
    settings: Settings


def for_both_tasks() -> dict[str, Settings]:
    """One change to the defaults at a time."""
    rng = np.random.default_rng(0)
    prices = np.exp(rng.normal(0, 0.0125, 8000).cumsum())
    history = History(pd.DataFrame({"price": prices, "realised_volatility": 0.2}), 20, rescale=50)
    paths = Paths(50 + rng.normal(0, 0.4, (100_000, 21)).cumsum(axis=1), shuffle=True)
    simulated = ("heston", "sabr", "merton", "garch", "regimes", "signal", "volume")
    return {
        **{f"{steps:,} steps": {"steps": steps} for steps in (5, 200, 2000)},
        "continuous actions": {"action_type": "continuous"},
        "control variate": {"control_variate": True},
        "CVaR": {"objective": "cvar"},
        **{name: {"market": name} for name in simulated},
        "regimes through PCA and K-means": {"market": pose(read_config("liquidation-regimes")).task().market},
        "`Paths`": {"market": paths},
        "`History`": {"market": history},
        "`Bootstrap`": {"market": Bootstrap(history)},
    }


def for_one_task() -> dict[str, Case]:
    """Each task's own features."""
    frictions = {
        "market": "volume",
        "impact_exponent": 0.6,
        "temporary_impact": 1,
        "impact_scale": "volume",
        "transient_impact": 1e-6,
        "participation_cap": 0.2,
        "lot_size": 100,
    }
    barrier = {"kind": "call", "barrier": 1.1, "knock_out": "up", "rebate": 1}
    own_payoff = Payoff(function=lambda path: np.maximum(path.mean(axis=0) - 100, 0))
    return {
        "power law, transient, cap, lots": Case(SELL, frictions),
        "digital": Case(HEDGE, {"book": "digital-call"}),
        "barrier with rebate": Case(HEDGE, {"book": barrier}),
        "barrier with rebate under Heston": Case(HEDGE, {"book": barrier, "market": "heston"}),
        "knock-in": Case(HEDGE, {"book": {"barrier": 1.05, "knock_in": "up"}}),
        "Asian": Case(HEDGE, {"book": "asian-call"}),
        "lookback": Case(HEDGE, {"book": "lookback-call"}),
        "forward start": Case(HEDGE, {"book": {"kind": "forward-start-call", "start_days": 5}}),
        "variance swap": Case(HEDGE, {"book": "variance-swap"}),
        "a payoff of one's own": Case(HEDGE, {"book": own_payoff}),
        "rough Bergomi": Case(HEDGE, {"market": "rough-bergomi"}),
        "second option": Case(HEDGE, {"hedge_option": {"days": 40}}),
        **{f"`{name}`": _preset(name) for name in _PRESETS},
    }


_PRESETS = ("liquidation-any", "hedging-any", "hedging-variance-swap", "hedging-client-flow", "book-noise")


def _preset(name: str) -> Case:
    settings = dict(read_config(name).env)
    return Case(settings.pop("id"), settings)
