"""Train a run, in memory or into a folder that survives being interrupted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from ...agents import Agent
from ..evaluation.contest import evaluate
from . import run as files
from .config import RunConfig, read_config
from .problem import Problem, pose
from .run import Run


def train(
    config: RunConfig | str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = False,
) -> Run:
    """Train the agent of a config, a preset's name or a TOML file.

    With `out`, the run is evaluated and kept in that folder, with a checkpoint after every round. A folder
    that holds a run is refused, unless `resume` goes on with it or `overwrite` replaces it.
    """
    config = config if isinstance(config, RunConfig) else read_config(config)
    if out is None:
        problem = pose(config)
        return Run(problem, _learn(problem, problem.new_agent(), None, progress))
    folder, settings = Path(out), config.to_dict()
    _refuse_taken(folder, overwrite or resume)
    fresh = None if resume and (folder / files.RUN).exists() else pose(config)
    with claimed(folder):
        _refuse_taken(folder, overwrite or resume)
        problem = fresh or files.read_problem(folder)
        if changed := [key for key, value in problem.config.to_dict().items() if settings[key] != value]:
            raise ValueError(f"cannot resume {folder}: it was started with another {changed[0]!r}")
        saved = (
            []
            if fresh
            else [folder / name for name in (files.AGENT, files.CHECKPOINT) if (folder / name).exists()]
        )
        agent = Agent.load(saved[0]) if saved else problem.new_agent()

        def checkpoint(agent: Agent) -> None:
            if fresh and len(agent.log) == 1:  # an old run goes only once the new one is known to start
                _begin(folder, problem)
            agent.save(folder / (files.AGENT if agent.finished else files.CHECKPOINT))

        if not agent.finished:
            _learn(problem, agent, checkpoint, progress)
        (folder / files.CHECKPOINT).unlink(missing_ok=True)
        metrics = evaluate(Run(problem, agent))
        files.write_json(folder / files.METRICS, "qdesk-metrics", metrics)
    return Run(problem, agent, metrics, folder)


def _begin(folder: Path, problem: Problem) -> None:
    """Put a new run's first files in the folder, removing an old run's only once they are on disk."""
    with TemporaryDirectory(prefix=".new-", dir=folder) as staged:
        files.write_problem(Path(staged), problem)
        for name in (files.METRICS, "report.html", files.AGENT, files.CHECKPOINT, files.RUN, files.HISTORY):
            (folder / name).unlink(missing_ok=True)
        for path in sorted(Path(staged).iterdir()):  # run.json last: it is what makes the folder a run
            path.replace(folder / path.name)


def _refuse_taken(folder: Path, allowed: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    if (folder / files.RUN).exists():
        if not allowed:
            raise ValueError(f"{folder} already holds a run; pass --resume, --overwrite or another --out")
    elif any((folder / name).exists() for name in (files.AGENT, files.CHECKPOINT, files.METRICS)):
        raise ValueError(
            f"{folder} holds files that a run would replace, but no {files.RUN}; choose another --out"
        )


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Be the only process that writes to a folder. The claim ends with the process, however it dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another process is writing to {folder}") from None
    with lock:
        for leftover in folder.glob(".*.partial"):
            leftover.unlink()
        yield


def _learn(problem: Problem, agent: Agent, checkpoint: Any, progress: bool) -> Agent:
    start = max(len(agent.log) - 1, 0)
    with tqdm(
        total=agent.settings.rounds,
        initial=start,
        desc=f"training {agent.kind}",
        unit="round",
        disable=not progress,
        leave=False,
    ) as bar:

        def on_round(agent: Agent) -> None:
            if checkpoint:
                checkpoint(agent)
            bar.set_postfix(
                {name: agent.log[-1][name] for name in ("training", "validation") if name in agent.log[-1]},
                refresh=False,
            )
            bar.update(len(agent.log) - 1 - bar.n)

        return problem.learn(agent, on_round)
