"""A run on many stocks: its scores, its folder, and stocks that it is given later."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from qdesk.envs.rollout import Episodes
from qdesk.experiments import evaluate, load, read_config, train
from qdesk.experiments.reports.page import report

QUICK = {"agent": "td", "agent.timesteps": 20_000, "agent.rounds": 1, "features": False}
DAYS = pd.bdate_range("2023-04-03", periods=72)


@pytest.fixture(scope="module")
def run(invent, folder_of, tmp_path_factory):
    """Trained without EEE, and reopened once its data has gone."""
    folder = folder_of(invent()[0])
    config = read_config("liquidation-history", QUICK | {"data.file": folder, "data.skip": ["EEE"]})
    trained = train(config, tmp_path_factory.mktemp("run"))
    shutil.rmtree(folder)
    return load(trained.folder)


def tape_on(run, files, **settings):
    task, about = run.problem.kit.source.task_on(run.problem.setup, files, settings)
    return task.market.take(task.clock, np.arange(task.market.rows)), about


def latest(run, files, **settings):
    return run.problem.kit.source.latest(run.problem.setup, files, settings, None)


def test_each_stock_is_scored_and_errors_are_by_day(run):
    result = evaluate(run)
    assert result == run.metrics
    assert "not read: EEE" in result["cleaning"]
    assert {symbol: own["episodes"] for symbol, own in result["stocks"].items()} == dict.fromkeys(
        ["AAA", "BBB", "CCC", "DDD"], 12
    )
    even_pace = Episodes(run.task(), 48, 0).play(lambda obs: np.full(len(obs), 8)).cost.reshape(12, 4)
    twap = result["policies"]["twap"]
    assert twap["mean"] == pytest.approx(even_pace.mean())
    assert twap["mean_se"] == pytest.approx(even_pace.mean(axis=1).std(ddof=1) / 12**0.5)
    assert result["stocks"]["BBB"]["policies"]["twap"]["mean"] == pytest.approx(even_pace[:, 1].mean())
    assert '<th scope="row">BBB</th>' in report(run.folder).read_text()


def test_the_same_stocks_given_again_score_the_same(run, stocks, folder_of, qdesk):
    files = sorted(folder_of(stocks).iterdir())[:4]
    status, printed = qdesk("evaluate", run.folder, "--json", *(f"--data={file}" for file in files))
    assert status == 0
    assert json.loads(printed)["policies"] == run.metrics["policies"]


def test_a_new_stock_takes_its_scales_from_its_own_earlier_rows(run, stocks, folder_of):
    bars = stocks["EEE"]
    tape, about = tape_on(run, folder_of({"EEE": bars}))
    earlier = bars["volume"].to_numpy().reshape(72, 13)[:60]
    scale = run.problem.past.facts.daily_volume / np.median(earlier.sum(axis=1))
    assert tape["expected_volume"][:-1, 0] == pytest.approx(scale * earlier.mean(axis=0))
    assert tape["price"].shape == (14, 12)
    assert "new to this run, and scaled by their own earlier rows: EEE" in about["cleaning"]

    bars.loc[DAYS[65] :, "volume"] *= 3
    changed, _ = tape_on(run, folder_of({"EEE": bars}))
    assert all(np.array_equal(changed[name][:, :5], tape[name][:, :5]) for name in tape)
    with pytest.raises(
        ValueError, match=r"EEE\.csv: this stock is new to the run, so its scales need 10 days"
    ):
        tape_on(run, folder_of({"EEE": bars[-130:]}))


def test_a_stock_is_known_by_its_prices_and_a_namesake_is_not(run, stocks, folder_of):
    _, about = tape_on(run, folder_of({"mine": stocks["BBB"], "AAA": stocks["EEE"]}))
    assert about["cleaning"][:2] == [
        "new to this run, and scaled by their own earlier rows: AAA",
        "mine has the prices of BBB, and takes its scales",
    ]
    with pytest.raises(ValueError, match="only prices that this run was trained or validated on"):
        tape_on(run, folder_of({"mine": stocks["BBB"][: DAYS[60]]}))


def test_a_stock_restated_for_a_split_is_measured_afresh(run, stocks, folder_of):
    tape, _ = tape_on(run, folder_of({"BBB": stocks["BBB"] * [0.1, 10]}))
    assert tape["volume"][:-1].sum(axis=0).mean() == pytest.approx(run.problem.past.facts.daily_volume, 0.1)


def test_act_sees_what_the_test_span_saw(run, stocks, folder_of):
    del stocks["EEE"]
    folder = folder_of({symbol: bars[:-8] for symbol, bars in stocks.items()})
    now = latest(run, folder, symbol="bbb")
    task = run.task()
    played = task.market.take(task.clock, np.array([45]))
    assert (now.symbol, now.step, now.edges[5]) == ("BBB", 5, DAYS[-1] + pd.Timedelta("12h"))
    assert now.tape["price"][5, 0] == pytest.approx(stocks["BBB"]["close"].iloc[-9])
    assert now.tape["volume"][4, 0] == pytest.approx(now.share_scale * stocks["BBB"]["volume"].iloc[-9])
    for name in (*task.market.observed, "expected_volume", "price_level"):
        assert now.tape[name][:6] == pytest.approx(played[name][: len(now.tape[name][:6])])
    with pytest.raises(ValueError, match=r"say which stock to trade; .*'AAA', 'BBB'"):
        latest(run, folder)

    alone = latest(run, folder / "BBB.csv")
    assert alone.share_scale == now.share_scale
    assert "the market's factors are estimated from the 1 given, and the run had 4 stocks" in alone.notes
    assert np.sign(alone.tape["market_move"][5, 0]) == np.sign(stocks["BBB"]["close"].diff().iloc[-9])


def test_walking_forward_scores_each_stock(run, stocks, folder_of, qdesk):
    status, printed = qdesk("evaluate", run.folder, "--walk-forward", 2, "--data", folder_of(stocks))
    assert status == 0, printed
    assert "agent less" in printed
    assert "\nDDD " in printed


def test_features_of_a_folder_are_one_table(stocks, folder_of, qdesk, tmp_path):
    stocks["=A1"] = stocks.pop("EEE")
    status, printed = qdesk("features", folder_of(stocks), "--out", tmp_path)
    assert status == 0
    assert "4,680 bars of 5 stocks" in printed
    table = pd.read_csv(tmp_path / "features.csv")
    assert list(table.columns[:5]) == ["date", "span", "symbol", "price", "broken"]
    assert table.query("symbol == 'BBB'")["price"].to_numpy() == pytest.approx(stocks["BBB"]["close"])
    assert {"pc1", "regime", "market_move"} < set(table.columns)
    assert not table["symbol"].str.startswith("=").any()
    # A calm stock and a wild one spend alike in each regime, since each is measured by its own volatility.
    assert np.ptp(table.groupby("symbol")["regime"].mean()) < 0.3
