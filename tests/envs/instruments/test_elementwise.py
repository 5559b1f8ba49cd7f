"""The vector formulas for exp and log, and the loop that runs formulas over arrays."""

import numpy as np
import pytest

from qdesk.envs.core.compiled import formula
from qdesk.envs.instruments.black_scholes import european, log_ratio
from qdesk.envs.instruments.elementary import exp
from qdesk.envs.instruments.elementwise import Elementwise


@formula
def exponential(given):
    return (exp(given[0]),)


def test_exp_is_exact_to_rounding():
    x = np.r_[np.linspace(-708, 708, 100_001), np.linspace(-1, 1, 100_001)]
    np.testing.assert_allclose(Elementwise(exponential, outputs=1)((x,))[0], np.exp(x), rtol=1e-15)


def test_log_is_exact_to_rounding():
    x = np.r_[np.geomspace(1e-300, 1e300, 100_001), np.linspace(0.5, 2, 100_001), 1.0, 1 + 1e-15]
    np.testing.assert_allclose(log_ratio(x, 1), np.log(x), rtol=2e-15)
    assert np.isnan(log_ratio(np.array([0, -1, np.nan]), 1)).all()


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 600), (1, 600)),
        ((3, 1), (600,)),
        ((), (3, 257)),
        ((2, 1, 5), (4, 1)),
        ((2, 3, 1), (300,)),
        ((4, 1), (4, 1)),
        ((0,), ()),
    ],
)
def test_inputs_broadcast_as_in_numpy(shapes):
    rng = np.random.default_rng(0)
    above, below = (rng.uniform(1, 2, shape) for shape in shapes)
    for awkward in (
        above,
        np.asfortranarray(above),
        np.broadcast_to(above, np.broadcast(above, below).shape),
    ):
        np.testing.assert_allclose(log_ratio(awkward, below), np.log(above / below), rtol=2e-15, strict=True)


def test_a_quote_does_not_depend_on_its_neighbours():
    spots = np.linspace(60, 140, 301)
    alone = [np.ravel(european(spot, 100, 0.3, 0.2, 0.03)) for spot in spots]
    assert np.array_equal(np.transpose(european(spots, 100, 0.3, 0.2, 0.03)), alone)
