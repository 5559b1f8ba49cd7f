"""One trial: run where it lands from nothing but its arguments, and kept where the sweep began."""

import hashlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ...storage.atomic import write_bytes
from ...storage.envelope import Document, Format, Record, unchanged
from ...storage.output import MANIFEST, Output
from ..jobs.job import Files
from ..runs.config import RunConfig
from ..runs.contest import evaluate
from ..runs.folder import AGENT, HISTORY, RUN, write_problem, written_without_manifest
from ..runs.problem import Problem, pose
from ..runs.run import Run

TRIAL = "trial.json"
TRAINED_FILES = (RUN, HISTORY, AGENT)


class TrialRecord(Record):
    """What `trial.json` holds."""

    sha256: str
    """Of the `TRAINED_FILES`, joined."""
    validation: Document
    """The evaluation on validation."""


TRIAL_FORMAT = Format("qdesk-trial", TrialRecord, version=2, migrations={1: unchanged}, checksum=True)


class Trained(NamedTuple):
    validation: Document
    files: dict[str, bytes]
    """The run folder's content, by file name."""


@dataclass(frozen=True)
class Trial:
    """One setting with one seed, as a job."""

    key: str
    config: Document
    """Plain data, since it may name classes that a worker has yet to import."""
    paths: dict[str, str]
    """The user's data files or folders, by their keys in `DataFiles.paths`."""
    inputs: list[str]
    """Every file at or under those paths."""

    def run(self, files: Files) -> Trained:
        """Train, and evaluate on validation alone."""
        with tempfile.TemporaryDirectory(prefix="qdesk-") as scratch:
            folder = Path(scratch)
            problem = self._pose(files, folder)
            run = Run(problem, problem.learn(problem.new_agent()))
            write_problem(folder, problem)
            run.agent.save(folder / AGENT)
            saved = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
            return Trained(dict(evaluate(run, span="validation")), saved)

    def _pose(self, files: Files, scratch: Path) -> Problem:
        """The problem from copies of the data, with a config that still names the originals."""
        config = RunConfig(**self.config)
        if config.data is None:
            return pose(config)
        copies: dict[str, str] = {}
        for field, path in self.paths.items():
            copy = scratch / field / Path(path).name
            for file in self.inputs:
                if Path(file).is_relative_to(path):
                    target = copy / Path(file).relative_to(path)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(files[file])
            copies[field] = str(copy)
        try:
            past = config.kit.source.fit(replace(config.recipe, data=config.data.moved(copies)))
        except ValueError as error:
            message = str(error)
            for field, copy in copies.items():
                message = message.replace(copy, self.paths[field])
            raise ValueError(message) from None
        return pose(config, past)


@dataclass(frozen=True)
class TrialStore:
    """Finished trials, each a run folder named by its key."""

    folder: Path

    def finished(self, key: str) -> TrialRecord | None:
        return trial_record(self.folder / key)

    def keep(self, key: str, result: Trained) -> TrialRecord:
        folder = self.folder / key
        names = [*TRAINED_FILES, TRIAL]
        for name in [*names, MANIFEST]:  # a trial runs again only if what is left of it is damaged
            (folder / name).unlink(missing_ok=True)
        with Output(folder).writing(names) as writer, writer.replacing() as staged:
            for name in result.files.keys() & TRAINED_FILES:
                write_bytes(staged / name, result.files[name])
            record = TrialRecord(sha256=_sha256(staged), validation=result.validation)
            TRIAL_FORMAT.write(staged / TRIAL, record)
        return record


def trial_record(folder: Path) -> TrialRecord | None:
    """The record of the trial in a folder, unless it or any of the run's files is missing or damaged."""
    try:
        trial_output(folder).check([RUN])
        record = TRIAL_FORMAT.read(folder / TRIAL)
        return record if record.sha256 == _sha256(folder) else None
    except (ValueError, OSError):
        return None


def trial_output(folder: Path) -> Output:
    """A trial's run folder as a place to write."""
    return Output(folder, recognise=lambda path: path.name == TRIAL or written_without_manifest(path))


def _sha256(folder: Path) -> str:
    paths = [folder / name for name in TRAINED_FILES]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.exists())).hexdigest()
