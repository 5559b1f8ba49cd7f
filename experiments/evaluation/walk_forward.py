"""Evaluate a history run's recipe walk-forward, refitting features, baselines and agent in each fold."""

from tqdm import tqdm

from ...agents.agent import TEST, stream
from ...envs.rollout import Episodes
from ...preprocessing import PurgedWalkForward
from ..data.dataset import load_dataset
from ..runs.config import MAX_EPISODES, RunConfig, Settings
from ..runs.problem import pose
from ..runs.run import Run
from .contest import Contest


def walk_forward(config: RunConfig, folds: int = 4, *, progress: bool = False) -> Settings:
    """The evaluation table pooled over the test blocks, with each fold's objectives under `folds`.

    Each fold trains on the rows before its block, keeping their last fifth for validation. Episodes lie
    wholly within a span, which purges them; the embargo is the window of the trailing volatility.
    """
    if config.data is None:
        raise ValueError("walk-forward needs a run on history")
    dataset = load_dataset(config.data)
    splits = PurgedWalkForward(folds, embargo=config.data.window).split(dataset.bars)
    pooled, rows = None, []
    for before, block in tqdm(
        splits, total=folds, desc="walking forward", unit="fold", disable=not progress, leave=False
    ):
        cut, times = len(before) * 4 // 5, dataset.bars.index[block]
        problem = pose(
            config, dataset, (slice(0, cut), slice(cut, len(before)), slice(block[0], block[-1] + 1))
        )
        run, task = Run(problem, problem.learn(problem.new_agent())), problem.task()
        pooled, own = pooled or Contest(task), Contest(task)
        for contest in (pooled, own):
            contest.play(run, Episodes(task, MAX_EPISODES, stream(config.seed, TEST)))
        scores = {name: row["objective"] for name, row in own.result()["policies"].items()}
        rows.append({"from": f"{times[0]:%Y-%m-%d}", "to": f"{times[-1]:%Y-%m-%d}", "objective": scores})
    assert pooled
    source = f"{folds} walk-forward folds, {rows[0]['from']} to {rows[-1]['to']}"
    return (
        {"env": config.env["id"], "agent": config.agent, "source": source} | pooled.result() | {"folds": rows}
    )
