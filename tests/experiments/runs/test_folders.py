"""A run folder survives stops, faults and damage."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from qdesk.experiments import load
from qdesk.experiments.runs.training import claimed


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
    assert status == 2 and "No space left" in printed and not list(folder.glob("*.partial"))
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
        (folder / name).write_text(json.dumps(json.loads(content) | {"version": 2}))
        with pytest.raises(ValueError, match="newer"):
            load(folder)
