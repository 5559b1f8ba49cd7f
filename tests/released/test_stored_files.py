"""What a release stored opens whole, and gives the answers that the release gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import Agent
from qdesk.experiments import evaluate, load, report, sweep
from qdesk.experiments.cli import main
from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FittedFeatures
from qdesk.experiments.golden import check
from qdesk.unsupervised import MarketState

STORED = Path(__file__).with_name("0.1.0")
ANSWERS = json.loads((STORED / "answers.json").read_text())


def copied(name, tmp_path):
    return Path(shutil.copytree(STORED / name, tmp_path / Path(name).name))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_run_sees_does_and_pays_what_it_did(name):
    run = load(STORED / "runs" / name)
    answers = ANSWERS[name]
    envs = run.make_vec(len(answers["costs"]))
    obs, info = envs.reset(seed=0)
    for seen, taken in zip(answers["observations"], answers["actions"], strict=True):
        np.testing.assert_allclose(obs, seen, rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(run.agent.predict(np.float32(seen))[0], taken, atol=1e-5)
        obs, *_, info = envs.step(np.array(taken))
    np.testing.assert_allclose(info["cost"], answers["costs"], rtol=1e-7)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_run_keeps_its_metrics_and_its_curve(name):
    run = load(STORED / "runs" / name)
    stored = json.loads((STORED / "runs" / name / "metrics.json").read_text())["policies"]["agent"]
    assert run.metrics["policies"]["agent"]["objective"] == stored["objective"]
    assert evaluate(run)["policies"]["agent"]["mean"] == pytest.approx(stored["mean"], rel=1e-3)
    assert list(run.agent.curve.index) == [0, 1, 2]


@pytest.mark.parametrize("name", ["td", "sessions"])
def test_a_run_gets_a_report(name, tmp_path):
    assert "Learning curve" in report(copied(f"runs/{name}", tmp_path)).read_text("utf-8")


@pytest.mark.parametrize("name", ["td", "fitted-q"])
def test_a_checkpoint_resumes(name, tmp_path):
    folder = copied(f"checkpoints/{name}", tmp_path)
    begun = Agent.load(folder / "checkpoint.npz").curve
    assert main(["train", str(folder), "--resume"]) == 0
    curve = load(folder).agent.curve
    assert list(curve.index) == [0, 1, 2]
    pd.testing.assert_frame_equal(curve.loc[:1, begun.columns], begun)
    uninterrupted = load(STORED / "runs" / name).agent.curve
    assert curve["validation"][2] == pytest.approx(uninterrupted["validation"][2], rel=0.02)


def test_fitted_features_give_the_stored_table():
    fitted = FittedFeatures.from_dict(json.loads((STORED / "features" / "features.json").read_text()))
    table = fitted.transform(load_dataset(DataConfig(file=str(STORED / "daily.csv"))))
    stored = pd.read_csv(STORED / "features" / "features.csv")
    assert list(table) == ["pc1", "pc2", "pc3", "regime", "anomaly"]
    np.testing.assert_allclose(table, stored[list(table)], atol=1e-9)


def test_a_market_state_gives_the_stored_table():
    stored = pd.read_csv(STORED / "state.csv")
    state = MarketState.load(STORED / "state.json").transform(stored)
    np.testing.assert_allclose(state, stored[["pc1", "pc2", "regime", "anomaly"]], atol=1e-9)


def test_a_sweep_opens_and_goes_on(tmp_path):
    folder = copied("sweep", tmp_path)
    stored = json.loads((folder / "sweep.json").read_text())
    for trial in stored["trials"]:
        again = evaluate(load(folder / "trials" / trial["trial"]), span="validation")
        assert again["policies"]["agent"]["objective"] == pytest.approx(trial["validation_objective"])
    winner = load(folder / stored["winner"]["runs"][0]).metrics["policies"]["agent"]
    assert winner["objective"] == stored["test"]["policies"]["agent"]["objective"]

    result = sweep(STORED / "sweep.toml", folder, workers=1)
    assert [trial["values"] for trial in result["trials"]] == [trial["values"] for trial in stored["trials"]]
    assert all((folder / "trials" / trial["trial"] / "agent.npz").exists() for trial in stored["trials"])


@pytest.mark.parametrize("path", sorted((STORED / "golden").iterdir()), ids=lambda path: path.stem)
def test_a_golden_file_still_checks(path):
    assert check(path) is None
