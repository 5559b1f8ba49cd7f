"""Run the jobs that have not finished before, and keep each result as it arrives."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from tqdm import tqdm

from .cluster import on_ray
from .job import Failure, Files, Job, Result, Workers
from .local import locally

Kept = TypeVar("Kept")
Kept_co = TypeVar("Kept_co", covariant=True)
Result_contra = TypeVar("Result_contra", contravariant=True)


class Store(Protocol[Result_contra, Kept_co]):
    """Where results outlive an interruption."""

    def finished(self, key: str) -> Kept_co | None:
        """What is kept of a job's result, unless that is missing or damaged."""
        ...

    def keep(self, key: str, result: Result_contra) -> Kept_co:
        """Save a result, and return what `finished` will."""
        ...


@dataclass(frozen=True)
class Outcomes(Generic[Kept]):
    by_key: dict[str, Kept | Failure]
    skipped: int
    """How many jobs had finished before."""


def run_jobs(
    jobs: Iterable[Job[Result]],
    store: Store[Result, Kept],
    workers: Workers,
    *,
    files: Files,
    progress: str | None = None,
) -> Outcomes[Kept]:
    """Run each job that `store` does not hold. Failures are not kept, so the next call tries them again.

    Args:
        jobs: those that share a key run once.
        store: it is used in this process only.
        workers: where the jobs run.
        files: the content of every file in the jobs' `inputs`.
        progress: the label of a progress bar, if one is wanted.
    """
    distinct = {job.key: job for job in jobs}
    outcomes: dict[str, Kept | Failure] = {}
    for key in distinct:
        if (kept := store.finished(key)) is not None:
            outcomes[key] = kept
    skipped = len(outcomes)
    left = [job for key, job in distinct.items() if key not in outcomes]
    if not left:
        return Outcomes(outcomes, skipped)

    ended = (
        locally(left, files, workers) if workers.ray is None else on_ray(left, files, workers, workers.ray)
    )
    bar = tqdm(desc=progress, total=len(distinct), initial=skipped, disable=not progress, leave=False)
    with closing(ended), bar:
        for key, result in ended:
            outcomes[key] = result if isinstance(result, Failure) else store.keep(key, result)
            bar.update()
    return Outcomes(outcomes, skipped)
