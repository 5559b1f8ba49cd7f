"""Record an env's rewards, and later replay the same actions to find the first reward that differs."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np

from ...envs import SingleEnv, Task
from ...envs.core.tape import MAX_STEPS
from ..imports import IMPORT_HINT
from ..runs.records import versions
from .file import Ending, Episode, Golden
from .tasks import describe, in_order, market_tape, rebuild, restored, rewards_on_tape

MAX_EPISODES = 1_000

Env = gym.Env[Any, Any]
Actor = Callable[[Any], Any]
"""From an observation to an action, in whatever spaces the env has."""


@runtime_checkable
class Predictor(Protocol):
    """A qdesk agent or a Stable-Baselines3 model."""

    def predict(self, obs: Any, /, *, deterministic: bool) -> tuple[Any, Any]: ...


Policy = Predictor | Actor


class Step(NamedTuple):
    obs: Any
    reward: float
    ending: Ending
    cost: float
    """A qdesk env's cost so far, in currency; NaN for any other env."""


def record(
    env: Env,
    policy: Policy | None = None,
    *,
    seed: int = 0,
    episodes: int = 3,
    max_steps: int = MAX_STEPS,
    tolerance: float = 1e-9,
) -> Golden:
    """Play a few episodes of any single Gymnasium env, and return them to be saved or compared.

    Args:
        env: it must repeat itself after a seeded reset.
        policy: a function of the observation, or an agent with `predict`; by default seeded random actions.
        seed: episode i has seed `seed + i`.
        episodes: how many to play.
        max_steps: where to cut an episode that has not ended.
        tolerance: later values agree with these if within it, absolutely or relatively.
    """
    if not isinstance(env, gym.Env):
        raise ValueError(f"a golden file needs a single gymnasium.Env, not a {type(env).__name__}")
    if not 1 <= episodes <= MAX_EPISODES:
        raise ValueError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}")
    if seed < 0 or max_steps < 1:
        raise ValueError(f"seed must be at least 0 and max_steps at least 1, not {seed} and {max_steps}")
    act = _actor(env.action_space, policy, seed)
    golden = Golden(
        policy="random" if policy is None else getattr(policy, "__name__", type(policy).__name__),
        tolerance=tolerance,
        versions=versions(),
        episodes=[_play(env, index, seed + index, act, max_steps) for index in range(episodes)],
    )
    if found := compare(golden, env):
        raise ValueError(f"the env does not repeat itself after a seeded reset: {found.splitlines()[0]}")
    if isinstance(env.unwrapped, SingleEnv):
        settings, replayed = describe(env.unwrapped)
        alone = golden.model_copy(update={"env": settings, "replayed": replayed})
        if _stands_alone(alone):
            return alone
    return golden


def check(path: str | Path) -> str | None:
    """Replay a file on the env that it describes, and say what differs, if anything."""
    golden = restored(Golden.read(path))
    try:
        env = rebuild(golden)
    except (ValueError, TypeError) as error:
        hint = f". {IMPORT_HINT}" if golden.env else ""
        raise ValueError(f"cannot replay {path}: {error}{hint}") from None
    return compare(golden, env)


def compare(golden: Golden, env: Env) -> str | None:
    """Replay a recording's actions on `env`, and say what differs first and why, if anything."""
    task = _task(env)
    tolerance = golden.tolerance
    rewards = _first(golden, lambda index, episode: _replay(env, index, episode, tolerance))
    paths = task and _first(golden, lambda index, episode: _redraw(task, index, episode, tolerance))
    if not rewards and not paths:
        return None
    lines = [rewards or "every reward is as recorded"]
    if task and paths:
        lines.append(f"The market's paths changed: {paths}.")
        if env is env.unwrapped:  # a wrapper's effect on rewards cannot be replayed on a tape
            lines.append(_rules_on_recorded_paths(golden, task))
    elif task:
        lines.append("The rules changed: the market's paths are as recorded.")
    if golden.env and isinstance(env.unwrapped, SingleEnv):
        lines += _changes("Setting", golden.env, describe(env.unwrapped)[0] or {})
    return "\n".join(lines + _changes("Version of", golden.versions, versions()))


def _rules_on_recorded_paths(golden: Golden, task: Task) -> str:
    def differences(_: int, episode: Episode) -> Iterator[str]:
        return _gaps("reward", episode.rewards, rewards_on_tape(task, episode), golden.tolerance)

    if found := _first(golden, differences):
        return f"The rules changed too: on the recorded paths, {found}."
    return "The rules are the same: they give the recorded rewards on the recorded paths."


def _task(env: Env) -> Task | None:
    return env.unwrapped.task if isinstance(env.unwrapped, SingleEnv) else None


def _actor(space: gym.Space[Any], policy: Policy | None, seed: int) -> Actor:
    if policy is None:
        own = copy.deepcopy(space)
        own.seed(seed)
        return lambda _: own.sample()
    if isinstance(policy, Predictor):
        return lambda obs: policy.predict(obs, deterministic=True)[0]
    return policy


def _reset(env: Env, index: int, seed: int) -> Any:
    task = _task(env)
    if index and task and in_order(task):  # a seed would start history again at its first episode
        return env.reset()[0]
    return env.reset(seed=seed)[0]


def _step(env: Env, action: Any) -> Step:
    """Take an action as the file holds it, so that recording and replay round it alike."""
    obs, reward, terminated, truncated, info = env.step(env.action_space.from_jsonable(action)[0])
    ending: Ending = "still running"
    if terminated:
        ending = "terminated"
    elif truncated:
        ending = "truncated"
    cost = info.get("cost", math.nan) if _task(env) else math.nan
    return Step(obs, float(reward), ending, float(cost))


def _play(env: Env, index: int, seed: int, act: Actor, max_steps: int) -> Episode:
    step = Step(_reset(env, index, seed), 0.0, "still running", math.nan)
    actions = []
    rewards: list[float] = []
    while step.ending == "still running" and len(rewards) < max_steps:
        action = act(step.obs)
        batch = env.action_space.to_jsonable([np.asarray(action) if isinstance(action, list) else action])
        step = _step(env, batch)
        if not math.isfinite(step.reward):
            raise ValueError(f"episode {index}, step {len(rewards)}: the reward is {step.reward}")
        actions.append(batch[0] if _flat(env.action_space) else batch)
        rewards.append(step.reward)
    task = _task(env)
    return Episode(
        seed=seed,
        tape=market_tape(task, index, seed) if task else {},
        actions=actions,
        rewards=rewards,
        cost=None if math.isnan(step.cost) else step.cost,
        ending=step.ending,
    )


def _flat(space: gym.Space[Any]) -> bool:
    """Whether Gymnasium writes a batch of the space's values as a list of them, not part by part."""
    return not isinstance(space, gym.spaces.Dict | gym.spaces.Tuple)


def _replay(env: Env, index: int, episode: Episode, tolerance: float) -> Iterator[str]:
    _reset(env, index, episode.seed)
    for t, (action, recorded) in enumerate(zip(episode.actions, episode.rewards, strict=True)):
        try:
            _, reward, ending, cost = _step(env, [action] if _flat(env.action_space) else action)
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(f"step {t}: the recorded action {action!r:.60} is refused: {error}") from None
        yield from _gaps("reward", [recorded], [reward], tolerance, t)
        last = t == len(episode.rewards) - 1
        expected = episode.ending if last else "still running"
        if ending != expected:
            yield f"step {t}: the episode was {expected}, now {ending}"
        if last and episode.cost is not None:
            yield from _gaps("cost", [episode.cost], [cost], tolerance, t)


def _redraw(task: Task, index: int, episode: Episode, tolerance: float) -> Iterator[str]:
    tape = market_tape(task, index, episode.seed)
    for name in sorted(episode.tape, key=lambda name: name != "price"):
        recorded = episode.tape[name]
        now = tape.get(name, [])
        if len(recorded) == 1 and now:  # one value for all, which a replay of the file writes at every step
            recorded = recorded * len(now)
        yield from _gaps(name, recorded, now, tolerance)


def _gaps(
    name: str, recorded: Sequence[float], now: Sequence[float], tolerance: float, start: int = 0
) -> Iterator[str]:
    if len(recorded) != len(now):
        yield f"{name} had {len(recorded)} values, now {len(now)}"
    for t, (old, new) in enumerate(zip(recorded, now, strict=False), start):
        if not math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance):
            yield f"step {t}: {name} was {old!r}, now {new!r}"


def _first(golden: Golden, differences: Callable[[int, Episode], Iterable[str]]) -> str | None:
    """The first difference in any episode. That the env refuses what was recorded is one too."""
    for index, episode in enumerate(golden.episodes):
        try:
            found = next(iter(differences(index, episode)), None)
        except ValueError as error:
            found = str(error)
        if found:
            return f"episode {index}, {found}"
    return None


def _changes(what: str, recorded: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"{what} {key} was {recorded.get(key, 'unset')!s:.200}, now {now.get(key, 'unset')!s:.200}."
        for key in recorded | now
        if recorded.get(key) != now.get(key)
    ]


def _stands_alone(golden: Golden) -> bool:
    """Wrappers, and some markets of a user's own, give rewards that the file alone cannot."""
    try:
        return compare(golden, rebuild(golden)) is None
    except ValueError:
        return False
