import base64
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from qdesk.agents import optimum
from qdesk.experiments import read_config, report, train
from qdesk.experiments.cli import main
from qdesk.experiments.evaluation.formatting import interval, scale_of
from qdesk.experiments.presets import PRESETS
from qdesk.experiments.reports.page import sections
from qdesk.experiments.reports.sample import sample_of, validation_episodes

SMALL = {"episodes": 300, "agent.timesteps": 2000, "agent.rounds": 1, "env.steps": 4}
SCORES = {"Gap to each policy", "Learning curve", "Cost distributions", "Cost against risk"}
BOOK = {"env.book": ["put", "digital-call"], "env.hedge_option": {"kind": "call", "days": 40}}
ELSEWHERE = ("hedging-surface", *(name for name in PRESETS if name.startswith("book-")))
"""Their data or their figures are their own, and so are their tests."""
CASES = {name: (name, {"agent": "td"}) for name in PRESETS if name not in ELSEWHERE} | {
    "hedging-any": ("hedging-any", {"agent": "td", "env.days": 4}),
    "hedging-client-flow": ("hedging-client-flow", {"env.days": 4}),
    "fitted-q": ("liquidation-signal", {"env.side": "buy"}),
    "mc-book": ("hedging", {"agent": "mc"} | BOOK),
    "dqn-one-step": ("hedging", {"agent": "dqn", "env.steps": 1}),
}

pytestmark = pytest.mark.usefixtures("brief_tuning")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    runs = {}

    def get(case):
        if case not in runs:
            preset, settings = CASES[case]
            runs[case] = train(read_config(preset, SMALL | settings), tmp_path_factory.mktemp("run"))
        return runs[case]

    return get


def figures(run):
    return {panel.title: panel.figure for each in sections(run, run.metrics).values() for panel in each}


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_run_gets_a_self_contained_page(trained, case):
    run = trained(case)
    page, (preset, _) = Page(report(run.folder)), CASES[case]
    behaviour = {"Inventory against Almgren-Chriss", "Policy map"}
    if "hedging" in preset:
        behaviour = {"Holdings against delta", "Policy map"}
    if preset == "liquidation-any":
        behaviour = {"Inventory of the longest orders", "Pace by volume_surprise"}
    assert {*SCORES, *behaviour, *run.metrics["policies"]} <= set(page.texts)
    assert ("Trading by regime" in page.texts) == preset.endswith(("regimes", "history"))
    assert ("Price by regime" in page.texts) == preset.endswith("history")
    assert len(page.links) >= 6
    for link in page.links:
        kind, content = link.split(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")
    row = run.metrics["policies"]["agent"]
    assert interval(row["objective_low"], row["objective_high"], scale_of(run.metrics)) in page.texts


def test_price_by_regime_has_dates_on_its_axis(trained):
    run = trained("hedging-history")
    figure = figures(run)["Price by regime"]
    figure.draw_without_rendering()
    labels = {label.get_text() for label in figure.axes[0].get_xticklabels()}
    assert labels & {str(year) for year in run.problem.past.table.index.year}


@pytest.mark.parametrize("case", ["liquidation", "hedging-cvar", "hedging-history", "liquidation-history"])
def test_reference_lines_use_the_episodes_that_picked_the_round(trained, case):
    run = trained(case)
    logged = run.agent.log[run.agent.best_round]["validation"]
    assert validation_episodes(run).score(run.agent) == pytest.approx(logged, rel=1e-9)


def test_figures_mark_the_optimum_the_kept_round_and_almgren_chriss(trained):
    run = trained("liquidation")
    drawn, kept = figures(run), run.agent.best_round
    lines = {line.get_label(): line.get_xydata() for line in drawn["Learning curve"].axes[0].lines}
    assert lines["optimal"][0, 1] == validation_episodes(run).score(optimum(run.task()).rule)
    assert lines[f"kept: round {kept}"].tolist() == [[kept, run.agent.log[kept]["validation"]]]
    paths = {
        line.get_label(): line.get_ydata() for line in drawn["Inventory against Almgren-Chriss"].axes[0].lines
    }
    assert paths["almgren-chriss"] == pytest.approx(run.task().almgren_chriss(), abs=1e-3)


@pytest.mark.parametrize("case", ["hedging-cvar", "mc-book", "fitted-q"])
def test_the_map_gives_the_trade_that_the_agent_made_from_its_own_position(trained, case):
    run = trained(case)
    sample = sample_of(run, run.metrics)
    before, after = sample.held()[1:3]
    k = np.abs(after - before)[:50].argmax()
    assert after[k] != before[k]
    assert sample.trades(1, before[[k]], 50)[0, k] == pytest.approx(after[k] - before[k], rel=1e-4)


def test_users_text_stays_text(tmp_path):
    description, name, prices = (
        '<script>alert("$\\frac{$")</script> {{ 7*7 }} é',
        "<b>&amp; $x^$",
        "<u>$_$.csv",
    )
    days = np.busday_offset("2020-01-01", np.arange(600))
    closes = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 600).cumsum())
    (tmp_path / prices).write_text("date,close\n" + "\n".join(map("{},{}".format, days, closes)))
    own = {"agent": "td", "description": description, "data.file": tmp_path / prices}
    train(read_config("hedging-history", SMALL | own), tmp_path / name)
    page = Page(report(tmp_path / name))
    assert {description, name, prices} <= set(page.texts)
    assert not page.tags & {"script", "b", "u"}
    assert not any(str(tmp_path) in text for text in page.texts)


def test_the_documented_commands(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[3] / "docs" / "reports.md").read_text("utf-8")
    training, reporting = (shlex.split(line)[1:] for line in re.findall(r"^qdesk .*", manual, re.M))
    monkeypatch.chdir(tmp_path)
    assert main(reporting) == 2
    assert "not a run folder" in capsys.readouterr().err
    assert main([*training, *(f"--set={key}={value}" for key, value in SMALL.items())]) == 0
    assert main(reporting) == 0
    assert "Learning curve" in Page(tmp_path / "runs/hedging/report.html").texts


def test_a_simulated_order_book_gets_a_page_with_its_own_figures(tmp_path):
    run = train(read_config("book-noise", SMALL | {"env.steps": 10}), tmp_path)
    page = Page(report(run.folder))
    assert {*SCORES, *run.metrics["policies"]} <= set(page.texts)
    assert len(page.links) > len(SCORES)
