"""Whether the files of a version 1 run belong together. No hash binds them, so their figures are replayed."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...agents import Agent, baselines
from ...agents.streams import TEST, stream
from ...envs.rollout import Episodes
from ...storage.envelope import UnreadableError
from ..evaluation.results import Evaluation
from .problem import Problem

TOLERANCE = 1e-3
"""Relative. On another processor a network may break a near tie the other way in a few episodes."""
MAX_REPLAYED_STEPS = 10_000_000
"""The most that a default evaluation plays. More would make a run slow to open."""


def same_streams(versions: Mapping[str, str]) -> bool:
    """Whether a seed surely gives the paths that it gave under these versions of the libraries."""
    return versions.get("numpy") == np.__version__


def check_agent(problem: Problem, agent: Agent, path: Path, same_streams: bool) -> None:
    """Refuse an agent of another kind, seed or settings, or that does not earn its own validation score."""
    config = problem.config
    if agent.kind != config.agent or agent.seed != config.seed:
        raise _foreign(path, f"it is a {agent.kind} agent with seed {agent.seed}")
    if list(agent.observation_names) != list(problem.task().observation_names):
        raise _foreign(path, "it was trained on other observations")
    saved = dict(agent.settings)
    expected = dict(problem.new_agent().settings)
    for name in config.agent_settings():
        if saved.get(name) != expected.get(name):
            raise _foreign(path, f"it was trained with another {name!r}")

    if same_streams and problem.past is None:
        recorded = agent.log[agent.best_round if agent.finished else -1].get("validation")
        replayed = agent.episodes(problem.task(), "validation").score(agent)
        if recorded is not None and not _agree(recorded, replayed):
            raise _foreign(path, f"it scores {replayed:.6g} on validation, where it scored {recorded:.6g}")


def check_metrics(
    problem: Problem, agent: Agent, metrics: Evaluation, path: Path, same_streams: bool
) -> None:
    """Refuse metrics that this agent does not earn on this run's test episodes.

    A classical rule is replayed first. If its cost has moved too, the episodes may differ through no fault
    of the files, as they do when NumPy changes its streams or a repair changes how history is played.
    """
    config = problem.config
    if metrics["env"] != config.env["id"] or metrics["agent"] != agent.kind:
        raise _foreign(path, f"it scores a {metrics['agent']} agent on {metrics['env']}")
    task = problem.task()
    if metrics["episodes"] * task.clock.steps > MAX_REPLAYED_STEPS:
        return

    episodes = Episodes(task, metrics["episodes"], stream(config.seed, TEST))
    recorded = {name: row["mean"] for name, row in metrics["policies"].items()}
    rules = baselines(task, problem.fitted.tuned)
    textbook = next((name for name in rules if name in recorded), None)
    if textbook is None or not _agree(recorded[textbook], episodes.play(rules[textbook]).cost.mean()):
        if same_streams and problem.past is None:
            raise _foreign(path, "it was scored on other episodes")
        return
    if not _agree(recorded["agent"], episodes.play(agent).cost.mean()):
        raise _foreign(path, "the agent.npz beside it does not earn its figures")


def _agree(recorded: float, replayed: float) -> bool:
    return math.isclose(recorded, replayed, rel_tol=TOLERANCE, abs_tol=1e-9)


def _foreign(path: Path, why: str) -> UnreadableError:
    return UnreadableError(f"{path} was edited, or belongs to another run: {why}")
