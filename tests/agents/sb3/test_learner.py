"""`ppo` and `sac`: they act as Stable-Baselines3 would, learn, save and resume."""

import subprocess
import sys

import numpy as np
import pytest

from qdesk.agents import PPO, SAC, Agent, baselines
from qdesk.agents.sources import source_of
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.rollout import Episodes

pytest.importorskip("stable_baselines3")

KINDS = [(PPO, "discrete"), (PPO, "continuous"), (SAC, "continuous")]
BRIEF = {"timesteps": 1024, "rounds": 2, "lanes": 32, "hidden": (8, 8)}


@pytest.mark.parametrize("kind, action_type", KINDS)
def test_a_resumed_agent_finishes_and_acts_as_stable_baselines_does(kind, action_type, tmp_path):
    from qdesk.agents.sb3.training import Trainer

    task = Hedging(steps=4, action_type=action_type)
    kind(**BRIEF).learn(task, on_round=lambda agent: agent.save(tmp_path / f"{len(agent.log) - 1}.npz"))
    agent = Agent.load(tmp_path / "1.npz")
    untrained = Agent.load(tmp_path / "0.npz")
    obs = np.random.default_rng(0).normal(size=(200, len(task.observation_names))).astype(np.float32)
    assert any((agent.arrays[name] != each).any() for name, each in untrained.arrays.items())

    trainer = Trainer(source_of(task), task, agent.settings, seed=9, timesteps=1024)
    trainer.resume(agent.arrays, 512)
    theirs = trainer._model.predict(obs, deterministic=True)[0]
    assert agent.predict(obs)[0] == pytest.approx(theirs, abs=1e-5)

    assert list(agent.learn(task).curve["timesteps"]) == [0, 512, 1024]


def test_ppo_beats_twap_and_its_file_acts_without_torch(tmp_path):
    task = Liquidation(steps=5, risk_aversion=2e-6)
    agent = PPO(timesteps=40_000, rounds=2, lanes=256).learn(task)
    episodes = Episodes(task, 5000, 1).keep()
    assert episodes.score(agent) < 0.8 * episodes.score(baselines(task)["twap"])

    agent.save(tmp_path / "ppo.npz")
    program = "import sys; sys.modules['torch'] = None; from qdesk.agents import Agent\n"
    program += "print(Agent.load(sys.argv[1]).predict([1, 1, 0])[0])"
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "ppo.npz"])
    assert int(printed) == agent.predict([1, 1, 0])[0]


def test_a_missing_library_gives_the_install_hint(monkeypatch):
    monkeypatch.delitem(sys.modules, "qdesk.agents.sb3.training", raising=False)
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(ValueError, match=r"ppo needs stable_baselines3.*\[sb3\]"):
        PPO().learn(Hedging())


def test_sac_refuses_discrete_actions():
    with pytest.raises(ValueError, match="continuous"):
        SAC().learn(Hedging())


def test_sac_starts_an_order_at_the_best_steady_share_and_goes_on_from_a_checkpoint(tmp_path):
    """Of two steps, the first takes half of the order; with urgency, nearly all of it."""
    two_steps = Liquidation(steps=2, risk_aversion=0, action_type="continuous")
    urgent = two_steps.replace(risk_aversion=1e-4)
    for task, share in ((two_steps, 0.5), (urgent, 1 - urgent.almgren_chriss()[1] / 1e6)):
        path = tmp_path / "0.npz"
        SAC(**BRIEF).learn(task, on_round=lambda agent, path=path: len(agent.log) == 1 and agent.save(path))
        untrained = Agent.load(path)
        assert (untrained.predict([1, 1, 0])[0] + 1) / 2 == pytest.approx(share, abs=0.02)
    assert untrained.learn(urgent).finished
