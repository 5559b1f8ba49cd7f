"""What the table, the JSON and the report say, on runs and on policies scored with no run."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import baselines
from qdesk.envs import make_task
from qdesk.envs.markets import Paths
from qdesk.envs.rollout import Episodes
from qdesk.experiments import evaluate, read_config, report, train
from qdesk.experiments.evaluation.formatting import interval
from qdesk.experiments.evaluation.lineup import line_up
from qdesk.experiments.evaluation.scoring import play_all, score
from qdesk.experiments.evaluation.verdict import findings, seeds_verdict, table, warnings_for_act
from qdesk.experiments.runs.walk_forward import walk_forward

QUICK = {"agent": "td", "agent.timesteps": 1000, "agent.rounds": 2, "episodes": 500}
RELEASED = Path(__file__).parents[2] / "released" / "0.1.0" / "runs"
VOLUME = 1e6 * np.array([4, 2, 1, 1, 2, 4, 4])


def sessions(days, **settings):
    rng = np.random.default_rng(0)
    prices = 50 * np.exp(rng.normal(0, 0.01, (days, 7)).cumsum(axis=1))
    market = Paths(prices, volume=VOLUME * rng.lognormal(0, 0.1, (days, 7)), expected_volume=VOLUME)
    terms = {"days": 1, "steps": 6, "risk_aversion": 0, "permanent_impact": 0, "half_spread": 0}
    impact = {"impact_scale": "volume", "impact_exponent": 0.5, "temporary_impact": 0.1}
    return make_task("qdesk/Liquidation-v0", market=market, **terms | impact | settings)


def scored(task, agent):
    lineup = line_up(task, {"agent": baselines(task)[agent]}, {})
    played = play_all(Episodes(task, 1000, 0), lineup.policies)
    scores = score(task, played, optimum=lineup.optimum, hindsight=lineup.hindsight)
    return {"env": task.id, "agent": agent, "source": "test paths"} | scores


def test_trading_cost_and_timing_are_judged_apart_on_real_bars():
    result = scored(sessions(32), "twap")
    row = result["policies"]["vwap"]
    # Square-root impact: trading the shares x of the order costs sum(x^1.5 / sqrt(volume)).
    share = VOLUME[:6] / VOLUME[:6].sum()
    excess = np.sum(6**-1.5 / share**0.5) - 1
    assert row["trading_gap"]["gap_percent"] == pytest.approx(100 * excess, rel=0.1)
    assert row["trading_gap"]["gap"] + row["timing_gap"]["gap"] == pytest.approx(row["agent_gap"]["gap"])
    assert row["trading_gap"]["low"] > 0 and row["timing_gap"]["low"] < 0 < row["timing_gap"]["high"]
    printed = table(result)
    assert "On trading cost alone, the agent is worse than the cheapest baseline, vwap" in printed
    assert "On timing alone, the agent is level with vwap" in printed
    assert "The agent's trading cost is above hindsight's" in printed
    assert "hindsight" in result["policies"] and "optim" not in printed + json.dumps(result)
    assert result["best_baseline"] != "hindsight"


def test_eleven_sessions_are_too_few_to_tell_under_cvar():
    result = scored(sessions(11, objective="cvar"), "twap")
    for row in result["policies"].values():
        assert (row["objective_low"], row["objective_high"], row["objective_se"]) == (None, None, None)
    gap = result["policies"]["vwap"]["agent_gap"]
    assert (gap["low"], gap["high"]) == (None, None)
    assert "cannot be ranked" in findings(result)[0] and "too few episodes to tell" in findings(result)[0]


def test_an_interval_never_looks_empty():
    assert interval(0.01481, 0.01484, scale=10) == "0.01481 to 0.01484"
    task = make_task("qdesk/Liquidation-v0")
    printed = table(scored(task, "almgren-chriss"))
    assert "scores the same as the best baseline, almgren-chriss" in printed
    assert re.search(r"sell-at-once +[\d,]+ +exact", printed)


def test_episodes_over_the_cap_are_counted():
    task = sessions(32)
    played = play_all(Episodes(task, 32, 0), {"agent": baselines(task)["twap"]})
    played["agent"].measures["over_cap"] = (np.arange(32) > 0).astype(float)
    result = {"env": task.id, "agent": "td", "source": ""} | score(task, played)
    assert result["policies"]["agent"]["over_cap"] == 31
    assert re.search(r"over cap\n.* 31\n", table(result))
    assert "of 32 episodes: agent 31" in warnings_for_act(result)[0]


def test_a_classical_fallback_does_not_pass_for_learning(tmp_path):
    run = train(read_config("liquidation", {"agent.timesteps": 1000, "episodes": 500}), tmp_path)
    rows = run.metrics["policies"]
    assert rows["fallback"]["objective"] == pytest.approx(rows["agent"]["objective"], rel=0.01)
    assert run.metrics["best_baseline"] != "fallback"
    assert findings(run.metrics)[0].startswith("The agent has not learned")
    assert warnings_for_act(run.metrics)[0].startswith("The agent has not learned")
    assert "The agent has not learned" in seeds_verdict([run.metrics])[0]
    assert '"lead">The agent has not learned' in report(tmp_path).read_text("utf-8")
    kept_anyway = run.metrics | {"learned": True, "kept_round": 10, "unvisited": 0.8}
    assert findings(kept_anyway)[0].startswith("The agent has not learned")
    assert "learned" not in findings(kept_anyway | {"unvisited": 0.001})[0]
    first_fit = kept_anyway | {"unvisited": 0, "kept_round": 0}
    assert findings(first_fit)[0].startswith("The agent has not learned beyond its first fit")


def test_a_table_has_not_learned_episodes_that_its_fallback_plays(tmp_path, monkeypatch):
    run = train(read_config("liquidation", QUICK), tmp_path)
    monkeypatch.setattr(type(run.agent), "learned", True)
    result = evaluate(run)
    assert result["unvisited"] > 0.95 and result["learned"] is False


def test_float_noise_is_no_gap_to_hindsight():
    result = scored(sessions(32), "twap")
    result["hindsight"]["gap"] = -1e-12
    assert "trading cost is the same as hindsight's." in table(result)


def test_an_agent_that_lost_says_so_before_it_trades():
    task = make_task("qdesk/Liquidation-v0")
    assert "lost to almgren-chriss" in warnings_for_act(scored(task, "sell-at-once"))[0]
    assert not warnings_for_act(scored(task, "almgren-chriss"))


def test_the_episodes_asked_for_are_played_or_the_table_says_why_not():
    run = train(read_config("liquidation", QUICK | {"env.steps": 250, "episodes": 20_000}))
    assert evaluate(run, policies=["twap"])["episodes"] == 20_000
    run = train(read_config("liquidation", QUICK | {"env.steps": 250, "episodes": 100_000}))
    assert "get 40,000 in place of the default 100,000" in table(evaluate(run, policies=["twap"]))


def test_walk_forward_gives_the_dates_of_what_was_left_out(tmp_path):
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 900).cumsum())
    close[800] *= 10
    days = pd.bdate_range("2010-01-04", periods=900, name="Date")
    pd.DataFrame({"Close": close}, days).to_csv(tmp_path / "p.csv")
    config = read_config("hedging-history", QUICK | {"data.file": tmp_path / "p.csv", "features": False})
    printed = table(walk_forward(config, 2))
    assert f"{days[800]:%Y-%m-%d}" in printed and "Calendar: " in printed
    assert len(set(printed.splitlines())) == len(printed.splitlines()) - 1  # only the blank line repeats


@pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def test_metrics_stored_by_the_release_print_without_their_errors(folder):
    stored = json.loads((folder / "metrics.json").read_text())
    printed = table(stored)
    assert "stored without intervals" in printed or "scores the same" in printed
    assert "+/-" not in printed and "optimal: hindsight" not in printed
    assert all(name in printed for name in stored["policies"] if name != "optimal")
