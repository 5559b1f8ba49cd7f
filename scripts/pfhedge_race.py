"""Race qdesk's `pathwise` and pfhedge, on one core each, on pfhedge's own set-up. Needs pfhedge 0.23.

    python scripts/pfhedge_race.py [--seeds N]

The score is the expected shortfall at 95% of a short call, premium not deducted; the optimum is 0.0460.
pfhedge trains until it reaches 0.0485, about its best, and its checks are not timed. `pathwise` runs with
its defaults, and its time includes tuning the baselines and all validation. Seconds are the processor's.
"""

import argparse
import time
from typing import NamedTuple

import torch
from pfhedge.instruments import BrownianStock, EuropeanOption
from pfhedge.nn import BlackScholes, Clamp, ExpectedShortfall, Hedger, MultiLayerPerceptron

from qdesk.agents import Pathwise
from qdesk.envs import Hedging
from qdesk.envs.rollout import Episodes

TARGET = 0.0485
PATIENCE = 60
"""The seconds of training after which pfhedge gives up."""
PATHS = 200_000
"""That score a hedge."""
PFHEDGE_SETTINGS = ((2000, 1e-2), (1000, 1e-3), (10_000, 1e-3))
"""Paths in an epoch, and the learning rate. The second are pfhedge's defaults."""


class Result(NamedTuple):
    shortfall: float
    seconds: float

    def __str__(self) -> str:
        return f"{self.shortfall:.5f} in {self.seconds:.1f} s"


class Band(torch.nn.Module):
    """The no-transaction band network of Imaki and others, pfhedge's best model for this problem."""

    def __init__(self, option: EuropeanOption) -> None:
        super().__init__()
        self.delta = BlackScholes(option)
        self.widths = MultiLayerPerceptron(out_features=2)
        self.clamp = Clamp()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        market = inputs[..., :-1]
        held = inputs[..., -1:]
        delta = self.delta(market)
        below, above = torch.nn.functional.leaky_relu(self.widths(market)).split(1, -1)
        return self.clamp(held, min=delta - below, max=delta + above)


def pfhedge(paths: int, rate: float) -> Result:
    """Where it is on reaching the target, or on running out of patience."""
    torch.manual_seed(0)
    option = EuropeanOption(BrownianStock(cost=0.01), maturity=21 / 250)
    model = Band(option)
    hedger = Hedger(model, [*model.delta.inputs(), "prev_hedge"], ExpectedShortfall(0.05))
    hedger.compute_loss(option, n_paths=20)  # sizes the lazy layers
    optimiser = torch.optim.Adam(model.parameters(), rate)
    seconds = 0.0
    shortfall = 1.0
    while shortfall > TARGET and seconds < PATIENCE:
        began = time.process_time()
        hedger.fit(option, n_epochs=20, n_paths=paths, optimizer=optimiser, verbose=False, validation=False)
        seconds += time.process_time() - began
        with torch.random.fork_rng():
            torch.manual_seed(1)
            shortfall = hedger.compute_loss(option, n_paths=PATHS, enable_grad=False).item()
    return Result(shortfall, seconds)


def pathwise(seed: int, **settings: int) -> Result:
    task = Hedging(
        spot=1, drift=0, days=21, steps=21, unwind=False, objective="cvar", action_type="continuous"
    )
    began = time.process_time()
    agent = Pathwise(seed=seed, **settings).learn(task)
    seconds = time.process_time() - began
    premium = task.prepare(task.probe)["liability"][0, 0]
    return Result(Episodes(task, PATHS, 1).score(agent) + premium, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3, help="of pathwise")
    torch.set_num_threads(1)
    seeds = range(parser.parse_args().seeds)
    pathwise(0, timesteps=1, rounds=1)  # loads the kernels, as torch is loaded
    for seed in seeds:
        print(f"pathwise, seed {seed}: {pathwise(seed)}", flush=True)
    for paths, rate in PFHEDGE_SETTINGS:
        print(f"pfhedge, {paths:,} paths an epoch, rate {rate:g}: {pfhedge(paths, rate)}", flush=True)
