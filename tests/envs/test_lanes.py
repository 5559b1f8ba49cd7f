"""A lane's results do not depend on how many lanes there are, nor on how they lie in memory."""

import pickle

import numpy as np
import pytest

from qdesk.envs import Liquidation
from qdesk.envs.adapters.row_major import row_major
from qdesk.envs.core.batch import Batch


@pytest.mark.parametrize("width", [1, 2, 3, 6, 7, 8, 13])
def test_row_major_is_the_transpose(width):
    obs = np.random.default_rng(0).random((width, 2051), np.float32)
    assert np.array_equal(row_major(obs), obs.T)
    assert row_major(obs).flags.c_contiguous


@pytest.mark.parametrize("lanes", [1024, 1101])
def test_the_last_lanes_of_many_play_as_they_do_alone(lanes):
    task = Liquidation(market="signal", steps=3, control_variate=True, objective="cvar")
    rng = np.random.default_rng(0)
    packed = task.pack(task.sample(lanes + 5, rng))
    many = Batch(task, packed, 5)
    few = Batch(task, np.asfortranarray(packed[:, :, -3:]))
    for actions in rng.integers(task.choices, size=(3, lanes)):
        many = pickle.loads(pickle.dumps(many.copy()))
        many.step(actions)
        few.step(actions[-3:])
        assert np.array_equal(many.reward[-3:], few.reward)
        assert np.array_equal(many.obs[:, -3:], few.obs)
    with pytest.raises(ValueError, match="whole numbers"):
        Batch(task, packed, 5).step(np.r_[np.zeros(lanes - 1), -1])
