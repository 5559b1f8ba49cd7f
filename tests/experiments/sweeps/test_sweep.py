import csv
import json
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest

from qdesk.experiments import evaluate, load, read_config, sweep, train
from qdesk.experiments.cli import main
from qdesk.experiments.jobs import runner
from qdesk.experiments.jobs.job import attempt
from qdesk.experiments.sweeps.description import describe
from qdesk.experiments.sweeps.plan import Plan

SMALL = {"episodes": 500, "agent.timesteps": 4000, "agent.rounds": 2, "env.steps": 4}
SET = "[set]\n" + "".join(f'"{key}" = {value}\n' for key, value in SMALL.items())
PACES = '"env.action_levels" = [[0, 0.1], [1, 2, 3], "=1+1"]'


def write(folder, grid, top='preset = "liquidation"\nseeds = [0, 1]'):
    (folder / "sweep.toml").write_text(f"{top}\n{SET}[grid]\n{grid}")
    return folder / "sweep.toml"


def write_prices(path, seed):
    days = np.busday_offset("2020-01-01", np.arange(600))
    closes = 100 * np.exp(np.random.default_rng(seed).normal(0, 0.01, 600).cumsum())
    path.write_text("date,close\n" + "\n".join(map("{},{}".format, days, closes)))


@pytest.fixture
def ran(monkeypatch):
    """Runs trials in this process, and lists them."""
    seen = []

    def here(trials, files, workers):
        seen.extend(trials)
        return ((trial.key, attempt(trial, files, workers.modules)) for trial in trials)

    monkeypatch.setattr(runner, "locally", here)
    return seen


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return folder, sweep(write(folder, PACES), folder / "out", workers=2)


def test_the_winner_is_best_on_validation_and_alone_meets_test(swept):
    folder, result = swept
    direct = [
        train(read_config("liquidation", SMALL | {"env.action_levels": [1, 2, 3], "seed": seed}))
        for seed in (0, 1)
    ]
    validation, test = (
        [evaluate(run, span=span)["policies"]["agent"]["objective"] for run in direct]
        for span in ("validation", "test")
    )
    assert result["winner"]["values"] == {"env.action_levels": [1, 2, 3]}
    assert result["winner"]["validation"] == fmean(validation) < result["settings"][1]["validation"]
    agent = result["test"]["policies"]["agent"]
    assert (agent["objective"], agent["objective_sd"]) == (fmean(test), stdev(test))
    runs = [load(folder / "out" / name) for name in result["winner"]["runs"]]
    assert [run.metrics["policies"]["agent"]["objective"] for run in runs] == test
    assert {path.parent for path in folder.rglob("metrics.json")} == {run.folder for run in runs}


def test_a_failed_trial_is_listed_and_its_text_stays_text(swept):
    folder, result = swept
    with (folder / "out/trials.csv").open() as file:
        failed = [row for row in csv.DictReader(file) if row["error"]]
    assert [row["env.action_levels"] for row in failed] == ["'=1+1"] * 2
    assert 'env.action_levels="=1+1" with seed 1 failed: action_levels' in describe(result)
    assert "different problems" not in describe(result)


@pytest.mark.parametrize("deaths", [1, 3])
def test_a_killed_worker_is_replaced_until_a_trial_has_killed_three(swept, tmp_path, deaths):
    spared, killed = set(multiprocessing.active_children()), set()
    with ThreadPoolExecutor(1) as background:
        running = background.submit(sweep, write(tmp_path, PACES), tmp_path / "out", workers=1)
        while len(killed) < deaths and not running.done():
            for child in set(multiprocessing.active_children()) - spared - killed:
                os.kill(child.pid, signal.SIGKILL)
                killed.add(child)
            time.sleep(0.01)
        result = running.result()
    assert len(killed) == deaths
    if deaths == 1:
        assert result == swept[1]
    else:
        assert "died 3 times" in result["trials"][0]["error"]
        assert result["settings"] == swept[1]["settings"][:1]


def test_running_again_trains_only_what_is_new_or_damaged(swept, tmp_path, ran):
    out, first = shutil.copytree(swept[0] / "out", tmp_path / "out"), swept[1]
    damaged = first["trials"][0]["trial"]
    (out / "trials" / damaged / "agent.npz").write_bytes(b"")
    (out / "winner/seed-0/report.html").write_text("kept")
    assert sweep(write(tmp_path, PACES), out) == first | {"skipped": 3}
    assert [trial.key for trial in ran] == [damaged, *(row["trial"] for row in first["trials"][4:])]
    assert (out / "winner/seed-0/report.html").exists()

    changed = write(tmp_path, '"env.action_levels" = [[1, 2, 4]]', 'preset = "liquidation"\nseeds = [0]')
    assert sweep(changed, out)["skipped"] == 0
    assert [load(run).config.env["action_levels"] for run in (out / "winner").iterdir()] == [[1, 2, 4]]


def test_a_new_winner_spares_the_users_files(swept, tmp_path, ran):
    out = shutil.copytree(swept[0] / "out", tmp_path / "out")
    theirs = [
        out / "winner" / name for name in ("seed-0/notes.txt", "seed-1/report.html", "seed-ideas/a.txt")
    ]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    sweep(write(tmp_path, '"env.action_levels" = [[1, 2, 4]]', 'preset = "liquidation"\nseeds = [0]'), out)
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert load(out / "winner/seed-0").config.env["action_levels"] == [1, 2, 4]
    assert list((out / "winner/seed-1").iterdir()) == [theirs[1]]


def test_a_table_that_the_user_edited_or_a_winner_they_retrained_is_refused(swept, tmp_path, ran):
    out = shutil.copytree(swept[0] / "out", tmp_path / "out")
    (out / "trials.csv").write_text("annotated")
    with pytest.raises(ValueError, match=r"trials\.csv has changed"):
        sweep(write(tmp_path, PACES), out)
    (out / "trials.csv").unlink()
    train(read_config("liquidation", SMALL), out / "winner/seed-1", overwrite=True)
    with pytest.raises(ValueError, match="seed-1 no longer holds"):
        sweep(write(tmp_path, PACES), out)
    assert not ran


def test_a_sweep_that_fails_leaves_the_earlier_result(swept, tmp_path, ran, snapshot):
    out = shutil.copytree(swept[0] / "out", tmp_path / "out")
    before = snapshot(out)
    with pytest.raises(ValueError, match="no setting finished"):
        sweep(write(tmp_path, '"env.action_levels" = ["none"]'), out)
    assert snapshot(out) == before


def test_data_travels_as_bytes_and_new_data_means_new_trials(tmp_path, ran):
    prices = tmp_path / "prices.csv"
    (tmp_path / "base.toml").write_text('preset = "hedging-history"\nagent = "td"\nfeatures = false')
    file = write(tmp_path, 'data.file = ["prices.csv", "absent.csv"]', 'config = "base.toml"\nseeds = [0]')
    write_prices(prices, 0)
    first, plan = sweep(file, tmp_path / "out"), Plan(file)
    assert "absent.csv is not a file" in first["trials"][1]["error"]
    assert load(tmp_path / "out/winner/seed-0").config.data.file == str(prices)
    assert sweep(file, tmp_path / "out")["skipped"] == 1
    prices.unlink()
    remote = plan.points[0].trials[0].run(plan.files)
    assert remote.validation["policies"]["agent"]["objective"] == first["winner"]["validation"]
    write_prices(prices, 1)
    assert sweep(file, tmp_path / "out")["test"] != first["test"]
    prices.write_text("no prices here")
    with pytest.raises(ValueError, match=f"no setting finished.*{re.escape(str(prices))}"):
        sweep(file, tmp_path / "out")


@pytest.mark.parametrize(("pick", "winner"), [("mean", 0), ("std", 1e-4)])
def test_a_grid_over_the_objective_is_picked_on_the_named_measure(tmp_path, ran, pick, winner):
    file = write(tmp_path, "env.risk_aversion = [0, 1e-4]", f'preset = "liquidation"\npick = "{pick}"')
    assert sweep(file, tmp_path / "out")["winner"]["values"] == {"env.risk_aversion": winner}


def test_a_grid_over_problems_gets_a_warning(tmp_path, ran):
    result = sweep(write(tmp_path, "env.half_spread = [0.1, 0.2]"), tmp_path / "out")
    assert "different problems" in describe(result)


@pytest.mark.parametrize(
    ("grid", "top", "message"),
    [
        ("".join(f"env.a{k} = [1, 2, 3]\n" for k in range(40)), "", "limit of 10,000 trials"),
        ("env.risk_aversion = [0, 1]", "", "changes the objective"),
        ("env.days = 5", "", "grid.env.days must be a list"),
        ("env.steps = [5]", "", "in both"),
        ("seed = [1, 2]", "", "give seeds as"),
        ("td.round = [1]", "", "did you mean 'rounds'"),
        ("", "seeds = [1, 1]", "same seed twice"),
        ("", 'config = "a.toml"', "either preset or config"),
        ("", 'pick = "test"', "pick: input should be"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_before_anything_is_written(tmp_path, grid, top, message):
    with pytest.raises(ValueError, match=message):
        sweep(write(tmp_path, grid, f'preset = "liquidation"\n{top}'), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_bad_folder_or_option_is_refused(tmp_path, monkeypatch):
    file = write(tmp_path, "")
    (tmp_path / "winner").mkdir()
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    with pytest.raises(ValueError, match="would replace"):
        sweep(file, tmp_path)
    with pytest.raises(ValueError, match="at least 1"):
        sweep(file, tmp_path / "out", workers=0)
    with pytest.raises(ValueError, match="needs Ray"):
        sweep(file, tmp_path / "out", ray="auto")


def test_the_documented_sweep(tmp_path, monkeypatch, capsys, ran):
    manual = (Path(__file__).parents[3] / "docs" / "sweeps.md").read_text("utf-8")
    file, commands = (re.findall(f"```{kind}\n(.*?)```", manual, re.S)[0] for kind in ("toml", "sh"))
    monkeypatch.chdir(tmp_path)
    Path("schemes.toml").write_text(re.sub(r"\[set\]\n.*\n", SET, file))
    assert [main(shlex.split(line)[1:]) for line in commands.splitlines()] == [0, 0]
    assert "Winner: env.action_scheme=" in capsys.readouterr().out
    assert main(["sweep", "schemes.toml", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["skipped"] == len(ran) == 4
    assert all(f"`{key}`" in manual for key in result)
