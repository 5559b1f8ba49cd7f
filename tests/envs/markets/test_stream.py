"""Kernels draw the very numbers that NumPy would, and leave the generator where NumPy would."""

import numpy as np
import pytest

from qdesk.envs.core.tape import Clock
from qdesk.envs.markets import Merton, Regimes
from qdesk.envs.markets.simulated.brownian import normals

GENERATORS = [np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox, np.random.SFC64]


def twins(kind):
    pair = np.random.Generator(kind(7)), np.random.Generator(kind(7))
    for rng in pair:
        rng.integers(10, dtype=np.int32)  # leaves half a word in the generator's buffer
    return pair


def assert_in_step(ours, theirs):
    assert np.array_equal(*(rng.integers(2**30, size=3, dtype=np.int32) for rng in (ours, theirs)))


@pytest.mark.parametrize("kind", GENERATORS)
def test_normal_draws(kind):
    ours, theirs = twins(kind)
    expected = theirs.standard_normal((5, 100_000))
    assert (expected > 3.7).any() and (expected < -3.7).any()  # both of the ziggurat's tails
    assert np.array_equal(normals(ours, 5, 100_000), expected)
    assert_in_step(ours, theirs)


@pytest.mark.parametrize("jumps_a_step", [0, 0.01, 3, 9.9, 10])
def test_poisson_draws(jumps_a_step):
    ours, theirs = twins(np.random.PCG64)
    market = Merton(intensity=jumps_a_step, volatility=0, jump_std=0, jump_mean=-0.01)
    price = market.sample(Clock(steps=4, days=1000), 500, ours)["price"]
    jumps = theirs.poisson(jumps_a_step, (4, 500))
    theirs.standard_normal((4, 500))
    trend = market.drift - jumps_a_step * np.expm1(-0.01)
    assert np.diff(np.log(price), axis=0) == pytest.approx(trend - 0.01 * jumps, abs=1e-12)
    assert_in_step(ours, theirs)


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.MT19937])
def test_uniform_draws(kind):
    ours, theirs = twins(kind)
    tape = Regimes(switch=0.5, indicators=1, shift=2).sample(Clock(9, 9), 300, ours)
    stressed = np.cumsum(theirs.random((10, 300)) < 0.5, axis=0) % 2
    theirs.standard_normal((9, 300))
    assert np.array_equal(tape["true_regime"], stressed)
    assert np.array_equal(tape["indicator1"], (theirs.standard_normal((10, 300)) + 2 * stressed) * 1e-3)
    assert_in_step(ours, theirs)
