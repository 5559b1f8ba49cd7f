"""The tabular update rules, compiled, each over one vector step of lanes.

`q` and `visits` are `(states, actions)`. A `step` is each lane's (state, action, reward, state reached,
terminated, truncated), with a state of -1 for a lane that has nothing to learn from. `p` is (discount,
constant step size or 0, memory).
"""

from typing import Any

import numpy as np

from ...envs.core.compiled import kernel, rule
from ...envs.core.tape import Array


@rule
def _move(q: Array, visits: Array, s: int, a: int, target: float, p: Any) -> None:
    """Q <- Q + alpha (target - Q), with a constant alpha or alpha = memory / (memory - 1 + visits)."""
    visits[s, a] += 1
    q[s, a] += (p[1] if p[1] else p[2] / (p[2] - 1 + visits[s, a])) * (target - q[s, a])


@rule
def _greedy(q: Array, s: int) -> tuple[int, float]:
    best, value = 0, q[s, 0]
    for a in range(1, q.shape[1]):
        better = q[s, a] > value
        best, value = a if better else best, q[s, a] if better else value
    return best, value


@kernel
def choose(
    q: Array, state: Array, action: Array, chance: Array, exploit: float, reach: int, initial: float
) -> None:
    """Act greedily where the uniform `chance` is below `exploit`, or else within `reach` of that."""
    actions, per_explore = q.shape[1], 1 / (1 - exploit)
    for i in range(state.size):
        best, value = _greedy(q, state[i])
        if value == initial:  # untried actions tie: take one at random, or the first would win for ever
            best = int(chance[i] * 1e6) % actions
            while q[state[i], best] != value:
                best = (best + 1) % actions
        low, high = max(best - reach, 0), min(best + reach, actions - 1)
        other = min(
            low + int(max(chance[i] - exploit, 0.0) * min(per_explore, 1e16) * (high - low + 1)), high
        )
        action[i] = best if chance[i] < exploit else other


@kernel
def temporal_difference(q: Array, visits: Array, step: Any, p: Any) -> None:
    """Q-learning: the target is r + discount * max Q', with no Q' after termination."""
    state, action, reward, reached, terminated, _ = step
    for i in range(state.size):
        if state[i] >= 0:
            ahead = 0.0 if terminated[i] else _greedy(q, reached[i])[1]
            _move(q, visits, state[i], action[i], reward[i] + p[0] * ahead, p)


@kernel
def monte_carlo(q: Array, visits: Array, step: Any, p: Any, trail: Any, seen: Array) -> None:
    """Monte Carlo control: when an episode ends, the target of each step is the return that followed.

    `trail` is each lane's (states, actions, rewards, length). A truncated episode, or one that fills its
    trail, ends in max Q'. With a `seen` mask of q's shape, only first visits count.
    """
    state, action, reward, reached, terminated, truncated = step
    states, actions, returns, length = trail
    for i in range(state.size):
        if state[i] < 0:
            continue
        n = length[i] + 1
        states[i, n - 1], actions[i, n - 1], returns[i, n - 1], length[i] = state[i], action[i], reward[i], n
        if not (terminated[i] or truncated[i] or n == states.shape[1]):
            continue
        total, length[i] = 0.0 if terminated[i] else _greedy(q, reached[i])[1], 0
        for t in range(n - 1, -1, -1):
            total = returns[i, t] = returns[i, t] + p[0] * total
        for t in range(n):
            s, a = states[i, t], actions[i, t]
            if not seen.size or not seen[s, a]:
                _move(q, visits, s, a, returns[i, t], p)
            if seen.size:
                seen[s, a] = True
        for t in range(n if seen.size else 0):
            seen[states[i, t], actions[i, t]] = np.False_
