"""`qdesk sweep`: train a grid of settings over several seeds, pick on validation, and test the winner."""

import csv
import io
import shutil
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from ...storage.atomic import atomic
from ..runs.config import Settings
from ..runs.run import load, read_json, write_json
from ..runs.training import claimed, train
from .plan import Plan
from .summary import across_seeds, ranked, trial_rows
from .trial import finished, keep
from .workers import locally, on_ray

SUMMARY, TABLE, TRIALS, WINNER = "sweep.json", "trials.csv", "trials", "winner"
FORMAT = "qdesk-sweep"


def sweep(
    file: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Settings:
    """Run a sweep file's trials that `out` does not yet hold. docs/sweeps.md lists the keys of the result.

    At most `workers` trials run at once: in local processes, or on the Ray cluster at the address `ray`.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    plan, out = Plan(Path(file)), Path(out)
    if (out / SUMMARY).exists():
        read_json(out / SUMMARY, FORMAT)
    elif any((out / name).exists() for name in (TABLE, TRIALS, WINNER)):
        raise ValueError(
            f"{out} holds files that a sweep would replace, but no {SUMMARY}; choose another --out"
        )
    with claimed(out):
        write_json(out / SUMMARY, FORMAT, {})  # no stale result outlives a sweep that is cut short
        outcomes, skipped = _run_trials(plan, out / TRIALS, workers, ray, progress)
        rows = trial_rows(plan, outcomes)
        _write_table(out / TABLE, rows)
        result = ranked(plan, rows) | {"trials": rows, "skipped": skipped}
        best = result["settings"][0]
        runs = _promote(out, [row for row in rows if row["setting"] == best["setting"]])
        result["winner"] = best | {"runs": [run.relative_to(out).as_posix() for run in runs]}
        result["test"] = across_seeds([_test(run) for run in runs])
        write_json(out / SUMMARY, FORMAT, result)
    return result


def _run_trials(
    plan: Plan, folder: Path, workers: int | None, ray: str | None, progress: bool
) -> tuple[dict[str, Settings | str], int]:
    """Each trial's evaluation on validation, or why it failed; and how many had finished before."""
    trials = {trial.key: trial for point in plan.points for trial in point.trials}
    outcomes = {key: record["validation"] for key in trials if (record := finished(folder / key))}
    skipped, left = len(outcomes), [trial for key, trial in trials.items() if key not in outcomes]
    if not left:
        return outcomes, skipped
    results = locally(left, plan.files, workers) if ray is None else on_ray(left, plan.files, workers, ray)
    with closing(results):
        for trial, result in tqdm(
            results, "sweeping", len(trials), initial=skipped, unit="trial", disable=not progress, leave=False
        ):
            if not isinstance(result, str):
                keep(folder / trial.key, result)
            outcomes[trial.key] = result if isinstance(result, str) else result.validation
    return outcomes, skipped


def _promote(out: Path, rows: list[Settings]) -> list[Path]:
    """Copy these trials into the winner's folder, in place of an earlier winner's."""
    sources = {out / WINNER / f"seed-{row['seed']}": out / TRIALS / row["trial"] for row in rows}
    for old in (out / WINNER).glob("seed-*"):
        if old not in sources or finished(old) != finished(sources[old]):
            shutil.rmtree(old)
    for target, source in sources.items():
        if not target.exists():
            shutil.copytree(source, target)
    return list(sources)


def _test(folder: Path) -> Settings:
    """A run's evaluation on test. Resuming a finished run makes and keeps it."""
    run = load(folder)
    return run.metrics or train(run.config, folder, resume=True).metrics or {}


def _write_table(path: Path, rows: list[Settings]) -> None:
    from ..features.report import as_text

    lines = [row["values"] | {key: row[key] for key in row if key != "values"} for row in rows]
    names, text = list(dict.fromkeys(name for line in lines for name in line)), io.StringIO()
    cells = [names, *([line.get(name) for name in names] for line in lines)]
    csv.writer(text).writerows(map(as_text, line) for line in cells)
    with atomic(path) as file:
        file.write(text.getvalue().encode(errors="replace"))
