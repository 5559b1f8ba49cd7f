"""Run jobs in processes on this machine."""

import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

import loky

from .job import ATTEMPTS, DIED, Ended, Failure, Files, Job, Result, Workers, attempt

WATCH_SECONDS = 0.5
"""How often a worker looks whether its parent is alive."""
_MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
"""In bytes. By default loky takes importing torch for a leak, and warns and restarts the worker."""


def locally(jobs: Sequence[Job[Result]], files: Files, workers: Workers) -> Ended[Result]:
    """Each worker has an executor to itself, because a death fails all the work of its executor."""
    waiting = deque(jobs)
    running: dict[Future[Result | Failure], tuple[Job[Result], int, loky.ProcessPoolExecutor]] = {}

    def start(job: Job[Result], tries: int, executor: loky.ProcessPoolExecutor) -> None:
        own_files = {path: files[path] for path in job.inputs}
        future = executor.submit(attempt, job, own_files, workers.modules)
        running[future] = (job, tries, executor)

    try:
        for _ in range(min(workers.count or loky.cpu_count(), len(waiting))):
            start(waiting.popleft(), 1, _new_worker())
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            job, tries, executor = running.pop(future)
            died = isinstance(future.exception(), BrokenExecutor)
            if died and tries < ATTEMPTS:
                start(job, tries + 1, _new_worker())
                continue
            if waiting:
                start(waiting.popleft(), 1, _new_worker() if died else executor)
            else:
                executor.shutdown()
            yield job.key, DIED if died else future.result()
    finally:
        for _, _, executor in running.values():
            executor.shutdown(kill_workers=True)


def _new_worker() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),), env=_MAY_GROW)


def _end_with(parent: int) -> None:
    """Make this worker stop when its parent does, however that dies."""

    def watch() -> None:
        while os.name == "nt" or os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
