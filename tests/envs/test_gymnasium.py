"""What Gymnasium's wrappers, and the libraries built on it, expect of an env."""

import inspect
import pydoc

import gymnasium as gym
import numpy as np
import pytest

from qdesk.envs import Hedging, Liquidation

SELL, HEDGE = "qdesk/Liquidation-v0", "qdesk/Hedging-v0"


def test_the_list_render_mode_collects_a_frame_for_each_price():
    env = gym.make(SELL, steps=2, render_mode="rgb_array_list")
    env.reset(seed=0)
    env.step(3)
    assert [frame.shape for frame in env.render()] == [(480, 640, 3)] * 2


def test_the_human_render_mode_gets_gymnasiums_window():
    env = gym.make(HEDGE, render_mode="human")
    assert isinstance(env, gym.wrappers.HumanRendering) and env.unwrapped.render_mode == "rgb_array"


def test_time_aware_observation_counts_to_the_last_step():
    env = gym.wrappers.TimeAwareObservation(gym.make(HEDGE, steps=4), normalize_time=True)
    env.reset(seed=0)
    assert [env.step(0)[0][-1] for _ in range(4)] == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", [2, 4, 9])
def test_a_vector_env_truncates_as_time_limit_does(limit, mode):
    ours = gym.make_vec(HEDGE, 1, steps=4, max_episode_steps=limit, autoreset_mode=mode)
    theirs = gym.vector.SyncVectorEnv(
        [lambda: gym.make(HEDGE, steps=4, max_episode_steps=limit)], autoreset_mode=mode
    )
    ours.reset(seed=0)
    theirs.reset(seed=0)
    for _ in range(12):
        for mine, expected in zip(ours.step([2])[:4], theirs.step([2])[:4], strict=True):
            np.testing.assert_allclose(mine, expected, rtol=1e-6)


def test_a_list_of_seeds_needs_one_for_each_lane():
    envs = gym.make_vec(HEDGE, 3)
    with pytest.raises(ValueError, match="each of 3 lanes, not 2"):
        envs.reset(seed=[1, 2])


@pytest.mark.parametrize("make, action", [(gym.make, 2), (lambda name: gym.make_vec(name, 2), [2, 2])])
def test_setting_the_generator_discards_episodes_drawn_ahead(make, action):
    used, fresh = make(HEDGE), make(HEDGE)
    used.reset(seed=1)
    used.reset()
    used.np_random = np.random.default_rng(5)
    used.reset()
    fresh.reset(seed=5)
    assert np.array_equal(used.step(action)[1], fresh.step(action)[1])


@pytest.mark.parametrize("lanes", [3, 1001])
@pytest.mark.parametrize(
    "name, keywords", [(SELL, {}), (SELL, {"market": "signal"}), (HEDGE, {}), (HEDGE, {"market": "regimes"})]
)
def test_vector_observations_are_row_major(name, keywords, lanes):
    envs = gym.make_vec(name, lanes, **keywords)
    envs.reset(seed=0)
    obs = envs.step(np.arange(lanes) % 2)[0]
    assert obs.flags.c_contiguous
    np.testing.assert_allclose(obs[:, 0], 0.95)
    held = obs[:, envs.observation_names.index(envs.task.position_names[0])]
    assert (held[::2] == held[0]).all() and (held[1::2] == held[1]).all() and held[0] != held[1]


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_option_that_would_be_ignored_is_refused(make):
    with pytest.raises(ValueError, match="no option 'shares'"):
        make(SELL).reset(options={"shares": 5000})


def test_a_spec_stored_by_the_first_release_still_makes_its_env():
    spec = gym.envs.registration.EnvSpec(HEDGE, "qdesk.envs:make_hedging", kwargs={"steps": 3})
    assert gym.make(spec).unwrapped.task.clock.steps == 3


def test_help_shows_the_settings():
    assert inspect.signature(Liquidation).parameters["shares"].default == 1_000_000
    for subject in (Hedging, gym.make(HEDGE), gym.make_vec(HEDGE)):
        assert "cost_rate: share of the value" in pydoc.render_doc(subject)
