"""Measure how often the 95% intervals miss, on GARCH prices with Student t(5) shocks.

One long series stands for the truth. It is cut into test spans, and each span's interval for the gap
between two rules is checked against the gap over the whole series. Prints docs/results/intervals.md's table.
"""

import argparse
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from qdesk.agents import baselines, tune_baselines
from qdesk.envs import Task, make_task
from qdesk.envs.core.objectives import Objective
from qdesk.envs.core.tape import Array
from qdesk.envs.markets import History, Paths
from qdesk.envs.rollout import Episodes, Outcome
from qdesk.experiments.evaluation.entropic import suitable_risk_aversion
from qdesk.experiments.evaluation.measures import Measured
from qdesk.experiments.evaluation.scoring import play_all
from qdesk.experiments.evaluation.statistics import Dependence

DAILY_VOLATILITY = 0.011
REACTION = 0.08
PERSISTENCE = 0.9
SLICES = 13
HEDGES = ("band", "whalley-wilmott", "delta", "no-hedge")
SCHEDULES = ("twap", "almgren-chriss", "sell-at-once")


class Rates(NamedTuple):
    """Of the test spans: the share given an interval, and the share of those that missed the truth.

    `width` is their median width, over that of the range which holds 95% of the estimates.
    """

    given: float
    missed: float
    width: float


def shocks(rng: np.random.Generator, *shape: int) -> Array:
    """Student t(5), scaled to unit variance."""
    return rng.standard_t(5, shape) * (3 / 5) ** 0.5


def garch(days: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Daily log returns, and the volatility that each was drawn with."""
    draws = shocks(rng, days)
    variances = [DAILY_VOLATILITY**2]
    floor = (1 - REACTION - PERSISTENCE) * DAILY_VOLATILITY**2
    for growth in (REACTION * draws[:-1] ** 2 + PERSISTENCE).tolist():
        variances.append(floor + growth * variances[-1])
    volatility = np.sqrt(variances)
    return volatility * draws, volatility


def daily(task: str, steps: int, days: int, rng: np.random.Generator) -> Task:
    """A task on every window of a daily series."""
    returns = pd.Series(garch(days, rng)[0])
    trailing = returns.rolling(20).std() * 252**0.5
    bars = pd.DataFrame({"price": np.exp(returns.cumsum()), "realised_volatility": trailing})
    clock = {"days": steps, "steps": steps, "days_per_year": 252}
    if task == "hedging":
        market = History(bars, steps)
        return make_task("qdesk/Hedging-v0", market=market, marks="realised", cost_rate=0.001, **clock)
    return make_task("qdesk/Liquidation-v0", market=History(bars, steps, rescale=50), **clock)


def sessions(task: str, days: int, rng: np.random.Generator, *, independent: bool) -> Task:
    """A task on whole sessions, whose volatility follows GARCH from day to day or is drawn afresh."""
    volatility = garch(days, rng)[1][:, None]
    if independent:
        volatility = rng.permutation(volatility)
    moves = volatility * shocks(rng, days, SLICES) / SLICES**0.5
    prices = np.exp(np.c_[np.zeros(days), moves.cumsum(axis=1)])
    clock = {"days": 1, "steps": SLICES, "days_per_year": 252}
    if task == "hedging":
        market = Paths(100 * prices, realised_volatility=np.broadcast_to(volatility * 252**0.5, prices.shape))
        return make_task("qdesk/Hedging-v0", market=market, marks="realised", cost_rate=0.0002, **clock)
    return make_task("qdesk/Liquidation-v0", market=Paths(50 * prices), risk_aversion=1e-5, **clock)


def outcomes_of(task: Task) -> dict[str, Outcome]:
    """The classical rules over all of a task's episodes, tuned on the first few."""
    rules = baselines(task, tune_baselines(Episodes(task, 1000, 0)))
    chosen = {name: rule for name, rule in rules.items() if name in HEDGES + SCHEDULES}
    played = play_all(Episodes(task, task.market.rows, 0), chosen)
    return {name: each.outcome for name, each in played.items()}


def objectives(task: Task, outcomes: dict[str, Outcome]) -> dict[str, tuple[Objective, float]]:
    """Each kind with its risk aversion. Entropic risk takes what qdesk suggests for the riskiest rule."""
    riskiest = max((each.cost[:5000] for each in outcomes.values()), key=np.std)
    suited = suitable_risk_aversion(riskiest, historical=True)
    return {
        "cost": (Objective(kind="cost"), 0),
        "mean-variance": (Objective(), task.config.risk_aversion),
        "mean-std": (Objective(kind="mean-std"), 0),
        "entropic": (Objective(kind="entropic"), suited),
        "CVaR80": (Objective(kind="cvar", level=0.8), 0),
        "CVaR95": (Objective(kind="cvar", level=0.95), 0),
        "CVaR99": (Objective(kind="cvar", level=0.99), 0),
    }


def rates(
    task: Task, outcomes: dict[str, Outcome], objective: Objective, risk_aversion: float, size: int, most: int
) -> Iterator[Rates]:
    """For each pair of rules that gets an interval, over at `most` so many spans of `size` episodes."""
    dependence = Dependence(historical=True, overlap=task.market.overlap)

    def measured(rows: slice) -> list[Measured]:
        parts = [Outcome(*(field[..., rows] for field in whole)) for whole in outcomes.values()]
        return [Measured(part, objective, risk_aversion, dependence) for part in parts]

    truths = [float(each.terms.mean()) for each in measured(slice(None))]
    count = min(task.market.rows // size, most)
    starts = np.arange(count) * (task.market.rows // count)
    spans = [measured(slice(start, start + size)) for start in starts]
    for ours, theirs in itertools.combinations(range(len(outcomes)), 2):
        gaps = [span[ours].gap(span[theirs]) for span in spans]
        ends = np.array([(gap.low, gap.high) for gap in gaps if gap.low is not None])
        if not len(ends):
            continue
        truth = truths[ours] - truths[theirs]
        missed = (truth < ends[:, 0]) | (truth > ends[:, 1])
        needed = np.ptp(np.quantile([gap.value for gap in gaps], [0.025, 0.975]))
        yield Rates(len(ends) / count, float(missed.mean()), float(np.median(np.diff(ends)) / needed))


def cell(pairs: list[Rates]) -> str:
    """The worst pair's miss rate and the median pair's width."""
    if not pairs:
        return "none"
    text = f"{max(pair.missed for pair in pairs):.0%} ({np.median([pair.width for pair in pairs]):.1f})"
    given = min(pair.given for pair in pairs)
    return text if given > 0.99 else f"{text}, given {given:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=600_000, help="the length of each series")
    parser.add_argument("--spans", type=int, default=500, help="the most test spans in a cell")
    parser.add_argument("--seed", type=int, default=200)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    days = args.days
    cases = {
        "Hedging, 20-day windows": (lambda: daily("hedging", 20, days, rng), (22, 190, 420, 820, 4000)),
        "Hedging, 60-day windows": (lambda: daily("hedging", 60, days // 2, rng), (780,)),
        "Liquidation, 5-day windows": (lambda: daily("liquidation", 5, days, rng), (64, 820)),
        "Hedging, sessions in order": (
            lambda: sessions("hedging", days // 3, rng, independent=False),
            (32, 200),
        ),
        "Hedging, independent sessions": (
            lambda: sessions("hedging", days // 3, rng, independent=True),
            (32, 420),
        ),
        "Liquidation, sessions in order": (
            lambda: sessions("liquidation", days // 3, rng, independent=False),
            (11, 32, 110, 200, 420),
        ),
    }
    titles: list[str] = []
    for title, (build, sizes) in cases.items():
        task = build()
        outcomes = outcomes_of(task)
        for size in sizes:
            row = {"Episodes": title, "Count": f"{size:,}"}
            for name, (objective, risk_aversion) in objectives(task, outcomes).items():
                row[name] = cell(list(rates(task, outcomes, objective, risk_aversion, size, args.spans)))
            if not titles:
                titles = list(row)
                print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
            print("|", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    main()
