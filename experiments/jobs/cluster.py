"""Run jobs on a Ray cluster."""

import os
import socket
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from urllib.parse import urlsplit

from ..imports import UserModule
from .job import ATTEMPTS, DIED, Ended, Failure, Files, Job, Result, Workers, attempt

CONNECT_SECONDS = 10


def on_ray(jobs: Sequence[Job[Result]], files: Files, workers: Workers, address: str) -> Ended[Result]:
    """Each job takes one CPU, and is started again if its worker or its node dies."""
    with redirect_stdout(sys.stderr), _connected(address) as ray:  # Ray prints each death to stdout
        # Unless max_retries is 0, Ray retries a task that it killed for memory without limit.
        remote = ray.remote(num_cpus=1, max_retries=0)(_remote_job)
        errors = ray.exceptions
        deaths = (
            errors.WorkerCrashedError,
            errors.OutOfMemoryError,
            errors.NodeDiedError,
            errors.LocalRayletDiedError,
            errors.ObjectLostError,
        )
        shared_files = ray.put(files)
        release = version("qdesk")
        waiting = deque((job, 1) for job in jobs)
        running: dict[object, tuple[Job[Result], int]] = {}
        while waiting or running:
            while waiting and len(running) < (workers.count or len(jobs)):
                job, tries = waiting.popleft()
                running[remote.remote(job, shared_files, workers.modules, release)] = (job, tries)
            (done,), _ = ray.wait(list(running))
            job, tries = running.pop(done)
            try:
                result = ray.get(done)
            except deaths:
                if tries < ATTEMPTS:
                    waiting.appendleft((job, tries + 1))
                    continue
                result = DIED
            except errors.RayError as error:
                result = Failure(f"Ray: {str(error).strip().splitlines()[-1]}")
            yield job.key, result


def _remote_job(
    job: Job[Result], files: Files, modules: Sequence[UserModule], release: str
) -> Result | Failure:
    if version("qdesk") != release:
        return Failure(f"the node {socket.gethostname()} has qdesk {version('qdesk')}, not {release}")
    return attempt(job, files, modules)


@contextmanager
def _connected(address: str) -> Iterator[ModuleType]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray = import_module("ray")
    except ImportError:
        raise ValueError('--ray needs Ray: in the qdesk checkout, run pip install ".[ray]"') from None
    try:
        if address != "auto":  # Ray would go on trying a wrong address for minutes
            where = urlsplit(address if "://" in address else f"//{address}")
            if not (where.hostname and where.port):
                raise ValueError("expected HOST:PORT or auto")
            socket.create_connection((where.hostname, where.port), timeout=CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise ValueError(f"cannot use the Ray cluster at {address}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()
