"""The classical rule behind a table, and that it never passes for learning."""

import numpy as np
import pytest

from qdesk.agents import TD, MonteCarlo, Tabulated, baselines
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.rollout import Episodes


@pytest.mark.parametrize("fallback", [True, False])
def test_a_state_seen_a_few_times_follows_the_classical_rule_where_there_is_one(fallback):
    task = Hedging(steps=5)
    agent = TD(timesteps=500_000, rounds=1, fallback=fallback).learn(task)
    visits, centres = agent.arrays["visits"].sum(axis=1), agent.discretiser.centres()
    centres |= {"moneyness": 0 * visits, "holding": centres["delta"] + centres["gap"]}
    rare = np.column_stack([centres[name] for name in task.observation_names])[(visits > 0) & (visits < 100)]
    assert len(rare) > 10 and (agent.unvisited(rare) == fallback).all()
    assert (task.levels[agent.predict(rare)[0]] == 1).all() == fallback


def test_unvisited_states_get_the_classical_action():
    task = Hedging()
    agent = TD(timesteps=20, rounds=1).learn(task)
    obs = np.array([[0.5, 0, 0.9, 0.1, -0.8]])
    assert agent.unvisited(obs).all() and task.levels[agent.predict(obs)[0]] == 1
    agent = TD(timesteps=20, rounds=1).learn(Liquidation(risk_aversion=0))
    assert Liquidation().levels[agent.predict([0.05 * 2, 0.987, 0])[0]] == 1


@pytest.mark.parametrize("learner", [TD, MonteCarlo])
@pytest.mark.parametrize("task, timesteps", [(Liquidation(), 1000), (Liquidation(), 6000), (Hedging(), 1000)])
def test_a_table_that_its_fallback_plays_has_not_learned(learner, task, timesteps):
    agent = learner(timesteps=timesteps).learn(task)
    assert agent.curve["fallback_share"].min() > 0.5
    assert agent.best_round == 0 and not agent.learned
    episodes = Episodes(task, 500, 0).keep()
    assert episodes.score(agent) == episodes.score(agent.fallback_policy())


@pytest.mark.parametrize(
    "share, score, kept", [(0.9, 99.5, 0), (0.9, 98.5, 1), (0.1, 100.5, 1), (0.1, 101.5, 0)]
)
def test_a_round_that_the_fallback_played_must_win_by_one_percent(share, score, kept):
    agent = TD()
    agent.log = [
        {"round": 0, "validation": 100, "fallback_share": 1},
        {"round": 1, "validation": score, "fallback_share": share},
    ]
    assert agent.best_round == kept


@pytest.mark.parametrize("share, learned", [(0.9, False), (0.1, True)])
def test_a_kept_round_that_the_fallback_played_is_not_learning(share, learned):
    agent = TD(timesteps=2000, rounds=1, fallback=False).learn(Hedging(steps=5))
    agent.log[1] |= {"validation": 0, "fallback_share": share}
    assert agent.best_round == 1 and agent.learned == learned


def test_a_trained_table_has_learned_and_beats_its_fallback():
    task = Hedging(steps=10)
    agent = TD(timesteps=2_000_000, rounds=2).learn(task)
    assert isinstance(agent, Tabulated) and agent.learned
    assert agent.curve["fallback_share"][0] == 1 and agent.curve["fallback_share"][2] < 0.05
    episodes = Episodes(task, 10_000, 0).keep()
    assert episodes.score(agent) < 0.97 * episodes.score(agent.fallback_policy())


@pytest.mark.parametrize("scheme", ["gap", "offset", "grid"])
def test_the_fallback_is_delta_under_every_scheme(scheme):
    task = Hedging(action_scheme=scheme)
    fallback = TD(timesteps=20, rounds=1).learn(task).fallback_policy()
    episodes = Episodes(task, 200, 0).keep()
    held = episodes.play(fallback, trace=True).positions[:-1]
    delta = episodes.play(baselines(task)["delta"], trace=True).positions[:-1]
    assert np.abs(held - delta).max() <= 1 / 16 + 1 / 40 + 1e-6  # half a bin of delta, and half a grid step


@pytest.mark.parametrize("env, fallback", [(Hedging(), False), ("FrozenLake-v1", True)])
def test_no_fallback_is_offered_where_there_is_none(env, fallback):
    agent = TD(timesteps=100, rounds=1, fallback=fallback).learn(env)
    assert agent.fallback_policy() is None and "fallback_share" not in agent.curve
