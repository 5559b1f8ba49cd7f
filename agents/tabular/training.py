"""One round of a table's training: play the lanes of a vector env, exploring, and update after each step."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ...envs.core.tape import Array
from ..discretiser import Discretiser
from .lanes import Lanes
from .settings import Plan
from .updates import NO_STATE, Step, epsilon_greedy

NARROWING = 16
"""Exploration's reach falls as this power of the training left: all actions get a look, but only early."""

Update = Callable[[Step], None]


@dataclass(frozen=True)
class Trainer:
    """Plays rounds for one table.

    Attributes:
        lanes: what is played.
        discretiser: gives the states.
        first_action: the env's number for the table's first column.
        plan: gives the exploration.
        rounds: in the whole of training.
        initial_value: the Q of an untried action.
    """

    lanes: Lanes
    discretiser: Discretiser
    first_action: int
    plan: Plan
    rounds: int
    initial_value: float

    def play_round(self, q: Array, update: Update, number: int, seed: int) -> float:
        """Play a round, and return its mean reward for each episode that ended.

        Args:
            q: the estimates that choose the actions.
            update: changes them in place after each vector step.
            number: of the round, from 1.
            seed: for the env and the exploration.
        """
        envs = self.lanes.envs
        turns = self.lanes.turns
        mode = self.lanes.autoreset
        rng = np.random.default_rng([seed, 1])
        action = np.zeros(envs.num_envs, np.int64)
        resetting = None
        earned = 0.0
        episodes = 0

        state = self._states(envs.reset(seed=seed)[0])
        for turn in range(turns):
            progress = (number - 1 + turn / turns) / self.rounds
            exploitation, reach = self._exploration(progress, actions=q.shape[1])
            epsilon_greedy(q, state, rng.random(state.size), exploitation, reach, self.initial_value, action)
            obs, reward, terminated, truncated, info = envs.step(action + self.first_action)
            if resetting is not None:
                state[resetting] = NO_STATE
                resetting = None

            # `reached` is where the action led. After an ending, the next step may start elsewhere.
            reached = self._states(obs)
            next_state = reached
            done = terminated | truncated
            ended = int(np.count_nonzero(done))
            if ended and mode is AutoresetMode.NEXT_STEP:
                resetting = done
            elif ended and mode is AutoresetMode.SAME_STEP:
                reached = next_state.copy()
                reached[done] = self._states(np.stack(info["final_obs"][done]))
            elif ended:
                next_state = self._states(envs.reset(options={"reset_mask": done})[0])

            if turn == turns - 1:  # the round's end cuts every episode short
                truncated = np.ones_like(done)
            step = Step(state, action, np.asarray(reward, float), reached, terminated, truncated)
            if not state.shape == step.reward.shape == reached.shape == terminated.shape == truncated.shape:
                raise ValueError(
                    f"the env must give a reward and two flags for each of its {state.size} lanes"
                )
            update(step)

            state = next_state
            earned += float(step.reward.sum())
            episodes += ended
            if not math.isfinite(earned):
                raise ValueError("the env gave a reward that is not finite")
        return (earned + self.lanes.withheld) / max(episodes, 1)

    def _exploration(self, progress: float, actions: int) -> tuple[float, int]:
        """The chance of acting greedily and the reach of exploration, at this share of the training."""
        first, last = self.plan.exploitation
        left = 1 - progress
        exploitation = first + (last - first) * (1 - left**2)
        reach = self.plan.reach or actions
        if self.plan.starts_wide:
            reach = max(reach, round(actions * left**NARROWING))
        return exploitation, reach

    def _states(self, obs: Any) -> Array:
        rows = np.array(obs).T if isinstance(obs, tuple) else obs
        return self.discretiser(rows.reshape(len(rows), -1))
