import json
import subprocess
import sys

import pytest

from qdesk.experiments.cli import main

OWN_AGENT = """
from qdesk.agents import FittedQ

class Mine(FittedQ):
    kind = "mine"

    def __init__(self, **settings):
        super().__init__(**{"timesteps": 3000, "rounds": 1} | settings)
"""
SWEEP = """
preset = "liquidation"
seeds = [0]
set = { agent = "mine", episodes = 500, "env.steps" = 3, "env.action_type" = "continuous" }
"""


def command(folder, *arguments):
    """qdesk in a process of its own, which like the installed script starts with no folder on its path."""
    line = [sys.executable, "-P", "-m", "qdesk.experiments", *arguments]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "arguments",
    [
        "train hedging --seed 0 --seed 0",
        "evaluate run --episodes 10 --episodes 20",
        "act run --position 0 --prices 100 --prices 101",
        "golden record g.json --env a --env b",
        "sweep s.toml --out a --out b",
    ],
)
def test_a_repeated_option_is_refused(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert "may be given only once" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train hedging-history --data a.csv --set data.file=b.csv", "data.file is given twice"),
        ("features a.csv --set data.file=b.csv", "takes its price file as an argument"),
        ("act run --position 0 --observe cost=1 --observe cost=2", "twice"),
        ("presets --import no_such_module", "cannot import no_such_module"),
        ("--import absent.py presets", "no such file"),
        ("presets --import .relative", "dotted name"),
        ("presets --import json.py", "another module is called 'json'"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(arguments, message, qdesk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "json.py").touch()
    status, printed = qdesk(*arguments.split())
    assert status == 2 and message in printed


def test_help_imports_nothing_heavy():
    code = "import sys; from qdesk.experiments.cli import main; main(['presets']); "
    code += "assert not {'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_users_agent_reaches_workers_and_is_asked_for_by_name(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/own.py").write_text(OWN_AGENT)
    (tmp_path / "sweep.toml").write_text(SWEEP)
    swept = command(tmp_path, "sweep", "sweep.toml", "--out", "out", "--import", "code/own.py")
    assert swept.returncode == 0, swept.stderr

    evaluate = ["evaluate", "../out/winner/seed-0", "--policy", "agent", "--json"]
    refused = command(tmp_path / "code", *evaluate)
    assert refused.returncode == 2
    assert "'mine'" in refused.stderr and "--import MODULE" in refused.stderr
    assert "damaged" not in refused.stderr
    assert json.loads(command(tmp_path / "code", "--import", "own", *evaluate).stdout)["agent"] == "mine"
