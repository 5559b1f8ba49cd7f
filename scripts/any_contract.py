"""Train `hedging-any`, and score it on fresh contracts against the exact optimum of each.

python scripts/any_contract.py [--seed N] [--contracts N] [--run DIR] [--objective cvar|mean-std]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from markdown_table import Row, print_table

from qdesk.agents import baselines, optimum
from qdesk.agents.baselines.tuning import scorer
from qdesk.envs import Hedging
from qdesk.envs.core.draws import Draw, Value
from qdesk.envs.rollout import Episodes, Rule
from qdesk.experiments import Run, load, read_config, train
from qdesk.experiments.act.trade import act

CONTRACTS = 20
EPISODES = 4000
TERMINAL_EPISODES = 20_000
"""A tail is noisier than a mean."""
FRESH = 20_270_114
"""Seeds the contracts and their paths, apart from anything that training saw."""
NEAR_THE_MONEY: dict[str, Draw] = {
    "moneyness": {"low": 0.92, "high": 1.08},
    "expiry": {"low": 5, "high": 40},
    "volatility": {"low": 0.1, "high": 0.4},
    "cost_rate": {"low": 0.001, "high": 0.01, "log": True},
}
"""Narrower ranges, in which few contracts are trivial and costs matter."""
BOOKS = {
    "call": [("call", 100, -1)],
    "straddle": [("call", 100, -1), ("put", 100, -1)],
    "call spread": [("call", 98, -1), ("call", 104, 1)],
    "risk reversal": [("put", 95, -1), ("call", 105, 1)],
    "butterfly": [("call", 95, 1), ("call", 100, -2), ("call", 105, 1)],
}
"""Each leg's kind, strike and contracts, at a price of 100."""
BOOK_DAYS = 25
BOOK_COST_RATE = 0.005
BOOK_MULTIPLIER = 1000


class Scores(NamedTuple):
    """Expected objectives in currency."""

    optimum: float
    agent: float
    band: float
    delta: float


def fresh_contracts(run: Run, count: int, seed: int, ranges: dict[str, Draw]) -> list[dict[str, Value]]:
    """Terms from the given `ranges`, and otherwise from the run's own."""
    draws = run.task(draw=run.task().config.draw | ranges).draws
    rng = np.random.default_rng([FRESH, seed])
    contracts = []
    for _ in range(count):
        terms = {}
        for name, term in draws.items():
            value = float(term.at(np.array(rng.random())))
            terms[name] = term.written(value) if term.drawable.words else value
        contracts.append(terms)
    return contracts


def score(run: Run, terms: dict[str, Value], seed: np.random.SeedSequence) -> Scores:
    """Each policy's objective is the optimum's exact value plus its gap to it on the same paths."""
    task = run.task(pin=terms)
    best = optimum(task)
    assert best is not None and best.value is not None
    objective = scorer(
        Episodes(task, TERMINAL_EPISODES if task.config.objective.terminal else EPISODES, seed)
    )
    offset = best.value - objective(cast(Rule, best.rule))
    rules = baselines(task, run.problem.fitted.tuned)
    policies = [run.agent, rules["band"], rules["delta"]]
    return Scores(best.value, *(objective(policy) + offset for policy in policies))


def contract_rows(run: Run, count: int, seed: int) -> Iterator[Row]:
    """How far each policy's summed objective is above that of the separate optima."""
    yield f"{count} contracts", "sum of optima", "agent", "tuned band", "delta"
    paths = np.random.SeedSequence([FRESH, seed]).spawn(count)
    for title, ranges in {"from the preset's ranges": {}, "near the money": NEAR_THE_MONEY}.items():
        contracts = fresh_contracts(run, count, seed, ranges)
        rows = [score(run, terms, own) for terms, own in zip(contracts, paths, strict=True)]
        best, *others = np.sum(rows, axis=0)
        yield title, f"{best:.3f}", *(f"{other / best - 1:+.2%}" for other in others)


def book_rows(run: Run) -> Iterator[Row]:
    """Today's no-trade band for books of several legs, beside each one's exact band."""
    yield f"Book, {BOOK_MULTIPLIER:,} options a leg", "delta", "exact band", "agent's band"
    for name, book in BOOKS.items():
        gross = sum(abs(quantity) for _, _, quantity in book)
        legs = [{"kind": kind, "strike": strike, "quantity": quantity} for kind, strike, quantity in book]
        terms: dict[str, Any] = {"cost_rate": BOOK_COST_RATE, "relative_risk_aversion": 100}
        task = Hedging(
            book=legs, days=BOOK_DAYS, steps=BOOK_DAYS, drift=0, position_limits=(-gross, gross), **terms
        )
        best = optimum(task)
        assert best is not None
        far_off = 0.9 * task.limits
        exact = BOOK_MULTIPLIER * np.ravel(
            cast(Rule, best.rule)(task.sample(2, np.random.default_rng(0)), 0, far_off)
        )
        listed = [leg | {"days": BOOK_DAYS, "volatility": task.volatility} for leg in legs]
        ask = partial(act, run, prices=[task.spot], leg=listed, multiplier=BOOK_MULTIPLIER, **terms)
        low, high = (ask(position) for position in BOOK_MULTIPLIER * far_off[0])
        cells = [f"{exact[0]:.0f} to {exact[1]:.0f}", f"{low['position']:.0f} to {high['position']:.0f}"]
        yield name, f"{low.get('delta'):.0f}", *cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the agent, the contracts and their paths")
    parser.add_argument("--contracts", type=int, default=CONTRACTS)
    parser.add_argument("--run", help="a trained run to score, in place of a new one")
    parser.add_argument("--objective", choices=["cvar", "mean-std"], help="of a new run")
    args = parser.parse_args()
    if args.run:
        run = load(args.run)
    else:
        settings = {"seed": args.seed}
        if args.objective:  # the best hedge then depends on the side, and on the episode so far
            settings |= {"env.objective": args.objective, "pathwise.ignore": []}
        run = train(read_config("hedging-any", settings))
    print_table(contract_rows(run, args.contracts, args.seed))
    if not run.task().config.objective.terminal:
        print_table(book_rows(run))


if __name__ == "__main__":
    main()
