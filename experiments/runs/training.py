"""Train a run, in memory or into a folder that survives being interrupted."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...agents import Agent
from ...storage.output import Writer
from .config import RunConfig, read_config
from .contest import evaluate
from .folder import (
    AGENT,
    CHECKPOINT,
    HISTORY,
    METRICS,
    RUN,
    RUN_FILES,
    TWIN,
    copy_run,
    holds_run,
    read_contents,
    read_problem,
    run_output,
    write_problem,
)
from .problem import Problem, pose
from .records import METRICS_FORMAT
from .run import Run

SUCCESSOR = ".qdesk-next"
"""The folder, inside a run's, in which the run that is to overwrite it trains until it has finished."""
RESULTS = (CHECKPOINT, AGENT, METRICS)


def train(
    config: RunConfig | str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = False,
) -> Run:
    """Train an agent.

    Args:
        config: a config, a preset's name, a TOML file, or the tables of one.
        out: the folder in which to keep the run and its evaluation, with a checkpoint after every round.
            One that holds a run is refused, unless `overwrite` or `resume` is set.
        overwrite: replace the run in `out`, once the new one has finished.
        resume: go on with the run in `out` from its last checkpoint.
        progress: show a progress bar.
    """
    config = config if isinstance(config, RunConfig) else read_config(config)
    if out is None:
        return trained(pose(config), progress)

    folder = Path(out)
    config.to_dict()  # a config that cannot be saved is refused before any work
    resuming = resume and holds_run(folder)
    workplace = _resumable(folder, config) if resuming else _workplace(folder, overwrite)
    names = [*RESULTS, TWIN] if config.twin else list(RESULTS)
    if not resuming or workplace != folder:
        names += [RUN, HISTORY] if config.data else [RUN]
    inputs = list(config.data.paths().values()) if config.data else []
    output = run_output(folder, inputs)
    output.check(names)

    fresh = None if resuming else pose(config)
    with output.writing(names) as writer:
        if not resuming:  # another process may have left a run here in the meantime
            workplace = _workplace(folder, overwrite)
        if workplace == folder:
            return _train_in(writer, fresh, progress)
        with run_output(workplace, inputs).writing(names) as successor:
            run = _train_in(successor, fresh, progress)
        copy_run(workplace, writer)
        shutil.rmtree(workplace)
    return replace(run, folder=folder)


def trained(problem: Problem, progress: bool = False) -> Run:
    """A run in memory, with its twin if the config asks for one."""
    agent = _learn(problem, problem.new_agent(), progress)
    twin = _learn(problem.twin, problem.twin.new_agent(), progress) if problem.config.twin else None
    return Run(problem, agent, twin=twin)


def config_to_resume(folder: Path) -> RunConfig:
    """The config of the training that was last started in a run folder."""
    return read_problem(_started(folder)[0]).config


def _started(folder: Path) -> list[Path]:
    """The runs in a folder, the latest first."""
    return [each for each in (folder / SUCCESSOR, folder) if holds_run(each)]


def _resumable(folder: Path, config: RunConfig) -> Path:
    """Where in `folder` the run with this config is."""
    wanted = config.to_dict()
    changed: list[str] = []
    for place in _started(folder):
        saved = read_contents(place).problem.config.to_dict()
        changed = [key for key in saved | wanted if saved.get(key) != wanted.get(key)]
        if not changed:
            return place
    raise ValueError(f"cannot resume {folder}: it was started with another {changed[0]!r}")


def _workplace(folder: Path, overwrite: bool) -> Path:
    """Where a new run for `folder` trains."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    if holds_run(folder):
        if not overwrite:
            raise ValueError(f"{folder} already holds a run; pass --resume, --overwrite or another --out")
        return folder / SUCCESSOR
    if not overwrite and any((folder / name).exists() for name in RESULTS):
        raise ValueError(f"{folder} holds files that a run would replace, but no {RUN}; choose another --out")
    return folder


def _train_in(writer: Writer, fresh: Problem | None, progress: bool) -> Run:
    """Train a `fresh` problem in a claimed folder, or else go on with the one that it holds."""
    folder = writer.output.folder
    twin = None
    if fresh is None:
        problem, saved, _, twin = read_contents(folder)
        agent = saved or problem.new_agent()
    else:
        problem = fresh
        agent = problem.new_agent()

    def checkpoint(agent: Agent) -> None:
        first = fresh is not None and len(agent.log) == 1
        with writer.replacing(RUN_FILES if first else [CHECKPOINT], adopt=[RUN]) as staged:
            if first:  # only now is the run known to start
                write_problem(staged, problem)
            agent.save(staged / (AGENT if agent.finished else CHECKPOINT))

    def keep_twin(twin: Agent) -> None:
        with writer.replacing() as staged:
            twin.save(staged / TWIN)

    if not agent.finished:
        _learn(problem, agent, progress, checkpoint)
    if problem.config.twin and not (twin and twin.finished):
        twin = _learn(problem.twin, twin or problem.twin.new_agent(), progress, keep_twin)
    metrics = evaluate(Run(problem, agent, twin=twin))
    with writer.replacing([CHECKPOINT], adopt=[RUN, AGENT]) as staged:
        METRICS_FORMAT.write(staged / METRICS, dict(metrics))
    return Run(problem, agent, metrics, folder, twin)


def _learn(
    problem: Problem, agent: Agent, progress: bool, checkpoint: Callable[[Agent], None] | None = None
) -> Agent:
    with tqdm(
        total=agent.settings.rounds,
        initial=max(len(agent.log) - 1, 0),
        desc="training the twin" if problem.hidden else f"training {agent.kind}",
        unit="round",
        disable=not progress,
        leave=False,
    ) as bar:

        def on_round(agent: Agent) -> None:
            if checkpoint:
                checkpoint(agent)
            latest = agent.log[-1]
            scores = {name: latest[name] for name in ("training", "validation") if name in latest}
            bar.set_postfix(scores, refresh=False)
            bar.update(len(agent.log) - 1 - bar.n)

        return problem.learn(agent, on_round)
