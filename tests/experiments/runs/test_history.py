"""Runs on price files: spans, new prices, walk-forward and sessions."""

import json

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import evaluate, load, read_config, train
from qdesk.experiments.act.trade import act
from qdesk.experiments.cli import main


def write_minutes(path, days=30, until=78):
    rng = np.random.default_rng(0)
    times = pd.DatetimeIndex(
        [
            day + pd.Timedelta(minutes=570 + 5 * k)
            for day in pd.bdate_range("2024-01-02", periods=days)
            for k in range(78)
        ]
    )
    volume = np.tile(1e4 * (1 + np.linspace(-2, 2, 78) ** 2), days) * rng.uniform(0.8, 1.2, len(times))
    table = pd.DataFrame(
        {"close": 300 * np.exp(rng.normal(0, 1e-3, len(times)).cumsum()), "volume": volume.round()},
        times.rename("datetime"),
    )
    table.iloc[: len(table) - 78 + until].to_csv(path)
    return path


def test_nothing_fitted_sees_the_test_span_and_no_episode_crosses_a_span(history, tmp_path):
    table = pd.read_csv(history.config.data.file, index_col=0).astype(float)
    table.iloc[750:] *= np.linspace(1, 1.2, 150)[:, None]
    table.to_csv(tmp_path / "prices.csv")
    changed = train(read_config(history.config.to_dict(), {"data.file": tmp_path / "prices.csv"}))
    assert changed.problem.fitted == history.problem.fitted
    unhashed = {"data_sha256": 0}
    assert changed.problem.past.saved() | unhashed == history.problem.past.saved() | unhashed
    assert changed.agent.curve["validation"].equals(history.agent.curve["validation"])
    assert [history.task(span).market.rows for span in ("validation", "test")] == [130, 130]
    assert {"pc1", "regime"} <= set(history.task().observation_names) and not history.task(
        "learning"
    ).config.control_variate


def test_new_prices_are_scored_with_frozen_features_and_without_rows_already_used(
    history, hedging, tmp_path, write_prices
):
    same = evaluate(history, data=history.config.data.file)
    assert same["policies"] == history.metrics["policies"] and "used in training" in same["source"]
    assert evaluate(history, data=write_prices(tmp_path / "longer.csv", 1000))["episodes"] == 230
    other = write_prices(tmp_path / "other.csv", 300, seed=1)
    assert evaluate(history, data=other)["episodes"] > 250
    assert evaluate(load(hedging), data=other)["episodes"] == 280
    with pytest.raises(ValueError, match="only prices that this run was trained"):
        evaluate(history, data=write_prices(tmp_path / "old.csv", 500))


def test_walk_forward_refits_in_each_fold(history, qdesk):
    result = json.loads(qdesk("evaluate", history.folder, "--walk-forward", 2, "--json")[1])
    folds = [fold["objective"]["delta"] for fold in result["folds"]]
    assert result["episodes"] == 2 * (300 - 20 - 20) and result["policies"]["delta"][
        "objective"
    ] == pytest.approx(np.mean(folds))


@pytest.mark.parametrize(
    "preset, market",
    [("hedging-history", "garch"), ("liquidation-history", "merton"), ("hedging-history", "replay")],
)
def test_training_on_a_calibrated_market_or_a_plain_replay(preset, market, tmp_path, quick, write_prices):
    chosen = {
        "data.file": write_prices(tmp_path / "p.csv"),
        "features": False,
        "history.training": market,
        "agent": "td",
    }
    run = train(read_config(preset, quick | chosen))
    assert run.task("learning").observation_names == run.task().observation_names
    assert np.isfinite(evaluate(run)["policies"]["agent"]["objective"])


def test_intraday_liquidation_learns_the_volume_curve_and_acts_mid_session(tmp_path, quick):
    run = train(read_config("liquidation-history", quick | {"data.file": write_minutes(tmp_path / "m.csv")}))
    costs = {name: row["trading_cost"] for name, row in evaluate(run)["policies"].items()}
    assert costs["agent"] == pytest.approx(costs["vwap"], rel=0.01) and costs["vwap"] < 0.95 * costs["twap"]
    env = run.make()
    for _ in range(5):  # the test span's last day
        obs, info = env.reset()
    for _ in range(4):
        obs, *_, info = env.step(run.agent.predict(obs)[0])
    answer = act(run, info["position"], data=write_minutes(tmp_path / "now.csv", until=24))
    assert answer["step"] == 4 and list(answer["observation"].values()) == pytest.approx(
        obs.tolist(), abs=1e-5
    )
    assert answer["position"] == pytest.approx(env.step(run.agent.predict(obs)[0])[4]["position"])


def test_spy_with_vix_beats_delta_hedging_by_a_quarter(data):
    files = {"data.file": data / "SPY.csv", "data.implied_volatility": data / "vix-daily.csv"}
    rows = evaluate(train(read_config("hedging-history", files)))["policies"]
    assert rows["agent"]["objective"] < 0.75 * rows["delta"]["objective"]


def test_a_config_names_the_columns_of_a_metatrader_file(tmp_path):
    days = pd.bdate_range("2020-01-01", periods=500)
    closes = 1.1 * np.exp(np.random.default_rng(0).normal(0, 0.005, len(days)).cumsum()).round(4)
    rows = [
        f"{day:%Y.%m.%d},00:00,{close},{close + 0.01},{close - 0.01},{close},{4000 + day.day}"
        for day, close in zip(days, closes, strict=True)
    ]
    (tmp_path / "EURUSD.csv").write_text("\n".join(rows))
    config = tmp_path / "run.toml"
    config.write_text(
        'preset = "hedging-history"\nagent = "td"\n[td]\ntimesteps = 1000\nrounds = 1\n'
        '[data]\nfile = "EURUSD.csv"\nheader = ["date", "time", "open", "high", "low", "close", "volume"]\n'
    )
    run = str(tmp_path / "run")
    assert main(["train", str(config), "--out", run]) == 0
    np.testing.assert_allclose(load(run).problem.past.table["price"].iloc[-100:], closes[-100:])
    assert main(["act", run, "--data", str(tmp_path / "EURUSD.csv"), "--step", "0", "--position", "0"]) == 0
