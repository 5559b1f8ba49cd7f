"""Time every feature through every interface, each beside its yardstick in the same run.

    python scripts/benchmark.py [SECTION ...]

Env rates include drawing paths and resets. `soak` (1e9 steps) runs only when named.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from qdesk.agents import DQN, TD, FittedQ, MonteCarlo, optimum
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.markets import Bootstrap, History, Paths
from qdesk.experiments import read_config, train
from qdesk.experiments.runs.problem import pose

POLE, SELL, HEDGE = "CartPole-v1", "qdesk/Liquidation-v0", "qdesk/Hedging-v0"
QDESK = [sys.executable, "-m", "qdesk.experiments"]
Row = tuple[Any, ...]


def seconds(job: Callable[[], Any]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def rate(job: Callable[[], Any], steps: int) -> float:
    """Steps a second: the median of five timings of at least 0.1 s, after a warm-up."""
    job()
    repeats = max(int(0.1 / seconds(job)), 1)
    return (
        steps
        * repeats
        / float(np.median([seconds(lambda: [job() for _ in range(repeats)]) for _ in range(5)]))
    )


def single(name: str, seeded: bool = False, **settings: Any) -> float:
    env = gym.make(name, **settings)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(10_000)]
    if isinstance(env.action_space, gym.spaces.Discrete):
        actions = list(map(int, actions))

    def job() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset(seed=1 if seeded else None)

    return rate(job, len(actions))


def stepping(envs: Any, space: gym.Space[Any], turns: int) -> float:
    actions = [space.sample() for _ in range(21)]

    def job() -> None:
        for turn in range(turns):
            envs.step(actions[turn % 21])

    envs.reset()
    return rate(job, turns * envs.num_envs)


def vector(name: str, lanes: int = 4096, **settings: Any) -> float:
    """A lane's reset takes a step of its own, in CartPole too, and counts as one."""
    envs = gym.make_vec(name, lanes, **settings)
    return stepping(envs, envs.action_space, (settings.get("steps", 20) + 1) * max(2048 // lanes, 1))


def versus(ours: float, theirs: float) -> str:
    return f"{ours / 1e6:.3g}M ({ours / theirs:.1f}x)"


def interfaces() -> Iterator[Row]:
    from stable_baselines3.common.vec_env import DummyVecEnv

    from qdesk.envs.sb3 import SB3VecEnv

    yield "Steps a second", "Yardstick", "Liquidation", "Hedging"
    cases = {"single env": single, "single env, seeded resets": partial(single, seeded=True)}
    cases |= {
        f"vector, {lanes:,} lanes": partial(vector, lanes=lanes) for lanes in (1, 16, 256, 4096, 65_536)
    }
    for label, measure in cases.items():
        pole = measure(POLE)
        yield label, f"CartPole {pole / 1e6:.3g}M", *(versus(measure(name), pole) for name in (SELL, HEDGE))
    for lanes in (1, 16, 256, 4096, 65_536):
        rates = []
        for name in (SELL, HEDGE):
            pair = SB3VecEnv(name, lanes), DummyVecEnv([partial(gym.make, name)] * min(lanes, 256))
            spaces = (gym.vector.utils.batch_space(envs.action_space, envs.num_envs) for envs in pair)
            rates.append(
                [
                    stepping(envs, space, 20 * max(256 // lanes, 1))
                    for envs, space in zip(pair, spaces, strict=True)
                ]
            )
        yield (
            f"SB3 `VecEnv`, {lanes:,} lanes",
            f"`DummyVecEnv` {rates[0][1] / 1e6:.3g}M",
            *(versus(*each) for each in rates),
        )


def variations() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    history = History(
        pd.DataFrame({"price": np.exp(rng.normal(0, 0.0125, 8000).cumsum()), "realised_volatility": 0.2}),
        20,
        rescale=50,
    )
    paths = Paths(50 + rng.normal(0, 0.4, (100_000, 21)).cumsum(axis=1), shuffle=True)
    featured = pose(read_config("liquidation-regimes")).task().market
    both: dict[str, dict[str, Any]] = {f"{steps:,} steps": {"steps": steps} for steps in (5, 200, 2000)}
    both |= {
        "continuous actions": {"action_type": "continuous"},
        "control variate": {"control_variate": True},
        "CVaR": {"objective": "cvar"},
    }
    both |= {
        name: {"market": name}
        for name in ("heston", "sabr", "merton", "garch", "regimes", "signal", "volume")
    }
    markets = {
        "regimes through PCA and K-means": featured,
        "`Paths`": paths,
        "`History`": history,
        "`Bootstrap`": Bootstrap(history),
    }
    both |= {name: {"market": market} for name, market in markets.items()}
    impact = {
        "impact_exponent": 0.6,
        "temporary_impact": 1,
        "impact_scale": "volume",
        "transient_impact": 1e-6,
    }
    barrier = {"kind": "call", "barrier": 1.1, "knock_out": "up", "rebate": 1}
    only = {
        "power law, transient, cap, lots": (
            SELL,
            impact | {"market": "volume", "participation_cap": 0.2, "lot_size": 100},
        ),
        "digital": (HEDGE, {"book": "digital-call"}),
        "barrier with rebate": (HEDGE, {"book": barrier}),
        "barrier with rebate under Heston": (HEDGE, {"book": barrier, "market": "heston"}),
        "second option": (HEDGE, {"hedge_option": {"days": 40}}),
    }
    pole, alone = vector(POLE), single(POLE)
    yield (
        "Steps a second (x CartPole)",
        "Liquidation, 4,096 lanes",
        "single",
        "Hedging, 4,096 lanes",
        "single",
    )
    for label, (which, settings) in (
        {label: (None, settings) for label, settings in both.items()} | only
    ).items():
        cells = []
        for name in (SELL, HEDGE):
            applies = which in (None, name)
            cells += (
                [versus(vector(name, **settings), pole), versus(single(name, **settings), alone)]
                if applies
                else ["", ""]
            )
        yield label, *cells


def plain_q_learning(steps: int) -> None:
    env, rng, table = gym.make(HEDGE), np.random.default_rng(0), np.zeros((21, 9, 31, 6))

    def state(obs: Any) -> tuple[int, ...]:
        return round(obs[0] * 20), int(obs[2] * 8), int((obs[4] + 1) * 15)

    here = state(env.reset(seed=0)[0])
    for _ in range(steps):
        action = int(table[here].argmax() if rng.random() < 0.8 else rng.integers(6))
        obs, reward, done, *_ = env.step(action)
        table[here][action] += 0.1 * (reward + (0 if done else table[state(obs)].max()) - table[here][action])
        here = state(env.reset()[0] if done else obs)


def agents() -> Iterator[Row]:
    plain = rate(partial(plain_q_learning, 20_000), 20_000)
    yield f"Updates a second (x a plain Python loop, {plain / 1e6:.2g}M)", "Liquidation", "Hedging"
    for learner, settings in ((TD, {}), (MonteCarlo, {}), (FittedQ, {"action_type": "continuous"})):
        tasks = Liquidation(**settings), Hedging(**settings)
        for task in tasks:
            learner(timesteps=1000, rounds=1).learn(task)
        logs = [learner().learn(task).log[-1] for task in tasks]
        yield (
            f"`{learner.kind}`, validation included",
            *(versus(log["timesteps"] / log["seconds"], plain) for log in logs),
        )


def solvers() -> Iterator[Row]:
    yield "Backward induction", "Seconds"
    optimum(Hedging(steps=2))
    tasks = {"hedging, 20 steps": Hedging(), "hedging, 60 steps": Hedging(days=60, steps=60)}
    for label, task in (
        tasks | {f"liquidation, {name}": Liquidation(market=name) for name in ("signal", "regimes")}
    ).items():
        yield label, f"{seconds(partial(optimum, task)):.2f}"


def dqn() -> Iterator[Row]:
    def curve(task: Any, limit: float, **settings: Any) -> pd.DataFrame:
        def stop(agent: Any) -> None:
            if agent.log[-1]["seconds"] > limit:
                raise TimeoutError

        agent = DQN(**settings)
        with suppress(TimeoutError):
            agent.learn(task, on_round=stop)
        return agent.curve.query("seconds <= @limit")

    DQN(timesteps=1000, rounds=1).learn(Hedging())
    yield "Validation objective", "Stock SB3 DQN's best in 60 s", "`dqn` reaches it in", "`dqn`'s best in 6 s"
    for task, seed in product((Liquidation(), Hedging()), (100, 101, 102)):
        stock = curve(task, 60, seed=seed, stock=True, timesteps=400_000, rounds=80)["validation"].min()
        ours = curve(task, 60, seed=seed)
        reached = ours.query("validation <= @stock")["seconds"].min()
        yield (
            f"{task.name}, seed {seed}",
            f"{stock:,.5g}",
            "never" if np.isnan(reached) else f"{reached:.1f} s",
            f"{ours.query('seconds <= 6')['validation'].min():,.5g}",
        )


def command(*arguments: Any, **environment: str) -> str:
    """Wall time and peak memory of a new process, started by a small one so that none of ours is counted."""
    launcher = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10;"
        "print(f'{time.perf_counter() - began:.2f} s, {peak} MB')"
    )
    return subprocess.check_output(
        [sys.executable, "-c", launcher, *map(str, arguments)], env=os.environ | environment, text=True
    ).strip()


def commands() -> Iterator[Row]:
    yield "New process", "qdesk", "Yardstick"
    python = partial(command, sys.executable, "-c")
    step = "import gymnasium as gym{}; env = gym.make('{}'); env.reset(); env.step(0)"
    with tempfile.TemporaryDirectory() as scratch:
        folder, first = Path(scratch), step.format(", qdesk.envs", HEDGE)
        yield "`qdesk --help`", command(*QDESK, "--help"), f"Python alone {python('pass')}"
        yield "import to first step, cold", python(first, NUMBA_CACHE_DIR=str(folder / "cache")), ""
        yield (
            "import to first step, warm",
            python(first, NUMBA_CACHE_DIR=str(folder / "cache")),
            f"CartPole {python(step.format('', POLE))}",
        )
        yield "`qdesk train hedging`", command(*QDESK, "train", "hedging", "--out", folder / "td"), ""
        train(read_config("hedging", {"agent": "fitted-q", "episodes": 2}), folder / "deep")
        for label, run, policy in (
            ("delta", "td", "delta"),
            ("`td`", "td", "agent"),
            ("`fitted-q`", "deep", "agent"),
        ):
            yield (
                f"`qdesk evaluate`, a million episodes, {label}",
                command(*QDESK, "evaluate", folder / run, "--episodes", 10**6, "--policy", policy),
                "",
            )
        yield "`qdesk report`", command(*QDESK, "report", folder / "td"), ""
        for rows in (100_000, 1_000_000):
            path = minute_bars(folder / "bars.csv", rows)
            yield (
                f"{rows:,} minute bars to market state",
                python(OURS, path),
                f"pandas and scikit-learn {python(THEIRS, path)}",
            )
        yield "`qdesk features` on those", command(*QDESK, "features", path, "--out", folder / "features"), ""


OURS = """
import sys
from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FeatureConfig
from qdesk.experiments.features.fitted import fit_features
dataset = load_dataset(DataConfig(file=sys.argv[1]))
fit_features(FeatureConfig(), dataset, *dataset.spans[:2]).transform(dataset)
"""
THEIRS = """
import sys, numpy as np, pandas as pd
from sklearn import cluster, decomposition, pipeline, preprocessing
bars = pd.read_csv(sys.argv[1], index_col=0)
bars.index = pd.to_datetime(bars.index, utc=True)
change, usual = np.log(bars.close).diff(), bars.volume.rolling(20).mean()
columns = change, change.rolling(20).std(), bars.high / bars.low, bars.volume / usual
table = pd.concat(columns, axis=1).dropna()
steps = preprocessing.StandardScaler(), decomposition.PCA(3), cluster.KMeans(2, n_init=10, random_state=0)
pipeline.make_pipeline(*steps).fit(table.to_numpy()[: len(table) * 2 // 3]).predict(table.to_numpy())
"""


def minute_bars(path: Path, rows: int) -> Path:
    rng, days = np.random.default_rng(0), pd.bdate_range("2010-01-04", periods=rows // 390 + 1)
    times = (days.repeat(390) + pd.to_timedelta(np.tile(np.arange(570, 960), len(days)), "min"))[:rows]
    close = 100 * np.exp(rng.normal(0, 5e-4, rows).cumsum())
    columns = {
        "open": close,
        "high": close * rng.uniform(1, 1.001, rows),
        "low": close * 0.9995,
        "close": close,
    }
    table = pd.DataFrame(columns, times.tz_localize("America/New_York").rename("datetime")).round(3)
    table.assign(volume=rng.integers(1000, 90_000, rows)).to_csv(path)
    return path


def soak() -> Iterator[Row]:
    yield "Soak", "Steps", "Rewards, costs and observations finite", "Peak MB after 1%", "at the end"
    for name in (SELL, HEDGE):
        envs, peaks, finite = gym.make_vec(name, 4096), [], True
        envs.reset(seed=0)
        actions = [envs.action_space.sample() for _ in range(101)]
        for _ in range(100):
            for turn in range(2442):
                obs, reward, *_, info = envs.step(actions[turn % 101])
                finite &= bool(np.isfinite(obs.sum() + reward.sum() + info["cost"].sum()))
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
        yield name, f"{100 * 2442 * 4096:.1e}", finite, peaks[0], peaks[-1]


if __name__ == "__main__":
    SECTIONS = {
        section.__name__: section
        for section in (interfaces, variations, agents, solvers, dqn, commands, soak)
    }
    for chosen in sys.argv[1:] or list(SECTIONS)[:-1]:
        for line, row in enumerate(SECTIONS[chosen]()):
            print(
                "|",
                " | ".join(map(str, row)),
                "|" + ("\n" + "|---" * len(row) + "|") * (line == 0),
                flush=True,
            )
        print()
