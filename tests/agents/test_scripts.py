"""The plain training scripts run, briefly."""

import runpy
from pathlib import Path

import pytest

from qdesk.agents import Agent

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize(
    "name, options, shown",
    [
        ("train_tabular.py", ["--agent", "mc"], "of the gap"),
        ("train_dqn.py", ["--rounds", "1"], "signal +2: "),
    ],
)
def test_a_script_trains_scores_and_saves(name, options, shown, tmp_path, monkeypatch, capsys):
    out = tmp_path / "agent.npz"
    monkeypatch.setattr("sys.argv", [name, *options, "--timesteps=20000", "--episodes=500", f"--out={out}"])
    runpy.run_path(str(SCRIPTS / name), run_name="__main__")
    printed = capsys.readouterr().out
    assert shown in printed and "optimal" in printed
    assert Agent.load(out).finished
