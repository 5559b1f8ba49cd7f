"""Training, run folders and evaluation, through the command line and the Python API."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qdesk.envs.markets import Paths
from qdesk.experiments import evaluate, load, read_config, train
from qdesk.experiments.act import act
from qdesk.experiments.cli import main
from qdesk.experiments.presets import PRESETS
from qdesk.experiments.problem import pose
from qdesk.experiments.statistics import standard_error
from qdesk.experiments.training import claimed

QUICK = {"agent.timesteps": 40_000, "agent.rounds": 2, "episodes": 2000}
FLAGS = [part for key, value in QUICK.items() for part in ("--set", f"{key}={value}")]


def qdesk(capsys, *arguments):
    status = main([str(each) for each in arguments])
    printed = capsys.readouterr()
    return status, printed.out + printed.err


def write_prices(path, rows=900, seed=0, start="2010-01-04"):
    rng = np.random.default_rng(seed)
    close = 80 * np.exp(rng.normal(0, 0.01, 2000).cumsum())
    table = {
        "Close": close,
        "High": close * 1.01,
        "Low": close * rng.uniform(0.98, 1, 2000),
        "Volume": rng.integers(10**6, 2 * 10**6, 2000),
    }
    pd.DataFrame(table, pd.bdate_range(start, periods=2000, name="Date")).iloc[:rows].to_csv(path)
    return path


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


@pytest.fixture(scope="module")
def hedging(tmp_path_factory):
    return train(
        read_config("hedging", QUICK | {"env.steps": 5, "agent.timesteps": 2_000_000}),
        tmp_path_factory.mktemp("run"),
    ).folder


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    return train(
        read_config("hedging-history", QUICK | {"data.file": write_prices(folder / "prices.csv")}),
        folder / "run",
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains_and_reopens_after_a_move(preset, tmp_path, capsys):
    status, printed = qdesk(capsys, "train", preset, *FLAGS, "--out", tmp_path / "a")
    assert status == 0 and "agent (" in printed and ("twap" in printed or "delta" in printed)
    shutil.move(tmp_path / "a", tmp_path / "b")
    run = load(tmp_path / "b")
    assert evaluate(run) == run.metrics
    assert {"mean", "std", "cvar95", "objective", "Y"} <= run.metrics["policies"]["agent"].keys()
    envs = run.make_vec(3)
    assert run.agent.predict(envs.reset(seed=0)[0])[0] in envs.action_space


def test_the_table_matches_a_loop_over_the_runs_env(hedging):
    run = load(hedging)
    prices = 100 * np.exp(np.random.default_rng(0).normal(0, 0.025, (500, 6)).cumsum(axis=1))
    envs = run.make_vec(500, market=Paths(prices))
    obs, reward = envs.reset(seed=0)[0], 0
    for _ in range(5):
        obs, step_reward, _, _, info = envs.step(run.agent.predict(obs)[0])
        reward += step_reward
    run.problem._tasks["test"] = run.task(market=Paths(prices, shuffle=True))
    result = evaluate(run, episodes=5000)
    row, cost = result["policies"]["agent"], np.sort(info["cost"])
    assert result["episodes"] == 500
    expected = [
        cost.mean(),
        cost.std(ddof=1),
        cost[-25:].mean(),
        cost.std(ddof=1) / 500**0.5,
        -reward.mean() * envs.task.reward_scale,
    ]
    assert [row[key] for key in ("mean", "std", "cvar95", "mean_se", "objective")] == pytest.approx(expected)


def test_evaluate_prints_json_with_the_gap_to_the_optimum(hedging, capsys):
    status, printed = qdesk(capsys, "evaluate", hedging, "--json", "--episodes", 20_000, "--seed", 4)
    result = json.loads(printed)
    scores = {name: row["objective"] for name, row in result["policies"].items()}
    assert status == 0 and scores["optimal"] < scores["agent"] < scores["delta"] < scores["no-hedge"]
    assert (
        result["optimum"]["gap"] == pytest.approx(scores["agent"] - scores["optimal"])
        and 0 <= result["unvisited"] < 0.01
    )


def test_standard_errors_allow_for_overlap():
    """Sums of 20 consecutive unit shocks: the mean of n of them has an s.d. of 20 / sqrt(n)."""
    series = [
        np.convolve(np.random.default_rng(seed).normal(size=1319), np.ones(20), "valid")
        for seed in range(200)
    ]
    assert np.mean([standard_error(each, 20) for each in series]) == pytest.approx(20 / 1300**0.5, rel=0.1)
    assert np.mean([standard_error(each) for each in series]) < 0.25 * 20 / 1300**0.5


def test_nothing_fitted_sees_the_test_span_and_no_episode_crosses_a_span(history, tmp_path):
    table = pd.read_csv(history.config.data.file, index_col=0).astype(float)
    table.iloc[750:] *= np.linspace(1, 1.2, 150)[:, None]
    table.to_csv(tmp_path / "changed.csv")
    changed = train(read_config(history.config.to_dict(), {"data.file": tmp_path / "changed.csv"}))
    assert changed.problem.fitted | {"data_sha256": 0} == history.problem.fitted | {"data_sha256": 0}
    assert changed.agent.curve["validation"].equals(history.agent.curve["validation"])
    assert [history.task(span).market.rows for span in ("validation", "test")] == [130, 130]
    assert {"pc1", "regime"} <= set(history.task().observation_names) and not history.task(
        "learning"
    ).config.control_variate


def test_new_prices_are_scored_with_frozen_features_and_without_rows_already_used(history, hedging, tmp_path):
    same = evaluate(history, data=history.config.data.file)
    assert same["policies"] == history.metrics["policies"] and "used in training" in same["source"]
    assert evaluate(history, data=write_prices(tmp_path / "longer.csv", 1000))["episodes"] == 230
    other = write_prices(tmp_path / "other.csv", 300, seed=1)
    assert evaluate(history, data=other)["episodes"] > 250
    assert evaluate(load(hedging), data=other)["episodes"] == 280
    with pytest.raises(ValueError, match="only prices that this run was trained"):
        evaluate(history, data=write_prices(tmp_path / "old.csv", 500))


def test_walk_forward_refits_in_each_fold(history, capsys):
    result = json.loads(qdesk(capsys, "evaluate", history.folder, "--walk-forward", 2, "--json")[1])
    folds = [fold["objective"]["delta"] for fold in result["folds"]]
    assert result["episodes"] == 2 * (300 - 20 - 20) and result["policies"]["delta"][
        "objective"
    ] == pytest.approx(np.mean(folds))


@pytest.mark.parametrize(
    "preset, market",
    [("hedging-history", "garch"), ("liquidation-history", "merton"), ("hedging-history", "replay")],
)
def test_training_on_a_calibrated_market_or_a_plain_replay(preset, market, tmp_path):
    chosen = {
        "data.file": write_prices(tmp_path / "p.csv"),
        "features": False,
        "history.training": market,
        "agent": "td",
    }
    run = train(read_config(preset, QUICK | chosen))
    assert run.task("learning").observation_names == run.task().observation_names
    assert np.isfinite(evaluate(run)["policies"]["agent"]["objective"])


def test_intraday_liquidation_learns_the_volume_curve_and_acts_mid_session(tmp_path):
    run = train(read_config("liquidation-history", QUICK | {"data.file": write_minutes(tmp_path / "m.csv")}))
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


def test_act_gives_the_trade_that_the_env_would(hedging, history, tmp_path, capsys):
    for run in (load(hedging), history):
        env = run.make()
        obs, info = env.reset(seed=0)
        for _ in range(3):
            obs, *_, info = env.step(run.agent.predict(obs)[0])
        given = ["--prices", *env.unwrapped.tape()["price"][:4]]
        if run is history:
            given = ["--data", write_prices(tmp_path / "now.csv", 754), "--step", 3]
        answer = json.loads(
            qdesk(capsys, "act", run.folder, "--position", info["position"], *given, "--json")[1]
        )
        assert list(answer["observation"].values()) == pytest.approx(obs.tolist(), abs=1e-5)
        assert answer["trade"] == pytest.approx(
            env.step(run.agent.predict(obs)[0])[4]["position"] - info["position"], abs=1e-6
        )


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_tabular_run_resumes_to_the_same_end(stop, tmp_path, capsys):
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
    assert "--resume" in qdesk(capsys, "evaluate", tmp_path / "a")[1]
    assert "another 'seed'" in qdesk(capsys, *arguments, "--seed", 1, "--out", tmp_path / "a", "--resume")[1]
    assert (
        qdesk(capsys, "train", tmp_path / "a", "--resume")[0]
        == qdesk(capsys, *arguments, "--out", tmp_path / "b")[0]
        == 0
    )
    resumed, whole = load(tmp_path / "a"), load(tmp_path / "b")
    assert resumed.metrics == whole.metrics and resumed.agent.q_values().equals(whole.agent.q_values())


def test_a_run_is_never_overwritten_unasked_or_by_a_failed_one(hedging, tmp_path, capsys, monkeypatch):
    folder = shutil.copytree(hedging, tmp_path / "run")
    command = ["train", "liquidation", *FLAGS, "--out", folder]
    assert "already holds a run" in qdesk(capsys, *command)[1]
    assert qdesk(capsys, *command, "--overwrite", "--set", "td.bins.nothing=3")[0] == 2
    with claimed(folder):
        assert "another process" in qdesk(capsys, *command, "--overwrite")[1]

    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        status, printed = qdesk(capsys, *command, "--overwrite")
    assert status == 2 and "No space left" in printed and not list(folder.glob("*.partial"))
    assert load(folder).metrics == load(hedging).metrics
    assert (
        qdesk(capsys, *command, "--overwrite")[0] == 0
        and load(folder).metrics["env"] == "qdesk/Liquidation-v0"
    )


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


def test_a_toml_file_extends_a_preset_with_paths_relative_to_itself(tmp_path):
    (tmp_path / "my.toml").write_text(
        'preset = "hedging-history"\n[env]\nsteps = 10\n[data]\nfile = "p.csv"\n', "utf-8-sig"
    )
    config = read_config(tmp_path / "my.toml", {"agent": "td", "agent.memory": 5})
    assert (config.env["steps"], config.env["cost_rate"], config.td) == (10, 0.0005, {"memory": 5})
    assert config.data.file == str(tmp_path / "p.csv")
    assert read_config("liquidation-signal", {"env.market": {"kind": "gbm"}}).env["market"] == {"kind": "gbm"}


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("train hedgin", "did you mean 'hedging'"),
        ("train nowhere.toml", "nowhere.toml"),
        ("train hedging --set env.stepz=3", "did you mean 'steps'"),
        ("train hedging --set env.steps=0", "steps"),
        ("train hedging --set td.memory=nan", "td: memory"),
        ("train hedging --set sed=1", "did you mean 'seed'"),
        ("train hedging --agent ppo", "unknown agent 'ppo'"),
        ("train hedging --set features=true", "features needs data"),
        ("train hedging-history --set features.regime=3", "did you mean 'regimes'"),
        ("train hedging-history --data nowhere.csv", "nowhere.csv"),
        ("train hedging-history --data short.csv", "shorter than an episode"),
        ("train hedging-history --data flat.csv", "never changes"),
        ("train hedging-sabr --data short.csv", "env.market"),
        ("train liquidation --data short.csv --set env.days=5 --set env.steps=20", "whole number of days"),
        ("train hedging --out short.csv", "is a file"),
        ("evaluate .", "not a run folder"),
        ("evaluate RUN --episodes 0", "episodes"),
        ("evaluate RUN --episodes 1000000000", "episodes"),
        ("evaluate RUN --walk-forward 3", "history"),
        ("evaluate RUN --policy twap", "no policy 'twap'"),
        ("act RUN --position 2 --prices 100", "limits"),
        ("act RUN --position 0.5 --prices 100 nan", "prices"),
        ("act RUN --position 0.5 --prices 1 2 3 4 5 6", "from 0 to 4"),
        ("features short.csv --set env.steps=3", "only data.KEY and features.KEY"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(
    arguments, message, hedging, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    pd.read_csv(write_prices(tmp_path / "short.csv", 100)).assign(Close=5, High=5, Low=5, Volume=5).to_csv(
        "flat.csv", index=False
    )
    status, printed = qdesk(capsys, *arguments.replace("RUN", str(hedging)).split())
    assert status == 2 and message in printed and len(printed) < 500 and not (tmp_path / "runs").exists()


KEYS = [
    "env",
    "env.id",
    "env.market",
    "env.market.kind",
    "env.market.base",
    "env.book",
    "env.objective",
    "env.days",
    "env.spot",
    "env.strike",
]
KEYS += [
    "env.position_limits",
    "env.action_levels",
    "env.hedge_option",
    "env.volatility",
    "td",
    "td.bins",
    "agent",
    "features",
    "history",
    "preset",
]
LEAVES = st.sampled_from(
    [0, -1, 1, 2.5, 1e-300, 1e300, float("nan"), True, "", "gbm", "paths", "volume", "cvar", "put"]
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["kind", "days", "x", "prices"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=400)
@given(
    st.sampled_from(["hedging", "liquidation"]),
    st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2),
)
def test_a_fuzzed_config_is_refused_or_gives_finite_rewards(preset, overrides):
    from qdesk.experiments.problem import Problem
    from qdesk.experiments.run import Run

    try:
        config = read_config(preset, overrides)
        env = Run(Problem(config, {"env": config.env}), None).make()
        env.reset(seed=0)
    except ValueError:
        return
    assert np.isfinite([env.step(0)[1] for _ in range(20)]).all()


def test_terminal_objectives_are_anchored_on_training_paths():
    anchors = pose(read_config("hedging-cvar")).fitted["env"]["objective"]
    assert 0.015 < anchors["centre"] < 0.025 and 0.004 < anchors["spread"] < 0.01


def test_help_and_presets_import_nothing_heavy():
    code = "import sys; from qdesk.experiments.cli import main; main(['presets'])\n"
    code += "print({'numpy', 'pydantic'} & set(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.endswith("set()\n") and printed.count("\n") == 9


def test_spy_with_vix_beats_delta_hedging_by_a_quarter(data):
    files = {"data.file": data / "SPY.csv", "data.implied_volatility": data / "vix-daily.csv"}
    rows = evaluate(train(read_config("hedging-history", files)))["policies"]
    assert rows["agent"]["objective"] < 0.75 * rows["delta"]["objective"]
