"""How `fitted-q` pursues a terminal objective, which no sum of per-step rewards expresses.

It minimises mean + price x variance of the cost to go, at the price where that is tangent to the objective
for a normal cost. Costs are not normal, so last of all a `Stance` is tuned against the objective itself.
"""

from statistics import NormalDist

import numpy as np

from ...envs.core.batch import Batch
from ...envs.core.tape import Array, Tape
from ...envs.rollout import Episodes, play
from ..streams import sample_size
from .acting import choose
from .basis import Outputs
from .grid import PlannableTask
from .lessons import read_lessons
from .model import Model, Stance

GUESSED_DEVIATION = 0.5
"""The s.d. of an episode's cost, in cost units, until the model has its own estimate."""
MIN_DEVIATION = 1e-3
"""Keeps the price finite where there is no risk."""
OPENING_EPISODES = 64
"""Episodes start much alike, so a few give the variance at the start."""
TUNING_STEPS = 400_000
"""Enough episodes for a tail, as each try plays them all."""
TUNING_TRIES = 28
"""COBYQA takes nine to model four numbers, and the rest to improve on them."""
FIRST_STRIDE = 0.4
"""How far COBYQA first moves each number of the stance."""


def guess_aversion(model: Model, task: PlannableTask) -> None:
    """Set the price of variance before anything has been learned."""
    spread = task.config.objective.spread
    _set_price(model, task, spread / task.cost_unit if spread else GUESSED_DEVIATION)


def update_aversion(model: Model, task: PlannableTask, rng: np.random.Generator) -> None:
    """Set the price of variance from the model's own estimate of the variance at an episode's start."""
    obs = read_lessons(task, task.sample(OPENING_EPISODES, rng), model.grid.nodes).obs[:, 0]
    at_nodes = model.basis(obs).values(model.outputs(obs).coefficients).mean(axis=2)
    mean, variance = at_nodes @ model.grid.spline.T
    start = model.kind.first_position(mean + np.float64(model.aversion.price) * variance)
    _set_price(model, task, max(variance[start], 0) ** 0.5)


def _set_price(model: Model, task: PlannableTask, deviation: float) -> None:
    deviation = max(deviation, MIN_DEVIATION)
    price = _weight_on_deviation(task, deviation) / (2 * deviation)
    model.learned.aversion[:] = model.aversion._replace(price=price, deviation=deviation)


def _weight_on_deviation(task: PlannableTask, deviation: float) -> float:
    """The objective's slope in the s.d. of a normal cost, at this `deviation` in cost units."""
    objective = task.config.objective
    if objective.kind == "cvar":
        normal = NormalDist()
        return normal.pdf(normal.inv_cdf(objective.level)) / (1 - objective.level)
    if objective.kind == "entropic":
        return task.config.risk_aversion * task.cost_unit * deviation
    return objective.weight


class _Replaying:
    """The model as a policy for one batch of paths, played many times. Its outputs are worked out once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._outputs: dict[int, Outputs] = {}  # by step: they do not depend on the trades

    def take_step(self, batch: Batch, tape: Tape) -> None:
        if batch.t not in self._outputs:
            self._outputs[batch.t] = self._model.outputs(batch.obs)
        batch.step(choose(self._model, batch.obs, self._outputs[batch.t]))


def tune_stance(model: Model, task: PlannableTask, seed: np.random.SeedSequence) -> None:
    """Set the stance that does best on the objective itself, over training paths drawn from `seed`."""
    from scipy import optimize

    episodes = Episodes(task, sample_size(task, TUNING_STEPS), seed)
    chunks = [(tape, packed, _Replaying(model)) for tape, packed in episodes]

    def costs(stance: Array) -> Array:
        model.learned.stance[:] = stance
        return np.concatenate(
            [play(Batch(task, packed), tape, policy).cost for tape, packed, policy in chunks]
        )

    def objective(stance: Array) -> float:
        cost = costs(stance)
        return task.config.objective.terms(cost, cost, task.config.risk_aversion).mean() / task.cost_unit

    neutral = np.array(Stance())
    expected_cost = costs(neutral).mean() / task.cost_unit
    model.learned.aversion[:] = model.aversion._replace(expected_cost=expected_cost)
    options = {"initial_tr_radius": FIRST_STRIDE, "maxfev": TUNING_TRIES}
    model.learned.stance[:] = optimize.minimize(objective, neutral, method="COBYQA", options=options).x
