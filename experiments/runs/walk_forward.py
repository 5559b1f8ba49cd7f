"""Evaluate a history run's recipe walk-forward, refitting features, baselines and agent in each fold."""

from collections import Counter

import numpy as np
from tqdm import tqdm

from ...agents.streams import TEST, stream
from ...envs.core.tape import Array
from ...envs.rollout import Episodes
from ..evaluation.results import Evaluation, Fold
from ..evaluation.scoring import Played, score
from ..sources.protocol import About, WalksForward
from .config import MAX_EPISODES, RunConfig
from .contest import Contest, has_learned, hold_contest, judge
from .problem import pose
from .training import trained


def walk_forward(config: RunConfig, folds: int = 4, *, progress: bool = False) -> Evaluation:
    """The evaluation table pooled over the test blocks, with each fold's objectives under `folds`.

    Args:
        config: a run on history.
        folds: how many test blocks.
        progress: whether to show a progress bar.
    """
    if config.data is None:
        raise ValueError("walk-forward needs a run on history")
    source = config.kit.source
    if not isinstance(source, WalksForward):
        raise ValueError(f"the data of {config.env['id']} cannot be walked forward")
    blocks = source.blocks(config.recipe, folds)
    contests: list[Contest] = []
    abouts: list[About] = []
    rows: list[Fold] = []
    problem = None
    for block in tqdm(
        blocks, total=folds, desc="walking forward", unit="fold", disable=not progress, leave=False
    ):
        problem = pose(config, block.past)
        run = trained(problem)
        contest = hold_contest(run, Episodes(problem.task(), MAX_EPISODES, stream(config.seed, TEST)))
        contests.append(contest)
        abouts.append(problem.about("test"))
        policies = score(contest.task, contest.played)["policies"]
        rows.append(
            {
                "from": block.first_date,
                "to": block.last_date,
                "objective": {name: row["objective"] for name, row in policies.items()},
                "learned": has_learned(run.agent, contest),
            }
        )
    about: About = {"source": f"{folds} walk-forward folds, {rows[0]['from']} to {rows[-1]['to']}"}
    for key in ("cleaning", "calendar", "left_out_dates"):
        notes = [note for each in abouts for note in each.get(key, ())]
        about[key] = list(dict.fromkeys(notes))
    assert problem is not None
    result = judge(problem, _pooled(contests), about)
    result["learned"] = all(row["learned"] for row in rows)
    result["folds"] = rows
    if count := _all_left_out(abouts):
        result["left_out"] = count
    return result


def _pooled(contests: list[Contest]) -> Contest:
    """The folds' episodes in order of time, for the policies that every fold has."""
    first = contests[0]
    names = [name for name in first.played if all(name in contest.played for contest in contests)]
    played = {name: Played.join([_at_penalty_of(first, each, name) for each in contests]) for name in names}
    groups = _joined([contest.groups for contest in contests])
    return first._replace(played=played, groups=groups, symbols=_joined([each.symbols for each in contests]))


def _joined(labels: list[Array | None]) -> Array | None:
    given = [each for each in labels if each is not None]
    return np.concatenate(given) if given else None


def _at_penalty_of(first: Contest, contest: Contest, name: str) -> Played:
    """A policy's play in a fold, with its risk restated for the first fold's usual risk aversion."""
    played = contest.played[name]
    if not first.task.penalty:
        return played
    risk = played.outcome.squared_pnl * (contest.task.penalty / first.task.penalty)
    return played._replace(outcome=played.outcome._replace(squared_pnl=risk))


def _all_left_out(abouts: list[About]) -> int | dict[str, int]:
    windows = 0
    sessions: Counter[str] = Counter()
    for about in abouts:
        count = about.get("left_out", 0)
        if isinstance(count, dict):
            sessions.update(count)
        else:
            windows += count
    return dict(sessions) or windows
