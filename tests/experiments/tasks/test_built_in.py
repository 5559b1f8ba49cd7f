import json

import gymnasium as gym
import numpy as np
import pytest

from qdesk.envs.markets import Paths
from qdesk.experiments import load, report
from qdesk.experiments.golden import check, record


@pytest.mark.parametrize("cap, over", [(0.001, 145), (1, 0)])
def test_a_cap_that_the_order_cannot_meet_is_counted(qdesk, flags, write_prices, tmp_path, cap, over):
    """The order is 5% of a day's volume, and has five days. The test span's 150 rows hold 145 of them."""
    prices = write_prices(tmp_path / "prices.csv")
    settings = ["--set", f"env.participation_cap={cap}", "--set", "features=false", "--agent", "td", *flags]
    status, said = qdesk(
        "train", "liquidation-history", "--data", prices, "--out", tmp_path / "run", *settings
    )
    assert status == 0 and "over cap" in said
    assert {row["over_cap"] for row in load(tmp_path / "run").metrics["policies"].values()} == {over}
    warning = "within the participation cap on this many of 145 episodes: agent 145"
    assert (warning in said) == bool(over)
    if over:
        assert warning in report(tmp_path / "run").read_text("utf-8")


def test_a_golden_file_that_was_marked_at_the_assumed_volatility_still_checks(tmp_path):
    prices = 100 * np.exp(np.random.default_rng(0).normal(0, 0.05, (8, 21)).cumsum(axis=1))
    with pytest.raises(ValueError, match="say what to mark options at"):
        gym.make("qdesk/Hedging-v0", market=Paths(prices))
    file = tmp_path / "golden.json"
    record(gym.make("qdesk/Hedging-v0", market=Paths(prices), volatility=0.2), episodes=8).write(file)
    stored = json.loads(file.read_text())
    del stored["env"]["volatility"]
    file.write_text(json.dumps(stored))
    assert check(file) is None
