"""One of the user's policies, made fit for the bare task and played on it."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
from numpy.random import SeedSequence

from ...agents import Agent
from ...agents.spaces import Actions
from ...envs import Task
from ...envs.policies import ObservationPolicy, PolicyLike, as_policy
from ...envs.rollout import Episodes
from ..evaluation.scoring import Played, counting, play_all
from ..rows import AGENT
from ..runs.contest import entrants, is_repeatable
from .view import View


@runtime_checkable
class _ActsOnObservations(Protocol):
    """What `as_policy` makes of a model or a function, as opposed to a rule over the tape."""

    @property
    def act(self) -> ObservationPolicy: ...


@runtime_checkable
class _HasActions(Protocol):
    """A model that says which actions it takes, as SB3's do."""

    action_space: gym.Space[Any]


@dataclass(frozen=True)
class Player:
    """A policy after playing.

    Attributes:
        task: the task with the actions that the policy takes.
        policy: as it plays that task, with no wrappers between.
        played: its row `agent`, and any `fallback` that stands behind it.
        learned: for a qdesk agent, whether training improved on the policy that it started with.
        unvisited: for a table, the share of its decisions in states that training did not cover.
    """

    task: Task
    policy: PolicyLike
    played: dict[str, Played]
    learned: bool | None
    unvisited: float | None


def play_one(given: PolicyLike, view: View, count: int, seed: SeedSequence) -> Player:
    """Play a policy that was made for the env behind `view`, on `count` episodes."""
    task = _suited(view.task, given) if view.plain else view.task
    episodes = Episodes(task, count, seed)
    learned = given.learned if isinstance(given, Agent) else None
    if view.plain:
        played = play_all(episodes, entrants(given), repeatable=is_repeatable(given))
        return Player(episodes.task, given, played, learned, played[AGENT].unvisited)
    counted = counting(given)  # of what the agent sees, which is behind the wrappers
    entered = entrants(given) | {AGENT: counted or given}
    policies = {row: _bare(policy, view) for row, policy in entered.items()}
    played = play_all(episodes, policies, repeatable=False)
    unvisited = counted.fell_back / counted.decisions if counted else None
    return Player(episodes.task, policies[AGENT], played, learned, unvisited)


def _suited(task: Task, policy: PolicyLike) -> Task:
    """The task with the type of action that a policy says it takes, which changes no path and no cost."""
    actions = None
    if isinstance(policy, Agent):
        actions = policy.spaces.actions
    elif isinstance(policy, _HasActions):
        actions = Actions.of(policy.action_space)
    if actions and actions.type != task.config.action_type:
        task = task.replace(action_type=actions.type, action_levels=None)
    offered = Actions.of(task.action_space(), task)
    if actions and not actions.match(offered):
        raise ValueError(f"it takes {actions}, but this env has {offered}")
    if isinstance(policy, Agent):
        policy.check_env(task)
    return task


def _bare(given: PolicyLike, view: View) -> PolicyLike:
    """A rule over the tape sees no observations and takes no actions, so wrappers are nothing to it."""
    policy = as_policy(given)
    if policy is given or not isinstance(policy, _ActsOnObservations):
        return policy
    return view.bare(policy.act)
