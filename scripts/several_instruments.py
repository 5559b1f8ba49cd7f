"""Buehler et al.'s and Cao et al.'s tables, with the agent beside the baselines. See docs/instruments.md.

python scripts/several_instruments.py buehler
python scripts/several_instruments.py dealer [ROW ...] [--seed N]
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from markdown_table import Row, print_table

from qdesk.agents import Pathwise
from qdesk.agents.baselines.table import baselines, tune_baselines
from qdesk.envs import Hedging
from qdesk.envs.core.tape import Array
from qdesk.envs.rollout import Episodes
from qdesk.experiments import read_config
from qdesk.experiments.evaluation.scoring import play_all

FRESH = 20_270_102
"""Seeds the episodes that tune and test, apart from any on which the presets' settings were chosen."""
BAND = "hedges-band"
GREEKS = ("delta", "delta-gamma", "delta-vega")
DEALER_TUNING = 5_000
DEALER_TESTING = 20_000
BUEHLER_TUNING = 10_000
BUEHLER_TESTING = 100_000
BUEHLER_PREMIUM = 1.69
BUEHLER_NETWORK = 5.51
"""Their published figures."""


class Dealer(NamedTuple):
    """One of Cao et al.'s rows. The longer option is for vega, and the shorter for gamma."""

    market: str
    days: int
    percent: float
    published: tuple[float, ...]
    """Their `GREEKS`. Under GBM they give no delta-vega."""
    their_agent: float

    @property
    def name(self) -> str:
        return f"{self.market}-{self.days}-{self.percent:g}"

    def task(self) -> Hedging:
        base = {"kind": self.market, "spot": 10, "volatility": 0.3, "drift": 0}
        if self.market == "sabr":
            base |= {"correlation": -0.7, "vol_of_vol": 0.3}
        flattens = "vega" if self.days > 60 else "gamma"
        hedge = {"days": self.days, "renewed": True, "cost_rate": self.percent / 100, "flattens": flattens}
        return preset("hedging-client-flow", market={"kind": "client-orders", "base": base}, hedges=hedge)


DEALERS = (
    Dealer("gbm", 30, 0.5, (24.61, 5.78), 5.44),
    Dealer("gbm", 30, 1, (24.61, 9.93), 8.36),
    Dealer("gbm", 30, 2, (24.61, 18.74), 12.73),
    Dealer("sabr", 30, 0.5, (35.76, 19.46, 44.82), 17.76),
    Dealer("sabr", 30, 1, (35.76, 23.06, 51.36), 20.03),
    Dealer("sabr", 30, 2, (35.76, 30.51, 64.77), 24.17),
    Dealer("sabr", 90, 0.5, (35.76, 25.25, 15.47), 14.28),
    Dealer("sabr", 90, 1, (35.76, 35.29, 22.20), 18.61),
    Dealer("sabr", 90, 2, (35.76, 56.67, 36.58), 25.20),
)


def preset(name: str, **changes: object) -> Hedging:
    settings = dict(read_config(name).env) | changes
    del settings["id"]
    return Hedging(**settings)


def cpu_seconds() -> float:
    """Of this process and its workers."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def contest(name: str, task: Hedging, tuning: int, testing: int, seed: int) -> tuple[dict[str, Array], float]:
    """Each policy's objective by test episode, and the CPU seconds of tuning the band and training.

    Args:
        name: the preset whose agent's settings are used.
        task: what is hedged.
        tuning: how many episodes tune the band.
        testing: how many score every policy.
        seed: of the agent and of both sets of episodes.
    """
    tuning_seed, testing_seed = np.random.SeedSequence([FRESH, seed]).spawn(2)
    agent = Pathwise(seed=seed, **read_config(name).agent_settings())
    began = cpu_seconds()
    agent.tuned = tune_baselines(Episodes(task, tuning, tuning_seed))
    agent.learn(task)
    seconds = cpu_seconds() - began
    rules = baselines(task, agent.tuned)
    policies = {rule: rules[rule] for rule in (*GREEKS, BAND) if rule in rules} | {"agent": agent}
    episodes = Episodes(task, testing, testing_seed)
    played = play_all(episodes, policies)
    return {policy: episodes.terms(each.outcome) for policy, each in played.items()}, seconds


def with_error(terms: Array) -> str:
    return f"{terms.mean():.2f} ± {terms.std() / len(terms) ** 0.5:.2f}"


def dealer_rows(dealers: Sequence[Dealer], seed: int) -> Iterator[Row]:
    yield "Market, hedge, cost", *GREEKS, "tuned band", "agent (their RL)", "agent less band", "CPU seconds"
    for dealer in dealers:
        terms, seconds = contest("hedging-client-flow", dealer.task(), DEALER_TUNING, DEALER_TESTING, seed)
        cells = dict.fromkeys(GREEKS, "")
        for rule, theirs in zip(GREEKS, dealer.published, strict=False):
            cells[rule] = f"{terms[rule].mean():.2f} ({theirs:.2f})"
        yield (
            f"{dealer.market.upper()}, {dealer.days} days, {dealer.percent:g}%",
            *cells.values(),
            f"{terms[BAND].mean():.2f}",
            f"{terms['agent'].mean():.2f} ({dealer.their_agent:.2f})",
            with_error(terms["agent"] - terms[BAND]),
            f"{seconds:.0f}",
        )


def buehler_rows(seed: int) -> Iterator[Row]:
    """Each figure is a price: the premium plus the CVaR of cost."""
    name = "hedging-variance-swap"
    task = preset(name)
    premium = task.prepare(task.probe)["liability"][0, 0]
    terms, seconds = contest(name, task, BUEHLER_TUNING, BUEHLER_TESTING, seed)
    delta, model, band, agent = (
        with_error(premium + terms[each]) for each in ("delta", "delta-vega", BAND, "agent")
    )
    yield "Premium (theirs)", "delta", "model hedge", "tuned band", "agent (their network)", "CPU seconds"
    yield (
        f"{premium:.3f} ({BUEHLER_PREMIUM})",
        delta,
        model,
        band,
        f"{agent} ({BUEHLER_NETWORK})",
        f"{seconds:.0f}",
    )


def main() -> None:
    dealers = {dealer.name: dealer for dealer in DEALERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["buehler", "dealer"])
    parser.add_argument("rows", nargs="*", default=list(dealers), help=f"the dealer's: {', '.join(dealers)}")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if given.table == "buehler":
        print_table(buehler_rows(given.seed))
    else:
        print_table(dealer_rows([dealers[name] for name in given.rows], given.seed))


if __name__ == "__main__":
    main()
