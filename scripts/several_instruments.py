"""Reproduce Buehler et al.'s and Cao et al.'s tables, and time the instruments. See docs/instruments.md.

python scripts/several_instruments.py speed buehler gbm-30-1
python scripts/several_instruments.py --no-agent          every row, with the baselines alone
"""

import argparse
import time
from itertools import product

import numpy as np

from qdesk.agents import Pathwise
from qdesk.agents.baselines.table import baselines, tune_baselines
from qdesk.envs import Hedging, VectorEnv
from qdesk.envs.instruments import Payoff
from qdesk.envs.rollout import Episodes
from qdesk.experiments import read_config

LANES = 4096
TUNING_SEED = 1
TEST_SEED = 2
DEALER_SETTINGS = {"timesteps": 3_000_000, "learning_rate": 0.01}  # as in its preset
SHOWN = ("delta", "delta-gamma", "delta-vega", "hedges-band")


def preset(name: str, **changes: object) -> Hedging:
    settings = dict(read_config(name).env) | changes
    del settings["id"]
    return Hedging(**settings)


def dealer(market: str, days: int, percent: float) -> Hedging:
    """The longer option is for vega, and the shorter for gamma."""
    base = {"kind": market, "spot": 10, "volatility": 0.3, "drift": 0}
    if market == "sabr":
        base |= {"correlation": -0.7, "vol_of_vol": 0.3}
    flattens = "vega" if days > 60 else "gamma"
    hedge = {"days": days, "renewed": True, "cost_rate": percent / 100, "flattens": flattens}
    return preset("hedging-client-flow", market={"kind": "client-orders", "base": base}, hedges=hedge)


def score(name: str, task: Hedging, tuning: int, testing: int, *, with_agent: bool) -> None:
    """Print each policy's objective on the same held-out episodes, and the premium."""
    rules = baselines(task, tune_baselines(Episodes(task, tuning, TUNING_SEED)))
    policies: dict[str, object] = {rule: rules[rule] for rule in SHOWN if rule in rules}
    premium = task.prepare(task.probe)["liability"][0, 0]
    cells = [f"premium {premium:.3f}"]
    if with_agent:
        began = time.process_time()
        policies["agent"] = Pathwise(seed=0, **DEALER_SETTINGS if task.client_option else {}).learn(task)
        cells.append(f"trained in {time.process_time() - began:.0f} CPU s")
    episodes = Episodes(task, testing, TEST_SEED).keep()
    terms = {label: episodes.terms(episodes.play(policy)) for label, policy in policies.items()}  # pyright: ignore[reportArgumentType]
    if with_agent:
        terms["agent less band"] = terms["agent"] - terms["hedges-band"]
    cells += [
        f"{label} {each.mean():.3f} +/- {each.std() / testing**0.5:.3f}" for label, each in terms.items()
    ]
    print(f"{name}: {'; '.join(cells)}", flush=True)


def speed() -> None:
    """Steps in a CPU second under constant actions, resets included."""
    kinds = ("call", "asian-call", "lookback-call", "variance-swap")
    tasks = {kind: Hedging(book=kind) for kind in kinds}
    tasks["forward-start"] = Hedging(book={"kind": "forward-start-call", "start_days": 5})
    tasks["knock-in"] = Hedging(book={"barrier": 1.05, "knock_in": "up"})
    tasks["own payoff"] = Hedging(book=Payoff(function=lambda path: np.maximum(path.mean(axis=0) - 100, 0)))
    tasks["rough Bergomi"] = Hedging(market="rough-bergomi")
    tasks["client orders"] = Hedging(market="client-orders")
    tasks |= {name: preset(name) for name in ("hedging-variance-swap", "hedging-client-flow")}
    for name, task in tasks.items():
        envs = VectorEnv(task, LANES)
        envs.reset(seed=0)
        actions = envs.action_space.sample()
        envs.step(actions)
        steps = 3 * task.clock.steps
        began = time.process_time()
        for _ in range(steps):
            envs.step(actions)
        print(
            f"{name}: {steps * LANES / (time.process_time() - began) / 1e6:.1f}M steps a second", flush=True
        )


def main() -> None:
    cases = product((("gbm", 30), ("sabr", 30), ("sabr", 90)), (0.5, 1, 2))
    dealers = {f"{market}-{days}-{percent:g}": (market, days, percent) for (market, days), percent in cases}
    names = ["speed", "buehler", *dealers]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--no-agent", action="store_true")
    given = parser.parse_args()
    for name in given.rows:
        if name == "speed":
            speed()
        elif name == "buehler":
            score(name, preset("hedging-variance-swap"), 10_000, 100_000, with_agent=not given.no_agent)
        else:
            score(name, dealer(*dealers[name]), 3_000, 15_000, with_agent=not given.no_agent)


if __name__ == "__main__":
    main()
