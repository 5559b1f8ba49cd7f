"""The example scripts, on the raw files, against the GARP reading "Machine-Learning Methods"."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from qdesk.unsupervised import score_clusters


@pytest.fixture
def run(data, monkeypatch):
    def run(script, file):
        monkeypatch.setattr("sys.argv", [script, str(data / file)])
        return runpy.run_path(str(Path(__file__).parents[2] / "scripts" / script))

    return run


def test_treasury_pca(run):
    curve = run("treasury_pca.py", "FRB_H15.csv")["curve"]
    assert curve.explained_variance_ratio_ == pytest.approx([0.7328, 0.2473, 0.0176], abs=2e-4)
    level = [0.410, 0.415, 0.420, 0.424, 0.405, 0.310, 0.209]
    assert list(curve.loadings_["level"]) == pytest.approx(level, abs=1e-3)
    assert curve.loadings_.loc["1M", "twist"] < 0 < curve.loadings_.loc["20Y", "twist"]


def test_boom_and_bust(run):
    script = run("boom_and_bust.py", "F-F_Research_Data_Factors.CSV")
    centres = script["years"].groupby(script["regimes"]).mean().to_numpy()
    assert centres == pytest.approx(np.array([[-7.711, 3.514], [25.429, 3.164]]), abs=5e-4)
    inertia = score_clusters(script["years"], 5)["inertia"]
    assert list(inertia) == pytest.approx([38104, 13062, 7893, 4641, 3482], abs=0.5)
