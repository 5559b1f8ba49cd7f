"""`qdesk sweep`: train a grid of settings over several seeds, pick on validation, and test the winner."""

from collections.abc import Sequence
from pathlib import Path

from ...storage.envelope import Document, Format, UnreadableError, read_document, unchanged
from ...storage.output import Output, Writer
from ...storage.spreadsheet import write_csv
from ..imports import import_user_module
from ..jobs.job import Workers
from ..jobs.runner import run_jobs
from .description import describe_failure
from .plan import Plan
from .results import SweepResult, TrialRow, Winner
from .summary import across_seeds, complete_settings, ranked, same_problem, trial_rows
from .trial import TrialStore
from .winner import WINNER, check_replaceable, promote, retire_others, winner_folder

SUMMARY = "sweep.json"
TABLE = "trials.csv"
TRIALS = "trials"
SUMMARY_FORMAT = Format("qdesk-sweep", Document, version=2, migrations={1: unchanged}, checksum=True)
"""It holds a `SweepResult`, or nothing until the folder's first sweep has finished."""


def sweep(
    file: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    imports: Sequence[str | Path] = (),
    progress: bool = False,
) -> SweepResult:
    """Run a sweep file's trials that `out` does not yet hold, and test the best setting.

    Args:
        file: the sweep's TOML file.
        out: its folder. An earlier result there stays until this one is complete.
        workers: how many trials run at once; by default one for each core.
        ray: the address of a Ray cluster to run on, or "auto"; None for local processes.
        imports: your own modules, by dotted name or `.py` path, for every worker to import.
        progress: show a progress bar.
    """
    pool = Workers(workers, ray, [import_user_module(module) for module in imports])
    plan = Plan(Path(file), pool.modules)
    out = Path(out)
    _check_folder(out, plan)
    output = Output(out, [Path(path) for path in plan.files], recognise=_written_without_manifest)
    with output.writing([SUMMARY, TABLE]) as writer:
        if not (out / SUMMARY).exists():
            with writer.replacing() as staged:
                SUMMARY_FORMAT.write(staged / SUMMARY, {})
        trials = [trial for point in plan.points for trial in point.trials]
        label = "sweeping" if progress else None
        outcomes = run_jobs(trials, TrialStore(out / TRIALS), pool, files=plan.files, progress=label)
        return _conclude(writer, plan, trial_rows(plan, outcomes.by_key), outcomes.skipped)


def _conclude(writer: Writer, plan: Plan, rows: list[TrialRow], skipped: int) -> SweepResult:
    """Pick the winner, test it, and write the result."""
    out = writer.output.folder
    groups = complete_settings(rows)
    if not groups:
        earlier_result = SUMMARY_FORMAT.read(out / SUMMARY)
        if not earlier_result:
            with writer.replacing() as staged:
                _write_table(staged / TABLE, rows)
        first = next(row for row in rows if "error" in row)
        raise ValueError(f"no setting finished on every seed; {describe_failure(first)}")

    settings = ranked(groups, plan.sweep.pick)
    best = settings[0]
    winners = {
        winner_folder(out, seed): out / TRIALS / trial.key
        for seed, trial in zip(plan.sweep.seeds, plan.points[best["setting"]].trials, strict=True)
    }
    result = SweepResult(
        pick=plan.sweep.pick,
        seeds=list(plan.sweep.seeds),
        settings=settings,
        same_problem=same_problem(groups),
        trials=rows,
        skipped=skipped,
        winner=Winner(**best, runs=[folder.relative_to(out).as_posix() for folder in winners]),
        test=across_seeds(promote(winners)),
    )
    with writer.replacing() as staged:
        _write_table(staged / TABLE, rows)
        SUMMARY_FORMAT.write(staged / SUMMARY, dict(result))
    retire_others(out, winners)
    return result


def _check_folder(out: Path, plan: Plan) -> None:
    """Refuse, before any training, a folder in which the sweep would replace something of the user's."""
    if (out / SUMMARY).exists():
        SUMMARY_FORMAT.read(out / SUMMARY)
    elif any((out / name).exists() for name in (TABLE, TRIALS, WINNER)):
        raise ValueError(
            f"{out} holds files that a sweep would replace, but no {SUMMARY}; choose another --out"
        )
    for path in map(Path, plan.files):
        if any(path.resolve().is_relative_to((out / name).resolve()) for name in (TRIALS, WINNER)):
            raise ValueError(f"{path} is an input and could be overwritten; move it, or choose another --out")
    for seed in plan.sweep.seeds:
        check_replaceable(winner_folder(out, seed))


def _written_without_manifest(path: Path) -> bool:
    try:
        return read_document(path.with_name(SUMMARY))["version"] == 1
    except UnreadableError:
        return False


def _write_table(path: Path, rows: list[TrialRow]) -> None:
    """The rows, with a column for each key of the grid in place of `values`."""
    lines = []
    for row in rows:
        measures = {key: value for key, value in row.items() if key != "values"}
        lines.append(row["values"] | measures)
    header = list(dict.fromkeys(name for line in lines for name in line))
    write_csv(path, header, ([line.get(name) for name in header] for line in lines))
