"""Golden files of any Gymnasium env, from Python and from a user's own test suite."""

import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from qdesk.envs.markets import Featured, Paths
from qdesk.experiments.golden import check, compare, record
from qdesk.experiments.golden.file import Golden

HEDGE = "qdesk/Hedging-v0"

SUITE = """
import os, sys

def test_start_up_is_light():
    assert not {"numpy", "gymnasium", "pydantic"} & sys.modules.keys()

def test_pendulum(golden_rewards):
    import gymnasium as gym
    golden_rewards(gym.make("Pendulum-v1", g=float(os.environ["GRAVITY"])), max_steps=5)
"""


class Nested(gym.Env):
    """Never ends, and pays the sum of an action with parts."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Dict(
        a=spaces.Box(0, 1, (2,)), b=spaces.Tuple([spaces.Discrete(9), spaces.MultiBinary(2)])
    )

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, action["a"].sum() + action["b"][0] + action["b"][1].sum(), False, False, {}


def test_a_users_suite_fails_until_recorded_and_again_after_a_change(tmp_path):
    def suite(*options, gravity=10.0):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *options]
        environment = os.environ | {"GRAVITY": str(gravity)}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout

    (tmp_path / "test_mine.py").write_text(SUITE)
    own_option = 'def pytest_addoption(parser):\n    parser.addoption("--update-golden", action="store_true")'
    (tmp_path / "conftest.py").write_text(own_option)
    missing = suite("--update-golden")
    assert "1 failed, 1 passed" in missing and "record it with pytest --qdesk-update-golden" in missing
    assert "2 passed" in suite("--qdesk-update-golden")
    changed = suite(gravity=10.01)
    assert "1 failed" in changed and "episode 0, step 1: reward was" in changed
    assert (
        compare(Golden.read(tmp_path / "golden/test_mine/test_pendulum.json"), gym.make("Pendulum-v1"))
        is None
    )


def test_nested_actions_go_through_the_file(tmp_path):
    record(Nested(), max_steps=4).write(tmp_path / "g.json")
    golden = Golden.read(tmp_path / "g.json")
    assert [(len(set(each.rewards)), each.ending) for each in golden.episodes] == [(4, "still running")] * 3
    assert compare(golden, Nested()) is None


def test_an_episode_that_ends_elsewhere_differs_though_rewards_do_not():
    short, long = (gym.make("CartPole-v1", max_episode_steps=steps) for steps in (3, 5))
    assert compare(record(long), short) == "episode 0, step 2: the episode was still running, now truncated"
    assert compare(record(short), long) == "episode 0, step 2: the episode was truncated, now still running"


def test_a_nan_reward_never_passes():
    broken = wrappers.TransformReward(gym.make("CartPole-v1"), lambda _: np.nan)
    assert "reward was 1.0, now nan" in compare(record(gym.make("CartPole-v1")), broken)
    with pytest.raises(ValueError, match="the reward is nan"):
        record(broken)


def test_an_env_that_ignores_its_seed_or_has_lanes_is_refused():
    with pytest.raises(ValueError, match="does not repeat itself"):
        record(wrappers.NormalizeReward(gym.make("CartPole-v1")))
    with pytest.raises(ValueError, match=r"single gymnasium\.Env"):
        record(gym.make_vec(HEDGE, 2))


def test_a_changed_setting_is_named():
    found = compare(record(gym.make(HEDGE)), gym.make(HEDGE, cost_rate=0.01001))
    assert found.endswith("Setting cost_rate was unset, now 0.01001.")


def test_a_file_does_not_claim_to_rebuild_a_wrapped_env():
    doubled = wrappers.TransformReward(gym.make(HEDGE), lambda reward: 2 * reward)
    assert record(doubled).env is None


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_users_paths_travel_in_the_file(tmp_path, shuffle):
    prices = 100 + np.random.default_rng(0).normal(size=(9, 4))
    settings = {"steps": 3, "action_type": "continuous", "hedge_option": {"kind": "put", "days": 40}}
    golden = record(
        gym.make(HEDGE, market=Paths(prices, shuffle=shuffle), **settings), lambda obs: [0.1, 0.3]
    )
    golden.write(tmp_path / "g.json")
    assert check(tmp_path / "g.json") is None
    assert ([episode.tape["price"] for episode in golden.episodes] == prices[:3].tolist()) != shuffle
    found = compare(golden, gym.make(HEDGE, market=Paths(prices + 1, shuffle=shuffle), **settings))
    assert "paths changed" in found and "rules are the same" in found


def test_fitted_features_stay_out_of_the_file_as_they_change_no_reward():
    market = Featured(base="signal", transform=np.tanh, inputs=("signal",), outputs=("pc1",))
    golden = record(gym.make("qdesk/Liquidation-v0", market=market))
    assert (golden.env["market"], golden.replayed) == ({"kind": "signal"}, False)
