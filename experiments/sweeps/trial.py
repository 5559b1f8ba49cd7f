"""One trial: run where it lands from nothing but its arguments, and kept where the sweep began."""

import hashlib
import tempfile
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ...storage.atomic import atomic
from ..data.dataset import load_dataset
from ..evaluation.contest import evaluate
from ..runs.config import RunConfig, Settings
from ..runs.problem import Problem, pose
from ..runs.run import AGENT, HISTORY, RUN, Run, read_json, write_json, write_problem
from .plan import Trial

TRIAL, FORMAT = "trial.json", "qdesk-trial"


class Trained(NamedTuple):
    validation: Settings
    files: dict[str, bytes]
    """The run folder's content, by file name."""


def run_trial(trial: Trial, files: dict[str, bytes]) -> Trained | str:
    """Train, and evaluate on validation alone; or say why that failed. `files` has the data, by path."""
    try:
        with tempfile.TemporaryDirectory(prefix="qdesk-") as scratch, threadpool_limits(1):
            folder = Path(scratch)
            problem = _pose(trial, files, folder)
            run = Run(problem, problem.learn(problem.new_agent()))
            write_problem(folder, problem)
            run.agent.save(folder / AGENT)
            saved = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
            return Trained(evaluate(run, span="validation"), saved)
    except Exception as error:
        return str(error) if isinstance(error, ValueError) else repr(error)


def _pose(trial: Trial, files: dict[str, bytes], folder: Path) -> Problem:
    """The problem from copies of the data, with a config that still names the originals."""
    config = RunConfig(**trial.config)
    if config.data is None:
        return pose(config)
    copies = {name: folder / name / Path(path).name for name, path in trial.paths.items()}
    for name, copy in copies.items():
        copy.parent.mkdir()
        copy.write_bytes(files[trial.paths[name]])
    try:
        dataset = load_dataset(config.data.model_copy(update={name: str(copies[name]) for name in copies}))
    except ValueError as error:
        message = str(error)
        for name, copy in copies.items():
            message = message.replace(str(copy), trial.paths[name])
        raise ValueError(message) from None
    return pose(config, dataset)


def keep(folder: Path, trained: Trained) -> None:
    """Write a trial as a run folder. Its record comes last, and marks it as finished."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in trained.files.keys() & {RUN, HISTORY, AGENT}:
        with atomic(folder / name) as file:
            file.write(trained.files[name])
    write_json(folder / TRIAL, FORMAT, {"sha256": _sha256(folder), "validation": trained.validation})


def finished(folder: Path) -> Settings | None:
    """A trial's record, unless it or any of the run's files is missing or damaged."""
    try:
        record = read_json(folder / TRIAL, FORMAT)
        return record if record["sha256"] == _sha256(folder) else None
    except (ValueError, OSError):
        return None


def _sha256(folder: Path) -> str:
    paths = [folder / name for name in (RUN, HISTORY, AGENT)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.exists())).hexdigest()
