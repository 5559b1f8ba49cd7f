"""A run folder survives stops, faults and damage."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import Agent
from qdesk.experiments import load, read_config, train
from qdesk.experiments.runs.folder import write_report
from qdesk.storage.atomic import claimed

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_tabular_run_resumes_to_the_same_end(stop, tmp_path, qdesk):
    arguments = [
        "train",
        "liquidation",
        "--set",
        "td.timesteps=6000000",
        "--set",
        "td.rounds=15",
        "--set",
        "episodes=500",
    ]
    restore = "import signal, sys; signal.signal(2, signal.default_int_handler)\n"
    restore += "from qdesk.experiments.cli import main; sys.exit(main())"
    process = subprocess.Popen(
        [sys.executable, "-c", restore, *arguments, "--out", tmp_path / "a"], stderr=subprocess.PIPE
    )
    checkpoints = set()
    while len(checkpoints) < 3 and process.poll() is None:
        checkpoints |= {path.stat().st_mtime_ns for path in tmp_path.glob("a/checkpoint.npz")}
        time.sleep(0.005)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1] and not (tmp_path / "a/agent.npz").exists()
    assert "--resume" in qdesk("evaluate", tmp_path / "a")[1]
    assert "another 'seed'" in qdesk(*arguments, "--seed", 1, "--out", tmp_path / "a", "--resume")[1]
    assert qdesk("train", tmp_path / "a", "--resume")[0] == qdesk(*arguments, "--out", tmp_path / "b")[0] == 0
    resumed, whole = load(tmp_path / "a"), load(tmp_path / "b")
    assert resumed.metrics == whole.metrics and resumed.agent.q_values().equals(whole.agent.q_values())


def test_a_run_is_never_overwritten_unasked_or_by_a_failed_one(hedging, tmp_path, monkeypatch, qdesk, flags):
    folder = shutil.copytree(hedging, tmp_path / "run")
    command = ["train", "liquidation", *flags, "--out", folder]
    assert "already holds a run" in qdesk(*command)[1]
    assert qdesk(*command, "--overwrite", "--set", "td.bins.nothing=3")[0] == 2
    with claimed(folder):
        assert "another process" in qdesk(*command, "--overwrite")[1]

    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        status, printed = qdesk(*command, "--overwrite")
    assert status == 2 and "No space left" in printed and not list(folder.glob("*partial"))
    assert load(folder).metrics == load(hedging).metrics
    assert qdesk(*command, "--overwrite")[0] == 0 and load(folder).metrics["env"] == "qdesk/Liquidation-v0"


@pytest.mark.parametrize("name", ["run.json", "agent.npz", "metrics.json", "history.parquet"])
def test_a_damaged_or_newer_file_is_refused_by_name(name, history, tmp_path):
    folder, rng = shutil.copytree(history.folder, tmp_path / "run"), np.random.default_rng(0)
    content = (folder / name).read_bytes()
    damaged = [b"", b"[]", content[: len(content) // 2], content.replace(b"1", b"2")]
    damaged += [
        content[:at] + rng.bytes(64) + content[at + 64 :] for at in rng.integers(len(content) - 64, size=10)
    ]
    for each in damaged:
        (folder / name).write_bytes(each)
        with pytest.raises(ValueError, match=name):
            load(folder)
    if name.endswith("json"):
        (folder / name).write_text(json.dumps(json.loads(content) | {"version": 99}))
        with pytest.raises(ValueError, match="newer"):
            load(folder)


def blank_arrays(path):
    """Zero a saved table's policy, or all that it has learned where no policy is stored."""
    with np.load(path) as saved:
        arrays = dict(saved)
    for name in ["policy"] if "policy" in arrays else arrays.keys() - {"header"}:
        arrays[name].fill(0)
    np.savez(path, **arrays)


def test_training_spares_its_input_and_the_users_report(tmp_path, qdesk, flags, write_prices, snapshot):
    prices = tmp_path / "history.parquet"
    pd.read_csv(write_prices(tmp_path / "prices.csv"), parse_dates=["Date"]).to_parquet(prices)
    (tmp_path / "report.html").write_text("mine")
    before = snapshot(tmp_path)
    command = ["train", "hedging-history", *flags, "--out", tmp_path, "--overwrite", "--data"]
    status, printed = qdesk(*command, prices)
    assert status == 2 and "history.parquet is an input" in printed
    assert "history.parquet is not a file that qdesk wrote" in qdesk(*command, tmp_path / "prices.csv")[1]
    assert snapshot(tmp_path) == before

    for _ in range(2):  # a simulated run needs neither name
        assert qdesk("train", "liquidation", *flags, "--out", tmp_path, "--overwrite")[0] == 0
    assert "report.html is not a file that qdesk wrote" in qdesk("report", tmp_path)[1]
    assert snapshot(tmp_path).items() >= before.items()


def test_a_runs_own_history_is_not_replaced_while_it_is_the_input(history, tmp_path, qdesk, snapshot):
    folder = shutil.copytree(history.folder, tmp_path / "run")
    own = folder / "history.parquet"
    assert (
        "is an input" in qdesk("train", "hedging-history", "--data", own, "--out", folder, "--overwrite")[1]
    )
    assert snapshot(folder) == snapshot(history.folder)


@pytest.mark.parametrize("name", ["run.json", "agent.npz", "checkpoint.npz", "metrics.json"])
def test_overwrite_spares_a_file_that_only_has_a_runs_name(name, tmp_path, quick, snapshot):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match=f"{name} is not a file that qdesk wrote"):
        train(read_config("liquidation", quick), tmp_path, overwrite=True)
    assert snapshot(tmp_path) == {Path(name): b"{}"}


def test_a_report_replaces_only_its_own_unchanged_page(hedging, tmp_path, quick):
    folder = shutil.copytree(hedging, tmp_path / "run")
    write_report(folder, b"first")
    page = write_report(folder, b"second")
    assert page.read_bytes() == b"second"
    page.write_bytes(b"annotated")
    with pytest.raises(ValueError, match="has changed since qdesk wrote it"):
        write_report(folder, b"third")
    page.write_bytes(b"second")
    train(read_config("liquidation", quick), folder, overwrite=True)
    assert not page.exists()


@pytest.mark.parametrize("saves", [1, 2])
def test_an_overwrite_that_stops_midway_leaves_the_old_run_and_resumes(
    saves, history, tmp_path, monkeypatch, qdesk, flags, quick, snapshot
):
    folder = shutil.copytree(history.folder, tmp_path / "run")
    allowed, save = iter(range(saves)), Agent.save

    def interrupted(agent, path):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        save(agent, path)

    with monkeypatch.context() as patch:
        patch.setattr(Agent, "save", interrupted)
        assert qdesk("train", "liquidation", *flags, "--out", folder, "--overwrite")[0] == 130
    assert snapshot(folder) == snapshot(history.folder)
    assert load(folder).metrics == history.metrics

    assert qdesk("train", folder, "--resume")[0] == 0
    assert load(folder).metrics == train(read_config("liquidation", quick), tmp_path / "whole").metrics
    assert snapshot(folder).keys() == snapshot(tmp_path / "whole").keys()
    assert not (folder / ".qdesk-next").exists()


@pytest.fixture(scope="module")
def sibling(tmp_path_factory, quick):
    """The run `hedging`, but for its costs."""
    changed = {"env.steps": 5, "agent.timesteps": 2_000_000, "env.cost_rate": 0.002}
    return train(read_config("hedging", quick | changed), tmp_path_factory.mktemp("sibling")).folder


@pytest.mark.parametrize("name", ["agent.npz", "metrics.json", "run.json"])
def test_another_runs_file_is_refused(name, hedging, sibling, tmp_path, qdesk):
    folder = shutil.copytree(hedging, tmp_path / "run")
    shutil.copy(sibling / name, folder)
    for command in (["evaluate", folder], ["train", folder, "--resume"]):
        status, printed = qdesk(*command)
        assert status == 2 and f"{name} is damaged, was edited, or belongs to another run" in printed


def test_a_foreign_checkpoint_or_a_lost_manifest_is_refused(hedging, sibling, tmp_path, qdesk):
    folder = shutil.copytree(hedging, tmp_path / "run")
    (folder / "agent.npz").unlink()
    shutil.copy(sibling / "agent.npz", folder / "checkpoint.npz")
    assert "checkpoint.npz is damaged, was edited" in qdesk("train", folder, "--resume")[1]
    (folder / "qdesk-files.json").unlink()
    with pytest.raises(ValueError, match=r"qdesk-files\.json is missing"):
        load(folder)


@pytest.mark.parametrize("name", ["new", "runs/td", "runs/mc"])
def test_an_edited_policy_is_refused(name, hedging, tmp_path):
    folder = shutil.copytree(hedging if name == "new" else RELEASED / name, tmp_path / "run")
    blank_arrays(folder / "agent.npz")
    with pytest.raises(ValueError, match=r"edited|damaged"):
        load(folder)


@pytest.mark.parametrize(
    ("run", "other", "name"),
    [
        ("td", "dqn", "agent.npz"),
        ("td", "dqn", "metrics.json"),
        ("td", "history", "metrics.json"),
        ("td", "../sweep/winner/seed-0", "agent.npz"),
        ("td", "../sweep/winner/seed-0", "metrics.json"),
    ],
)
def test_another_runs_file_is_refused_in_a_version_1_folder(run, other, name, tmp_path):
    folder = shutil.copytree(RELEASED / "runs" / run, tmp_path / "run")
    shutil.copy(RELEASED / "runs" / other / name, folder)
    with pytest.raises(ValueError, match="belongs to another run"):
        load(folder)


def test_a_version_1_folder_can_be_overwritten(tmp_path, quick):
    folder = shutil.copytree(RELEASED / "runs/history", tmp_path / "run")
    (folder / "report.html").write_text("<title>run · qdesk report</title>", "utf-8")
    train(read_config("liquidation", quick), folder, overwrite=True)
    assert load(folder).metrics["env"] == "qdesk/Liquidation-v0"
    assert not (folder / "history.parquet").exists() and not (folder / "report.html").exists()
