"""A saved agent that is damaged, edited or at odds with itself is refused."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from qdesk.agents import AGENTS, Agent
from qdesk.envs import Hedging


def small(kind, seed=0):
    task = Hedging(steps=5, action_type="continuous" if kind == "fitted-q" else "discrete")
    return task, AGENTS[kind](seed=seed, timesteps=20_000, rounds=3)


def test_damaged_newer_and_pickled_files_are_refused_by_name(tmp_path):
    path, (task, agent) = tmp_path / "agent.npz", small("fitted-q")
    agent.learn(task).save(path)
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(content), size=60):
        path.write_bytes(
            content[:place] if place % 2 else content[:place] + rng.bytes(40) + content[place + 40 :]
        )
        with pytest.raises(ValueError, match=r"agent\.npz"):
            Agent.load(path)
    np.savez(path, header=np.frombuffer(b'{"format": "qdesk-agent", "version": 99}', np.uint8))
    with pytest.raises(ValueError, match="newer"):
        Agent.load(path)
    with zipfile.ZipFile(path, "w") as archive, archive.open("header.npy", "w") as member:
        np.save(member, np.array([print], dtype=object))
    with pytest.raises(ValueError, match="allow_pickle"):
        Agent.load(path)


RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"


def spoiled(array):
    yield array[:-1]
    yield array.astype(np.complex128)
    yield array[None]
    if array.dtype.kind == "f":
        yield np.full_like(array, np.nan)


@pytest.mark.parametrize(
    "name",
    [
        "runs/td/agent",
        "runs/mc/agent",
        "runs/dqn/agent",
        "runs/fitted-q/agent",
        "checkpoints/td/checkpoint",
        "checkpoints/fitted-q/checkpoint",
    ],
)
def test_every_array_of_a_file_with_no_fingerprint_is_checked(name, tmp_path):
    with np.load(RELEASED / f"{name}.npz") as archive:
        members = dict(archive)
    path = tmp_path / "agent.npz"
    np.savez(path, **members)
    Agent.load(path)
    for key in members.keys() - {"header"}:
        without = {other: array for other, array in members.items() if other != key}
        for changed in [without, *(members | {key: array} for array in spoiled(members[key]))]:
            np.savez(path, **changed)
            with pytest.raises(ValueError, match="damaged"):
                Agent.load(path)


@pytest.mark.parametrize(
    "shift, message", [(1000, "outside 0 to"), (-1000, "outside 0 to"), (None, "Q-values")]
)
def test_an_edited_policy_is_refused_even_with_no_fingerprint(shift, message, tmp_path):
    with np.load(RELEASED / "runs/td/agent.npz") as archive:
        members = dict(archive)
    members["policy"][3] = shift or int(members["policy"][3] == 0)
    np.savez(tmp_path / "agent.npz", **members)
    with pytest.raises(ValueError, match=message):
        Agent.load(tmp_path / "agent.npz")


@pytest.mark.parametrize("part", ["current.weights", "header"])
def test_any_edit_breaks_the_fingerprint(part, tmp_path):
    path = tmp_path / "agent.npz"
    Agent.load(RELEASED / "runs/fitted-q/agent.npz").save(path)
    Agent.load(path)
    with np.load(path) as archive:
        members = dict(archive)
    if part == "header":
        header = json.loads(members[part].tobytes())
        assert header["version"] == 2
        members[part] = np.frombuffer(json.dumps(header | {"seed": 99}).encode(), np.uint8)
    else:
        members[part][0] += 0.5
    np.savez(path, **members)
    with pytest.raises(ValueError, match="was edited"):
        Agent.load(path)


def test_a_checkpoint_of_version_1_is_refused_on_other_actions():
    agent = Agent.load(RELEASED / "checkpoints/td/checkpoint.npz")
    with pytest.raises(ValueError, match="2 discrete actions"):
        agent.learn(Hedging(action_levels=(0, 1)))
