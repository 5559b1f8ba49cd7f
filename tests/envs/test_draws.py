"""Terms that are drawn for each episode, on the hedging task."""

import gymnasium as gym
import numpy as np
import pytest

from qdesk.envs import Hedging, SingleEnv, VectorEnv
from qdesk.envs.markets import Paths

DRAW = {
    "kind": ["call", "put"],
    "side": ["short", "long"],
    "moneyness": {"low": 0.9, "high": 1.1},
    "expiry": {"low": 2, "high": 9},
    "cost_rate": {"low": 1e-4, "high": 1e-2, "log": True},
    "risk_aversion": [0.5, 2],
}
SETTINGS = {"days": 6, "steps": 6, "draw": DRAW, "action_type": "continuous"}


def sample(task, episodes=4000, seed=0):
    return task.sample(episodes, np.random.default_rng(seed))


def test_terms_are_spread_as_asked_and_apart_from_the_market():
    tape = sample(Hedging(**SETTINGS))
    assert np.bincount(tape["term_expiry"][0].astype(int))[2:] == pytest.approx([500] * 8, abs=80)
    assert (tape["term_cost_rate"] < 1e-3).mean() == pytest.approx(0.5, abs=0.03)
    assert tape["cost_rate"] == pytest.approx(np.log10(tape["term_cost_rate"]) + 3)
    assert set(tape["term_risk_aversion"][0]) == {0.5, 2}
    columns = [tape["price"][1], *(tape[f"term_{name}"][0] for name in DRAW)]
    assert np.corrcoef(columns) == pytest.approx(np.eye(7), abs=0.06)


def test_a_seed_keeps_its_paths_whatever_is_drawn_or_set():
    plain = SingleEnv(Hedging(days=6, steps=6, action_type="continuous"))
    drawn = SingleEnv(Hedging(**SETTINGS))
    for seed, options in [(3, None), (None, {"kind": "put"}), (None, None), (None, {"expiry": 4})]:
        plain.reset(seed=seed)
        drawn.reset(seed=seed, options=options)
        assert (plain.tape()["price"] == drawn.tape()["price"]).all()


def test_options_set_their_terms_for_one_episode_and_leave_the_rest():
    envs = [gym.make("qdesk/Hedging-v0", **SETTINGS).unwrapped for _ in range(2)]
    envs[0].reset(seed=1)
    envs[1].reset(seed=1, options={"moneyness": 1.05, "side": "long"})
    free, chosen = (env.tape() for env in envs)
    assert (chosen["term_moneyness"][0], chosen["term_side"][0]) == (1.05, 1)
    assert chosen["term_cost_rate"][0] == free["term_cost_rate"][0]
    assert (envs[0].reset()[0] == envs[1].reset()[0]).all()


def test_lanes_take_a_value_each_and_a_mask():
    env = VectorEnv(Hedging(**SETTINGS), 3)
    kind = env.observation_names.index("kind")
    obs, _ = env.reset(seed=0, options={"kind": ["put", "call", "put"]})
    assert obs[:, kind].tolist() == [-1, 1, -1]
    obs, _ = env.reset(options={"kind": ["put", "put", "call"], "reset_mask": np.array([False, False, True])})
    assert obs[:, kind].tolist() == [-1, 1, 1]


def test_sb3_lanes_take_their_own_options():
    sb3 = pytest.importorskip("qdesk.envs.sb3")
    env = sb3.SB3VecEnv(Hedging(**SETTINGS), 2)
    env.set_options([{"kind": "put", "side": "long"}, {"kind": "call"}])
    obs = dict(zip(env.observation_names, env.reset().T, strict=True))
    assert (obs["kind"].tolist(), obs["side"][0]) == ([-1, 1], 1)


def test_a_replay_in_order_gets_fresh_terms_in_each_block():
    task = Hedging(**SETTINGS, market=Paths(np.full((4, 7), 100.0)), volatility=0.2)
    env = SingleEnv(task)
    env.reset(seed=0)
    strikes = {(env.reset(), env.tape())[1]["term_moneyness"][0] for _ in range(20)}
    assert len(strikes) == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"moneyness": 1.2}, "moneyness=1.2 is outside what is drawn: 0.9 to 1.1"),
        ({"moneyness": float("nan")}, "moneyness=nan is outside"),
        ({"risk_aversion": 1}, "risk_aversion=1 is outside what is drawn: 0.5 or 2"),
        ({"expiry": 2.5}, "expiry must be a whole number"),
        ({"kind": "straddle"}, "unknown kind 'straddle'"),
        ({"cost_rate": "low"}, "cost_rate must be a number"),
        ({"volatility": 0.3}, "'volatility' is not drawn"),
        ({"expiry": [2, 3]}, "one for each of 1 lanes"),
    ],
)
def test_an_option_that_could_not_have_been_drawn_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SingleEnv(Hedging(**SETTINGS)).reset(options=options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"draw": {"kinds": ["put"]}}, "did you mean 'kind'"),
        ({"draw": {"kind": []}}, "kind needs at least one choice"),
        ({"draw": {"kind": {"low": 0, "high": 1}}}, "kind needs a list of choices"),
        ({"draw": {"cost_rate": {"low": 0, "high": 0.1, "log": True}}}, "range of cost_rate: a log range"),
        ({"draw": {"volatility": {"low": 10, "high": 40}}}, "volatility must lie from 0.001 to 10"),
        ({"draw": {"strike": {"low": 0.9, "high": 1.1}}}, "for a multiple of the first price, use moneyness"),
        ({"draw": DRAW, "pin": {"expiry": 30}}, "expiry=30 is outside"),
        ({"draw": DRAW, "cost_rate": 0.001}, "set pin.cost_rate"),
        ({"draw": DRAW, "book": ["call", "put"]}, "a book of one call or put"),
        ({"draw": DRAW, "strike": 100}, "give the strike once"),
        ({"risk_aversion": 1, "relative_risk_aversion": 100}, "not both"),
    ],
)
def test_settings_that_cannot_be_drawn_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Hedging(**settings)
