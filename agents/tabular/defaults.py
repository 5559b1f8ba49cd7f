"""Default settings and bins of the tabular agents, chosen on validation paths for each kind of problem."""

from typing import Any

import numpy as np

from ...envs import Task
from .discretiser import Bins, whole

# In liquidation the value swings with inventory far more than with the action. So exploration stays near the
# greedy pace, and where rewards are free of noise the bins are fine and old estimates are soon forgotten.
_KEYS = ("timesteps", "exploitation", "memory", "reach", "inventory_bins")
_PLANS = {
    ("td", "hedging"): (90_000_000, (0.5, 0.9), 6, None, None),
    ("mc", "hedging"): (80_000_000, (0.4, 0.85), 8, 1, None),
    ("td", "noise-free liquidation"): (60_000_000, (0.7, 0.9), 100, 6, 1000),
    ("mc", "noise-free liquidation"): (60_000_000, (0.3, 0.8), 100, 2, 300),
    ("td", "liquidation"): (80_000_000, (0.5, 0.9), 30, 3, 30),
    ("mc", "liquidation"): (80_000_000, (0.3, 0.8), 10, 3, 10),
    ("td", "other"): (2_000_000, (0.3, 0.9), 60, None, None),
    ("mc", "other"): (2_000_000, (0.3, 0.95), 10, None, None),
}


def default_plan(kind: str, task: Task | None) -> dict[str, Any]:
    """The settings that a tabular agent uses where it is given none. `task` is None for others' envs."""
    case, plan = "other", {"lanes": 32, "discount": 0.99}
    if task:
        quiet = (
            task.name == "liquidation" and task.config.control_variate and len(task.observation_names) == 3
        )
        case = "noise-free liquidation" if quiet else task.name
        lanes = int(np.clip(2**20 // task.clock.steps, 64, 2048 if quiet else 4096))
        plan = {"lanes": lanes, "discount": 1.0}
    return plan | {key: value for key, value in zip(_KEYS, _PLANS[kind, case], strict=True) if value}


def task_bins(kind: str, task: Task) -> dict[str, Bins]:
    """Default bins for a qdesk task. A count of 1 leaves an observation out of the state."""
    steps, names = task.clock.steps, task.observation_names
    known = {
        "time_left": Bins(count=min(steps, 100), low=0.5 / steps, high=1 + 0.5 / steps),
        "inventory": Bins(count=default_plan(kind, task).get("inventory_bins", 1), low=0, high=1, root=True),
        "impact": Bins(count=10, low=0, high=0.6, root=True),
        "delta": Bins(count=8, low=0, high=1),
        "gap": Bins(count=21 if len(names) < 7 else 15, low=-0.7, high=0.7, root=True),
        "option_holding": Bins(count=5, low=0.4, high=1),
        "option_target": Bins(count=5, low=0.4, high=1),
        "cost": Bins(count=5, low=-0.5, high=2),
        "signal": Bins(count=9, low=-2.5, high=2.5),
        "volatility": Bins(count=3, low=0.7, high=1.3),
        "relative_volatility": Bins(count=3, low=-0.9, high=0.6),
        "volume_surprise": Bins(count=3, low=-0.5, high=0.5),
    }
    bins = {name: known.get(name, Bins(count=3, low=-1.5, high=1.5)) for name in names}
    bins |= {name: whole(2) for name in names if name.startswith("alive") or name == "regime"}
    unused = ["price_move", "moneyness", "holding", "option_delta"]
    unused += [
        f"{prefix}{k}" for prefix, first in (("pc", 2), ("indicator", 4)) for k in range(first, len(names))
    ]
    if any(leg.barrier or leg.digital for leg in getattr(task.config, "legs", ())):
        bins["moneyness"] = Bins(count=9, low=-2, high=2)  # their delta does not tell where the price is
        unused.remove("moneyness")
    return bins | {name: bins[name].model_copy(update={"count": 1}) for name in unused if name in bins}
