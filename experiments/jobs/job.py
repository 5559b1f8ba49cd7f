"""What a job is, and how a worker runs one."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from ...envs.core.cores import one_core
from ..imports import UserModule

ATTEMPTS = 3
"""A worker may die by chance, but a job that has killed three will kill the fourth."""

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)

Files = Mapping[str, bytes]
"""The content of input files by path. Workers may share no disk with the process that starts them."""


class Job(Protocol[Result_co]):
    """Work that needs nothing but its own fields and its files. It and its result must pickle."""

    @property
    def key(self) -> str:
        """A name that changes with anything that could change the result."""
        ...

    @property
    def inputs(self) -> Collection[str]:
        """The paths of the files that it reads."""
        ...

    def run(self, files: Files) -> Result_co: ...


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a job that raised, or whose workers died."""

    reason: str


DIED = Failure(f"its worker died {ATTEMPTS} times, perhaps for lack of memory")

Ended = Generator[tuple[str, Result | Failure], None, None]
"""Each job's key and result as it ends, in any order."""


@dataclass(frozen=True)
class Workers:
    """Where jobs run.

    Attributes:
        count: how many at once; by default one for each core, or as many as the cluster takes.
        ray: the address of a Ray cluster, or "auto"; None for local processes.
        modules: the user's modules, which each worker imports first.
    """

    count: int | None = None
    ray: str | None = None
    modules: Sequence[UserModule] = ()

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise ValueError(f"workers must be at least 1, not {self.count}")


def attempt(job: Job[Result], files: Files, modules: Sequence[UserModule]) -> Result | Failure:
    """Run a job in this process, on one core."""
    try:
        for module in modules:
            module.import_here()
        with threadpool_limits(1), one_core():
            return job.run(files)
    except ValueError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(repr(error))
