"""The episodes behind a run's figures."""

import numpy as np

from ...agents import baselines, optimum
from ...agents.streams import TEST, stream
from ...envs.rollout import Episodes
from ..evaluation.results import Evaluation
from ..figures.sample import Sample
from ..rows import OPTIMAL
from ..runs.run import Run


def sample_of(run: Run, result: Evaluation) -> Sample:
    """The run's agent and its nearest rivals in `result`, traced over test episodes."""
    task = run.task()
    rules = dict(baselines(task, run.problem.fitted.tuned))
    if OPTIMAL in result["policies"] and (best := optimum(task)):
        rules[OPTIMAL] = best.rule
    rng = np.random.default_rng(stream(run.config.seed, TEST))
    textbook = run.problem.kit.textbook
    return Sample(task, run.agent, rules, rng, best_baseline=result.get("best_baseline"), textbook=textbook)


def validation_episodes(run: Run) -> Episodes:
    """The episodes behind the learning curve's validation scores."""
    return run.agent.episodes(run.problem.scored("validation"), "validation")
