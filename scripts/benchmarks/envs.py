"""Steps a second through each interface, beside Gymnasium's CartPole through the same one."""

import resource
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice

import gymnasium as gym
import numpy as np
from markdown_table import Row

from qdesk.envs import make_task
from qdesk.envs.rollout import Episodes

from .cases import HEDGE, SELL, for_both_tasks, for_one_task
from .timing import millions, rate, versus

POLE = "CartPole-v1"
LANES = 4096
ALL_LANES = (1, 16, 256, LANES, 65_536)
MOST_DUMMY_LANES = 256
"""`DummyVecEnv` steps its envs one by one, so more lanes would only take longer."""
SINGLE_STEPS = 10_000
ACTIONS = 21
"""Random actions are drawn ahead, and used in turn."""
LEAST_STEPS = 40_000
"""In one run of a vector env."""


def single(name: str, *, seeded: bool = False, **settings: object) -> float:
    env = gym.make(name, **settings)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(SINGLE_STEPS)]
    if isinstance(env.action_space, gym.spaces.Discrete):
        actions = [int(action) for action in actions]

    def job() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset(seed=1 if seeded else None)

    return rate(job, len(actions))


def vector(name: str, lanes: int = LANES, **settings: object) -> float:
    """A lane's reset takes a step of its own, in CartPole too, and counts as one."""
    envs = gym.make_vec(name, lanes, **settings)
    envs.reset()
    return _stepping(envs.step, envs.single_action_space, lanes, _episode_steps(name, settings) + 1)


def sb3(name: str, lanes: int, *, dummy: bool = False, **settings: object) -> float:
    """Through qdesk's own `VecEnv` or, if `dummy`, SB3's wrapper of single envs."""
    from stable_baselines3.common.vec_env import DummyVecEnv

    from qdesk.envs.sb3 import SB3VecEnv

    if dummy:
        envs = DummyVecEnv([partial(gym.make, name, **settings)] * min(lanes, MOST_DUMMY_LANES))
    else:
        envs = SB3VecEnv(name, lanes, **settings)
    envs.reset()
    return _stepping(envs.step, envs.action_space, envs.num_envs, _episode_steps(name, settings))


def rollout(name: str, **settings: object) -> float:
    """Through `Episodes`, which also works out the Greeks and moments that baselines read."""
    task = make_task(name, **settings)
    action = task.action_space().sample()
    episodes = Episodes(task, LANES, seed=0)

    def policy(obs: np.ndarray) -> np.ndarray:
        return np.broadcast_to(action, (len(obs), *np.shape(action)))

    return rate(partial(episodes.play, policy), episodes.count * task.clock.steps)


def _episode_steps(name: str, settings: dict[str, object]) -> int:
    return ACTIONS - 1 if name == POLE else make_task(name, **settings).clock.steps


def _stepping(step: Callable[[np.ndarray], object], space: gym.Space, lanes: int, turns: int) -> float:
    """Steps a second over whole episodes of `turns` calls each."""
    batch = gym.vector.utils.batch_space(space, lanes)
    actions = [batch.sample() for _ in range(ACTIONS)]
    calls = turns * max(min(LEAST_STEPS // lanes, SINGLE_STEPS) // turns, 1)

    def job() -> None:
        for action in islice(cycle(actions), calls):
            step(action)

    return rate(job, calls * lanes)


def interfaces() -> Iterator[Row]:
    yield "Steps a second", "Yardstick", "Liquidation", "Hedging"
    measures = {"single env": single, "single env, a seed at every reset": partial(single, seeded=True)}
    measures |= {f"vector, {lanes:,} lanes": partial(vector, lanes=lanes) for lanes in ALL_LANES}
    for label, measure in measures.items():
        pole = measure(POLE)
        yield label, f"CartPole {millions(pole)}", *(versus(measure(name), pole) for name in (SELL, HEDGE))
    for lanes in ALL_LANES:
        dummies = {name: sb3(name, lanes, dummy=True) for name in (SELL, HEDGE)}
        cells = [versus(sb3(name, lanes), dummy) for name, dummy in dummies.items()]
        yield f"SB3 `VecEnv`, {lanes:,} lanes", f"`DummyVecEnv` {millions(dummies[SELL])}", *cells


def variations() -> Iterator[Row]:
    yield (
        "Steps a second (x CartPole)",
        "Liquidation, 4,096 lanes",
        "single",
        "Hedging, 4,096 lanes",
        "single",
    )
    for label, settings in for_both_tasks().items():
        poles = {measure: measure(POLE) for measure in (vector, single)}
        cells = []
        for name in (SELL, HEDGE):
            cells += [versus(measure(name, **settings), pole) for measure, pole in poles.items()]
        yield label, *cells


def features() -> Iterator[Row]:
    """The SB3 column is against CartPole in `DummyVecEnv`, and `Episodes` against 4,096 lanes of it."""
    yield "Steps a second (x CartPole)", "Single", "16 lanes", "4,096 lanes", "SB3, 256 lanes", "`Episodes`"
    alone = single(POLE)
    few = vector(POLE, 16)
    dummy = sb3(POLE, MOST_DUMMY_LANES, dummy=True)
    for label, (name, settings) in for_one_task().items():
        many = vector(POLE)
        yield (
            label,
            versus(single(name, **settings), alone),
            versus(vector(name, 16, **settings), few),
            versus(vector(name, **settings), many),
            versus(sb3(name, MOST_DUMMY_LANES, **settings), dummy),
            versus(rollout(name, **settings), many),
        )


def soak() -> Iterator[Row]:
    """A billion steps, to show that nothing overflows or leaks."""
    yield "Soak", "Steps", "Rewards, costs and observations finite", "Peak MB after 1%", "at the end"
    calls = 10**9 // 100 // LANES + 1
    for name in (SELL, HEDGE):
        envs = gym.make_vec(name, LANES)
        envs.reset(seed=0)
        actions = cycle([envs.action_space.sample() for _ in range(101)])
        peaks = []
        finite = True
        for _ in range(100):
            for action in islice(actions, calls):
                obs, reward, *_, info = envs.step(action)
                finite &= bool(np.isfinite(obs.sum() + reward.sum() + info["cost"].sum()))
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
        yield name, f"{100 * calls * LANES:.1e}", finite, peaks[0], peaks[-1]
