"""What a golden file knows of a qdesk env: the keywords that rebuild it, and the tapes under its episodes."""

import json

import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...envs import TASKS, SingleEnv, Task, make_task
from ...envs.core.batch import Batch
from ...envs.instruments.marks import QuotesOptions
from ...envs.markets import MARKETS, Featured, Market, Paths, Replay, draw
from ...storage.config import Config, unknown
from ...storage.envelope import Document
from ..tasks.registry import kit_for
from .file import Episode, Golden

RESERVED_COLUMNS = {"self", "prices", "shuffle", "observed"}
"""The parameters of `Paths`, which takes its columns as keywords too."""


def describe(env: SingleEnv) -> tuple[Document | None, bool]:
    """A golden file's `env` and `replayed`. Defaults are left out, so that a changed default is caught."""
    task = env.task
    if TASKS.get(task.id) is not type(task):
        return None, False
    settings = {"id": task.id} | _given_settings(task.config)
    if _is_json(settings):
        return settings, False

    # A user's simulator need not be a config. If it was asked for by name, that rebuilds it.
    as_asked = env.spec.kwargs.get("market") if env.spec else None
    if as_asked and _is_json(as_asked) and not isinstance(task.market, Replay):
        return settings | {"market": as_asked}, False
    if task.engine():  # the tape alone does not rebuild its market
        if isinstance(task.market, Config):
            return settings | {"market": _given_settings(task.market)}, False
        return None, False
    if isinstance(task.market, QuotesOptions):  # nor does it hold the prices of options
        return None, False
    del settings["market"]
    return settings, True


def _given_settings(config: Config) -> Document:
    names = config.model_fields_set | {"kind"}
    return {name: _plain(value) for name, value in config if name in names}


def _plain(value: object) -> object:
    """A setting as JSON values. A market that has no name stays an object."""
    if isinstance(value, Featured):  # features change observations, never rewards
        return _plain(value.base)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, Config):
        return value
    if not isinstance(value, Market):
        return _given_settings(value)
    for kind, maker in MARKETS.items():
        if maker is type(value):
            return {"kind": kind} | _given_settings(value)
    return value


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True


def env_of(task: Task, keywords: Document) -> SingleEnv:
    """An env that, like one from `gym.make`, remembers the keywords that it was asked for with."""
    env = SingleEnv(task)
    env.spec = EnvSpec(task.id, kwargs=keywords)
    return env


def build(env: Document) -> SingleEnv:
    """An env from an id and keywords. Unlike `gym.make`, it imports nothing that the id names."""
    settings = dict(env)
    name = settings.pop("id", None)
    if name not in list(TASKS):
        raise ValueError(unknown("env id", name, list(TASKS)))
    return env_of(make_task(name, **settings), settings)


def restored(golden: Golden) -> Golden:
    """The recording with any setting stated that its env assumed then, and would ask for now."""
    if golden.env is None:
        return golden
    kit = kit_for(str(golden.env.get("id")))
    return golden.model_copy(update={"env": kit.restore(golden.env, golden.episodes[0].tape)})


def rebuild(golden: Golden) -> SingleEnv:
    """The env that a file describes."""
    env = restored(golden).env
    if env is None:
        raise ValueError("only the test that recorded it can make its env; check it with pytest")
    if golden.replayed:
        env = env | {"market": _stored_market(golden.episodes)}
    return build(env)


def _stored_market(episodes: list[Episode]) -> Paths:
    names = episodes[0].tape.keys()
    if "price" not in names or any(episode.tape.keys() != names for episode in episodes):
        raise ValueError("every episode needs a tape with the same columns, price among them")
    if clash := names & RESERVED_COLUMNS:
        raise ValueError(f"a tape cannot have a column named {min(clash)!r}")
    columns: Document = {name: [] for name in names}
    for episode in episodes:
        for name, values in episode.tape.items():
            columns[name].append(np.broadcast_to(values, len(episode.tape["price"])))
    return Paths(columns.pop("price"), **columns)


def in_order(task: Task) -> bool:
    """Whether every seeded reset starts again at the first row."""
    return isinstance(task.market, Replay) and not task.market.shuffle


def market_tape(task: Task, index: int, seed: int) -> dict[str, list[float]]:
    """What the market writes for an episode, before the task adds marks or the agent any impact."""
    market = task.market.base if isinstance(task.market, Featured) else task.market
    rng = np.random.default_rng(seed)
    tape = task.draws.sample(1, rng, index) | draw(market, task.clock, 1, rng, index)
    tape |= task.market_under_terms(tape)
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
