"""The docs' examples run as written, with short training, and print what the pages show.

A comment on the line before a block says how it is treated:

    <!-- not run -->            the code is skipped
    <!-- output -->             the text is exactly what the code before it prints
    <!-- output in outline -->  its figures need full training, so only its headings and labels are checked

A Python block with `title="NAME.py"` is saved under that name. `make tutorials` passes `--update-docs`, which
trains in full, writes each output into its page and remakes the notebook.
"""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import read_config
from qdesk.experiments.cli import main

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
NOTEBOOK_PAGE = DOCS / "tutorials" / "updates.md"
OWN_TESTS = ("sweeps.md", "reports.md")  # run by the tests of that feature

BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>[^\n]*) -->\n)?"
    r'```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n'
    r"(?P<body>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
EXACT = "output"
OUTLINE = "output in outline"
SHORT = {"agent.timesteps": 20_000, "agent.rounds": 1, "episodes": 1000}
STALE = "the page shows other output; if the change is meant, run `make tutorials`"
TRAINING_TIME = re.compile(r"^Trained in .*\n", re.MULTILINE)


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def is_code(block):
    return block["language"] in ("python", "sh", "toml") and block["mark"] != "not run"


def blocks_of(page):
    return list(BLOCK.finditer(page.read_text("utf-8")))


def has_examples(page):
    is_measurement = page.parent.name == "results"
    return not is_measurement and page.name not in OWN_TESTS and any(map(is_code, blocks_of(page)))


def write_readers_files():
    """The files that the reference pages take a reader to have. A tutorial must make its own."""
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2015-01-01", periods=1500, name="Date")
    close = 200 * np.exp(rng.normal(0, 0.01, 1500).cumsum())
    bars = {"Open": close, "High": close * 1.01, "Low": close * rng.uniform(0.98, 1, 1500), "Close": close}
    pd.DataFrame(bars | {"Volume": rng.integers(10**6, 10**7, 1500)}, days).to_csv("SPY.csv")
    pd.DataFrame({"Close": rng.uniform(15, 17, 1500)}, days).to_csv("vix.csv")


def run_commands(script, training):
    for line in script.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words and words[0].endswith("qdesk"):
            arguments = words[1:]
            if arguments[0] == "train":
                arguments += [f"--set={key}={value}" for key, value in training.items()]
            assert main(arguments) == 0, line


def run_block(block, namespace, training):
    code = block["body"]
    if block["file"]:
        Path(block["file"]).write_text(code)
    elif block["language"] == "python":
        exec(code, namespace)
    elif block["language"] == "sh":
        run_commands(code, training)
    else:
        Path("run.toml").write_text(code if "preset" in code else f'preset = "hedging-history"\n{code}')
        assert read_config("run.toml").data.file == str(Path("SPY.csv").resolve())


def outputs_of(page, capsys, training):
    """Run a page from top to bottom. Gives each output block, with what the code before it printed."""
    if page.parent.name != "tutorials":
        write_readers_files()
    namespace = {}
    printed = ""
    outputs = []
    for block in blocks_of(page):
        if is_code(block):
            run_block(block, namespace, training)
            printed = TRAINING_TIME.sub("", capsys.readouterr().out)
        elif block["mark"] in (EXACT, OUTLINE):
            outputs.append((block, re.sub(r" +$", "", printed, flags=re.MULTILINE)))
    return outputs


def outline(text):
    """What training cannot change: each table's headings and row names, and labels such as `Greeks:`."""
    headings = re.findall(r"^policy  .*", text, re.MULTILINE)
    row_names = re.findall(r"^ *(\S+(?: \S+)?)  ", text, re.MULTILINE)
    labels = re.findall(r"^([\w-]+):", text, re.MULTILINE)
    return [line.split() for line in headings], set(row_names), set(labels)


def notebook_of(page):
    """A page as a notebook: its prose, its Python, and the output that it shows."""
    text = page.read_text("utf-8")
    cells = []
    done = 0
    for block in BLOCK.finditer(text):
        if block["mark"] == EXACT:
            lines = block["body"].splitlines(keepends=True)
            cells[-1]["outputs"].append({"output_type": "stream", "name": "stdout", "text": lines})
            done = block.end()
        elif is_code(block):
            cells.append(cell("markdown", text[done : block.start()]))
            cells.append(cell("code", block["body"]) | {"execution_count": None, "outputs": []})
            done = block.end()
    cells.append(cell("markdown", text[done:]))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def cell(kind, source):
    return {"cell_type": kind, "metadata": {}, "source": source.strip().splitlines(keepends=True)}


def rewrite_outputs(page, capsys):
    if not any(block["mark"] in (EXACT, OUTLINE) for block in blocks_of(page)):
        pytest.skip("the page shows no output")
    text = page.read_text("utf-8")
    for block, printed in reversed(outputs_of(page, capsys, training={})):
        text = text[: block.start("body")] + printed + text[block.end("body") :]
    page.write_text(text, "utf-8")


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=page_id)
def test_examples(page, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    if request.config.getoption("update_docs"):
        rewrite_outputs(page, capsys)
        return
    request.getfixturevalue("brief_tuning")
    for block, printed in outputs_of(page, capsys, SHORT):
        if block["mark"] == EXACT:
            assert printed == block["body"], STALE
        else:
            assert outline(printed) == outline(block["body"]), STALE


def test_the_notebook_is_its_page(request):
    file = NOTEBOOK_PAGE.with_suffix(".ipynb")
    if request.config.getoption("update_docs"):
        file.write_text(notebook_of(NOTEBOOK_PAGE), "utf-8")
    assert file.read_text("utf-8") == notebook_of(NOTEBOOK_PAGE), "edit the page, and run `make tutorials`"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
