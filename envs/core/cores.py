"""Share work among the machine's cores. No thread or process outlives the call that starts it.

Compiled loops that release Python's lock run in threads. Work that is mostly short NumPy calls would queue
for that lock, so it runs in forked processes, which inherit tapes and policies without copying them.
"""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")

VARIABLE = "QDESK_CORES"

_is_confined = ContextVar("is_confined", default=False)


class Share(NamedTuple):
    """The part numbered `number`, from 0, of work that is divided among `workers`."""

    number: int
    workers: int

    def of(self, count: int) -> range:
        """This share's run of `count` things."""
        return range(count * self.number // self.workers, count * (self.number + 1) // self.workers)


def cores() -> int:
    """How many cores qdesk may use: `QDESK_CORES`, or all. A process that is itself a worker has one."""
    if _is_confined.get() or multiprocessing.parent_process():
        return 1
    if given := os.environ.get(VARIABLE):
        if not given.isdecimal() or int(given) < 1:
            raise ValueError(f"{VARIABLE} must be a whole number from 1 up, not {given!r}")
        return int(given)
    return _cores_of_machine()


@cache
def _cores_of_machine() -> int:
    """Within the process's affinity and any container's quota."""
    import loky

    return loky.cpu_count()


@contextmanager
def one_core() -> Iterator[None]:
    """Keep the work inside on one core, because the others have work of their own."""
    token = _is_confined.set(True)
    try:
        yield
    finally:
        _is_confined.reset(token)


def in_threads(work: Callable[[Share], Answer], most: int) -> list[Answer]:
    """The answer for each share, in order. The job is worth at `most` so many threads, this one included."""
    workers = min(most, cores()) if most > 1 else 1
    own, *others = (Share(number, workers) for number in range(workers))
    if not others:
        return [work(own)]
    with ThreadPoolExecutor(len(others)) as threads:
        answers = threads.map(work, others)
        return [work(own), *answers]


@contextmanager
def in_processes(
    work: Callable[[Request, Share], Answer], most: int
) -> Iterator[Callable[[Request], list[Answer]]]:
    """A function that puts a request to every worker, and gives their answers in the order of their shares.

    Args:
        work: must give the same answer in any process. Only requests and answers are pickled.
        most: how many workers the job is worth, this process included.
    """
    workers = min(most, cores()) if most > 1 and _can_fork() else 1
    if workers == 1:
        yield lambda request: [work(request, Share(0, 1))]
        return
    from threadpoolctl import threadpool_limits

    with ExitStack() as stack:
        stack.enter_context(one_core())
        stack.enter_context(threadpool_limits(1))  # a forked child would wait for ever on OpenMP's threads
        children = []
        for number in range(1, workers):
            child = _Child(work, Share(number, workers))
            stack.callback(child.stop)
            children.append(child)

        def ask(request: Request) -> list[Answer]:
            for child in children:
                child.send(request)
            own = work(request, Share(0, workers))
            return [own, *(child.answer(request) for child in children)]

        yield ask


def _can_fork() -> bool:
    """Not where the system's libraries forbid it, or where another thread may hold a lock that we need."""
    working = [thread for thread in threading.enumerate() if not thread.daemon]
    return sys.platform == "linux" and working == [threading.current_thread()]


class _Child(Generic[Request, Answer]):
    """A forked worker. If it fails in any way its parent does its share, and so raises any error itself."""

    def __init__(self, work: Callable[[Request, Share], Answer], share: Share) -> None:
        self._work = work
        self._share = share
        self._socket, childs_socket = socket.socketpair()
        self._pid: int | None = None
        with childs_socket, suppress(OSError):  # such as a lack of memory
            self._pid = os.fork()
            if self._pid == 0:
                self._serve(childs_socket)

    def _serve(self, parent: socket.socket) -> NoReturn:
        try:
            self._socket.close()
            while True:
                _send(parent, self._work(_receive(parent), self._share))
        finally:
            os._exit(0)

    def send(self, request: Request) -> None:
        with suppress(OSError):
            _send(self._socket, request)

    def answer(self, request: Request) -> Answer:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return _receive(self._socket)
        return self._work(request, self._share)

    def stop(self) -> None:
        self._socket.close()
        if self._pid:
            with suppress(ProcessLookupError, ChildProcessError):  # where children are reaped unasked
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)


def _send(channel: socket.socket, message: object) -> None:
    with channel.makefile("wb") as stream:
        pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)


def _receive(channel: socket.socket) -> Any:
    with channel.makefile("rb") as stream:
        return pickle.load(stream)
