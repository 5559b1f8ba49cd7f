"""The same work on one core and on two."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import gymnasium as gym
from markdown_table import Row

from qdesk.agents import baselines, tune_baselines
from qdesk.agents.model_free import TUNING_STEPS
from qdesk.agents.streams import sample_size
from qdesk.envs import Hedging, Liquidation, OrderBook, Task
from qdesk.envs.core.cores import VARIABLE
from qdesk.envs.rollout import Episodes
from qdesk.experiments.evaluation.scoring import play_all, score

from .cases import BOOK
from .timing import seconds

RUNS = 3


def _evaluation(task: Task, count: int) -> Callable[[], object]:
    rules = baselines(task, _tuning(task)())
    return lambda: score(task, play_all(Episodes(task, count, seed=1), rules))


def _tuning(task: Task) -> Callable[[], dict[str, list[float]]]:
    return partial(tune_baselines, Episodes(task, sample_size(task, TUNING_STEPS), seed=0))


def _book_lanes(lanes: int, steps: int) -> Callable[[], object]:
    envs = gym.make_vec(BOOK, lanes)
    actions = [envs.action_space.sample() for _ in range(steps // lanes)]

    def job() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    return job


def cores() -> Iterator[Row]:
    yield "Seconds", "One core", "Two", "Gain"
    jobs = {
        "scoring hedging's baselines, 100,000 episodes": _evaluation(Hedging(), 100_000),
        "the same, a million": _evaluation(Hedging(), 1_000_000),
        "liquidation's under regimes, a million": _evaluation(Liquidation(market="regimes"), 1_000_000),
        "tuning hedging's bands": _tuning(Hedging()),
        "the same, with a second option under Heston": _tuning(
            Hedging(market="heston", hedge_option={"days": 40})
        ),
        "tuning an order book's rules": _tuning(OrderBook()),
        "100,000 order-book steps, 256 lanes": _book_lanes(256, 100_000),
        "the same, 4,096 lanes": _book_lanes(4096, 100_000),
    }
    for label, job in jobs.items():
        timings: dict[str, list[float]] = {"1": [], "2": []}
        for count in [*timings] * RUNS:
            with patch.dict("os.environ", {VARIABLE: count}):
                timings[count].append(seconds(job))
        one, two = map(statistics.median, timings.values())
        yield label, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x"
