"""An order's market as a lattice, for each thing that the trader may know of its state."""

import numpy as np

from ...envs import Liquidation
from ...envs.core.tape import Array, Tape
from ...envs.markets import ArithmeticBrownian, GeometricBrownian, Regimes, Signal
from ...envs.markets.simulated.chain import Chain
from .induction import Lattice, holding_charges

Model = ArithmeticBrownian | Signal | Regimes

UP_OR_DOWN = np.array([0.5, 0.5])
"""A step's charge is quadratic in the price's move, so two moves with its mean and variance stand for it."""

_BELIEFS = 41
"""The cost to go is nearly linear in the chance of stress, so a coarse grid of it is enough."""
_EVIDENCE = np.linspace(-5, 5, 201)
"""The indicators' noise in standard deviations, for integrating over it."""


def brownian(model: Model) -> ArithmeticBrownian | GeometricBrownian:
    """The market under any signal or regimes."""
    return model if isinstance(model, ArithmeticBrownian) else model.base


def expected_steps(task: Liquidation, model: Model, states: Tape, count: int) -> tuple[Tape, list[Tape]]:
    """The task's columns at the expected price in each of `count` states, and after each step's move.

    Returns columns of `(steps + 1, count)` and, for each step, columns that broadcast to `(2, count)`.
    """
    clock = task.clock
    market = states | {"price": task.spot + brownian(model).drift * clock.years * clock.days_per_year}
    if "volume" in task.probe:
        market["volume"] = task.probe["volume"]
    shape = (clock.steps + 1, count)
    market = {name: np.broadcast_to(column, shape) for name, column in market.items()}
    columns = {name: np.broadcast_to(column, shape) for name, column in task.prepare(market).items()}

    mean, variance = model.moments(clock, market)
    down = columns["price"][:-1] + mean - np.sqrt(variance)
    up = columns["price"][:-1] + mean + np.sqrt(variance)
    moved = [at_step(columns, t + 1) | {"price": np.array([down[t], up[t]])} for t in range(clock.steps)]
    return columns, moved


def at_step(columns: Tape, t: int) -> Tape:
    """Row t of each column."""
    return {name: column[t] for name, column in columns.items()}


def seeing_state(task: Liquidation, model: Model) -> Lattice:
    """For a trader who sees the signal, or the true regime."""
    if isinstance(model, ArithmeticBrownian):
        chain = Chain("price", {"price": np.zeros((1, 1))}, np.ones((1, 1)), np.ones(1))
    else:
        chain = model.chain(task.clock)
    count = len(chain.start)
    columns, moved = expected_steps(task, model, chain.states, count)
    charges = [holding_charges(task, at_step(columns, t), then, UP_OR_DOWN) for t, then in enumerate(moved)]

    def locate(tape: Tape, t: int) -> Array:
        return np.interp(tape[chain.column][t], chain.states[chain.column][0], np.arange(count))

    return Lattice(columns, np.array(charges), chain.transition, chain.start, locate)


def seeing_nothing(task: Liquidation, model: Model) -> Lattice:
    """For a schedule that is fixed in advance: one state, the mean of them all."""
    seen = seeing_state(task, model)
    columns, charges = _mixed(seen, seen.start[:, None])
    return Lattice(columns, charges, np.ones((1, 1)), np.ones(1), lambda tape, t: np.zeros(1))


def inferring_regime(task: Liquidation, model: Regimes) -> Lattice:
    """For a trader who sees the indicators, and learns each past regime from the impact of that step's fill.

    The state is the chance that the present regime is the stressed one.
    """
    seen = seeing_state(task, model)
    beliefs = np.linspace(0, 1, _BELIEFS)
    regime_chances = np.array([1 - beliefs, beliefs])
    stress_after = seen.transition[:, 1]
    next_beliefs = np.array([_belief_chances(model, prior) for prior in stress_after])

    def locate(tape: Tape, t: int) -> Array:
        prior = stress_after[tape["true_regime"][t - 1].astype(int)] if t else seen.start[1]
        readings = np.zeros(tape["price"].shape[1])
        for name, unit in model.units.items():
            readings += tape[name][t] / unit
        return _belief(model, prior, readings) * (_BELIEFS - 1)

    columns, charges = _mixed(seen, regime_chances)
    start = _belief_chances(model, seen.start[1])
    return Lattice(columns, charges, regime_chances.T @ next_beliefs, start, locate)


def _mixed(lattice: Lattice, weights: Array) -> tuple[Tape, Array]:
    """Columns and charges for mixtures `(states, mixtures)` of the states. Costs are linear in both."""
    columns = {name: column @ weights for name, column in lattice.columns.items()}
    return columns, lattice.charges @ weights


def _belief(model: Regimes, prior: float | Array, readings: Array) -> Array:
    """The chance of stress by Bayes's rule, given the sum of the indicators in units of their noise."""
    from scipy.special import expit, logit

    log_likelihood_ratio = model.shift * (readings - model.indicators * model.shift / 2)
    return expit(logit(prior) + log_likelihood_ratio)


def _belief_chances(model: Regimes, prior: float) -> Array:
    """The chance of each belief on the grid once the indicators are seen, keeping the mean belief."""
    noise = _EVIDENCE * model.indicators**0.5
    density = np.exp(-(_EVIDENCE**2) / 2)
    readings = np.concatenate([noise, noise + model.indicators * model.shift])
    chance = np.concatenate([(1 - prior) * density, prior * density]) / density.sum()
    place = _belief(model, prior, readings) * (_BELIEFS - 1)
    nearness = np.maximum(1 - np.abs(place[:, None] - np.arange(_BELIEFS)), 0)
    return chance @ nearness
