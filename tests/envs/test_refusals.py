"""Bad settings and bad calls are refused by name, and change nothing."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import qdesk.envs  # noqa: F401
from qdesk.envs.markets import Paths

SELL, HEDGE = "qdesk/Liquidation-v0", "qdesk/Hedging-v0"
FLAT = np.full((2, 21), 50.0)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -1, "many"])
@pytest.mark.parametrize(
    "name, key",
    [
        (SELL, key)
        for key in ("shares", "days", "steps", "half_spread", "temporary_impact", "volatility", "spot")
    ]
    + [
        (HEDGE, key)
        for key in ("cost_rate", "risk_aversion", "strike", "reward_scale", "lot_size", "volatility")
    ],
)
def test_bad_numbers(name, key, value):
    with pytest.raises(ValueError, match=key):
        gym.make(name, **{key: value})


@pytest.mark.parametrize(
    "name, keywords, message",
    [
        (SELL, {"stpes": 5}, "'stpes' .did you mean 'steps'"),
        (SELL, {"steps": 0}, "steps"),
        (SELL, {"steps": 10**9}, "steps"),
        (SELL, {"shares": 0}, "shares"),
        (SELL, {"lot_size": 300_000}, "whole number of lots"),
        (SELL, {"impact_exponent": 0.5}, "temporary_impact"),
        (SELL, {"participation_cap": 0.1}, "participation_cap needs a market with volume"),
        (SELL, {"remainder": "block"}, "participation_cap"),
        (SELL, {"market": Paths(FLAT * 10)}, "near 50"),
        (SELL, {"market": Paths(FLAT * [[1], [0.01]])}, "near 50"),
        (SELL, {"spot": 500}, "near 50"),
        (SELL, {"market": "hestn"}, "did you mean 'heston'"),
        (SELL, {"market": {"kind": "garch", "reaction": 0.5}}, "below 1"),
        (SELL, {"market": "gbm", "spot": 40}, "spot belongs"),
        (SELL, {"market": {"kind": "paths", "prices": FLAT, "shufle": True}}, "shufle"),
        (HEDGE, {"market": Paths(FLAT[:, :5])}, "need steps=4"),
        (HEDGE, {"market": Paths(FLAT), "control_variate": True}, "control_variate"),
        (HEDGE, {"marks": "implied"}, "implied_volatility"),
        (HEDGE, {"book": [{"days": 2.5}]}, "between steps"),
        (HEDGE, {"book": [{"barrier": 1.1, "knock_out": "down"}]}, "beyond the down-and-out barrier"),
        (HEDGE, {"book": [{"rebate": 1}]}, "rebate needs a barrier"),
        (HEDGE, {"hedge_option": {"days": 5}}, "outlives"),
        (HEDGE, {"position_limits": (1, 0)}, "position_limits"),
        (HEDGE, {"lot_size": 100}, "lot_size"),
        (HEDGE, {"objective": "cvar", "reward": "cash-flow"}, "cash-flow"),
        (HEDGE, {"objective": "entropic", "risk_aversion": 0}, "entropic"),
        (HEDGE, {"action_type": "continuous", "action_levels": (0, 1)}, "action_levels"),
    ],
)
def test_settings_that_make_no_sense(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(name, **keywords)


@pytest.mark.parametrize(
    "prices", [FLAT * np.nan, FLAT * np.inf, FLAT * 0, -FLAT, FLAT[0], FLAT[:0], [[1, 2], [3]]]
)
def test_bad_paths(prices):
    with pytest.raises(ValueError, match="prices"):
        Paths(prices)


@pytest.mark.parametrize("lanes", [0, -1, 2.5, 10**9])
def test_bad_lane_counts_are_refused_before_allocating(lanes):
    with pytest.raises(ValueError, match="num_envs"):
        gym.make_vec(HEDGE, lanes)


@pytest.mark.parametrize("name", [SELL, HEDGE])
@pytest.mark.parametrize(
    "action_type, good, bad",
    [("discrete", 1, bad) for bad in (-1, 999, 10**30, 0.5, np.nan, None, "1", [1, 2])]
    + [("continuous", [0.0], bad) for bad in ([np.nan], [np.inf], [0.1, 0.2])],
)
def test_an_illegal_action_changes_nothing(name, action_type, good, bad):
    env, twin = (gym.make(name, action_type=action_type) for _ in range(2))
    envs, twins = (gym.make_vec(name, 2, action_type=action_type) for _ in range(2))
    for each in (env, twin, envs, twins):
        each.reset(seed=0)
    with pytest.raises(ValueError):
        env.step(bad)
    with pytest.raises(ValueError):
        envs.step([good, bad])
    assert env.step(good)[1] == twin.step(good)[1]
    assert (envs.step([good, good])[1] == twins.step([good, good])[1]).all()


def test_stepping_before_reset_or_after_the_end():
    for env, action in (
        (gym.make(SELL, steps=1), 0),
        (gym.make_vec(SELL, 2, steps=1, autoreset_mode="Disabled"), [0, 0]),
    ):
        for _ in range(2):
            with pytest.raises(gym.error.ResetNeeded):
                env.step(action)
            env.reset()
            env.step(action)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_requests_past_a_limit_are_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(20 << 30)
    code = """
import resource, pytest, gymnasium as gym
from qdesk.agents import TD
from qdesk.experiments import read_config
from qdesk.preprocessing import read_prices
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (600 << 20),) * 2)
for attempt in (
    lambda: gym.make_vec("qdesk/Hedging-v0", 50_000, steps=10_000),
    lambda: TD(bins={"gap": 10**5, "delta": 10**5}).learn("qdesk/Hedging-v0"),
    lambda: read_prices("huge.csv"),
    lambda: read_config("huge.csv"),
):
    with pytest.raises(ValueError, match="limit"):
        attempt()
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
