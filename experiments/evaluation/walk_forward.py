"""Evaluate a history run's recipe walk-forward, refitting features, baselines and agent in each fold."""

from collections import Counter

import numpy as np
from tqdm import tqdm

from ...agents.streams import TEST, stream
from ...envs.rollout import Episodes
from ...preprocessing import PurgedWalkForward
from ..data.dataset import load_dataset
from ..data.notes import About
from ..runs.config import MAX_EPISODES, RunConfig
from ..runs.problem import pose
from ..runs.run import Run
from .contest import Contest, hold_contest, judge, left_out
from .results import AGENT, Evaluation, Fold
from .scoring import Played, score

TRAINING_SHARE = 0.8
"""Of the rows before a fold's test block. The rest are for validation."""


def walk_forward(config: RunConfig, folds: int = 4, *, progress: bool = False) -> Evaluation:
    """The evaluation table pooled over the test blocks, with each fold's objectives under `folds`.

    Each fold trains on the rows before its block, keeping their last fifth for validation. Episodes lie
    wholly within a span, which purges them; the embargo is the window of the trailing volatility.

    Args:
        config: a run on history.
        folds: how many test blocks.
        progress: whether to show a progress bar.
    """
    if config.data is None:
        raise ValueError("walk-forward needs a run on history")
    dataset = load_dataset(config.data)
    splits = PurgedWalkForward(folds, embargo=config.data.window).split(dataset.bars)
    contests: list[Contest] = []
    abouts: list[About] = []
    rows: list[Fold] = []
    for before, block in tqdm(
        splits, total=folds, desc="walking forward", unit="fold", disable=not progress, leave=False
    ):
        trained = dataset.split_at(int(len(before) * TRAINING_SHARE))
        validated = dataset.split_at(len(before))
        start = dataset.split_at(block[0])
        stop = block[-1] + 1
        if stop < len(dataset.bars):
            stop = dataset.split_at(stop)
        problem = pose(config, dataset, (slice(0, trained), slice(trained, validated), slice(start, stop)))
        run = Run(problem, problem.learn(problem.new_agent()))
        contest = hold_contest(run, Episodes(problem.task(), MAX_EPISODES, stream(config.seed, TEST)))
        contests.append(contest)
        abouts.append(problem.about("test"))
        policies = score(contest.task, contest.played)["policies"]
        rows.append(
            {
                "from": f"{dataset.bars.index[start]:%Y-%m-%d}",
                "to": f"{dataset.bars.index[stop - 1]:%Y-%m-%d}",
                "objective": {name: row["objective"] for name, row in policies.items()},
                "learned": run.agent.learned,
            }
        )
    about: About = {"source": f"{folds} walk-forward folds, {rows[0]['from']} to {rows[-1]['to']}"}
    for key in ("cleaning", "calendar", "left_out_dates"):
        notes = [note for each in abouts for note in each.get(key, ())]
        about[key] = list(dict.fromkeys(notes))
    result = judge(config, _pooled(contests), about)
    result["learned"] = all(row["learned"] for row in rows)
    result["folds"] = rows
    if count := _all_left_out(contests):
        result["left_out"] = count
    return result


def _pooled(contests: list[Contest]) -> Contest:
    """The folds' episodes in order of time, for the policies that every fold has."""
    first = contests[0]
    names = [name for name in first.played if all(name in contest.played for contest in contests)]
    played = {name: Played.join([contest.played[name] for contest in contests]) for name in names}
    if first.unvisited is None:
        return first._replace(played=played)
    shares = [contest.unvisited or 0.0 for contest in contests]
    episodes = [len(contest.played[AGENT].outcome.cost) for contest in contests]
    return first._replace(played=played, unvisited=float(np.average(shares, weights=episodes)))


def _all_left_out(contests: list[Contest]) -> int | dict[str, int]:
    windows = 0
    sessions: Counter[str] = Counter()
    for contest in contests:
        count = left_out(contest.task)
        if isinstance(count, dict):
            sessions.update(count)
        else:
            windows += count
    return dict(sessions) or windows
