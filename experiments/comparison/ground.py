"""What policies are compared on: a task, and baselines that were tuned on other paths."""

from dataclasses import dataclass

import numpy as np

from ...agents import tune_baselines
from ...agents.baselines.tuning import Tuned
from ...agents.streams import TUNING, sample_size, stream
from ...envs import Task
from ...envs.core.tape import full
from ...envs.markets import Replay
from ...envs.rollout import Episodes
from ..runs.problem import TUNING_STEPS
from ..runs.run import Run
from ..sources.protocol import About
from .unwrapping import view_of
from .view import View

UNTUNED = (
    "The tuned baselines are missing, so the best baseline here may be weak: a replay has no other paths to "
    "tune them on. Pass training=, an env over earlier paths."
)


@dataclass(frozen=True)
class Ground:
    """`tuned` is None if there were no paths to tune on. `run` is the one that posed the task, if any did."""

    view: View
    tuned: Tuned | None
    about: About
    run: Run | None = None


def ground_of(env: object, training: object, seed: int) -> Ground:
    """The ground for a run, or for anything that `view_of` takes. `compare` explains the arguments."""
    if isinstance(env, Run):
        if training is not None:
            raise ValueError("a run's baselines are already tuned on its training paths; leave out training=")
        return Ground(View(env.task()), env.problem.fitted.tuned, env.problem.about(), env)

    view = view_of(env)
    replayed = isinstance(view.task.market, Replay)
    about = About(source="replayed paths" if replayed else "fresh simulated paths")
    if replayed and training is None:
        return Ground(view, None, about)
    task = view.task if training is None else _training_task(view.task, view_of(training).task)
    episodes = Episodes(task, sample_size(task, TUNING_STEPS), stream(seed, TUNING))
    return Ground(view, tune_baselines(episodes), about)


def _training_task(scored: Task, given: Task) -> Task:
    """The scored task on the paths of `given`, so that baselines are tuned for the problem that they play."""
    if given.id != scored.id or given.clock != scored.clock:
        raise ValueError("training= must be the same env, with the same days and steps, over other paths")
    if shared := _replayed_paths(scored) & _replayed_paths(given):
        raise ValueError(
            f"training= holds {len(shared):,} of the paths that are scored; baselines must be tuned on others"
        )
    return scored.replace(market=given.market)


def _replayed_paths(task: Task) -> set[int]:
    """A hash of each episode's prices, leaving out those that never move, which may be alike by chance."""
    if not isinstance(task.market, Replay):
        return set()
    hashes = set()
    for tape, _ in Episodes(task, task.market.rows, seed=0):
        hashes.update(hash(path.tobytes()) for path in full(tape, "price").T if np.ptp(path))
    return hashes
