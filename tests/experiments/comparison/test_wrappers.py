"""Through any wrapper, a policy must score what it scores on the bare task, or the wrapper is refused."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.wrappers import vector

from qdesk.envs import Liquidation
from qdesk.experiments import compare

SETTINGS = {"steps": 5, "action_type": "continuous"}


def single():
    return gym.make(Liquidation.id, **SETTINGS)


def lanes(**options):
    return gym.make_vec(Liquidation.id, 7, **options, **SETTINGS)


def on_the_bare_task(obs):
    return np.tanh(obs[:, 2:3] - obs[:, 0:1])


def objective(env, policy):
    return compare(env, {"mine": policy}, episodes=100).table.loc["mine", "objective"]


@pytest.fixture(scope="module")
def expected():
    return pytest.approx(objective(Liquidation(**SETTINGS), on_the_bare_task), rel=1e-5)


class Logged(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


class Halved(gym.Wrapper):
    def step(self, action):
        return self.env.step(action / 2)


class Change(gym.ObservationWrapper):
    last = 0

    def observation(self, observation):
        change = observation - self.last
        self.last = observation
        return change


class Peeking(gym.ObservationWrapper):
    def observation(self, observation):
        return observation + self.env.steps


def doubled(env, wrapper=wrappers.TransformObservation):
    space = env.observation_space
    return wrapper(env, lambda obs: 2 * obs, gym.spaces.Box(2 * space.low, 2 * space.high))


def shifted(env, wrapper=wrappers.RescaleAction):
    return wrapper(env, np.float32(0), np.float32(2))


def doubled_and_shifted(obs):
    return on_the_bare_task(obs / 2) + 1


ENVS = {
    "single": (single, on_the_bare_task),
    "vector": (lanes, on_the_bare_task),
    "sync": (lambda: lanes(vectorization_mode="sync"), on_the_bare_task),
    "watchers": (
        lambda: wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(single(), 5))),
        on_the_bare_task,
    ),
    "vector watcher": (lambda: vector.RecordEpisodeStatistics(lanes()), on_the_bare_task),
    "translated": (lambda: shifted(doubled(single())), doubled_and_shifted),
    "in order": (
        lambda: wrappers.TransformAction(shifted(single()), np.square, gym.spaces.Box(0, 1.4, (1,))),
        lambda obs: np.sqrt(on_the_bare_task(obs) + 1),
    ),
    "vector translated": (
        lambda: shifted(doubled(lanes(), vector.TransformObservation), vector.RescaleAction),
        doubled_and_shifted,
    ),
    "lanes translated": (
        lambda: gym.vector.SyncVectorEnv([lambda: shifted(doubled(single()))] * 2),
        doubled_and_shifted,
    ),
}


@pytest.mark.filterwarnings("ignore:.*batched single observation space")
@pytest.mark.parametrize("case", ENVS)
def test_a_policy_meets_the_env_as_its_wrappers_show_it(case, expected):
    make, policy = ENVS[case]
    assert objective(make(), policy) == expected


def test_a_normaliser_is_frozen_and_the_users_env_is_untouched(expected):
    logged = Logged(single())
    env = wrappers.NormalizeObservation(logged)
    env.reset(seed=0)
    for _ in range(3):
        env.step(np.float32([-0.5]))
    mean = env.obs_rms.mean.copy()
    deviation = np.sqrt(env.obs_rms.var + env.epsilon)
    assert objective(env, lambda obs: on_the_bare_task(obs * deviation + mean)) == expected
    assert (env.obs_rms.mean == mean).all() and env.update_running_mean
    assert logged.steps == 3


def test_a_rule_over_the_tape_passes_the_wrappers_by():
    table = compare(shifted(single()), {"mine": lambda tape, t, held: 0 * held}, episodes=20).table
    assert table.loc["mine", "objective"] == table.loc["sell-at-once", "objective"]


@pytest.mark.parametrize(
    "wrap",
    [
        Halved,
        Change,
        lambda env: Peeking(Logged(env)),
        lambda env: wrappers.FrameStackObservation(env, 2),
        lambda env: wrappers.DelayObservation(env, 1),
        lambda env: wrappers.StickyAction(env, 0.25),
        lambda env: wrappers.TimeLimit(env, 3),
        wrappers.TimeAwareObservation,
        lambda env: wrappers.TimeAwareObservation(env, flatten=False),
    ],
)
def test_any_other_change_is_refused_by_the_wrappers_name(wrap):
    env = wrap(single())
    with pytest.raises(ValueError, match=f"wrapper {type(env).__name__},"):
        compare(wrappers.RecordEpisodeStatistics(env), {"mine": on_the_bare_task})


def test_lanes_that_differ_are_refused():
    env = gym.vector.SyncVectorEnv([single, lambda: gym.make(Liquidation.id, fee=1, **SETTINGS)])
    with pytest.raises(ValueError, match="lanes differ"):
        compare(env, {"mine": on_the_bare_task})


def test_sb3s_envs(expected, tmp_path):
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    from stable_baselines3.common.env_util import make_vec_env

    from qdesk.envs.sb3 import SB3VecEnv

    monitored = make_vec_env(single, 2, monitor_dir=tmp_path, wrapper_class=lambda env: shifted(doubled(env)))
    assert objective(monitored, doubled_and_shifted) == expected
    monitored.close()
    native = SB3VecEnv(Liquidation.id, 8, **SETTINGS)
    env = vec_env.VecNormalize(vec_env.VecMonitor(native), clip_obs=1e6)
    env.reset()
    env.step(np.zeros((8, 1)))
    assert objective(env, lambda obs: on_the_bare_task(env.unnormalize_obs(obs))) == expected
    with pytest.raises(ValueError, match="VecFrameStack"):
        compare(vec_env.VecFrameStack(native, 2), {"mine": on_the_bare_task})
