"""Train every agent on every case with preset defaults, and print the worst seed against its target.

    python scripts/scoreboard.py [SECTION ...] [--data DIR] [--seeds N] [--first-seed N] [--workers N]

Scores are on fresh paths, with no fallback to a classical rule in simulated markets. `--data` is a folder
with SPY.csv, vix-daily.csv and SPY_1min_2024.csv; it defaults to QDESK_DATA.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from qdesk.agents import TD, baselines, hindsight, optimum
from qdesk.envs.core.batch import Batch
from qdesk.envs.rollout import Episodes, play
from qdesk.experiments import Run, evaluate, read_config, train

# Y of the networks that Cao, Chen, Hull and Poulos released, under GBM and SABR.
CAO = {
    (20, 4): (141.0, 141.5),
    (21, 7): (133.5, 136.8),
    (20, 10): (134.6, 139.3),
    (20, 20): (137.6, 139.2),
    (60, 12): (100.9, 106.6),
    (60, 20): (93.9, 105.3),
    (60, 30): (93.6, 104.7),
    (60, 60): (95.4, 103.2),
}
FRESH = 20_270_101
Score = Callable[[Run], Any]


def trial(preset: str, settings: dict[str, Any], score: Score, seed: int) -> tuple[Any, float]:
    """A score, and the seconds that fitting features, tuning baselines and learning took."""
    bare = {} if "history" in preset else {"td.fallback": False, "mc.fallback": False}
    config, began = read_config(preset, bare | settings | {"seed": seed}), time.perf_counter()
    run = train(config)
    seconds = time.perf_counter() - began
    return score(run), seconds


def y_of(task: Any, policy: Any) -> float:
    cost = Episodes(task, 100_000, FRESH).play(policy).cost
    return 100 * (cost.mean() + 1.5 * cost.std()) / task.prepare(task.probe)["liability"][0, 0]


def y(run: Run) -> float:
    return y_of(run.task(), run.agent)


def shortfall(run: Run) -> float:
    task = run.task()
    return Episodes(task, 400_000, FRESH).score(run.agent) + task.prepare(task.probe)["liability"][0, 0]


def expected(run: Run, policy: Any) -> float:
    """A liquidation policy's objective, with the price noise that has zero mean left out."""
    task, total = run.task(), []
    for tape, packed in Episodes(task, 50_000, FRESH):
        outcome = play(Batch(task, packed), tape, policy, trace=True)
        noise = outcome.positions * (
            tape["shock"][:-1] - task.penalty * outcome.positions * tape["excess_variance"][:-1]
        )
        total.append(outcome.cost + task.penalty * outcome.squared_pnl + noise.sum(axis=0))
    return float(np.concatenate(total).mean())


def gap(run: Run) -> float:
    best: Any = optimum(run.task())
    return 100 * (expected(run, run.agent) / expected(run, best.rule) - 1)


def share_of_gain(run: Run) -> float:
    best: Any = hindsight(run.task()) or optimum(run.task())  # under regimes, seeing the true one
    fixed = expected(run, baselines(run.task())["best-fixed"])
    return 100 * (fixed - expected(run, run.agent)) / (fixed - expected(run, best.rule))


def on_history(run: Run) -> dict[str, Any]:
    return dict(evaluate(run))


def against_value_iteration(name: str, seed: int) -> tuple[float, float]:
    """How far, in percent, the greedy policy's exact value at the start is below the optimum's."""
    env: Any = gym.make(name).unwrapped
    states = np.arange(len(env.P))
    moves, rewards = (
        np.zeros((len(states), len(env.P[0]), len(states))),
        np.zeros((len(states), len(env.P[0]))),
    )
    for state, action in np.ndindex(rewards.shape):
        for chance, reached, reward, ended in env.P[state][action]:
            rewards[state, action] += chance * reward
            moves[state, action, reached] += 0.99 * chance * (not ended)
    best = np.zeros(len(states))
    for _ in range(2000):
        best = (rewards + moves @ best).max(axis=1)
    began = time.perf_counter()
    policy = TD(seed=seed).learn(name).predict(states)[0]
    seconds = time.perf_counter() - began
    own = np.linalg.solve(np.eye(len(states)) - moves[states, policy], rewards[states, policy])
    return 100 * env.initial_state_distrib @ (best - own) / abs(env.initial_state_distrib @ best), seconds


class Board:
    def __init__(self, pool: ProcessPoolExecutor, seeds: range, data: Path | None) -> None:
        self.pool = pool
        self.seeds = seeds
        self.data = data

    def start(self, job: Callable[[int], Any]) -> Iterator[Any]:
        return self.pool.map(job, self.seeds)

    def cell(self, preset: str, settings: dict[str, Any], score: Score) -> Iterator[Any]:
        return self.start(partial(trial, preset, settings, score))

    def tabular(self) -> Iterator[str]:
        yield "| Liquidation: steps, lambda | `td`, % above Almgren-Chriss | `mc` |\n|---|---|---|"
        for steps, aversion in [(steps, aversion) for steps in (5, 20) for aversion in (0, 1e-6, 1e-5)]:
            env = {"env.steps": steps, "env.risk_aversion": aversion}
            cells = [self.cell("liquidation", env | {"agent": kind}, gap) for kind in ("td", "mc")]
            yield f"| {steps}, {aversion:g} | {' | '.join(worst(cell, '.2f') for cell in cells)} |"

    def cao(self) -> Iterator[str]:
        yield heading(
            "Days, steps", "GBM: their RL", "`td`", "`fitted-q`", "SABR: their RL", "`td`", "`fitted-q`"
        )
        rows = []
        for (days, steps), published in CAO.items():
            row: list[Any] = [f"{days}, {steps}"]
            for preset, theirs in zip(("hedging", "hedging-sabr"), published, strict=True):
                row.append(theirs)
                for kind in ("td", "fitted-q"):
                    row.append(self.cell(preset, {"env.days": days, "env.steps": steps, "agent": kind}, y))
            rows.append(row)
        for row in rows:
            yield line(*(worst(cell) if isinstance(cell, Iterator) else cell for cell in row))

    def presets(self) -> Iterator[str]:
        yield "| Preset | Agent | Measure | Target | Worst seed |\n|---|---|---|---|---|"
        cases = [
            ("hedging", "td", y, "Y", "<= 126", ".1f"),
            ("hedging", "mc", y, "Y", "<= 128", ".1f"),
            ("hedging", "dqn", y, "Y", "<= 130", ".1f"),
            (
                "hedging-cvar",
                "fitted-q",
                shortfall,
                "expected shortfall, premium added back",
                "<= 0.0485",
                ".4f",
            ),
            ("liquidation", "dqn", gap, "% above the optimum", "<= 1", ".2f"),
            ("liquidation", "fitted-q", gap, "% above the optimum", "<= 1", ".2f"),
            ("liquidation-signal", "fitted-q", share_of_gain, "% of the optimum's gain", ">= 90", ".1f"),
            (
                "liquidation-regimes",
                "fitted-q",
                share_of_gain,
                "% of the saving from seeing the regime",
                ">= 80",
                ".1f",
            ),
        ]
        cells = [self.cell(preset, {"agent": kind}, score) for preset, kind, score, *_ in cases]
        for (preset, kind, _, measure, target, form), cell in zip(cases, cells, strict=True):
            yield line(
                f"`{preset}`", f"`{kind}`", measure, target, worst(cell, form, min if ">" in target else max)
            )

    def gymnasium(self) -> Iterator[str]:
        yield "| Env | `td`, % below value iteration |\n|---|---|"
        names = [
            max(name for name in gym.registry if name.startswith(f"{stem}-v"))
            for stem in ("FrozenLake8x8", "CliffWalking", "Taxi")
        ]
        for name, cell in [(name, self.start(partial(against_value_iteration, name))) for name in names]:
            yield f"| {name} | {worst(cell, '.2f')} |"

    def history(self) -> Iterator[str]:
        if not self.data:
            yield "The history cases need --data."
            return
        vix = {"data.file": self.data / "SPY.csv", "data.implied_volatility": self.data / "vix-daily.csv"}
        minutes = {"data.file": self.data / "SPY_1min_2024.csv"}
        cases = [
            ("hedging-history", vix, "agent_gap", ["delta", "band"]),
            ("liquidation-history", minutes, "trading_gap", ["twap", "vwap"]),
        ]
        yield heading("Preset", "Features", "Round kept", "Against", "Gap, %", "Gap", "95% interval")
        for preset, files, measure, rivals in cases:
            for label, features in (("yes", {}), ("no", {"features": False})):
                results = [result for result, _ in self.cell(preset, files | features, on_history)]
                result = max(results, key=lambda each: each["policies"]["agent"]["objective"])
                for rival in rivals:
                    gap = result["policies"][rival][measure]
                    interval = "none" if gap["low"] is None else f"{gap['low']:,.4g} to {gap['high']:,.4g}"
                    sizes = f"{gap['gap_percent']:+.1f}", f"{gap['gap']:,.4g}"
                    yield line(f"`{preset}`", label, result["kept_round"], rival, *sizes, interval)


def line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(*cells: str) -> str:
    return f"{line(*cells)}\n{'|---' * len(cells)}|"


def worst(results: Any, form: str = ".1f", pick: Callable[..., float] = max) -> str:
    scores, seconds = zip(*results, strict=True)
    return f"{pick(scores):z{form}} ({max(seconds):.0f} s)"


def main() -> None:
    sections = ["presets", "tabular", "cao", "history", "gymnasium"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--data", type=Path, default=os.environ.get("QDESK_DATA"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # one core for each worker
    with ProcessPoolExecutor(args.workers, get_context("spawn")) as pool:
        for section in args.sections or sections:
            for text in (
                *getattr(
                    Board(pool, range(args.first_seed, args.first_seed + args.seeds), args.data), section
                )(),
                "",
            ):
                print(text, flush=True)


if __name__ == "__main__":
    main()
