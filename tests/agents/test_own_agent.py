"""A user's agent, written from the description in docs/extending.md."""

import numpy as np
import pytest

from qdesk.agents import AGENTS, Agent, Settings, UnknownKind
from qdesk.envs import Hedging
from qdesk.envs.rollout import Episodes


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(Agent, "kinds", dict(Agent.kinds))


def best_level():
    class BestLevelSettings(Settings):
        paths: int = 500

    class BestLevel(Agent):
        kind = "best-level"
        settings_type = BestLevelSettings

        def _learn(self, task, end_round):
            if not self.log:
                self.arrays["total"] = np.zeros(task.choices)
                end_round()
            while not self.finished:
                episodes = Episodes(task, self.settings.paths, self.round_seed()).keep()
                for action in range(task.choices):
                    self.arrays["total"][action] += episodes.score(lambda obs, a=action: np.full(len(obs), a))
                end_round(least=self.arrays["total"].min())

        def _act(self, obs):
            return np.full(len(obs), self.arrays["total"].argmin())

    return BestLevel


def test_it_gets_a_curve_checkpoints_save_and_load(tmp_path):
    task = Hedging(steps=5)
    agent = best_level()(rounds=2, paths=300)
    agent.learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log)}.npz"))
    assert agent.learned and agent.curve["validation"][2] < agent.curve["validation"][0]
    resumed = Agent.load(tmp_path / "2.npz").learn(task)
    assert resumed.settings.paths == 300 and resumed.curve["least"].equals(agent.curve["least"])
    assert Agent.load(tmp_path / "3.npz").predict(np.zeros(5))[0] == agent.arrays["total"].argmin()


@pytest.mark.parametrize("rounds_ended", [0, 1, 3])
@pytest.mark.parametrize("env, obs", [(Hedging(steps=5), np.zeros(5)), ("FrozenLake-v1", 0)])
def test_it_may_return_before_its_rounds_are_over(rounds_ended, env, obs, tmp_path):
    class Fixed(Agent):
        kind = "fixed"

        def _learn(self, env, end_round):
            self.arrays = {"header": np.array(2)}
            self.layout = {"sizes": (1, 2)}
            for _ in range(rounds_ended):
                end_round()

        def _act(self, obs):
            return np.full(len(obs), self.arrays["header"])

    Fixed().learn(env).save(tmp_path / "agent.npz")
    agent = Agent.load(tmp_path / "agent.npz")
    assert agent.finished and agent.learned and len(agent.curve) == rounds_ended + 1
    assert agent.predict(obs)[0] == 2 and agent.layout == {"sizes": [1, 2]}


def test_a_kind_whose_module_is_not_imported_is_named_and_not_called_damaged(tmp_path):
    best_level()(rounds=1).learn(Hedging(steps=5)).save(tmp_path / "agent.npz")
    del Agent.kinds["best-level"]
    with pytest.raises(UnknownKind, match=r"'best-level'.*import the module") as error:
        Agent.load(tmp_path / "agent.npz")
    assert "damaged" not in str(error.value).replace(str(tmp_path), "")


def test_it_is_named_in_a_config_with_its_own_table(tmp_path, monkeypatch):
    from qdesk.experiments import load, train

    monkeypatch.setitem(AGENTS, "best-level", best_level())
    config = {"preset": "hedging", "agent": "best-level", "episodes": 500, "env": {"steps": 5}}
    train(config | {"best-level": {"paths": 300, "rounds": 1}}, tmp_path)
    run = load(tmp_path)
    assert run.agent.kind == "best-level" and run.agent.settings.paths == 300
