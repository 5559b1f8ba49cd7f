"""The tabular update rules, compiled. Sutton and Barto's chapters 5 and 6 derive them.

Each rule is one small function. The kernels at the end apply them to every lane of one vector step, in place.
`q` holds the estimates Q(s, a) and `visits` counts their updates; both are `(states, actions)`.
"""

from typing import NamedTuple

import numpy as np

from ...envs.core.compiled import formula, kernel
from ...envs.core.tape import Array

NO_STATE = -1
"""Marks a lane that has nothing to learn from, because it spent the step resetting."""


class Step(NamedTuple):
    """One vector step, each `(lanes,)`: from `state`, `action` earned `reward` and led to `reached`."""

    state: Array
    action: Array
    reward: Array
    reached: Array
    terminated: Array
    truncated: Array


class Rates(NamedTuple):
    """The `discount`; and alpha, which is `step_size` or, if that is 0, falls with `memory`."""

    discount: float
    step_size: float
    memory: float


class Trail(NamedTuple):
    """Each lane's episode so far: `(lanes, horizon)` of what happened, and `(lanes,)` of its length."""

    states: Array
    actions: Array
    rewards: Array
    length: Array

    @classmethod
    def empty(cls, lanes: int, horizon: int) -> "Trail":
        return cls(
            states=np.empty((lanes, horizon), np.int32),
            actions=np.empty((lanes, horizon), np.int32),
            rewards=np.empty((lanes, horizon)),
            length=np.zeros(lanes, np.int32),
        )


@formula
def alpha(visits: int, step_size: float, memory: float) -> float:
    """How far an estimate moves towards its target: `step_size`, or memory / (memory - 1 + visits).

    Args:
        visits: the updates of this estimate, counting this one.
        step_size: a constant alpha, or 0 for one that falls.
        memory: 1 gives the plain average of all targets. More forgets early ones sooner.
    """
    return step_size if step_size else memory / (memory - 1 + visits)


@formula
def discounted_return(reward: float, discount: float, ahead: float) -> float:
    """r + discount x what lies ahead.

    Args:
        reward: of this step.
        discount: from 0 to 1.
        ahead: for Q-learning, the estimate max Q(s', .); for Monte Carlo, the return that really followed.
    """
    return reward + discount * ahead


@formula
def move_towards(q: Array, visits: Array, state: int, action: int, target: float, rates: Rates) -> None:
    """Q(state, action) <- Q + alpha (target - Q), and count the visit."""
    visits[state, action] += 1
    error = target - q[state, action]
    q[state, action] += alpha(visits[state, action], rates.step_size, rates.memory) * error


@formula
def greedy(q: Array, state: int) -> tuple[int, float]:
    """The first action with the highest Q in `state`, and that Q."""
    best = 0
    value = q[state, 0]
    for action in range(1, q.shape[1]):
        better = q[state, action] > value
        best = action if better else best  # selects compile without a branch to mispredict
        value = q[state, action] if better else value
    return best, value


@formula
def value_ahead(q: Array, reached: int, terminated: bool) -> float:
    """max Q(reached, .). Nothing follows termination, but an episode that was only cut short goes on."""
    if terminated:
        return 0.0
    _, value = greedy(q, reached)
    return value


@kernel
def temporal_difference(q: Array, visits: Array, step: Step, rates: Rates) -> None:
    """Q-learning: Q(s, a) <- Q + alpha (r + discount x max Q(s', .) - Q)."""
    for lane in range(step.state.size):
        if step.state[lane] == NO_STATE:
            continue
        ahead = value_ahead(q, step.reached[lane], step.terminated[lane])
        target = discounted_return(step.reward[lane], rates.discount, ahead)
        move_towards(q, visits, step.state[lane], step.action[lane], target, rates)


@kernel
def monte_carlo(q: Array, visits: Array, step: Step, rates: Rates, trail: Trail, seen: Array) -> None:
    """Monte Carlo control: when an episode ends, Q(s, a) <- Q + alpha (G - Q) for each of its steps.

    G is the return that followed the step. An episode that is truncated, or fills its trail, ends in max Q'.
    `seen` is scratch space. As a clear mask of q's shape, it makes only first visits count; empty, all do.
    """
    horizon = trail.states.shape[1]
    for lane in range(step.state.size):
        if step.state[lane] == NO_STATE:
            continue
        t = trail.length[lane]
        trail.states[lane, t] = step.state[lane]
        trail.actions[lane, t] = step.action[lane]
        trail.rewards[lane, t] = step.reward[lane]
        trail.length[lane] = t + 1
        if step.terminated[lane] or step.truncated[lane] or t + 1 == horizon:
            ahead = value_ahead(q, step.reached[lane], step.terminated[lane])
            _rewards_to_returns(trail, lane, rates.discount, ahead)
            _learn_returns(q, visits, trail, lane, rates, seen)
            trail.length[lane] = 0


@formula
def _rewards_to_returns(trail: Trail, lane: int, discount: float, ahead: float) -> None:
    for t in range(trail.length[lane] - 1, -1, -1):
        ahead = discounted_return(trail.rewards[lane, t], discount, ahead)
        trail.rewards[lane, t] = ahead


@formula
def _learn_returns(q: Array, visits: Array, trail: Trail, lane: int, rates: Rates, seen: Array) -> None:
    first_only = seen.size > 0
    for t in range(trail.length[lane]):
        state = trail.states[lane, t]
        action = trail.actions[lane, t]
        if first_only:
            if seen[state, action]:
                continue
            seen[state, action] = True
        move_towards(q, visits, state, action, trail.rewards[lane, t], rates)
    if first_only:
        for t in range(trail.length[lane]):
            seen[trail.states[lane, t], trail.actions[lane, t]] = np.False_


_LOW_DIGITS = 1e6
"""A uniform draw's digits beyond the sixth break ties, so that one draw serves for a whole choice."""
_MAX_STRETCH = 1e16
"""Keeps 1 / (1 - exploitation) finite when the agent never explores."""


@kernel
def epsilon_greedy(
    q: Array, state: Array, chance: Array, exploitation: float, reach: int, untried: float, action: Array
) -> None:
    """Choose each lane's action: the greedy one, or with probability epsilon one near it.

    Args:
        q: the estimates.
        state: `(lanes,)`.
        chance: a uniform draw for each lane.
        exploitation: 1 - epsilon.
        reach: an exploring action is at most so many places from the greedy one.
        untried: the Q of an action that has not been tried.
        action: `(lanes,)`, filled with the choices.
    """
    actions = q.shape[1]
    stretch = min(1 / (1 - exploitation), _MAX_STRETCH)
    for lane in range(state.size):
        best, value = greedy(q, state[lane])
        if value == untried:  # untried actions tie: take one at random, or the first would win for ever
            best = int(chance[lane] * _LOW_DIGITS) % actions
            while q[state[lane], best] != value:
                best = (best + 1) % actions
        low = max(best - reach, 0)
        high = min(best + reach, actions - 1)
        uniform = max(chance[lane] - exploitation, 0.0) * stretch
        nearby = min(low + int(uniform * (high - low + 1)), high)
        action[lane] = best if chance[lane] < exploitation else nearby
