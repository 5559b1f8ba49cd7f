"""The winning setting's runs: tested, and put in place of an earlier winner's."""

import shutil
from collections.abc import Collection
from pathlib import Path

from ...storage.atomic import LOCK
from ...storage.output import MANIFEST, read_manifest
from ..evaluation.results import Evaluation
from ..runs.contest import evaluate
from ..runs.folder import AGENT, METRICS, RUN, RUN_FILES
from ..runs.records import METRICS_FORMAT
from ..runs.run import load
from .trial import TRAINED_FILES, TRIAL, trial_output, trial_record

WINNER = "winner"


def winner_folder(out: Path, seed: int) -> Path:
    return out / WINNER / f"seed-{seed}"


def check_replaceable(folder: Path) -> None:
    """Refuse a winner's folder in which the run is not the one that a sweep left there."""
    trial_output(folder).check([*TRAINED_FILES, METRICS, TRIAL])
    if _retrained(folder):
        raise ValueError(f"{folder} no longer holds the run that the sweep put there; move it away")


def promote(trials: dict[Path, Path]) -> list[Evaluation]:
    """Copy each trial to its place among the winners, and return their evaluations on test.

    Args:
        trials: the folder of each trial, by the folder that it is to be copied to.
    """
    tests: dict[Path, Evaluation] = {}
    changed: list[Path] = []
    for target, source in trials.items():  # all are tested before any earlier winner is touched
        kept = load(target).metrics if trial_record(target) == trial_record(source) else None
        tests[target] = kept or evaluate(load(source))
        if not kept:
            changed.append(target)

    for target in changed:
        with trial_output(target).writing([RUN]) as writer, writer.replacing(RUN_FILES) as staged:
            for name in (*TRAINED_FILES, TRIAL):
                if (trials[target] / name).exists():
                    shutil.copyfile(trials[target] / name, staged / name)
            METRICS_FORMAT.write(staged / METRICS, dict(tests[target]))
    return list(tests.values())


def retire_others(out: Path, winners: Collection[Path]) -> None:
    """Remove an earlier winner's runs for other seeds, but nothing that the user has added or changed."""
    for folder in (out / WINNER).glob("seed-*"):
        if folder in winners or trial_record(folder) is None:
            continue
        with trial_output(folder).writing([]) as writer, writer.replacing([*RUN_FILES, TRIAL]):
            pass
        if not read_manifest(folder).sha256:
            (folder / MANIFEST).unlink()
            (folder / LOCK).unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()


def _retrained(folder: Path) -> bool:
    return (folder / RUN).exists() and (folder / AGENT).exists() and trial_record(folder) is None
