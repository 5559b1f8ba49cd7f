"""Training, evaluating and acting, through the command line and the Python API."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from qdesk.envs.markets import Paths
from qdesk.experiments import evaluate, load, read_config
from qdesk.experiments.presets import PRESETS
from qdesk.experiments.runs.problem import pose

SLOW_STEPS = {
    "hedging-client-flow": ["--set", "env.days=4", "--set", "env.steps=4"],
    "hedging-any": ["--set", "env.days=5", "--set", "env.steps=5"],
} | {name: [] for name in ("book-noise", "book-tactical", "book-strategic")}


@pytest.mark.parametrize(
    "preset", [name for name in PRESETS if name not in ("book-history", "hedging-surface")]
)  # no data comes with it
def test_every_preset_trains_and_reopens_after_a_move(preset, tmp_path, qdesk, flags, brief_tuning):
    if preset in SLOW_STEPS:
        flags = [*flags[:4], "--set", "episodes=200", *SLOW_STEPS[preset]]
    status, printed = qdesk("train", preset, *flags, "--out", tmp_path / "a")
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


def test_evaluate_prints_json_with_the_gap_to_the_optimum(hedging, qdesk):
    status, printed = qdesk("evaluate", hedging, "--json", "--episodes", 20_000, "--seed", 4)
    result = json.loads(printed)
    scores = {name: row["objective"] for name, row in result["policies"].items()}
    assert status == 0 and scores["optimal"] < scores["agent"] < scores["delta"] < scores["no-hedge"]
    assert (
        result["optimum"]["gap"] == pytest.approx(scores["agent"] - scores["optimal"])
        and 0 <= result["unvisited"] < 0.01
    )


def test_act_gives_the_trade_that_the_env_would(hedging, history, tmp_path, qdesk, write_prices):
    for run in (load(hedging), history):
        env = run.make()
        obs, info = env.reset(seed=0)
        for _ in range(3):
            obs, *_, info = env.step(run.agent.predict(obs)[0])
        given = ["--prices", *env.unwrapped.tape()["price"][:4]]
        if run is history:
            given = ["--data", write_prices(tmp_path / "now.csv", 754), "--step", 3]
        answer = json.loads(qdesk("act", run.folder, "--position", info["position"], *given, "--json")[1])
        assert list(answer["observation"].values()) == pytest.approx(obs.tolist(), abs=1e-5)
        assert answer["trade"] == pytest.approx(
            env.step(run.agent.predict(obs)[0])[4]["position"] - info["position"], abs=1e-6
        )


def test_a_toml_file_extends_a_preset_with_paths_relative_to_itself(tmp_path):
    (tmp_path / "my.toml").write_text(
        'preset = "hedging-history"\n[env]\nsteps = 10\n[data]\nfile = "p.csv"\n', "utf-8-sig"
    )
    config = read_config(tmp_path / "my.toml", {"agent": "td", "agent.memory": 5})
    assert (config.env["steps"], config.env["cost_rate"], config.agent_settings("td")) == (
        10,
        0.0005,
        {"memory": 5},
    )
    assert config.data.file == str(tmp_path / "p.csv")
    assert read_config("liquidation-signal", {"env.market": {"kind": "gbm"}}).env["market"] == {"kind": "gbm"}


def test_terminal_objectives_are_anchored_on_training_paths():
    anchors = pose(read_config("hedging-cvar")).fitted.env["objective"]
    assert 0.015 < anchors["centre"] < 0.025 and 0.004 < anchors["spread"] < 0.01


def test_help_and_presets_import_nothing_heavy():
    code = "import sys; from qdesk.experiments.cli import main; main(['presets'])\n"
    code += "print({'numpy', 'pydantic'} & set(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.endswith("set()\n") and printed.count("\n") == len(PRESETS) + 1
