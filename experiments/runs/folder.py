"""A run folder's files: writing them, and reading them back only if they belong together.

| File | Holds |
|---|---|
| `run.json` | the config, what was fitted before learning, the data's hash, and library versions |
| `history.parquet` | a history run's data and features, so that the folder stands alone |
| `checkpoint.npz` | the agent after its latest round, while it is training |
| `agent.npz` | the trained agent and its learning curve |
| `twin.npz` | with `twin`, the agent that trains without features, after its latest round |
| `metrics.json` | the evaluation on held-out episodes |
| `report.html` | the page of `qdesk report` |
| `qdesk-files.json` | the hash of each of them |
"""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, cast

from ...agents import Agent
from ...storage.atomic import recover, write_bytes
from ...storage.envelope import UnreadableError, read_document
from ...storage.output import MANIFEST, Output, Writer, file_sha256, read_manifest
from ..evaluation.results import Evaluation
from ..imports import IMPORT_HINT
from . import unbound
from .problem import Problem
from .records import METRICS_FORMAT, RUN_FORMAT, RunRecord, problem_of, record_of

RUN = "run.json"
HISTORY = "history.parquet"
CHECKPOINT = "checkpoint.npz"
AGENT = "agent.npz"
TWIN = "twin.npz"
METRICS = "metrics.json"
REPORT = "report.html"
RUN_FILES = (RUN, HISTORY, CHECKPOINT, AGENT, TWIN, METRICS, REPORT)

REPORT_TITLE = "· qdesk report</title>".encode()


class Contents(NamedTuple):
    """What a run folder holds so far. `agent` and `twin` may be checkpoints."""

    problem: Problem
    agent: Agent | None
    metrics: Evaluation | None
    twin: Agent | None = None


def holds_run(folder: Path) -> bool:
    recover(folder)
    return (folder / RUN).is_file()


def read_problem(folder: Path) -> Problem:
    """The problem in a run folder. Nothing in the folder is executed or imported."""
    return _problem(folder, _record(folder))


def read_contents(folder: Path) -> Contents:
    """All that a run folder holds. A file that is damaged, edited or from another run is refused by name."""
    record = _record(folder)
    metrics = cast(Evaluation, METRICS_FORMAT.read(folder / METRICS)) if (folder / METRICS).exists() else None
    agent_file = folder / (AGENT if (folder / AGENT).exists() else CHECKPOINT)
    bound = _check_hashes(folder, [RUN, agent_file.name, TWIN, METRICS])
    problem = _problem(folder, record)
    if not agent_file.exists():
        return Contents(problem, None, None)

    agent = Agent.load(agent_file)
    if not bound:
        same_streams = unbound.same_streams(record.versions)
        unbound.check_agent(problem, agent, agent_file, same_streams)
        if metrics is not None:
            unbound.check_metrics(problem, agent, metrics, folder / METRICS, same_streams)
    twin = Agent.load(folder / TWIN) if problem.config.twin and (folder / TWIN).exists() else None
    return Contents(problem, agent, metrics, twin)


def write_problem(staged: Path, problem: Problem) -> None:
    """Write `run.json`, and a history run's table, into the folder that `Writer.replacing` gave."""
    history_sha256 = None
    if problem.past:
        write_bytes(staged / HISTORY, problem.past.table.to_parquet())
        history_sha256 = file_sha256(staged / HISTORY)
    RUN_FORMAT.write(staged / RUN, record_of(problem, history_sha256))


def write_report(folder: Path, page: bytes) -> Path:
    """Put the report in a run folder, in place of an earlier one but of nothing else. Returns its path."""
    with run_output(folder).writing([REPORT]) as writer, writer.replacing() as staged:
        write_bytes(staged / REPORT, page)
    return folder / REPORT


def copy_run(source: Path, target: Writer) -> None:
    """Replace the run in a claimed folder, whole or not at all, with the finished one in `source`."""
    with target.replacing(remove=RUN_FILES) as staged:
        for name in (RUN, HISTORY, AGENT, TWIN, METRICS):
            if (source / name).exists():
                shutil.copyfile(source / name, staged / name)


def run_output(folder: Path, inputs: Collection[Path] = ()) -> Output:
    """A run folder as a place to write. `inputs` are files that must not be touched."""
    return Output(folder, inputs, recognise=written_without_manifest)


def written_without_manifest(path: Path) -> bool:
    """Whether a file is one of a version 1 run's, which no manifest lists."""
    try:
        document = read_document(path.with_name(RUN))
        record = RUN_FORMAT.unseal(document)
        if path.name == METRICS:
            METRICS_FORMAT.read(path)
    except UnreadableError:
        return False
    if document["version"] != 1:
        return False
    if path.name == REPORT:
        return REPORT_TITLE in path.read_bytes()
    if path.name == HISTORY:
        return file_sha256(path) == record.history_sha256
    return path.name in RUN_FILES and path.name != TWIN


def _record(folder: Path) -> RunRecord:
    if not holds_run(folder):
        raise ValueError(f"{folder} is not a run folder: it has no {RUN}")
    return RUN_FORMAT.read(folder / RUN)


def _problem(folder: Path, record: RunRecord) -> Problem:
    table = None
    if record.history_sha256:
        import pandas as pd

        if not (folder / HISTORY).is_file() or file_sha256(folder / HISTORY) != record.history_sha256:
            raise UnreadableError(f"{folder / HISTORY} is missing or damaged")
        table = pd.read_parquet(folder / HISTORY)
    try:
        problem = problem_of(record, table)
        problem.task()
    except ValueError as error:  # the checksum has passed, so the file is as qdesk wrote it
        raise ValueError(f"cannot open {folder / RUN}: {error}. {IMPORT_HINT}") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise UnreadableError(f"{folder / RUN} is damaged: {error!r}") from None
    return problem


def _check_hashes(folder: Path, names: list[str]) -> bool:
    """Refuse any of these files that the manifest does not vouch for. False if the run is older than that."""
    listed = read_manifest(folder).sha256
    if RUN not in listed:
        if read_document(folder / RUN)["version"] == 1:
            return False
        raise UnreadableError(f"{folder / MANIFEST} is missing or is another folder's; copy a run whole")
    for name in names:
        path = folder / name
        if path.exists() and file_sha256(path) != listed.get(name):
            raise UnreadableError(f"{path} is damaged, was edited, or belongs to another run")
    return True
