"""The docs' examples run as written, on invented files and with short training."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import read_config
from qdesk.experiments.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|sh|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHORT = ["--set", "agent.timesteps=40000", "--set", "agent.rounds=2", "--set", "episodes=1000"]
OWN_TESTS = ("sweeps.md",)  # run by the tests of that feature


def write_files():
    rng, days = np.random.default_rng(0), pd.bdate_range("2015-01-01", periods=1500, name="Date")
    close = 200 * np.exp(rng.normal(0, 0.01, 1500).cumsum())
    bars = {"Open": close, "High": close * 1.01, "Low": close * rng.uniform(0.98, 1, 1500), "Close": close}
    pd.DataFrame(bars | {"Volume": rng.integers(10**6, 10**7, 1500)}, days).to_csv("SPY.csv")
    pd.DataFrame({"Close": rng.uniform(15, 17, 1500)}, days).to_csv("vix.csv")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in OWN_TESTS], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch, brief_tuning):
    monkeypatch.chdir(tmp_path)
    write_files()
    namespace = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, namespace)
        elif language == "toml":
            Path("run.toml").write_text(code if "preset" in code else f'preset = "hedging-history"\n{code}')
            assert read_config("run.toml").data.file == str(tmp_path / "SPY.csv")
        else:
            commands = (shlex.split(line, comments=True) for line in code.splitlines())
            for _, *arguments in (words for words in commands if words and words[0].endswith("qdesk")):
                assert main(arguments + SHORT * (arguments[0] == "train")) == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
