import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import read_config
from qdesk.experiments.runs.problem import pose


@pytest.fixture
def session_stamps():
    def stamps(*stretches, minutes=5, days=40, first="2023-02-06", week="B"):
        """Each stretch gives its first stamp and the time that stamps stop short of, in hours."""
        dates = pd.date_range(first, periods=days, freq=week).to_numpy()
        parts = [np.arange(round(60 * start), round(60 * stop), minutes) for start, stop in stretches]
        return pd.DatetimeIndex((dates[:, None] + np.concatenate(parts).astype("m8[m]")).ravel())

    return stamps


@pytest.fixture
def price_file(tmp_path):
    def write(times, deviation=1e-3, volume=1000, name="prices", level=100, drift=0.0, **factors):
        close = level * np.exp(np.random.default_rng(1).normal(drift, deviation, len(times)).cumsum())
        others = {column: close * factor for column, factor in factors.items()}
        path = tmp_path / f"{name}.csv"
        pd.DataFrame({"close": close, "volume": volume, **others}, times.rename("date")).to_csv(path)
        return path

    return write


@pytest.fixture
def posed(monkeypatch):
    """A preset's problem on a file, with no baselines tuned."""
    monkeypatch.setattr("qdesk.experiments.runs.problem.tune_baselines", lambda episodes: {})

    def make(task, file, settings=None):
        chosen = {"data.file": file, "features": False} | (settings or {})
        return pose(read_config(f"{task}-history", chosen))

    return make
