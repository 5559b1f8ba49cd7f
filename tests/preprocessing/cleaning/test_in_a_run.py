"""A crash reaches the risk that a run reports."""

import numpy as np
import pandas as pd

from qdesk.experiments.cli import main


def test_a_fall_of_a_third_stays_in_every_episode_and_in_the_tail(tmp_path, capsys):
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.02, 900).cumsum())
    close[830:] *= 0.65
    volume = np.where(np.arange(900) == 830, 1e7, 1e6)
    days = pd.bdate_range("2020-01-01", periods=900, name="date")
    file = tmp_path / "crash.csv"
    pd.DataFrame({"close": close.round(4), "volume": volume}, days).to_csv(file)

    files = ["--data", str(file), "--out", str(tmp_path / "run")]
    assert main(["train", "hedging-history", *files, "--set", "agent.timesteps=2000"]) == 0
    printed = capsys.readouterr().out
    (delta,) = (line.split() for line in printed.splitlines() if line.startswith("delta "))
    assert "130 episodes" in printed  # every window of 21 among the last 150 rows
    assert "12.41" in delta  # its CVaR95 with no cleaning at all; without the crash it is 1.47
    assert "2023-03-08 (-34.8%)" in printed
