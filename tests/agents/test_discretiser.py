"""Observations to states."""

import numpy as np
import pytest

from qdesk.agents import TD, Discretiser, MonteCarlo


def test_the_discretiser():
    bins = {"a": {"count": 2, "low": 0, "high": 1}, "c": {"count": 4, "low": -1, "high": 1, "root": True}}
    obs = np.array([[-5, 0, -0.3], [0.4, 9, -0.2], [0.6, 0, 0.2], [7, 0, 0.3], [np.nan, 0, np.inf]])
    assert Discretiser(["a", "b", "c"], bins)(obs).tolist() == [0, 1, 6, 7, 3]


def test_tuple_and_box_observations():
    blackjack = MonteCarlo(timesteps=30_000).learn("Blackjack-v1")
    assert blackjack.predict((20, 10, 0))[0] == 0
    assert TD(timesteps=2000).learn("MountainCar-v0").q_values().index.names == ["x0", "x1"]
    with pytest.raises(ValueError, match=r"\['x1', 'x3'\] are unbounded"):
        TD().learn("CartPole-v1")


def test_rows_of_another_width_never_reach_the_kernel():
    with pytest.raises(ValueError, match="rows of 3 observations"):
        Discretiser(["a", "b", "c"], {"c": {"count": 2, "low": 0, "high": 1}})(np.zeros((4, 2)))
