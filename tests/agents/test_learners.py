"""The learners: their update rules by hand, one interface for all, and what they reach."""

import json
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from qdesk.agents import AGENTS, DQN, TD, Agent, Discretiser, FittedQ, MonteCarlo, baselines, optimum
from qdesk.agents.fitted_q.network import Network
from qdesk.envs import Hedging, Liquidation, VectorEnv
from qdesk.envs.rollout import Episodes


class Corridor(gym.Env):
    """Walks the given states whatever the action, paying 1 a step, then terminates or is truncated."""

    def __init__(self, states, truncate=False):
        self.states, self.truncate = states, truncate
        self.observation_space, self.action_space = (
            gym.spaces.Discrete(3, start=5),
            gym.spaces.Discrete(1, start=2),
        )

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.states[0], {}

    def step(self, action):
        assert action == 2
        self.t += 1
        end = self.t == len(self.states) - 1
        return self.states[self.t], 1.0, end and not self.truncate, end and self.truncate, {}


def corridor_values(learner, env, steps, **settings):
    agent = learner(
        timesteps=steps, rounds=1, lanes=1, **{"discount": 0.5, "step_size": 0.5} | settings
    ).learn(env)
    return agent.values()["value"].to_dict()


def test_the_update_rules_by_hand():
    loop = Corridor([5, 6, 5, 7])
    assert corridor_values(TD, loop, 3) == {5: 0.75, 6: 0.625}
    assert corridor_values(MonteCarlo, loop, 3) == {5: 1.75 / 2, 6: 1.5 / 2}
    assert corridor_values(MonteCarlo, loop, 3, visits="every") == {5: (1.75 / 2 + 1) / 2, 6: 1.5 / 2}
    assert corridor_values(MonteCarlo, loop, 3, visits="every", step_size=None, memory=1)[5] == (1.75 + 1) / 2


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("learner", [TD, MonteCarlo])
@pytest.mark.parametrize("truncate, value", [(False, 1), (True, 1 + 0.5 * 8)])
def test_truncation_bootstraps_and_termination_does_not(learner, mode, truncate, value):
    envs = gym.vector.SyncVectorEnv([lambda: Corridor([5, 6], truncate)] * 2, autoreset_mode=mode)
    assert corridor_values(learner, envs, 20, step_size=1, initial_value=8) == {5: value}


def test_td_finds_the_shortest_walk_along_the_cliff():
    agent, env = TD(timesteps=60_000).learn("CliffWalking-v1"), gym.make("CliffWalking-v1")
    obs, _ = env.reset(seed=0)
    for _ in range(13):
        obs, _, terminated, *_ = env.step(agent.predict(obs)[0])
    assert terminated and agent.values().loc[36, "value"] == pytest.approx(-(1 - 0.99**13) / 0.01, rel=0.01)


def test_tuple_and_box_observations():
    blackjack = MonteCarlo(timesteps=30_000).learn("Blackjack-v1")
    assert blackjack.predict((20, 10, 0))[0] == 0
    assert TD(timesteps=2000).learn("MountainCar-v0").q_values().index.names == ["x0", "x1"]
    with pytest.raises(ValueError, match=r"\['x1', 'x3'\] are unbounded"):
        TD().learn("CartPole-v1")


def test_the_discretiser():
    bins = {"a": {"count": 2, "low": 0, "high": 1}, "c": {"count": 4, "low": -1, "high": 1, "root": True}}
    obs = np.array([[-5, 0, -0.3], [0.4, 9, -0.2], [0.6, 0, 0.2], [7, 0, 0.3], [np.nan, 0, np.inf]])
    assert Discretiser(["a", "b", "c"], bins)(obs).tolist() == [0, 1, 6, 7, 3]


@pytest.mark.parametrize("learner", [TD, MonteCarlo])
@pytest.mark.parametrize("steps, risk_aversion", [(5, 1e-5), (20, 0), (20, 1e-6)])
def test_tables_come_within_half_a_percent_of_almgren_and_chriss(learner, steps, risk_aversion):
    task = Liquidation(steps=steps, risk_aversion=risk_aversion)
    agent, still, tau = (
        learner(seed=3, fallback=False).learn(task),
        task.replace(market={"kind": "abm", "volatility": 0}, volatility=0.95),
        5 / steps,
    )

    def objective(policy):
        outcome = Episodes(still, 2, 0).play(policy, trace=True)
        return outcome.cost[0] + risk_aversion * 0.95**2 * tau * np.square(outcome.positions[:, 0]).sum()

    assert 1 - 1e-9 < objective(agent) / objective(baselines(task)["almgren-chriss"]) < 1.005


@pytest.mark.parametrize("learner, most", [(TD, 126), (MonteCarlo, 128)])
def test_tables_beat_the_published_agent_at_hedging(learner, most):
    cost = (
        Episodes(Hedging(), 100_000, 0).play(learner(seed=3, fallback=False).learn("qdesk/Hedging-v0")).cost
    )
    assert 100 * (cost.mean() + 1.5 * cost.std()) / 2.2565 < most


@pytest.mark.parametrize(
    "task",
    [Hedging(), Hedging(book="put", fixed_cost=0.03), Liquidation(market="signal"), Liquidation(side="buy")],
)
def test_fitted_q_comes_within_one_and_a_half_percent_of_the_optimum(task):
    task = task.replace(action_type="continuous")
    episodes = Episodes(task, 30_000, 0).keep()
    assert episodes.score(FittedQ(timesteps=600_000, rounds=2).learn(task)) < 1.015 * episodes.score(
        optimum(task).rule
    )


def test_fitted_q_uses_a_second_option():
    task = Hedging(hedge_option={"days": 30}, cost_rate=0.001, steps=10, action_type="continuous")
    episodes = Episodes(task, 10_000, 0).keep()
    assert episodes.score(FittedQ(timesteps=30_000, rounds=1).learn(task)) < episodes.score(
        baselines(task)["delta"]
    )


def test_fitted_q_trained_on_y_beats_the_published_band():
    task = Hedging(objective="mean-std", action_type="continuous")
    assert (
        100 * Episodes(task, 50_000, 0).score(FittedQ(timesteps=500_000, rounds=2).learn(task)) / 2.2565 < 124
    )


def test_dqn_beats_the_published_agent():
    task = Hedging()
    cost = Episodes(task, 50_000, 0).play(DQN(timesteps=600_000, rounds=6).learn(task)).cost
    assert 100 * (cost.mean() + 1.5 * cost.std()) / 2.2565 < 137.6


@pytest.mark.parametrize("stock", [False, True])
def test_dqn_acts_without_torch_as_sb3_does(stock):
    import torch

    from qdesk.agents.dqn.training import new_model
    from qdesk.agents.sources import source_of

    task = Hedging(steps=5)
    agent = DQN(timesteps=400 if stock else 20_000, rounds=1, stock=stock).learn(task)
    model = new_model(source_of(task), 5, agent.settings, seed=1)
    model.q_net.load_state_dict({name: torch.as_tensor(each) for name, each in agent.arrays.items()})
    obs = np.random.default_rng(0).uniform(-1, 1, (200, 5)).astype(np.float32)
    actions = agent.predict(obs)[0]
    assert len(set(actions)) > 1 and np.array_equal(actions, model.predict(obs, deterministic=True)[0])


def test_squared_loss_learns_the_mean_of_a_skewed_reward():
    from qdesk.agents.dqn.training import SquaredDQN

    class Lottery(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            self.draws = getattr(self, "draws", 0) + 1
            return np.zeros(1, np.float32), -20.0 if self.draws % 10 == 0 else 1.0, True, False, {}

    model = SquaredDQN("MlpPolicy", Lottery(), learning_rate=0.003, batch_size=2048, seed=0).learn(1500)
    assert model.q_net(model.policy.obs_to_tensor(np.zeros(1))[0]).item() == pytest.approx(-1.1, abs=0.25)


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network, inputs = Network([3, 4, 4, 2], rng.normal(size=46)), rng.normal(size=(3, 5))
    values = network.forward(inputs)

    def loss(weights):
        return np.square(Network(network.sizes, weights).forward(inputs)[-1]).sum() / 2

    expected = [(loss(network.weights + h) - loss(network.weights - h)) / 2e-6 for h in 1e-6 * np.eye(46)]
    assert network.gradient(values, values[-1]) == pytest.approx(expected, abs=1e-6)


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


def small(kind, seed=0):
    task = Hedging(steps=5, action_type="continuous" if kind == "fitted-q" else "discrete")
    return task, AGENTS[kind](seed=seed, timesteps=20_000, rounds=3)


@pytest.mark.parametrize("kind", AGENTS)
def test_one_interface(kind, tmp_path):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    agent, twin, other = (learner.learn(task) for task, learner in (small(kind, seed) for seed in (0, 0, 1)))
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert all(np.array_equal(agent.arrays[name], twin.arrays[name]) for name in agent.arrays)
    assert not agent.curve["training"].equals(other.curve["training"])
    untrained_must_win_by = 0.01 if kind in ("td", "mc") else 0
    scores = agent.curve["validation"] * [1 + untrained_must_win_by, 1, 1, 1]
    assert scores.index.tolist() == [0, 1, 2, 3] and scores[agent.best_round] == scores.min()

    envs = VectorEnv(small(kind)[0], 50)
    envs.reset(seed=0)
    obs = envs.step(envs.action_space.sample())[0]
    actions, state = agent.predict(obs, deterministic=True)
    assert (
        state is None
        and actions in envs.action_space
        and agent.predict(obs[7])[0] == pytest.approx(actions[7])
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


@pytest.mark.parametrize("kind", AGENTS)
def test_a_checkpoint_goes_on_learning(kind, tmp_path):
    task, whole = small(kind)
    whole.learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}.npz"))
    resumed = Agent.load(tmp_path / "2.npz").learn(task)
    assert len(resumed.log) == 4
    if kind != "dqn":  # whose replay buffer is not saved
        assert resumed.curve["validation"].equals(whole.curve["validation"])
        assert all(np.array_equal(whole.arrays[name], resumed.arrays[name]) for name in whole.arrays)


def test_damaged_newer_and_pickled_files_are_refused_by_name(tmp_path):
    path, (task, agent) = tmp_path / "agent.npz", small("fitted-q")
    agent.learn(task).save(path)
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(content), size=60):
        path.write_bytes(
            content[:place] if place % 2 else content[:place] + rng.bytes(40) + content[place + 40 :]
        )
        with pytest.raises(ValueError, match=r"agent\.npz"):
            Agent.load(path)
    np.savez(path, header=np.frombuffer(b'{"format": "qdesk-agent", "version": 99}', np.uint8))
    with pytest.raises(ValueError, match="newer"):
        Agent.load(path)
    with zipfile.ZipFile(path, "w") as archive, archive.open("header.npy", "w") as member:
        np.save(member, np.array([print], dtype=object))
    with pytest.raises(ValueError, match="allow_pickle"):
        Agent.load(path)


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: TD(discont=1), "did you mean 'discount'"),
        (lambda: TD(seed=-1), "seed"),
        (lambda: TD(bins={"gapp": 3}).learn(Hedging()), "did you mean 'gap'"),
        (lambda: TD(bins={"gap": 10**6, "delta": 10**6}).learn(Hedging()), "past the limit"),
        (lambda: TD().learn(Hedging(action_type="continuous")), "discrete"),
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
