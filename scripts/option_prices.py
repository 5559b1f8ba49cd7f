"""One-day hedging errors on real option prices, and `hedging-surface` on the test span.

python scripts/option_prices.py FILE [--rate R] [--seeds N] [--no-features]
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qdesk.agents import baselines
from qdesk.agents.baselines.regressions import REGRESSIONS
from qdesk.envs.core.tape import Array
from qdesk.envs.rollout import Episodes
from qdesk.experiments import RunConfig, read_config, train
from qdesk.experiments.tasks.hedging.quoted.fitting import fit

BATCHES = 16
"""Runs of days, each of three months or more, which are left out in turn for a standard error."""
NORMAL_95 = 1.96


def saving(squares: Array, rival: Array, day: Array) -> str:
    """The share of the rival's squared errors that is saved, with a 95% interval by the jackknife."""
    batch = (day - day.min()) * BATCHES // (np.ptp(day) + 1)
    without = [1 - squares[batch != k].sum() / rival[batch != k].sum() for k in range(BATCHES)]
    error = np.std(without) * (BATCHES - 1) ** 0.5
    return f"{1 - squares.sum() / rival.sum():.1%} +/- {100 * NORMAL_95 * error:.1f}"


def one_day_rows(config: RunConfig) -> Iterator[str]:
    """Each regression, fitted on the training span and scored on all the days after it."""
    past = fit(config.recipe)
    training = past.days("training")
    earlier = past.prices.market(training)
    later = past.prices.market(slice(training.stop, past.days("test").stop))
    for kind, sign in (("calls", 1.0), ("puts", -1.0)):
        moves = later.one_day_moves(sign)
        plain = (moves.change - moves.greeks.delta * moves.move) ** 2
        yield f"{kind}: implied delta's squared error is {plain.mean():.5f} over {len(plain):,} moves"
        for name, form in REGRESSIONS.items():
            weights = form.fit(earlier.one_day_moves(sign))
            saved = saving(form.errors(moves, weights) ** 2, plain, moves.day)
            yield f"  {name} saves {saved}, with weights {weights.round(3).tolist()}"


def preset_rows(config: RunConfig) -> Iterator[str]:
    """The variance of cost on the test span, for the agent and the baselines."""
    started = time.process_time()
    run = train(config)
    seconds = time.process_time() - started
    inputs = ", ".join(each["name"] for each in run.agent.layout["inputs"])
    yield f"seed {config.seed}: {seconds:.0f} CPU seconds, round {run.agent.best_round}, inputs {inputs}"
    task = run.task("test")
    episodes = Episodes(task, config.episodes, config.seed).keep()
    policies = {"agent": run.agent} | baselines(task, run.problem.fitted.tuned)
    costs = {name: episodes.play(policy).cost for name, policy in policies.items()}
    squares = {name: (cost - cost.mean()) ** 2 for name, cost in costs.items()}
    day = np.arange(episodes.count)
    for name in ("agent", *REGRESSIONS, "band", "delta"):
        saved = [
            f"{saving(squares[name], squares[rival], day)} of {rival}'s" for rival in ("delta", "hull-white")
        ]
        cost = costs[name]
        yield f"  {name}: mean {cost.mean():.3f}, s.d. {cost.std():.3f}; saves {', '.join(saved)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a surface or a chain")
    parser.add_argument("--rate", type=float, default=0.0, help="interest a year")
    parser.add_argument("--seeds", type=int, default=3, help="how many agents to train")
    parser.add_argument("--no-features", action="store_true", help="leave out the market state")
    arguments = parser.parse_args()
    settings = {
        "data.file": arguments.file,
        "env.rate": arguments.rate,
        "features": not arguments.no_features,
    }
    print(*one_day_rows(read_config("hedging-surface", settings)), sep="\n")
    for seed in range(arguments.seeds):
        print(*preset_rows(read_config("hedging-surface", settings | {"seed": seed})), sep="\n", flush=True)


if __name__ == "__main__":
    main()
