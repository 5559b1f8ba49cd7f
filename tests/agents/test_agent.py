"""One interface for every learner."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qdesk.agents import AGENTS, DQN, TD, Agent, FittedQ, MonteCarlo
from qdesk.envs import Hedging, Liquidation, VectorEnv
from qdesk.envs.rollout import Episodes


def small(kind, seed=0):
    task = Hedging(steps=5, action_type="continuous" if kind == "fitted-q" else "discrete")
    return task, AGENTS[kind](seed=seed, timesteps=20_000, rounds=3)


@pytest.mark.parametrize("kind", ["td", "mc", "dqn", "fitted-q"])
def test_one_interface(kind, tmp_path):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    agent, twin, other = (learner.learn(task) for task, learner in (small(kind, seed) for seed in (0, 0, 1)))
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert all(np.array_equal(agent.arrays[name], twin.arrays[name]) for name in agent.arrays)
    assert not agent.curve["training"].equals(other.curve["training"])
    margin = 0.02 if kind in ("td", "mc") else 0  # test_fallback.py has a table's exact rule
    scores = agent.curve["validation"]
    assert scores.index.tolist() == [0, 1, 2, 3] and scores[agent.best_round] <= (1 + margin) * scores.min()

    envs = VectorEnv(small(kind)[0], 50)
    envs.reset(seed=0)
    obs = envs.step(envs.action_space.sample())[0]
    actions, state = agent.predict(obs, deterministic=True)
    assert (
        state is None
        and actions in envs.action_space
        and agent.predict(obs[7])[0] == pytest.approx(actions[7], abs=1e-5)
    )
    agent.save(tmp_path / "agent.npz")
    code = (
        f"from qdesk.agents import Agent; print(Agent.load('agent.npz').predict({obs.tolist()})[0].tolist())"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == actions.tolist()
    for bad in (obs[:, :3], obs * np.nan):
        with pytest.raises(ValueError, match="observations"):
            agent.predict(bad)


def test_the_best_checkpoint_is_the_one_kept():
    task, seen = Hedging(steps=5), []
    agent = TD(timesteps=2000, rounds=4, min_visits=1).learn(
        task, on_round=lambda a: seen.append(a.arrays["policy"].copy())
    )
    assert agent.best_round < 4 and (agent.arrays["policy"] == seen[agent.best_round]).all()


@pytest.mark.parametrize("kind", ["td", "mc", "dqn", "fitted-q"])
def test_a_checkpoint_goes_on_learning(kind, tmp_path):
    task, whole = small(kind)
    whole.learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}.npz"))
    resumed = Agent.load(tmp_path / "2.npz").learn(task)
    assert len(resumed.log) == 4
    if kind != "dqn":  # whose replay buffer is not saved
        assert resumed.curve["validation"].equals(whole.curve["validation"])
        assert all(np.array_equal(whole.arrays[name], resumed.arrays[name]) for name in whole.arrays)


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: TD(discont=1), "did you mean 'discount'"),
        (lambda: TD(seed=-1), "seed"),
        (lambda: TD(bins={"gapp": 3}).learn(Hedging()), "did you mean 'gap'"),
        (lambda: TD(bins={"gap": 10**6, "delta": 10**6}).learn(Hedging()), "past the limit"),
        (lambda: TD().learn(Liquidation(action_type="continuous")), "discrete"),
        (lambda: TD().predict([0.0]), "has not learned"),
        (lambda: FittedQ().learn(Hedging()), "continuous"),
        (
            lambda: FittedQ().learn(Liquidation(action_type="continuous", transient_impact=1e-6)),
            "transient_impact",
        ),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


@pytest.mark.parametrize("kind", ["td", "mc", "dqn", "fitted-q"])
def test_a_checkpoint_is_refused_on_other_observations_or_actions(kind, tmp_path):
    task, agent = small(kind)
    agent.learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}.npz"))
    others = [(Liquidation(action_type=agent.action_type), "observations")]
    if kind == "fitted-q":
        others += [(task.replace(steps=6), "5 steps"), (task.replace(book="put"), "positions within")]
    else:
        others += [
            (task.replace(action_levels=(0, 1)), "2 discrete actions"),
            ("FrozenLake-v1", "observations"),
        ]
        others += [(task.replace(action_levels=tuple(task.levels / 2)), "at levels")]
    for other, message in others:
        with pytest.raises(ValueError, match=message):
            Agent.load(tmp_path / "2.npz").learn(other)


def test_a_table_is_refused_on_a_foreign_env_with_more_states(tmp_path):
    TD(timesteps=500).learn(
        "FrozenLake-v1", on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}.npz")
    )
    with pytest.raises(ValueError, match="other ranges"):
        Agent.load(tmp_path / "2.npz").learn("FrozenLake8x8-v1")


def test_a_task_with_no_classical_rule_and_no_planner_is_learned_on_general_defaults():
    task = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "own_task.py"))["Rebalancing"](steps=5)
    episodes = Episodes(task, 20_000, 1).keep()
    for agent in (
        TD(timesteps=500_000, rounds=2),
        MonteCarlo(timesteps=500_000, rounds=2),
        DQN(timesteps=60_000, rounds=2),
    ):
        assert episodes.score(agent.learn(task)) < 0 and agent.learned  # never trading costs exactly 0
    with pytest.raises(ValueError, match="does not offer"):
        FittedQ().check_task(task.replace(action_type="continuous"))
