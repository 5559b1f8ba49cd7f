"""Tabular Monte Carlo control and TD Q-learning, for qdesk's tasks and any Gymnasium env."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from pydantic import Field

from ...envs import Task, VectorEnv
from ...envs.core.tape import Array
from ..agent import Agent, Settings
from . import updates
from .defaults import default_plan, task_bins
from .discretiser import Bins, Discretiser, choose_bins, space_bins

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_CELLS = 20_000_000
"""The most states x actions in a table."""

Chance = Annotated[float, Field(ge=0, le=1)]


class TabularSettings(Settings):
    """docs/agents.md explains each setting. One left as None depends on whether the env is qdesk's."""

    lanes: int | None = Field(default=None, ge=1, le=262_144)
    discount: Chance | None = None
    exploitation: tuple[Chance, Chance] | None = None
    reach: int | None = Field(default=None, ge=1)
    step_size: float | None = Field(default=None, gt=0, le=1)
    memory: float | None = Field(default=None, ge=1)
    initial_value: float = 0
    bins: dict[str, int | Bins] = Field(default_factory=dict)
    fallback: bool = True
    min_visits: int = Field(default=100, ge=1)


class MonteCarloSettings(TabularSettings):
    visits: Literal["first", "every"] = "first"


class Tabular(Agent):
    """A table of Q(s, a), learned model-free from lanes of a vector env."""

    settings: Any
    handicap = 0.01  # an untrained table is the classical rule, which must not pass for learning on a tie

    def _learn(self, env: Any, end_round: Callable[..., None]) -> None:
        task = env if isinstance(env, Task) else None
        given = {name: value for name, value in self.settings if value is not None}
        plan = default_plan(self.kind, task) | given
        if not (task and self.settings.fallback):
            plan["min_visits"] = 1  # with no rule to fall back on, any estimate is better than none
        per_round = -(-plan["timesteps"] // self.settings.rounds)
        if task:
            if not task.discrete:
                raise ValueError(f"{self.kind} needs action_type='discrete'")
            batches = -(-per_round // (plan["lanes"] * task.clock.steps))
            envs: Any = VectorEnv(task, -(-per_round // (batches * task.clock.steps)))
            turns = batches * (task.clock.steps + 1) - 1
        else:
            envs = _lanes(env, plan["lanes"])
            turns = -(-per_round // envs.num_envs)
        if not self.log:
            self._start(envs, task, plan["timesteps"])
            end_round()
        while not self.finished:
            end_round(episode_reward=self._round(envs, turns, plan, task.clock.steps if task else 1000))

    def _start(self, envs: Any, task: Task | None, timesteps: int) -> None:
        actions = envs.single_action_space
        if not isinstance(actions, gym.spaces.Discrete):
            raise ValueError(f"{self.kind} needs discrete actions, not {actions}")
        names, shape, bins = space_bins(envs.single_observation_space)
        if task:
            names, bins = list(task.observation_names), task_bins(self.kind, task)
        chosen = {
            name: each.model_dump() for name, each in choose_bins(names, bins, self.settings.bins).items()
        }
        self.layout = {
            "names": names,
            "shape": shape,
            "bins": chosen,
            "first_action": int(actions.start),
            "timesteps": timesteps,
        }
        size = (self.discretiser.states, int(actions.n))
        if size[0] * size[1] > MAX_CELLS:
            counts = {name: each["count"] for name, each in chosen.items()}
            del self.discretiser
            raise ValueError(
                f"bins {counts} and {size[1]} actions make a table past the limit of {MAX_CELLS:,} cells; "
                "lower the counts in bins, or use fitted-q"
            )
        fallback = np.zeros(size[0], np.int32)
        if task and self.settings.fallback:
            centres: dict[str, Any] = self.discretiser.centres()
            centres.setdefault("holding", centres.get("delta", 0.0) + centres.get("gap", 0.0))
            columns = np.broadcast_arrays(fallback, *(centres.get(name, 0.0) for name in names))[1:]
            fallback[:] = task.classical_action(np.array(columns, np.float32).T)
        self.arrays = {
            "q": np.full(size, float(self.settings.initial_value)),
            "visits": np.zeros(size, np.int64),
        }
        self.arrays |= {"fallback": fallback, "policy": fallback.copy(), "visited": np.zeros(size[0], bool)}

    @cached_property
    def discretiser(self) -> Discretiser:
        return Discretiser(self.layout["names"], self.layout["bins"])

    def _states(self, obs: Any) -> Array:
        rows = np.array(obs).T if isinstance(obs, tuple) else obs
        return self.discretiser(rows.reshape(len(rows), -1))

    def _round(self, envs: Any, turns: int, plan: dict[str, Any], horizon: int) -> float:
        """Take `turns` vector steps, and return the mean reward for each episode that ended."""
        seed, q, lanes = self._round_seed(), self.arrays["q"], envs.num_envs
        rng, mode = (
            np.random.default_rng([seed, 1]),
            envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP),
        )
        rule = (float(plan["discount"]), float(plan.get("step_size", 0)), float(plan["memory"]))
        update, (low, high) = self._updater(lanes, horizon, rule), plan["exploitation"]
        state, action = self._states(envs.reset(seed=seed)[0]), np.zeros(lanes, np.int64)
        resetting, earned, episodes, offset = None, 0.0, 0, self.layout["first_action"]
        for turn in range(turns):
            progress = (len(self.log) - 1 + turn / turns) / self.settings.rounds
            exploit = low + (high - low) * (1 - (1 - progress) ** 2)
            reach = max(plan.get("reach", q.shape[1]), round(q.shape[1] * (1 - progress) ** 16))
            updates.choose(
                q, state, action, rng.random(lanes), exploit, reach, float(self.settings.initial_value)
            )
            obs, reward, terminated, truncated, info = envs.step(action + offset)
            if resetting is not None:
                state[resetting] = -1
            current = reached = self._states(obs)
            done, resetting = terminated | truncated, None
            if ended := int(np.count_nonzero(done)):
                if mode is AutoresetMode.NEXT_STEP:
                    resetting = done
                elif mode is AutoresetMode.SAME_STEP:
                    reached = current.copy()
                    reached[done] = self._states(np.stack(info["final_obs"][done]))
                else:
                    current = self._states(envs.reset(options={"reset_mask": done})[0])
            cut = truncated if turn < turns - 1 else np.ones(lanes, bool)
            update(state, action, np.asarray(reward, float), reached, terminated, cut)
            state, earned, episodes = current, earned + float(reward.sum()), episodes + ended
        if not np.isfinite(q).all():
            raise ValueError("the env gave a reward that is not finite")
        tried = self.arrays["visits"] > 0
        greedy = np.where(tried, q, -np.inf).argmax(axis=1)
        visited = self.arrays["visited"] = self.arrays["visits"].sum(axis=1) >= plan["min_visits"]
        self.arrays["policy"] = np.where(visited, greedy, self.arrays["fallback"]).astype(np.int32)
        return earned / max(episodes, 1)

    @abstractmethod
    def _updater(self, lanes: int, horizon: int, rule: tuple[float, ...]) -> Callable[..., None]:
        """A function of one vector step: (state, action, reward, reached, terminated, truncated)."""

    def _act(self, obs: Array) -> Array:
        return self.arrays["policy"][self.discretiser(obs)] + np.int64(self.layout["first_action"])

    def unvisited(self, obs: Any) -> Array:
        """Whether each observation is in a state that training saw too seldom to act on its Q."""
        return ~self.arrays["visited"][self.discretiser(self._rows(obs)[0])]

    def q_values(self) -> "DataFrame":
        """Q(s, a) of every visited state, indexed by the middles of its bins; NaN where never tried."""
        import pandas as pd

        tried, centres = self.arrays["visits"] > 0, self.discretiser.centres()
        index = pd.DataFrame(centres).round(6).set_index(list(centres)).index
        actions = pd.RangeIndex(tried.shape[1], name="action") + self.layout["first_action"]
        return pd.DataFrame(np.where(tried, self.arrays["q"], np.nan), index, actions).dropna(how="all")

    def values(self) -> "DataFrame":
        """V(s) = max Q(s, a)."""
        return self.q_values().max(axis=1).to_frame("value")

    def policy(self) -> "DataFrame":
        """The greedy action in every visited state."""
        return self.q_values().idxmax(axis=1).to_frame("action")


class TD(Tabular):
    """Temporal-difference Q-learning: Q <- Q + alpha (r + discount * max Q' - Q)."""

    kind, settings_type = "td", TabularSettings

    def _updater(self, lanes: int, horizon: int, rule: tuple[float, ...]) -> Callable[..., None]:
        return lambda *step: updates.temporal_difference(self.arrays["q"], self.arrays["visits"], step, rule)


class MonteCarlo(Tabular):
    """Monte Carlo control, first-visit or every-visit: Q <- Q + alpha (G - Q)."""

    kind, settings_type = "mc", MonteCarloSettings

    def _updater(self, lanes: int, horizon: int, rule: tuple[float, ...]) -> Callable[..., None]:
        table, shape = (self.arrays["q"], self.arrays["visits"]), (lanes, horizon)
        trail = (
            np.empty(shape, np.int32),
            np.empty(shape, np.int32),
            np.empty(shape),
            np.zeros(lanes, np.int32),
        )
        seen = np.zeros(table[0].shape if self.settings.visits == "first" else (0, 0), bool)
        return lambda *step: updates.monte_carlo(*table, step, rule, trail, seen)


def _lanes(env: Any, lanes: int) -> Any:
    """A vector env from an id, a single env or a vector env."""
    if isinstance(env, str):
        try:
            return gym.make_vec(env, lanes)
        except gym.error.UnregisteredEnv as error:
            raise ValueError(str(error)) from None
    if isinstance(env, gym.Env):
        return gym.vector.SyncVectorEnv([lambda: copy.deepcopy(env)] * lanes)
    if isinstance(env, gym.vector.VectorEnv):
        return env
    raise ValueError(f"expected a Gymnasium env, its id or a qdesk task, not {type(env).__name__}")
