"""Random streams, one for each purpose, so that no episode serves two; and the sizes of samples."""

import numpy as np

from ..envs import Task
from ..envs.markets import Bootstrap, Market, Mirrored, Replay
from ..envs.markets.protocol import underlying

TRAINING, VALIDATION, TEST, TUNING, LEARNING = range(5)

MIN_EPISODES = 200
"""However long an episode is, fewer than this say little about a tail."""


def stream(seed: int, *purpose: int) -> np.random.SeedSequence:
    """A random stream that no other purpose, and no other seed, shares."""
    return np.random.SeedSequence(seed, spawn_key=purpose)


def sample_size(task: Task, rows: int) -> int:
    """How many episodes of `task` make about `rows` steps, or fewer if its steps are slow."""
    return max(rows // (task.clock.steps * task.thrift), MIN_EPISODES)


def independent_episodes(market: Market | Replay) -> float | None:
    """How many episodes that share no prices lie behind a market. None for a simulator."""
    market = underlying(market)
    if isinstance(market, Bootstrap):
        return independent_episodes(market.history)
    if isinstance(market, Mirrored):
        return independent_episodes(market.replay)
    if isinstance(market, Replay):
        return (market.rows + market.overlap) / (1 + market.overlap)
    return None
