"""The NumPy network."""

import numpy as np
import pytest

from qdesk.agents.fitted_q.network import Network


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network, inputs = Network([3, 4, 4, 2], rng.normal(size=46)), rng.normal(size=(3, 5))
    values = network.forward(inputs)

    def loss(weights):
        return np.square(Network(network.sizes, weights).forward(inputs)[-1]).sum() / 2

    expected = [(loss(network.weights + h) - loss(network.weights - h)) / 2e-6 for h in 1e-6 * np.eye(46)]
    assert network.gradient(values, values[-1]) == pytest.approx(expected, abs=1e-6)
