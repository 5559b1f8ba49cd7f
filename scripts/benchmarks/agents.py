"""How fast the agents learn and the solvers solve."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd
from markdown_table import Row

from qdesk.agents import DQN, TD, Agent, FittedQ, MonteCarlo, optimum
from qdesk.envs import Hedging, Liquidation, Task

from .cases import HEDGE
from .timing import millions, rate, seconds, versus

PLAIN_STEPS = 20_000
LONG_SECONDS = 60
SHORT_SECONDS = 6


def plain_q_learning() -> None:
    """The yardstick: the loop that a textbook would write, on our own env."""
    env = gym.make(HEDGE)
    rng = np.random.default_rng(0)
    table = np.zeros((21, 9, 31, 6))

    def state(obs: np.ndarray) -> tuple[int, int, int]:
        return round(obs[0] * 20), int(obs[2] * 8), int((obs[4] + 1) * 15)

    here = state(env.reset(seed=0)[0])
    for _ in range(PLAIN_STEPS):
        action = int(table[here].argmax() if rng.random() < 0.8 else rng.integers(6))
        obs, reward, done, *_ = env.step(action)
        future = 0 if done else table[state(obs)].max()
        table[here][action] += 0.1 * (reward + future - table[here][action])
        here = state(env.reset()[0] if done else obs)


def updates() -> Iterator[Row]:
    plain = rate(plain_q_learning, PLAIN_STEPS)
    yield f"Updates a second (x a plain Python loop, {millions(plain)})", "Liquidation", "Hedging"
    for learner, actions in ((TD, "discrete"), (MonteCarlo, "discrete"), (FittedQ, "continuous")):
        cells = []
        for task in (Liquidation(action_type=actions), Hedging(action_type=actions)):
            learner(timesteps=1000, rounds=1).learn(task)
            last = learner().learn(task).log[-1]
            cells.append(versus(last["timesteps"] / last["seconds"], plain))
        yield f"`{learner.kind}`, validation included", *cells


def solvers() -> Iterator[Row]:
    yield "Backward induction", "Seconds"
    tasks = {
        "hedging, 20 steps": Hedging(),
        "hedging, 60 steps": Hedging(days=60, steps=60),
        "hedging, 20 steps, CVaR": Hedging(objective="cvar"),
        "hedging, 20 steps, mean + 1.5 s.d.": Hedging(objective="mean-std"),
        "liquidation, signal": Liquidation(market="signal"),
        "liquidation, regimes": Liquidation(market="regimes"),
    }
    for label, task in tasks.items():
        optimum(task.replace(steps=2))
        yield label, f"{seconds(partial(optimum, task)):.2f}"


def _curve(agent: DQN, task: Task) -> pd.DataFrame:
    """The rounds that an agent finishes in the time allowed."""

    def stop(learner: Agent) -> None:
        if learner.log[-1]["seconds"] > LONG_SECONDS:
            raise TimeoutError

    with suppress(TimeoutError):
        agent.learn(task, on_round=stop)
    return agent.curve[agent.curve["seconds"] <= LONG_SECONDS]


def dqn() -> Iterator[Row]:
    yield (
        "Validation objective",
        f"Stock SB3 DQN's best in {LONG_SECONDS} s",
        "`dqn` reaches it in",
        f"`dqn`'s best in {SHORT_SECONDS} s",
    )
    DQN(timesteps=1000, rounds=1).learn(Hedging())
    for task, seed in product((Liquidation(), Hedging()), (100, 101, 102)):
        stock = _curve(DQN(seed=seed, stock=True, timesteps=400_000, rounds=80), task)["validation"].min()
        ours = _curve(DQN(seed=seed), task)
        reached = ours["seconds"][ours["validation"] <= stock].min()
        early = ours["validation"][ours["seconds"] <= SHORT_SECONDS].min()
        when = "never" if np.isnan(reached) else f"{reached:.1f} s"
        yield f"{task.name}, seed {seed}", f"{stock:,.5g}", when, f"{early:,.5g}"
