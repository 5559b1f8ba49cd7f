"""What one Gymnasium wrapper does to observations and actions, checked by playing a copy of it.

Policies play thousands of episodes at once, so a wrapper must be a function of each observation or action
alone. One that keeps a memory, draws random numbers or ends episodes is refused.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorActionWrapper, VectorObservationWrapper, VectorWrapper

from ...agents.wrappers import AnyEnv
from ...envs.core.tape import Array
from .view import Translation, View

AnyWrapper = gym.Wrapper[Any, Any, Any, Any] | VectorWrapper

CHECKED_STEPS = 3_000
"""Of random play through each wrapper, over all lanes."""
MIN_CHECKED_EPISODES = 4

_NORMALISERS = (gym.wrappers.NormalizeObservation, gym.wrappers.vector.NormalizeObservation)


class Wrapped(NamedTuple):
    """A view, and an env that stands for the user's: it may be copied, but must not itself be played."""

    view: View
    env: AnyEnv


def through(wrapper: AnyWrapper, inner: Wrapped) -> Wrapped:
    """What `inner` becomes under `wrapper`. The wrapper itself is left as it is."""
    name = type(wrapper).__name__
    if not isinstance(
        wrapper.observation_space, gym.spaces.Box | gym.spaces.Discrete | gym.spaces.MultiDiscrete
    ):
        raise refusal(name, "gives observations that are not arrays")
    try:
        frozen = copy.deepcopy(wrapper, {id(wrapper.env): copy.deepcopy(inner.env)})
    except TypeError as error:
        raise refusal(name, f"cannot be copied to see what it does ({error})") from None
    if isinstance(frozen, _NORMALISERS):
        frozen.update_running_mean = False

    translator = copy.deepcopy(frozen)
    translator.reset(seed=0)
    outward, inward = _translations(translator)
    if not _explained(frozen, inner, outward or np.asarray, inward or np.asarray):
        raise refusal(name, "changes episodes by more than a fixed function of each observation or action")
    view = inner.view
    if outward:
        view = view.seen_through(outward)
    if inward:
        view = view.steered_through(inward)
    return Wrapped(view, frozen)


def refusal(wrapper: str, reason: str) -> ValueError:
    return ValueError(
        f"compare cannot play through the wrapper {wrapper}, which {reason}. Pass the env without it, and do "
        "its work inside your policy, which gets every episode's observation at each step in turn"
    )


def _translations(wrapper: AnyWrapper) -> tuple[Translation | None, Translation | None]:
    """What the wrapper's class says that it does to observations, and to actions."""
    if isinstance(wrapper, gym.ObservationWrapper):
        return _row_by_row(wrapper.observation), None
    if isinstance(wrapper, gym.ActionWrapper):
        return None, _row_by_row(wrapper.action)
    if isinstance(wrapper, VectorObservationWrapper):
        return _in_blocks(wrapper.observations, wrapper.num_envs), None
    if isinstance(wrapper, VectorActionWrapper):
        return None, _in_blocks(wrapper.actions, wrapper.num_envs)
    return None, None


def _row_by_row(function: Callable[[Any], Any]) -> Translation:
    return lambda rows: np.array([np.array(function(row)) for row in rows.copy()])


def _in_blocks(function: Callable[[Any], Any], lanes: int) -> Translation:
    """A vector wrapper may take only as many rows as it has lanes."""

    def translate(rows: Array) -> Array:
        count = -(-len(rows) // lanes)
        blocks = np.resize(rows, (count, lanes, *rows.shape[1:]))
        return np.concatenate(_row_by_row(function)(blocks))[: len(rows)]

    return translate


def _explained(wrapper: AnyWrapper, inner: Wrapped, outward: Translation, inward: Translation) -> bool:
    """Whether random episodes through the wrapper are those of the env under it, translated."""
    outer = copy.deepcopy(wrapper)
    vector = isinstance(outer, VectorWrapper)
    steps = inner.view.task.clock.steps
    lanes = outer.num_envs if vector else 1
    episodes = max(CHECKED_STEPS // (steps * lanes), MIN_CHECKED_EPISODES)
    outer.action_space.seed(0)
    actions = np.array([[outer.action_space.sample() for _ in range(steps)] for _ in range(episodes)])
    actions[::2] = actions[::2, :1]  # holding one action reaches the extreme states

    def translated(translate: Translation, values: Array) -> Array:
        """Rows go in backwards, so that a wrapper with a memory gives itself away."""
        leading = values.shape[: 3 if vector else 2]
        rows = translate(values.reshape(-1, *values.shape[len(leading) :])[::-1])[::-1]
        return rows.reshape(*leading, *rows.shape[1:])

    shown = _observations(outer, actions)
    true = _observations(copy.deepcopy(inner.env), translated(inward, actions))
    return shown is not None and true is not None and np.array_equal(shown, translated(outward, true))


def _observations(env: AnyEnv, actions: Array) -> Array | None:
    """What an env shows under `(episodes, steps, ...)` actions; None if an episode has another length."""
    episodes = []
    for seed, episode in enumerate(actions):
        seen = [np.array(env.reset(seed=seed)[0])]
        for step, action in enumerate(episode, start=1):
            obs, _, terminated, truncated, _ = env.step(action.copy())
            if np.any(np.logical_or(terminated, truncated) != (step == len(episode))):
                return None
            seen.append(np.array(obs))
        episodes.append(seen)
    return np.array(episodes)
