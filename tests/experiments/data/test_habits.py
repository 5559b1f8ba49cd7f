"""What recent sessions say of the volume to come."""

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments.sources.bars.habits import Bars, recent_habits

USUAL = np.array([3.0, 1, 1, 3])


def habits(volume):
    day, place = np.indices(volume.shape).reshape(2, -1)
    found = recent_habits(pd.Series(volume.ravel()), USUAL, Bars(day, place, place == 3), step=1)
    return {name: values.reshape(volume.shape) for name, values in found.items()}


def test_they_settle_on_a_lasting_change():
    found = habits(np.tile([6.0, 4, 2, 4], (400, 1)))
    assert found["recent_volume_surprise"][-1] == pytest.approx(np.log(2))
    after_the_first_bar = {
        "recent_step_surprise": (4 / 6) / (1 / 4),
        "recent_lead_surprise": (10 / 6) / (4 / 4),
    }
    for name, ratio in after_the_first_bar.items():
        assert found[name][-1, 0] == pytest.approx(np.log(ratio))
    assert found["recent_step_surprise"][-1, 3] == pytest.approx(np.log((6 / 10) / (3 / 5)))  # the next open


def test_a_session_counts_only_once_it_has_closed():
    volume = USUAL * np.random.default_rng(0).uniform(0.5, 2, (6, 4))
    changed = volume.copy()
    changed[3] *= [9, 1, 1, 5]
    for ours, theirs in zip(habits(volume).values(), habits(changed).values(), strict=True):
        assert np.array_equal(ours.ravel()[:15], theirs.ravel()[:15])
        assert ours[3, 3] != theirs[3, 3]
