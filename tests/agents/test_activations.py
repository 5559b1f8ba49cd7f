"""The compiled activations, against NumPy's."""

import numpy as np

from qdesk.agents.activations import add_and_rectify, add_and_squash

VALUES = np.tile(np.r_[np.linspace(-12, 12, 4001), 1e-20, -1e30, 1e30].astype(np.float32), (2, 1))
BIAS = np.array([0, 0.7], np.float32)


def test_tanh_is_right_to_single_precision():
    found = VALUES.copy()
    add_and_squash(found, BIAS)
    np.testing.assert_allclose(found, np.tanh((VALUES + BIAS[:, None]).astype(float)), rtol=5e-7)


def test_the_rectifier_is_exact():
    found = VALUES.copy()
    add_and_rectify(found, BIAS)
    np.testing.assert_array_equal(found, np.maximum(VALUES + BIAS[:, None], 0))
