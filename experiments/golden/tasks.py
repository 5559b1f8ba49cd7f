"""What a golden file knows of a qdesk env: the keywords that rebuild it, and the tapes under its episodes."""

import json
from typing import Any

import numpy as np

from ...envs import TASKS, SingleEnv, Task, make_task
from ...envs.core.batch import Batch
from ...envs.core.config import Config, unknown
from ...envs.markets import MARKETS, Featured, Paths, Replay, draw
from ...storage.envelope import Document
from .file import Episode, Golden


def describe(task: Task) -> tuple[Document | None, bool]:
    """A golden file's `env` and `replayed`. Defaults are left out, so that a changed default is caught."""
    ids = [name for name, kind in TASKS.items() if type(task) is kind]
    if not ids:
        return None, False
    env = {"id": ids[0]} | _plain(task.config)
    try:
        json.dumps(env)
    except TypeError:
        del env["market"]
        return env, True
    return env, False


def _plain(value: Any) -> Any:
    if isinstance(value, Featured):  # features change observations, never rewards
        return _plain(value.base)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Config) and (type(value) in MARKETS.values() or not hasattr(value, "sample")):
        names = value.model_fields_set | {"kind"}
        return {name: _plain(item) for name, item in value if name in names}
    return value


def build(env: Document) -> SingleEnv:
    """An env from an id and keywords. Unlike `gym.make`, it imports nothing that the id names."""
    settings = dict(env)
    name = settings.pop("id", None)
    if name not in list(TASKS):
        raise ValueError(unknown("env id", name, list(TASKS)))
    return SingleEnv(make_task(name, **settings))


def rebuild(golden: Golden) -> SingleEnv:
    """The env that a file describes."""
    if golden.env is None:
        raise ValueError("only the test that recorded it can make its env; check it with pytest")
    if not golden.replayed:
        return build(golden.env)
    tapes = [episode.tape for episode in golden.episodes]
    if any("price" not in tape or tape.keys() != tapes[0].keys() for tape in tapes):
        raise ValueError("every episode needs a tape with the same columns, price among them")
    columns: Document = {
        name: [np.broadcast_to(tape[name], len(tape["price"])) for tape in tapes] for name in tapes[0]
    }
    if clash := columns.keys() & {"self", "prices", "shuffle", "observed"}:
        raise ValueError(f"a tape cannot have a column named {min(clash)!r}")
    return build(golden.env | {"market": Paths(columns.pop("price"), **columns)})


def in_order(task: Task) -> bool:
    """Whether every seeded reset starts again at the first row."""
    return isinstance(task.market, Replay) and not task.market.shuffle


def market_tape(task: Task, index: int, seed: int) -> dict[str, list[float]]:
    """What the market writes for an episode, before the task adds marks or the agent any impact."""
    market = task.market.base if isinstance(task.market, Featured) else task.market
    tape = draw(market, task.clock, 1, np.random.default_rng(seed), index)
    return {name: column[:, 0].tolist() for name, column in tape.items()}


def rewards_on_tape(task: Task, episode: Episode) -> list[float]:
    """What today's rules pay for the stored actions on the stored tape."""
    stored = {name: np.array(column)[:, None] for name, column in episode.tape.items()}
    batch = Batch(task, task.pack(task.prepare(task.probe | stored, rich=False)), 0, 1)
    rewards = []
    for action in task.action_space().from_jsonable(episode.actions[: task.clock.steps]):
        batch.step([action])
        rewards.append(float(batch.reward[0]))
    return rewards
