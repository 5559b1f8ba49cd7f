"""The envs in other people's code: copied, sent to other processes, wrapped, and behind SB3's interface."""

import copy
import pickle
import re
import runpy
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from qdesk.envs.markets import Paths
from qdesk.envs.sb3 import SB3VecEnv

SELL, HEDGE = "qdesk/Liquidation-v0", "qdesk/Hedging-v0"
STEPS, LANES = 4, 3
PRICES = 50 * np.exp(0.02 * np.random.default_rng(0).normal(size=(LANES, STEPS + 1)).cumsum(axis=1))
CASES = {
    "sell": (SELL, {}),
    "sell-continuous": (SELL, {"action_type": "continuous", "market": {"kind": "volume", "base": "signal"}}),
    "hedge": (HEDGE, {"market": {"kind": "sabr"}, "objective": {"kind": "cvar", "level": 0.9}}),
    "hedge-two": (HEDGE, {"action_type": "continuous", "hedge_option": {"kind": "call", "days": 40}}),
}


@pytest.fixture(params=CASES.values(), ids=CASES)
def case(request):
    name, settings = request.param
    return name, settings | {"steps": STEPS}


def play(env, steps=2 * STEPS + 3):
    """What seeded actions give, across episode ends, for any of the three interfaces."""
    space = copy.deepcopy(env.action_space)
    space.seed(0)
    for _ in range(steps):
        if isinstance(env, gym.Env | gym.vector.VectorEnv):
            yield (result := env.step(space.sample()))
            if result[2] is True:
                yield env.reset()
        else:
            yield env.step(np.array([space.sample() for _ in range(env.num_envs)]))


def start(env):
    if isinstance(env, gym.Env | gym.vector.VectorEnv):
        return env.reset(seed=0)
    env.seed(0)
    return env.reset()


def run(env):
    try:
        return [start(env), *play(env)]
    finally:
        env.close()


def same(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_equal(one, other)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make", [gym.make, partial(gym.make_vec, num_envs=LANES), partial(SB3VecEnv, num_envs=LANES)]
)
def test_a_copy_made_mid_episode_goes_on_alike_and_apart(case, make, clone):
    env = make(case[0], **case[1])
    start(env)
    list(play(env, 2))
    twin = clone(env)
    same(list(play(env)), list(play(twin)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(
    ("away", "home"),
    [(AsyncVectorEnv, SyncVectorEnv), (SubprocVecEnv, DummyVecEnv)],
    ids=["async", "subproc"],
)
def test_other_processes_give_what_this_one_does(away, home, method):
    name = HEDGE if away is AsyncVectorEnv else SELL
    makers = [partial(gym.make, f"qdesk.envs:{name}", steps=STEPS)] * 2
    expected = run(home(makers))  # first, so that the fork follows compiled code
    found = run(away(makers, **{"context" if away is AsyncVectorEnv else "start_method": method}))
    if away is SubprocVecEnv:  # it gives a tuple of infos and float64 rewards
        found[1:] = [(obs, np.float32(reward), done, list(infos)) for obs, reward, done, infos in found[1:]]
    same(expected, found)


def test_the_spec_goes_through_json(case):
    env = gym.make(case[0], **case[1])
    same(run(env), run(gym.make(EnvSpec.from_json(env.spec.to_json()))))
    envs = gym.make_vec(case[0], LANES, autoreset_mode="SameStep", **case[1])
    same([start(envs)], [start(gym.make_vec(EnvSpec.from_json(envs.spec.to_json())))])


def test_single_wrappers_see_the_same_episodes(case):
    bare, env = (gym.make(case[0], **case[1]) for _ in range(2))
    for wrap in (
        wrappers.PassiveEnvChecker,
        wrappers.OrderEnforcing,
        partial(wrappers.TimeLimit, max_episode_steps=99),
        wrappers.RecordEpisodeStatistics,
        wrappers.TimeAwareObservation,
        wrappers.NormalizeObservation,
        partial(wrappers.FrameStackObservation, stack_size=2),
        wrappers.FlattenObservation,
        wrappers.NormalizeReward,
        wrappers.Autoreset,
    ):
        env = wrap(env)
    start(bare), start(env)
    plain, wrapped = list(play(bare, STEPS))[:STEPS], list(play(env, STEPS))[:STEPS]
    assert [step[4]["cost"] for step in wrapped] == [step[4]["cost"] for step in plain]
    assert wrapped[-1][4]["episode"]["r"] == pytest.approx(sum(step[1] for step in plain))
    assert wrapped[-1][0].shape == env.observation_space.shape


@pytest.mark.parametrize("module", [wrappers, wrappers.vector])
def test_action_wrappers_rescale_and_clip(module):
    make = gym.make if module is wrappers else partial(gym.make_vec, num_envs=1)
    env = module.ClipAction(
        module.RescaleAction(make(SELL, action_type="continuous"), *np.float32([[0], [1]]))
    )
    env.reset(seed=0)
    held = [env.step(np.full(env.action_space.shape, a, np.float32))[4]["position"] for a in (0.25, -3, 7)]
    assert np.ravel(held) == pytest.approx([750_000, 750_000, 0])


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.vector.NormalizeObservation,
        wrappers.vector.NormalizeReward,
        wrappers.vector.FlattenObservation,
        wrappers.vector.DictInfoToList,
        partial(wrappers.vector.ReshapeObservation, shape=(1, 5)),
        partial(wrappers.vector.RescaleObservation, min_obs=np.float32(0), max_obs=np.float32(1)),
        partial(wrappers.vector.ClipReward, min_reward=-0.2, max_reward=0.2),
    ],
    ids=lambda wrap: getattr(wrap, "func", wrap).__name__,
)
def test_vector_wrappers_treat_the_native_env_as_gymnasiums_own(wrap):
    native = gym.make_vec(HEDGE, LANES, steps=STEPS, market=Paths(PRICES))
    own = SyncVectorEnv([partial(gym.make, HEDGE, steps=STEPS, market=Paths([row])) for row in PRICES])
    for ours, theirs in zip(run(wrap(native)), run(wrap(own)), strict=True):
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-4)
        assert data_equivalence(ours[1:], theirs[1:])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_vector_episode_statistics_sum_the_rewards(mode):
    envs = gym.make_vec(SELL, LANES, steps=STEPS, autoreset_mode=mode)
    steps = run(wrappers.vector.RecordEpisodeStatistics(envs))[1 : STEPS + 1]
    np.testing.assert_allclose(steps[-1][4]["episode"]["r"], sum(step[1] for step in steps))


def test_the_sb3_env_matches_sb3s_own_over_single_envs(case):
    settings = case[1] | {"market": Paths(PRICES)}
    native = SB3VecEnv(case[0], LANES, **settings)
    own = DummyVecEnv([partial(gym.make, case[0], **settings | {"market": Paths([row])}) for row in PRICES])
    ours, theirs = run(native), run(own)
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-6)
    assert data_equivalence(native.reset_infos, own.reset_infos)
    for step, expected in zip(ours[1:], theirs[1:], strict=True):
        for info, done in zip(expected[3], expected[2], strict=True):
            if not done:  # SB3 reads a missing key as False
                del info["TimeLimit.truncated"]
        assert data_equivalence(step, expected)


def test_an_sb3_seed_applies_at_the_next_reset_only():
    envs, undisturbed = SB3VecEnv(HEDGE, LANES, steps=STEPS), SB3VecEnv(HEDGE, LANES, steps=STEPS)
    first = run(undisturbed)
    start(envs)
    envs.seed(0)
    same(play(envs), first[1:])
    same([envs.reset(), *play(envs)], first)
    envs.reset()
    assert (next(play(envs))[1] != first[1][1]).all()


def test_sb3_wrappers_see_whole_episodes_and_lanes_cannot_be_reached_into():
    envs = VecNormalize(VecMonitor(SB3VecEnv(SELL, LANES, steps=STEPS)), norm_reward=False)
    steps = run(envs)[1 : STEPS + 1]
    assert [info["episode"]["r"] for info in steps[-1][3]] == pytest.approx(sum(step[1] for step in steps))
    assert envs.get_attr("observation_names", [0, 2]) == [("time_left", "inventory", "price_move")] * 2
    assert not envs.has_attr("action_masks")
    with pytest.raises(AttributeError, match="frozen"):
        envs.set_attr("shares", 1)


def test_the_sb3_script_improves_all_three_algorithms(monkeypatch, capsys):
    script = Path(__file__).parents[2] / "scripts" / "with_sb3.py"
    monkeypatch.setattr(sys, "argv", [script.name, "--steps", "6000"])
    runpy.run_path(str(script))
    scores = re.findall(r"(\w+): mean episode reward (\S+) -> (\S+)", capsys.readouterr().out)
    assert [name for name, before, after in scores if float(after) > float(before)] == ["DQN", "PPO", "SAC"]
