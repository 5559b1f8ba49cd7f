"""Every preset's rewards, pinned. To record them again: pytest tests/golden --qdesk-update-golden"""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from qdesk.envs import SingleEnv
from qdesk.experiments import read_config
from qdesk.experiments.golden import check
from qdesk.experiments.presets import PRESETS
from qdesk.experiments.runs.problem import pose


def invented_prices(path):
    """From NumPy's frozen legacy generator, so that they are the same on any release."""
    rng, days = np.random.RandomState(0), 900
    volatility = 0.01 * (1.5 + np.sin(np.arange(days) / 40))
    close = 80 * np.exp((volatility * rng.standard_normal(days)).cumsum())
    volume = (2e6 * np.exp(0.3 * rng.standard_normal(days))).round()
    dates = pd.bdate_range("2015-01-05", periods=days, name="date")
    pd.DataFrame({"close": close.round(2), "volume": volume}, dates).to_csv(path)
    return path


@pytest.mark.parametrize("name", PRESETS)
def test_preset(name, golden_rewards, tmp_path, write_book, write_surface):
    config = read_config(name)
    if name == "book-history":
        config = read_config(name, {"data.file": write_book(tmp_path, minutes=3), "features": False})
        env = SingleEnv(pose(config).task())
    elif name == "hedging-surface":
        config = read_config(name, {"data.file": write_surface(tmp_path / "surface.csv"), "agent": "td"})
        env = SingleEnv(pose(config).task())
    elif config.data:
        config = read_config(name, {"data.file": invented_prices(tmp_path / "prices.csv")})
        env = SingleEnv(pose(config).task())
    else:
        env = gym.make(**config.env)
    golden_rewards(env, f"{name}.json")
    if name not in ("book-history", "hedging-surface"):  # a golden file holds no events or surfaces
        assert check(Path(__file__).with_name(f"{name}.json")) is None
