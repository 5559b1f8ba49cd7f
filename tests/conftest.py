import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# The tests already run on every core. Those of sharing cores set their own number.
os.environ["QDESK_CORES"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-docs", action="store_true", help="rewrite the output that the docs show")


@pytest.fixture(scope="session")
def data():
    """The folder of real market files, named by QDESK_DATA."""
    if not os.environ.get("QDESK_DATA"):
        pytest.skip("QDESK_DATA is not set")
    return Path(os.environ["QDESK_DATA"]).resolve()


@pytest.fixture(scope="session")
def write_book():
    """Writes days of an invented stock in Lean's layout. Its price moves when a best queue runs out, so the
    imbalance foretells the move. The frozen legacy generator gives the same days on any release of NumPy."""

    def write(folder, dates=("20240304", "20240305", "20240306"), minutes=15, seed=0):
        rng = np.random.RandomState(seed)
        folder.mkdir(parents=True, exist_ok=True)
        for date in dates:
            quotes = []
            trades = []
            bid = 200_000
            lots = [10, 10]
            for time in range(36_000_000, 36_000_000 + 60_000 * minutes + 1, 250):
                side = rng.randint(2)
                change = rng.choice([-2, -1, 1, 2])
                if change < 0 and rng.rand() < 0.08:
                    trades.append(f"{time},{bid + 100 * side},{-100 * change},Q,1,0")
                lots[side] = min(lots[side] + change, 30)
                if lots[side] <= 0:
                    bid += 100 if side else -100
                    lots = list(rng.randint(8, 25, 2))
                quotes.append(f"{time},{bid},{100 * lots[0]},0,0,Q,1,0")
                quotes.append(f"{time},0,0,{bid + 100},{100 * lots[1]},Q,1,0")
            (folder / f"{date}_quote.csv").write_text("\n".join(quotes))
            (folder / f"{date}_trade.csv").write_text("\n".join(trades))
        return folder

    return write


@pytest.fixture(scope="session")
def write_surface():
    """Writes an invented five-factor surface whose level rises as the index falls, the same on any NumPy."""

    def write(path, days=600, seed=0, start="2015-01-05"):
        rng = np.random.RandomState(seed)
        shocks = rng.standard_normal((3, days))
        fear = np.zeros(days)
        for day in range(1, days):
            fear[day] = 0.97 * fear[day - 1] - 0.008 * shocks[0, day] + 0.003 * shocks[1, day]
        index = 2000 * np.exp((0.011 * shocks[0]).cumsum())
        dates = np.busday_offset(start, np.arange(days))
        lines = ["date,beta_1,beta_2,beta_3,beta_4,beta_5,spx"]
        for date, level, skew, price in zip(dates, fear, 0.2 + 0.01 * shocks[2], index, strict=True):
            lines.append(f"{date},{0.2 + level / 2:.5f},{level:.5f},{skew:.5f},0.005,-0.02,{price:.2f}")
        path.write_text("\n".join(lines))
        return path

    return write


@pytest.fixture
def brief_tuning(monkeypatch):
    """Small samples behind baselines and checkpoints, for tests of the wiring and not of the scores."""
    for name in (
        "experiments.runs.problem.TUNING_STEPS",
        "agents.model_free.TUNING_STEPS",
        "agents.agent.TRAINING_STEPS",
        "agents.agent.VALIDATION_STEPS",
        "agents.pathwise.learner.TUNING_STEPS",
        "agents.pathwise.learner.JUDGING_STEPS",
        "agents.pathwise.learner.VALIDATION_STEPS",
        "agents.pathwise.start.COPIED_STEPS",
    ):
        monkeypatch.setattr(f"qdesk.{name}", 10_000)
