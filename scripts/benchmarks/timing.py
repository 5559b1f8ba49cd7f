"""How a job is timed, in this process or in a new one."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

TIMINGS = 5
LEAST_SECONDS = 0.1
"""Of one timing. A shorter job is repeated."""

_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
"""


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The wall time of one run."""
    began = time.perf_counter()
    for _ in range(repeats):
        job()
    return (time.perf_counter() - began) / repeats


def rate(job: Callable[[], object], steps: int) -> float:
    """Steps a second: the median of several timings, after a warm-up."""
    job()
    repeats = max(int(LEAST_SECONDS / seconds(job)), 1)
    return steps / statistics.median(seconds(job, repeats) for _ in range(TIMINGS))


def millions(steps_a_second: float) -> str:
    return f"{steps_a_second / 1e6:.3g}M"


def versus(ours: float, theirs: float) -> str:
    """A rate, and its multiple of the yardstick's."""
    multiple = ours / theirs
    return f"{millions(ours)} ({multiple:.{1 if multiple >= 1 else 2}f}x)"


class Usage(NamedTuple):
    """Wall time and peak memory."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def command(*arguments: object, runs: int = 1, **environment: str) -> Usage:
    """The median usage of a new process. A small one starts it, so that none of our memory is counted."""
    line = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    usages = []
    for _ in range(runs):
        output = subprocess.check_output(line, env=os.environ | environment, text=True)
        usages.append(Usage(*map(float, output.split())))
    return statistics.median_low(usages)
