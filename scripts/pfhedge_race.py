"""Time qdesk and pfhedge, one core each, to an expected shortfall of 0.0485 on pfhedge's own set-up."""

import time
from typing import Any

import torch
from pfhedge.instruments import BrownianStock, EuropeanOption
from pfhedge.nn import BlackScholes, Clamp, ExpectedShortfall, Hedger, MultiLayerPerceptron

from qdesk.envs.rollout import Episodes
from qdesk.experiments import train

TARGET, PATHS, PATIENCE = 0.0485, 200_000, 60


class Band(torch.nn.Module):
    """The no-transaction band network of Imaki and others, pfhedge's best model for this problem."""

    def __init__(self, option: Any) -> None:
        super().__init__()
        self.delta, self.widths, self.clamp = (
            BlackScholes(option),
            MultiLayerPerceptron(out_features=2),
            Clamp(),
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        market, held = inputs[..., :-1], inputs[..., -1:]
        delta, (below, above) = (
            self.delta(market),
            torch.nn.functional.leaky_relu(self.widths(market)).split(1, -1),
        )
        return self.clamp(held, min=delta - below, max=delta + above)


def pfhedge(paths: int, rate: float) -> tuple[float, float]:
    """Its shortfall and training seconds on reaching the target, or on running out of patience."""
    torch.manual_seed(0)
    option = EuropeanOption(BrownianStock(cost=0.01), maturity=21 / 250)
    model = Band(option)
    hedger = Hedger(model, [*model.delta.inputs(), "prev_hedge"], ExpectedShortfall(0.05))
    hedger.compute_loss(option, n_paths=20)  # sizes the lazy layers
    optimiser, seconds, score = torch.optim.Adam(model.parameters(), rate), 0.0, 1.0
    while score > TARGET and seconds < PATIENCE:
        began = time.perf_counter()
        hedger.fit(option, n_epochs=20, n_paths=paths, optimizer=optimiser, verbose=False, validation=False)
        seconds += time.perf_counter() - began
        with torch.random.fork_rng():
            torch.manual_seed(1)
            score = hedger.compute_loss(option, n_paths=PATHS, enable_grad=False).item()
    return score, seconds


torch.set_num_threads(1)
train({"preset": "hedging-cvar", "fitted-q": {"timesteps": 1000}})  # loads the kernels, as torch is loaded
began = time.perf_counter()
run = train("hedging-cvar")
whole, task = time.perf_counter() - began, run.task()
score = Episodes(task, PATHS, 1).score(run.agent) + task.prepare(task.probe)["liability"][0, 0]
print(
    f"qdesk fitted-q: {score:.4f} in {run.agent.log[-1]['seconds']:.1f} s ({whole:.1f} s with the baselines)"
)
for paths, rate in ((1000, 1e-3), (10_000, 1e-3), (2000, 1e-2)):
    print(
        "pfhedge band network, {:,} paths an epoch, rate {:g}: {:.4f} in {:.1f} s".format(
            paths, rate, *pfhedge(paths, rate)
        ),
        flush=True,
    )
