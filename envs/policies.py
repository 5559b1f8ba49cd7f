"""One protocol for everything that can play a task, and the adapters that bring each kind to it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, cast, runtime_checkable

from numpy.typing import ArrayLike

from .core.batch import Batch
from .core.tape import Array, Numbers, Tape

Rule = Callable[[Tape, int, Array], Numbers]
"""A policy that gives positions directly: `(tape, t, held) -> target`, both `(instruments, episodes)`.
For liquidation a position is the shares left to trade. A fair rule reads no row of the tape after t."""

ObservationPolicy = Callable[[Array], ArrayLike]
"""A function from `(episodes, observations)` to an action of the env's action space for each episode."""


@runtime_checkable
class Predictor(Protocol):
    """An agent or a model with Stable-Baselines3's `predict`, which may also give its actions alone."""

    predict: Callable[..., Any]


@runtime_checkable
class Policy(Protocol):
    def take_step(self, batch: Batch, tape: Tape) -> None:
        """Decide for every lane, and step the batch. `tape` is the batch's own, future included."""
        ...


PolicyLike = Policy | Predictor | ObservationPolicy | Rule


@dataclass(frozen=True)
class _FromObservations:
    act: ObservationPolicy

    def take_step(self, batch: Batch, tape: Tape) -> None:
        batch.step(self.act(batch.obs.T))


@dataclass(frozen=True)
class _FromTape:
    rule: Rule

    def take_step(self, batch: Batch, tape: Tape) -> None:
        batch.trade(self.rule(tape, batch.t, batch.held))


def greedy(model: Predictor) -> ObservationPolicy:
    """A model's actions with no exploration, which SB3's `predict` would otherwise sample."""
    predict = model.predict
    if _accepts(predict, None, deterministic=True):
        predict = partial(predict, deterministic=True)

    def act(obs: Array) -> ArrayLike:
        answer = predict(obs)
        return answer[0] if isinstance(answer, tuple) else answer

    return act


def as_policy(given: PolicyLike) -> Policy:
    """Anything with `predict`, a function of the observations, or a `Rule`, as a `Policy`."""
    if isinstance(given, Policy):
        return given
    if isinstance(given, Predictor):
        return _FromObservations(greedy(given))
    if _accepts(given, None):
        return _FromObservations(cast(ObservationPolicy, given))
    if _accepts(given, None, None, None):
        return _FromTape(cast(Rule, given))
    raise ValueError(
        f"a policy has predict(obs), or is a function of (obs) or of (tape, t, held), not {given!r:.60}"
    )


def _accepts(function: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
