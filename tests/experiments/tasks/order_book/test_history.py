"""Runs on days of an order book's events."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import baselines
from qdesk.envs import make_task
from qdesk.envs.order_book import BookReplay, Kind
from qdesk.envs.rollout import Episodes
from qdesk.experiments import book_days, evaluate, load, read_config, report, train
from qdesk.experiments.evaluation.scoring import play_all
from qdesk.experiments.evaluation.verdict import table
from qdesk.experiments.runs.problem import pose
from qdesk.preprocessing import read_book
from qdesk.preprocessing.books import events

SHORT = {"agent.timesteps": 400_000, "agent.rounds": 2}


def config(path, **settings):
    return read_config("book-history", SHORT | {"data.file": path} | settings)


def past_of(path, **settings):
    recipe = config(path, **settings)
    return recipe.kit.source.fit(recipe.recipe)


@pytest.fixture(scope="module")
def days(tmp_path_factory, write_book):
    return write_book(tmp_path_factory.mktemp("days"), minutes=150)


@pytest.fixture(scope="module")
def run(days, tmp_path_factory):
    return train(config(days), tmp_path_factory.mktemp("run"))


def test_the_readers_and_the_env_number_events_alike():
    assert {kind.name: kind.value for kind in events.Kind} == {kind.name: kind.value for kind in Kind}


def test_regimes_pay_where_the_imbalance_foretells_the_move(run):
    assert run.problem.regimes > 1
    rows = run.metrics["policies"]
    for rule in ("market", "submit-and-leave", "twap", "peg"):
        assert rows[rule]["agent_gap"]["high"] < 0


def test_the_other_fill_rule_is_shown(run):
    [(assumption, scores)] = run.metrics["alternatives"].items()
    hopeful = scores["policies"]
    cautious = run.metrics["policies"]
    assert hopeful["market"]["mean"] == cautious["market"]["mean"] == pytest.approx(0.5)
    assert hopeful["peg"]["passive_share"] > cautious["peg"]["passive_share"]
    assert "touch" in assumption and f"With {assumption}: " in table(run.metrics)


def test_the_folder_stands_alone_and_has_a_report(tmp_path, write_book):
    days = write_book(tmp_path / "days")
    trained = train(config(days, **{"agent.timesteps": 20_000, "features.regimes": 3}), tmp_path / "a")
    shutil.rmtree(days)
    run = load(shutil.move(trained.folder, tmp_path / "b"))
    assert evaluate(run) == run.metrics
    assert json.loads((run.folder / "run.json").read_text())["past"]["tick"] == 0.01
    page = report(run.folder).read_text("utf-8")
    assert "What each regime is" in page and "What it does in each regime" in page


def test_the_test_days_change_nothing_that_is_fitted(tmp_path, write_book):
    first = pose(config(write_book(tmp_path)))
    second = pose(config(write_book(tmp_path, dates=["20240306"], seed=1)))
    assert first.past.sha256 != second.past.sha256
    assert first.fitted == second.fitted
    assert first.past.record.state == second.past.record.state
    assert first.past.record.regime_scores == second.past.record.regime_scores


def test_later_events_never_change_an_earlier_observation(run, tmp_path, write_book):
    """Two files agree for ten minutes. Every observation until then is the same, and then they part."""
    fork = 36_600_000
    folders = [write_book(tmp_path / str(seed), dates=["20240311"], seed=seed) for seed in (1, 2)]
    for name in ("20240311_quote.csv", "20240311_trade.csv"):
        own, other = ((folder / name).read_text().split() for folder in folders)
        spliced = [row for row in own if int(row[:8]) <= fork] + [row for row in other if int(row[:8]) > fork]
        (folders[1] / name).write_text("\n".join(spliced))

    seen = []
    for folder in folders:
        task, _ = run.problem.kit.source.task_on(run.problem.setup, folder, {})
        envs = run.make_vec(task.market.rows, market=task.market)
        obs = [envs.reset(seed=0)[0]]
        obs += [envs.step(np.ones(task.market.rows, int))[0] for _ in range(11)]
        seen.append(np.array(obs))
    assert "regime" in task.observation_names
    times = task.market.start % events.DAY // 10**6 + 5000 * np.arange(12)[:, None]
    same = (seen[0] == seen[1]).all(axis=2)
    assert same[times <= fork].all()
    assert not same[times > fork].any()


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (5, [["04 10:01", "05 10:01"], ["06 10:01"], ["07 10:01", "08 10:01"]]),
        (2, [["04 10:01"], ["04 10:09", "05 10:01"], ["05 10:03"]]),
        (1, [["04 10:01"], ["04 10:05"], ["04 10:07"]]),
    ],
)
def test_days_are_split_in_order_of_time(dates, expected, tmp_path, write_book):
    folder = write_book(tmp_path, [f"2024030{4 + day}" for day in range(dates)], minutes=12)
    past = past_of(folder, features=False)
    opens = [[f"{pd.Timestamp(day.opens):%d %H:%M}" for day in span] for span in past.spans.values()]
    assert opens == expected
    training, validation, test = (past.market(span).start for span in past.spans)
    assert training.max() + events.MINUTE <= validation.min()
    assert validation.max() + events.MINUTE <= test.min()


def test_with_enough_days_each_is_one_observation(tmp_path, write_book):
    folder = write_book(tmp_path, [f"202403{day:02}" for day in range(1, 13)], minutes=3)
    market = past_of(folder, features=False, **{"data.split": [0.08, 0.08, 0.84]}).market("test")
    assert np.array_equal(market.groups, market.day) and market.groups.max() == 9


def test_new_days_are_scored_and_seen_ones_are_not(run, days, tmp_path):
    again = evaluate(run, data=days, policies=["agent"])
    assert again["policies"]["agent"] == run.metrics["policies"]["agent"]
    for kind in ("quote", "trade"):
        shutil.copy(days / f"20240304_{kind}.csv", tmp_path / f"20250101_{kind}.csv")
    with pytest.raises(ValueError, match="trained or validated on all of"):
        evaluate(run, data=tmp_path)


def test_one_day_is_new_only_after_its_validation_span(tmp_path, write_book):
    folder = write_book(tmp_path, ["20240304"])
    problem = pose(config(folder, features=False))
    task, _ = problem.kit.source.task_on(problem.setup, folder, {})
    assert "regime" not in task.observation_names
    assert np.array_equal(task.market.start, problem.task().market.start)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data.file": None}, "pass --data with a file or a folder"),
        ({"env.lots": 500}, "too large for the depth on file"),
        ({"env.seconds": 6000}, "training span: the days hold no stretch of 6000 s"),
        ({"data.split": [0.5, 0.2, 0.2]}, "must add up to 1"),
        ({"features.forecast": "ridge"}, "forecast is for price bars"),
        ({"features.indicators": ["imbalanse"]}, "imbalance"),
    ],
)
def test_refusals(settings, message, tmp_path, write_book):
    with pytest.raises(ValueError, match=message):
        pose(config(write_book(tmp_path), **settings))


@pytest.mark.parametrize(
    ("name", "filled"),
    [
        ("databento/esh4-glbx-mdp3-20231225.mbo.dbn.zst", [0.73, 0.42, 0.33, 0.23]),
        ("lobster/AAPL_2012-06-21_34200000_37800000_message_50.csv", [0.57, 0.50, 0.49, 0.47]),
    ],
)
def test_the_fill_rule_decides_how_often_a_lot_fills(name, filled, data):
    """One lot joins the best ask every 5 s and lives 15 s. The shares come from a separate simulation."""
    book = read_book(data / "books" / name)
    market = BookReplay(book_days(book.days), tick=book.tick, lot=book.lot, seconds=15, steps=3, side="sell")
    found = []
    for rule in ("touch", "exact", "volume", "through"):
        task = make_task("qdesk/OrderBook-v0", market=market, fill_rule=rule)
        played = play_all(Episodes(task, market.rows, 0), baselines(task))
        found.append(played["submit-and-leave"].measures["passive_share"].mean())
    assert found == pytest.approx(filled, abs=0.04)  # two standard errors
