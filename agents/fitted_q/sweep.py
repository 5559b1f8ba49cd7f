"""Round 0 of `fitted-q`: a new model, fitted by backward regression with one set of coefficients a step."""

from collections.abc import Collection, Sequence

import numpy as np

from ..streams import sample_size
from .basis import Outputs, whitening
from .grid import COST_TERMS, PlannableTask, position_grid
from .lessons import Lessons, read_lessons, targets
from .model import POSITION_KINDS, Aversion, Layout, Learned, Model, Stance, by_name, network_inputs
from .network import Network
from .stance import guess_aversion

SAMPLE_STEPS = 50_000
"""Enough for a dozen coefficients at each step."""
MIN_INPUT_SCATTER = 0.05
"""Keeps an input that hardly moved in the sample from being blown up later."""
SCALE_FLOOR = 0.9
"""A predicted cost scale may fall to this share of the least in the sample."""
MAX_LASTING_STEPS = 4
"""The market's state is taken to tell about at most so many moves, whose scatter adds up."""
ROUNDING = 1e-5
"""A spread below this share of its level is float32's noise on a constant."""


def first_model(
    task: PlannableTask, hidden: Sequence[int], ignore: Collection[str], rng: np.random.Generator
) -> Model:
    """A model of `task` whose network adds nothing yet.

    Args:
        task: with continuous actions.
        hidden: the width of each hidden layer.
        ignore: the market's observations that the network does not get.
        rng: draws the sample of paths and the network.
    """
    names = tuple(task.observation_names)
    steps = task.clock.steps
    position_kind = str(task.position_kind)
    kind = POSITION_KINDS[position_kind]
    axes = kind.axes(steps, task.instruments)
    grid = position_grid(task, axes)
    sample = read_lessons(task, task.sample(sample_size(task, SAMPLE_STEPS), rng), grid.nodes)

    seen = by_name(names, sample.obs)
    mix = whitening(kind.shapes(grid, seen))
    input_names = tuple(name for name in names if name not in task.own_names and name not in ignore)
    inputs = network_inputs(seen, input_names, steps)
    input_factor = 1 / np.maximum(inputs.std(axis=1), MIN_INPUT_SCATTER)

    heads = 2 if task.config.objective.terminal else 1
    outputs = heads * len(mix) + COST_TERMS
    layout = Layout(
        position_kind=position_kind,
        steps=steps,
        inputs=input_names,
        held=tuple(task.position_names[: task.instruments]),
        points=tuple(axis.points for axis in axes),
        heads=heads,
        sizes=(len(inputs), *hidden, outputs),
        between_points=position_kind == "hedge",
    )
    network = Network(layout.sizes)
    network.randomise(rng)
    no_gradient = np.zeros_like(network.weights)
    learned = Learned(
        mix=mix,
        input_scaling=np.array([inputs.mean(axis=1), input_factor])[..., None],
        level=np.zeros((outputs, steps + 1, 1), np.float32),
        spread=np.zeros((outputs, steps + 1, 1), np.float32),
        weights=network.weights,
        trainer=np.array([network.weights, no_gradient, no_gradient]),
        least_scales=SCALE_FLOOR * sample.scales[:, :-1].min(axis=(1, 2))[:, None],
        aversion=np.array(Aversion()),
        stance=np.array(Stance()),
    )
    model = Model(names, layout, grid, learned)
    guess_aversion(model, task)
    _sweep(model, sample)
    return model


def _sweep(model: Model, sample: Lessons) -> None:
    """Fill in `level`, and the `spread` within which the network may move it, from the last trade back."""
    moves = sample.pnl.shape[1]
    level = Outputs.of(model.learned.level)
    spread = Outputs.of(model.learned.spread)
    level.scales[:, : moves + 1, 0] = sample.scales.mean(axis=2, dtype=float)
    spread.scales[:, : moves + 1, 0] = sample.scales.std(axis=2, dtype=float)

    for t in reversed(range(moves)):
        move = sample.move(t)
        both_ends = slice(t, t + 2)
        trades_left = moves - t
        final = trades_left == 1
        basis = model.basis(move.obs)
        starting_basis = model.basis(move.obs[:, :1])

        for _ in range(model.layout.heads):  # the variance is taken about the mean, so that settles first
            values = basis.values(level.coefficients[:, both_ends])
            wanted = targets(model, move, values, level.scales[:, both_ends], final=final)
            level.coefficients[:, t, 0] = starting_basis.fit(wanted)

        values = basis.values(level.coefficients[:, both_ends])
        residual = targets(model, move, values, move.scales, final=final) - values[:, :, :1]
        room = model.kind.room(starting_basis.scatter(residual)).ravel()
        room *= min(trades_left, MAX_LASTING_STEPS) ** 0.5
        # One change of the weights moves every step's output. Where the next step's value passes into this
        # one's, a larger spread there would move the target further than the value, and so diverge.
        carried = model.kind.carried(spread.coefficients[:, t + 1, 0], trades_left)
        spread.coefficients[:, t, 0] = np.maximum(room, carried)

    learned = model.learned
    learned.spread[learned.spread <= ROUNDING * np.abs(learned.level)] = 0
