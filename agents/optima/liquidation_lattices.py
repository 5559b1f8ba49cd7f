"""An order's market as a lattice, for each thing that the trader may know of its state."""

from typing import NamedTuple

import numpy as np

from ...envs import Liquidation
from ...envs.core.planning import exposure
from ...envs.core.tape import Array, Tape
from ...envs.markets import ArithmeticBrownian, GeometricBrownian, Regimes, Signal
from ...envs.markets.simulated.chain import Chain
from .lattice import Branches, Exposure, Lattice
from .push import Push

Model = ArithmeticBrownian | Signal | Regimes


class Shocks(NamedTuple):
    """A normal price move as a few sizes, in standard deviations, with their chances."""

    sizes: Array
    chance: Array


UP_OR_DOWN = Shocks(np.array([-1.0, 1.0]), np.array([0.5, 0.5]))
"""A step's charge is quadratic in the price's move, so two moves with its mean and variance stand for it."""
_NORMAL_SIZES = np.linspace(-5, 5, 31)
_NORMAL_DENSITY = np.exp(-(_NORMAL_SIZES**2) / 2)
_NORMAL = Shocks(_NORMAL_SIZES, _NORMAL_DENSITY / _NORMAL_DENSITY.sum())
"""A terminal objective needs the whole distribution."""

_THINNINGS = (5, 4, 3, 2)
_FEWEST_BRANCHES = 3.5
"""A normal move keeps its shape while states are at most one s.d. apart. It then has this many branches,
counted as one over the sum of their squared chances."""

_FEWEST_PUSHES = 41
"""There is also one for each step, so that states are no further apart than a usual trade's push."""

_BELIEFS = 41
"""The cost to go is nearly linear in the chance of stress, so a coarse grid of it is enough."""
_EVIDENCE = np.linspace(-5, 5, 201)
"""The indicators' noise in standard deviations, for integrating over it."""


def brownian(model: Model) -> ArithmeticBrownian | GeometricBrownian:
    """The market under any signal or regimes."""
    return model if isinstance(model, ArithmeticBrownian) else model.base


def expected_steps(
    task: Liquidation, model: Model, states: Tape, count: int, shocks: Shocks
) -> tuple[Tape, list[Tape]]:
    """The task's columns at the expected price in each of `count` states, and after each step's move.

    Returns columns of `(steps + 1, count)` and, for each step, columns that broadcast to `(shocks, count)`.
    """
    clock = task.clock
    market = states | {"price": task.spot + brownian(model).drift * clock.years * clock.days_per_year}
    if "volume" in task.probe:
        market["volume"] = task.probe["volume"]
    shape = (clock.steps + 1, count)
    market = {name: np.broadcast_to(column, shape) for name, column in market.items()}
    columns = {name: np.broadcast_to(column, shape) for name, column in task.prepare(market).items()}

    mean, variance = model.moments(clock, market)
    prices = columns["price"][:-1] + mean + shocks.sizes[:, None, None] * np.sqrt(variance)
    moved = [at_step(columns, t + 1) | {"price": prices[:, t]} for t in range(clock.steps)]
    return columns, moved


def at_step(columns: Tape, t: int) -> Tape:
    """Row t of each column."""
    return {name: column[t] for name, column in columns.items()}


def seeing_state(task: Liquidation, model: Model) -> Lattice:
    """For a trader who sees the signal, or the true regime."""
    if isinstance(model, ArithmeticBrownian):
        return _of_chain(task, model, _unchanging(1))
    chain = model.chain(task.clock)
    return _of_chain(task, model, _thinned(chain) if task.config.objective.terminal else chain)


def with_push(task: Liquidation, model: ArithmeticBrownian) -> Lattice:
    """For an order with transient impact, in a market that has no state of its own."""
    count = max(_FEWEST_PUSHES, task.clock.steps + 1)
    lattice = _of_chain(task, model, _unchanging(count))
    return lattice._replace(news=Branches.certain(count), push=Push(task, count))


def _unchanging(count: int) -> Chain:
    """So many states that the market cannot tell apart. It starts in the last."""
    stay = np.eye(count)
    return Chain("price", {"price": np.zeros((1, count))}, stay, stay[-1])


def _of_chain(task: Liquidation, model: Model, chain: Chain) -> Lattice:
    shocks = _NORMAL if task.config.objective.terminal else UP_OR_DOWN
    count = len(chain.start)
    columns, moved = expected_steps(task, model, chain.states, count, shocks)

    def exposure_at(t: int) -> Exposure:
        base, (gain,) = exposure(task, at_step(columns, t), moved[t])
        return Exposure(base, gain)

    def locate(tape: Tape, t: int) -> Array:
        return np.interp(tape[chain.column][t], chain.states[chain.column][0], np.arange(count))

    same_state = np.tile(np.arange(count), (len(shocks.chance), 1))
    return Lattice(
        columns=columns,
        truth=Branches.certain(count),
        moves=Branches(np.outer(shocks.chance, np.ones(count)), same_state),
        news=Branches.from_matrix(chain.transition),
        exposure=exposure_at,
        start=chain.start,
        locate=locate,
    )


def _thinned(chain: Chain) -> Chain:
    """The chain on as few of its states as keep the shape of its moves."""
    for stride in _THINNINGS:
        weights = chain.transition[::stride, ::stride]
        usual = weights[len(weights) // 2]
        if usual.sum() ** 2 > _FEWEST_BRANCHES * (usual @ usual):
            states = {name: column[:, ::stride] for name, column in chain.states.items()}
            start = chain.start[::stride]
            return Chain(chain.column, states, weights / weights.sum(axis=1)[:, None], start / start.sum())
    return chain


def seeing_nothing(task: Liquidation, model: Model) -> Lattice:
    """For a schedule that is fixed in advance: all that is known is how likely each state is."""
    seen = seeing_state(task, model)
    return seen._replace(
        truth=Branches.from_matrix(seen.start[None]),
        news=Branches.from_matrix(np.ones((len(seen.start), 1))),
        start=np.ones(1),
        locate=lambda tape, t: np.zeros(1),
    )


def inferring_regime(task: Liquidation, model: Regimes) -> Lattice:
    """For a trader who sees the indicators, and learns each past regime from the impact of that step's fill.

    The state is the chance that the present regime is the stressed one.
    """
    seen = seeing_state(task, model)
    beliefs = np.linspace(0, 1, _BELIEFS)
    stress_after = seen.news.chance[1]
    next_beliefs = np.array([_belief_chances(model, prior) for prior in stress_after])

    def locate(tape: Tape, t: int) -> Array:
        prior = stress_after[tape["true_regime"][t - 1].astype(int)] if t else seen.start[1]
        readings = np.zeros(tape["price"].shape[1])
        for name, unit in model.units.items():
            readings += tape[name][t] / unit
        return _belief(model, prior, readings) * (_BELIEFS - 1)

    return seen._replace(
        truth=Branches.from_matrix(np.column_stack([1 - beliefs, beliefs])),
        news=Branches.from_matrix(next_beliefs),
        start=_belief_chances(model, seen.start[1]),
        locate=locate,
    )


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
