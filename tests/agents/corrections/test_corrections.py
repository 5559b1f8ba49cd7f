"""Corrections to the best classical hedge, and that the rule's work never passes for learning."""

import numpy as np
import pytest

from qdesk.agents import DQN, TD, Agent, MonteCarlo, baselines
from qdesk.agents.baselines.band_scale import needs_corrections
from qdesk.agents.baselines.bands import BandShape, OptionBandShape, band, option_band
from qdesk.agents.corrections.copying import copy_rule
from qdesk.envs import Hedging, Liquidation, VectorEnv
from qdesk.envs.rollout import Episodes
from qdesk.experiments import train
from qdesk.experiments.evaluation.verdict import findings

SMALL = {"steps": 5, "action_type": "continuous"}


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("qdesk.agents.model_free.TUNING_STEPS", 20_000)
    monkeypatch.setattr("qdesk.experiments.runs.problem.TUNING_STEPS", 20_000)
    monkeypatch.setattr("qdesk.agents.course.REFERENCE_STEPS", 50_000)


def positions(episodes, policy):
    return episodes.play(policy, trace=True).positions


@pytest.mark.parametrize(
    "settings, make, tolerance",
    [
        ({}, lambda task: baselines(task)["delta"], 0.001),
        ({}, lambda task: baselines(task)["no-hedge"], 0.001),
        ({}, lambda task: band(task, BandShape(widen=1, shift=0.05, width=0.1)), 0.01),
        ({"book": "put"}, lambda task: band(task, BandShape(width=0.1, overshoot=0.6, pace=0.7)), 0.01),
        ({"lot_size": 0.2}, lambda task: band(task, BandShape(width=0.02)), 0.005),
        ({"hedge_option": {"days": 30}}, lambda task: option_band(task, OptionBandShape()), 0.01),
    ],
)
def test_a_copy_holds_what_its_rule_holds_on_fresh_paths(settings, make, tolerance):
    task = Hedging(**SMALL, **settings)
    rule = make(task)
    copy = copy_rule("rule", rule, Episodes(task, 4000, 0))
    fresh = Episodes(task, 500, 1).keep()
    copied = positions(fresh, lambda obs: copy.actions(obs, np.zeros(len(obs), int)))
    assert np.abs(copied - positions(fresh, rule)).mean() < tolerance


def test_each_correction_does_what_its_label_says():
    task = Hedging(**SMALL)
    copy = copy_rule("band", band(task, BandShape(width=0.1)), Episodes(task, 2000, 0))
    below = np.tile(np.float32([0.6, 0, 0.5, 0.1, -0.4]), (len(copy), 1))
    bought = dict(zip(copy.layout.labels(), copy.actions(below, np.arange(len(copy)))[:, 0], strict=True))
    assert bought["trade shares later"] < bought["follow band"] < bought["trade shares sooner"]
    assert bought["-1 notch in shares"] < bought["follow band"] < bought["+1 notch in shares"]


@pytest.mark.parametrize("learner, timesteps", [(TD, 600_000), (MonteCarlo, 600_000), (DQN, 60_000)])
def test_corrections_beat_rules_that_are_badly_tuned(learner, timesteps, tmp_path):
    task = Hedging(**SMALL, objective="mean-std")
    agent = learner(timesteps=timesteps, rounds=2, fallback=False)
    agent.tuned = {"band": list(BandShape())}
    agent.learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}.npz"))
    fresh = Episodes(task, 20_000, 1).keep()
    assert agent.learned and fresh.score(agent) < fresh.score(agent.fallback_policy())

    envs = VectorEnv(task, 50)
    obs, _ = envs.reset(seed=0)
    actions, _ = Agent.load(tmp_path / "3.npz").predict(obs)
    assert actions in envs.action_space and np.array_equal(actions, agent.predict(obs)[0])
    if learner is TD:
        resumed = Agent.load(tmp_path / "2.npz").learn(task)
        assert all(np.array_equal(resumed.arrays[name], agent.arrays[name]) for name in agent.arrays)


@pytest.mark.parametrize("kind, fallback", [("td", True), ("td", False), ("dqn", True)])
def test_an_agent_that_only_matches_its_rule_says_that_it_has_not_learned(kind, fallback, tmp_path):
    settings = {"timesteps": 2000, "rounds": 1, "fallback": fallback}
    env = {"steps": 5, "cost_rate": 0.0001}
    config = {"preset": "hedging", "agent": kind, kind: settings, "env": env, "episodes": 2000}
    run = train(config, tmp_path / "run")
    rows = run.metrics["policies"]
    assert not run.agent.learned and findings(run.metrics)[0].startswith("The agent has not learned")
    assert (run.agent.best_round == 0) == fallback
    assert (rows["agent"]["objective"] == rows["fallback"]["objective"]) == fallback
    made = run.make()
    assert run.agent.predict(made.reset(seed=0)[0])[0] in made.action_space


@pytest.mark.parametrize(
    "task, needed",
    [
        (Hedging(), False),
        (Hedging(market="sabr"), False),
        (Liquidation(), False),
        (Hedging(cost_rate=0.001), True),
        (Hedging(objective="cvar"), True),
        (Hedging(market="heston"), True),
        (Hedging(book=["call", "put"]), True),
    ],
)
def test_corrections_are_for_hedges_that_the_envs_own_actions_do_not_suit(task, needed):
    assert needs_corrections(task) == needed
    assert TD().action_type_for(task.replace(action_levels=(0, 1))) == "discrete"
