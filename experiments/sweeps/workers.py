"""Run trials in local processes or on a Ray cluster. Both yield each trial as it ends, in any order."""

import os
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import loky

from .plan import Trial
from .trial import Trained, run_trial

ATTEMPTS = 3
DIED = f"its worker died {ATTEMPTS} times, perhaps for lack of memory"

Results = Generator[tuple[Trial, Trained | str]]


def locally(trials: list[Trial], files: dict[str, bytes], workers: int | None) -> Results:
    """Each worker has an executor to itself, because a death fails all the work of its executor."""
    waiting = deque(trials)
    running: dict[Future[Any], tuple[Trial, int, Any]] = {}

    def start(trial: Trial, attempt: int = 1, executor: Any = None) -> None:
        executor = executor or loky.ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),))
        own = {path: files[path] for path in trial.paths.values()}
        running[executor.submit(run_trial, trial, own)] = trial, attempt, executor

    try:
        for _ in range(min(workers or loky.cpu_count(), len(waiting))):
            start(waiting.popleft())
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            trial, attempt, executor = running.pop(future)
            died = isinstance(future.exception(), BrokenExecutor)
            if died and attempt < ATTEMPTS:
                start(trial, attempt + 1)
                continue
            if waiting:
                start(waiting.popleft(), executor=None if died else executor)
            else:
                executor.shutdown()
            yield trial, DIED if died else future.result()
    finally:
        for *_, executor in running.values():
            executor.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """Make this worker stop when the sweep does, however that dies."""

    def watch() -> None:
        while os.name == "nt" or os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_ray(trials: list[Trial], files: dict[str, bytes], workers: int | None, address: str) -> Results:
    """Ray itself retries a trial whose worker or node dies."""
    with redirect_stdout(sys.stderr), _connected(address) as ray:  # Ray prints each death to stdout
        remote = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_remote_trial)
        waiting, running, data, release = deque(trials), {}, ray.put(files), version("qdesk")
        while waiting or running:
            while waiting and len(running) < (workers or len(trials)):
                trial = waiting.popleft()
                running[remote.remote(trial, data, release)] = trial
            (done,), _ = ray.wait(list(running))
            try:
                result = ray.get(done)
            except ray.exceptions.WorkerCrashedError:
                result = DIED
            except ray.exceptions.RayError as error:
                result = f"Ray: {str(error).strip().splitlines()[-1]}"
            yield running.pop(done), result


def _remote_trial(trial: Trial, files: dict[str, bytes], release: str) -> Trained | str:
    if version("qdesk") != release:
        return f"the node {socket.gethostname()} has qdesk {version('qdesk')}, not {release}"
    return run_trial(trial, files)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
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
            socket.create_connection((where.hostname, where.port), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise ValueError(f"cannot use the Ray cluster at {address}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()
