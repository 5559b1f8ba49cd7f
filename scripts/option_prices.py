"""One-day hedging errors on real option prices, and `hedging-surface` on the test span.

python scripts/option_prices.py one-day FILE [--rate R]
python scripts/option_prices.py agents FILE [--seeds N] [--book put]
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from markdown_table import Row, print_table

from qdesk.agents import baselines
from qdesk.agents.baselines.regressions import REGRESSIONS
from qdesk.envs.core.tape import Array
from qdesk.envs.markets import observed_columns
from qdesk.envs.policies import PolicyLike
from qdesk.envs.rollout import Episodes
from qdesk.experiments import Run, RunConfig, read_config, train
from qdesk.experiments.tasks.hedging.quoted.fitting import fit

BATCHES = 16
"""Runs of days, each of three months or more, which are left out in turn for a standard error."""
NORMAL_95 = 1.96
RIVALS = ("delta", "hull-white")


def saving(squares: Array, rival: Array, day: Array) -> str:
    """The share of the rival's squared errors that is saved, with a 95% interval by the jackknife."""
    batch = (day - day.min()) * BATCHES // (np.ptp(day) + 1)
    without = [1 - squares[batch != k].sum() / rival[batch != k].sum() for k in range(BATCHES)]
    error = np.std(without) * (BATCHES - 1) ** 0.5
    return f"{1 - squares.sum() / rival.sum():.1%} ± {100 * NORMAL_95 * error:.1f}"


def one_day_rows(config: RunConfig) -> Iterator[Row]:
    """Each regression, fitted on the training span and scored on all the days after it."""
    past = fit(config.recipe)
    training = past.days("training")
    earlier = past.prices.market(training)
    later = past.prices.market(slice(training.stop, past.days("test").stop))
    yield (
        "Options",
        "delta's squared error",
        *(f"`{name}` saves" for name in REGRESSIONS),
        "Hull-White's a, b, c",
    )
    for kind, sign in (("calls", 1.0), ("puts", -1.0)):
        moves = later.one_day_moves(sign)
        plain = (moves.change - moves.greeks.delta * moves.move) ** 2
        weights = {name: form.fit(earlier.one_day_moves(sign)) for name, form in REGRESSIONS.items()}
        saved = [
            saving(form.errors(moves, weights[name]) ** 2, plain, moves.day)
            for name, form in REGRESSIONS.items()
        ]
        yield kind, f"{plain.mean():.5f}", *saved, ", ".join(f"{each:.3f}" for each in weights["hull-white"])


def scored(run: Run, policy: PolicyLike) -> list[str]:
    """A policy's s.d. of cost on the test span, and the variance that it saves on each of the `RIVALS`."""
    task = run.task("test")
    episodes = Episodes(task, run.config.episodes, run.config.seed).keep()
    rules = baselines(task, run.problem.fitted.tuned)
    costs = [episodes.play(each).cost for each in (policy, *(rules[name] for name in RIVALS))]
    own, *others = ((cost - cost.mean()) ** 2 for cost in costs)
    day = np.arange(episodes.count)
    return [f"{own.mean() ** 0.5:.3f}", *(saving(own, other, day) for other in others)]


def agent_rows(settings: dict[str, object], seeds: int) -> Iterator[Row]:
    """The baselines, then an agent for each seed, with the market state and without."""
    yield "Hedge", "s.d. of cost", *(f"variance saved on `{name}`" for name in RIVALS)
    for features, seed in product((True, False), range(seeds)):
        run = train(read_config("hedging-surface", settings | {"seed": seed, "features": features}))
        if features and not seed:
            rules = baselines(run.task("test"), run.problem.fitted.tuned)
            yield from ((f"`{name}`", *scored(run, rules[name])) for name in ("delta", *REGRESSIONS, "band"))
        inputs = {each["name"] for each in run.agent.layout["inputs"]}
        used = ", ".join(name for name in observed_columns(run.task().market) if name in inputs)
        note = f"uses {used or 'no feature'}" if features else "features off"
        yield f"agent, seed {seed}, {note}", *scored(run, run.agent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["one-day", "agents"])
    parser.add_argument("file", type=Path, help="a surface or a chain")
    parser.add_argument("--rate", type=float, default=0.0, help="interest a year")
    parser.add_argument("--seeds", type=int, default=3, help="how many agents to train")
    parser.add_argument("--book", default="call", help="the option that they hedge")
    given = parser.parse_args()
    settings = {"data.file": given.file, "env.rate": given.rate, "env.book": given.book}
    if given.table == "one-day":
        print_table(one_day_rows(read_config("hedging-surface", settings)))
    else:
        print_table(agent_rows(settings, given.seeds))


if __name__ == "__main__":
    main()
