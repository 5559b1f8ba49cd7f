"""A third task, written with public names only, gets all that qdesk's own two do."""

import importlib
import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize

from qdesk.envs.rollout import Episodes
from qdesk.envs.testing import check_task
from qdesk.experiments.cli import main

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture(scope="module")
def own():
    sys.path.insert(0, str(SCRIPTS))
    yield importlib.import_module("own_task")
    sys.path.remove(str(SCRIPTS))


@pytest.mark.parametrize("action_type", ["discrete", "continuous"])
def test_it_conforms(own, action_type):
    check_task(own.Rebalancing, action_type=action_type)


def test_it_runs_as_a_single_and_as_a_vector_env(own):
    env = gym.make(own.Rebalancing.id, steps=3)
    envs = gym.make_vec(own.Rebalancing.id, 4, steps=3)
    env.reset(seed=0)
    envs.reset(seed=0)
    assert [env.step(0)[2] for _ in range(3)] == [False, False, True]
    assert envs.step(np.zeros(4, int))[4]["position"] == pytest.approx(-0.9 * envs.task.terms.usual_position)


def test_a_search_over_linear_rules_finds_the_riccati_rule(own):
    task = own.Rebalancing(steps=3, days=3)
    episodes = Episodes(task, 20_000, seed=0).keep()

    def score(weights):
        keep, lean = weights.reshape(2, 3)
        return episodes.score(lambda tape, t, held: keep[t] * held + 10 * lean[t] * tape["signal"][t])

    best = optimize.minimize(score, np.full(6, 0.5), tol=1e-3).fun
    assert episodes.score(own.riccati(task)) == pytest.approx(best, rel=2e-3)


@pytest.mark.parametrize("settings", [{}, {"trade_charge": 0.08, "steps": 10}])
def test_td_wins_nine_tenths_of_the_optimums_gain(own, settings):
    assert 0.9 <= own.share_of_gain(own.Rebalancing(**settings)) <= 1


def test_on_a_single_step_the_one_step_rule_is_the_optimum(own):
    task = own.Rebalancing(steps=1, days=1)
    episodes = Episodes(task, 100, seed=0)
    assert episodes.score(own.baselines(task)["one-step"]) == pytest.approx(episodes.score(own.riccati(task)))


def test_the_commands_serve_it(tmp_path, monkeypatch, capsys):
    def qdesk(*arguments):
        assert main([*arguments, "--import", str(SCRIPTS / "own_task.py")]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    Path("own.toml").write_text('episodes = 2000\nenv.id = "own/Rebalancing-v0"\ntd.timesteps = 500_000')
    assert "Riccati" in qdesk("train", "own.toml")
    rows = json.loads(qdesk("evaluate", "runs/own", "--json"))["policies"]
    assert rows["optimal"]["objective"] < rows["one-step"]["objective"] < rows["no-trade"]["objective"] == 0
    assert rows["optimal"]["objective"] < rows["agent"]["objective"] < 0

    qdesk("report", "runs/own")
    assert "Policy map by signal" in Path("runs/own/report.html").read_text("utf-8")
    qdesk("golden", "record", "own.json", "--run", "runs/own")
    assert "own.json: ok" in qdesk("golden", "check", "own.json")

    # A signal of 1 is worth 0.01 of the price of 50 over the step.
    asked = ["--position", "0", "--prices", "50", "--observe", "signal=1", "--policy", "one-step", "--json"]
    assert json.loads(qdesk("act", "runs/own", *asked))["trade"] == pytest.approx(0.5 / (0.02 + 0.01))
