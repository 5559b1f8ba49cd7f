"""Check the order book against published figures, train its agents, and time it.

    python scripts/order_book.py [SECTION ...] [--seed N] [--episodes N] [--peer-python PATH]

The sections are `baselines`, `tuned`, `td`, `dqn` and `speed`. Costs are ticks a lot against the arrival bid.
hftbacktest needs an older NumPy than qdesk's, so `--peer-python` names the Python of an environment of its
own. Without that, `speed` leaves its row out.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from markdown_table import Row, print_table

from qdesk.agents import AGENTS, baselines, tune_baselines
from qdesk.envs import OrderBook
from qdesk.envs.core.batch import Batch
from qdesk.envs.order_book import BookDay, BookReplay, Kind, Order
from qdesk.envs.policies import PolicyLike
from qdesk.envs.rollout import Episodes, play
from qdesk.experiments import read_config


class Published(NamedTuple):
    """Cheridito and Weiss's costs."""

    submit_and_leave: float
    twap: float
    best_agent: float


PUBLISHED = {
    ("noise", 20): Published(-0.52, 0.06, -0.64),
    ("noise", 60): Published(1.09, 1.40, 0.74),
    ("tactical", 20): Published(-0.10, -0.48, -0.79),
    ("tactical", 60): Published(3.36, 0.96, 0.24),
    ("strategic", 20): Published(1.64, 0.36, -1.11),
    ("strategic", 60): Published(2.51, 1.45, -0.11),
}
TEST_SEED = 2024
TUNING_EPISODES = 3000  # as in a run
SECOND = 10**9
REPLAYED_EVENTS = 5_000_000
REPLAYED_SECONDS = 4000
REPEATS = 3


def ticks(task: OrderBook, policy: PolicyLike, episodes: int) -> tuple[float, str]:
    """A policy's mean cost, and the same as text with its standard error."""
    parts = []
    for tape, packed in Episodes(task, episodes, TEST_SEED):
        batch = Batch(task, packed)
        cost = play(batch, tape, policy).cost
        parts.append(task.measures(tape, cost, batch.state)["ticks_vs_touch"])
    costs = np.concatenate(parts)
    return costs.mean(), f"{costs.mean():.2f} ± {costs.std() / len(costs) ** 0.5:.2f}"


def published_baselines(episodes: int) -> Iterator[Row]:
    yield "Market, lots", "submit-and-leave", "published", "twap", "published"
    for (market, lots), published in PUBLISHED.items():
        task = OrderBook(market=market, lots=lots)
        _, left = ticks(task, baselines(task)["submit-and-leave"], episodes)
        _, twap = ticks(task, baselines(task)["twap"], episodes)
        yield f"{market}, {lots}", left, published.submit_and_leave, twap, published.twap


def tuned_rules(seed: int, episodes: int) -> Iterator[Row]:
    """The strongest of qdesk's classical rules, picked on the test episodes."""
    yield "Market, lots", "Best rule", "Its cost"
    means = []
    for market, lots in PUBLISHED:
        task = OrderBook(market=market, lots=lots)
        rules = baselines(task, tune_baselines(Episodes(task, TUNING_EPISODES, seed)))
        costs = {name: ticks(task, rule, episodes) for name, rule in rules.items()}
        best = min(costs, key=costs.__getitem__)
        mean, text = costs[best]
        means.append(mean)
        yield f"{market}, {lots}", best, text
    yield "mean", "", f"{np.mean(means):.3f}"


def trained(kind: str, seed: int, episodes: int) -> Iterator[Row]:
    """An agent with each preset's settings."""
    yield "Market, lots", kind, "CPU seconds", "Better of their two baselines", "Their best RL"
    means = []
    for (market, lots), published in PUBLISHED.items():
        task = OrderBook(market=market, lots=lots)
        agent = AGENTS[kind](seed=seed, **read_config(f"book-{market}").agent_settings(kind))
        began = time.process_time()
        agent.learn(task)
        seconds = time.process_time() - began
        mean, text = ticks(task, agent, episodes)
        means.append(mean)
        rule = min(published.submit_and_leave, published.twap)
        yield f"{market}, {lots}", text, round(seconds), rule, published.best_agent
    theirs = np.mean([published.best_agent for published in PUBLISHED.values()])
    yield "mean", f"{np.mean(means):.3f}", "", "", f"{theirs:.2f}"


def least_seconds(job: Callable[[], object]) -> float:
    """CPU seconds, after a first call that compiles."""
    job()
    timings = []
    for _ in range(REPEATS):
        began = time.process_time()
        job()
        timings.append(time.process_time() - began)
    return min(timings)


def steps_a_second(lanes: int | None, episodes: int = 2048) -> float:
    """In the noise market, with resets. The lots rest deep, since a finished lane would cost nothing."""
    task = OrderBook()
    action = task.actions.index(Order(limit_3=1))
    if lanes:
        env = gym.make_vec(task.id, lanes)
        action = np.full(lanes, action)
    else:
        env = gym.make(task.id)

    def job() -> None:
        for _ in range(episodes // (lanes or 1)):
            env.reset()
            for _ in range(task.clock.steps):
                env.step(action)

    return episodes * task.clock.steps / least_seconds(job)


def depth_updates() -> BookDay:
    """New sizes for levels near a fixed mid, most of them for the best few."""
    rng = np.random.default_rng(0)
    side = rng.choice([1, -1], REPLAYED_EVENTS)
    behind = rng.geometric(0.3, REPLAYED_EVENTS) - 1
    size = 100 * rng.integers(0, 10, REPLAYED_EVENTS)
    times = np.sort(rng.integers(REPLAYED_SECONDS * SECOND, size=REPLAYED_EVENTS))
    price = np.where(side > 0, 10_000 - behind, 10_001 + behind)
    kind = np.full(REPLAYED_EVENTS, Kind.LEVEL)
    return BookDay(time=times, kind=kind, side=side, price=price, size=size, opens=SECOND)


def replayed_a_second(day: BookDay) -> float:
    """Events, in one episode of one-second steps, with an order resting and every observation made."""
    steps = REPLAYED_SECONDS - 2
    market = BookReplay([day], seconds=steps, steps=steps, side="sell")
    env = gym.make(OrderBook.id, market=market, actions=[Order(leave=1), Order(touch=1)])

    def job() -> None:
        env.reset(seed=0)
        left = [env.step(int(t == 0))[-1]["position"] for t in range(steps)]
        assert left[-2], "the order filled early, after which no events are replayed"

    played = np.diff(np.searchsorted(day.time, [SECOND, (steps + 1) * SECOND])).item()
    return played / least_seconds(job)


def peer_a_second(day: BookDay, python: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.npz")
        np.savez(path, time=day.time, side=day.side, price=day.price, size=day.size)
        script = Path(__file__).with_name("hftbacktest_replay.py")
        return float(subprocess.run([python, script, path], check=True, capture_output=True).stdout)


def speed(peer_python: Path | None) -> Iterator[Row]:
    yield "On one core", "A CPU second"
    yield "noise market, single env", f"{steps_a_second(None):,.0f} steps"
    yield "noise market, 256 lanes", f"{steps_a_second(256):,.0f} steps"
    day = depth_updates()
    ours = replayed_a_second(day)
    yield "replay of depth updates", f"{ours / 1e6:.1f}M events"
    if peer_python:
        theirs = peer_a_second(day, peer_python)
        yield "hftbacktest, the same events", f"{theirs / 1e6:.1f}M events (qdesk: {ours / theirs:.1f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--seed", type=int, default=100, help="of training")
    parser.add_argument("--episodes", type=int, default=20_000, help="of each test")
    parser.add_argument("--peer-python", type=Path)
    args = parser.parse_args()
    sections = {
        "baselines": published_baselines(args.episodes),
        "tuned": tuned_rules(args.seed, args.episodes),
        "td": trained("td", args.seed, args.episodes),
        "dqn": trained("dqn", args.seed, args.episodes),
        "speed": speed(args.peer_python),
    }
    if unknown := set(args.sections) - sections.keys():
        parser.error(f"no section {min(unknown)!r}; choose from {', '.join(sections)}")
    for name in args.sections or sections:
        print_table(sections[name])


if __name__ == "__main__":
    main()
