"""The learning curve as TensorBoard's event files."""

import struct
import sys

import pytest

from qdesk.agents import TD
from qdesk.envs import Hedging


def scalars(folder, tag):
    """A record is its length in 8 bytes, a checksum in 4, the event, and another checksum."""
    from tensorboardX.proto.event_pb2 import Event

    (file,) = folder.iterdir()
    rest = file.read_bytes()
    found = {}
    while rest:
        (length,) = struct.unpack("<Q", rest[:8])
        event = Event.FromString(rest[12 : 12 + length])
        for value in event.summary.value:
            if value.tag == tag:
                found[event.step] = value.simple_value
        rest = rest[16 + length :]
    return found


def test_each_training_writes_its_curve_to_a_folder_of_its_own(tmp_path):
    pytest.importorskip("tensorboardX")
    for seed in (1, 2):
        agent = TD(seed=seed, timesteps=4000, rounds=2, tensorboard=str(tmp_path)).learn(Hedging(steps=4))
        curve = {row["timesteps"]: row["validation"] for row in agent.log}
        assert scalars(tmp_path / f"td-{seed}", "curve/validation") == pytest.approx(curve)


def test_a_missing_writer_gives_the_install_hint_before_any_training(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    agent = TD(tensorboard=str(tmp_path))
    with pytest.raises(ValueError, match=r"\[tensorboard\]"):
        agent.learn(Hedging())
    assert not agent.log
