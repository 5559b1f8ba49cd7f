"""Ray is played by a fake, since starting it reaches for the network. `make check-ray` runs the real one."""

import sys
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from qdesk.experiments.imports import UserModule
from qdesk.experiments.jobs.job import Failure, Workers
from qdesk.experiments.jobs.runner import run_jobs

DEATHS = [
    "OutOfMemoryError",
    "WorkerCrashedError",
    "NodeDiedError",
    "LocalRayletDiedError",
    "ObjectLostError",
]


@dataclass
class Measure:
    key: str
    inputs: tuple = ("a.csv",)

    def run(self, files):
        if self.key == "bad":
            raise ValueError("no good")
        return len(files["a.csv"])


@dataclass
class Shelf:
    kept: dict = field(default_factory=dict)

    def finished(self, key):
        return self.kept.get(key)

    def keep(self, key, result):
        return self.kept.setdefault(key, result)


class FakeRay:
    """Kills the first `deaths` tasks. As in Ray, a kill for memory uses up none of a task's `max_retries`."""

    def __init__(self, deaths=0, cause="OutOfMemoryError"):
        base = type("RayError", (Exception,), {})
        self.exceptions = SimpleNamespace(RayError=base, **{name: type(name, (base,), {}) for name in DEATHS})
        self.deaths, self.cause, self.starts = deaths, cause, 0
        self.init = self.shutdown = lambda *arguments, **keywords: None
        self.put = lambda value: value
        self.wait = lambda tasks: (tasks[:1], tasks[1:])
        self.get = lambda task: task()

    def remote(self, num_cpus, max_retries):
        def execute(function, arguments):
            retries = max_retries
            while True:
                self.starts += 1
                if self.starts > self.deaths:
                    return function(*arguments)
                if not retries:
                    raise getattr(self.exceptions, self.cause)("killed")
                retries -= self.cause != "OutOfMemoryError"

        return lambda function: SimpleNamespace(remote=lambda *given: lambda: execute(function, given))


@pytest.fixture
def on_ray(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")

    def run(ray, keys, shelf=None, modules=()):
        monkeypatch.setitem(sys.modules, "ray", ray)
        workers = Workers(ray="auto", modules=modules)
        return run_jobs(map(Measure, keys), shelf or Shelf(), workers, files={"a.csv": b"12345"})

    return run


def test_finished_jobs_are_skipped_and_failures_are_not_kept(on_ray):
    ray, shelf = FakeRay(), Shelf({"old": 0})
    outcomes = on_ray(ray, ["old", "new", "new", "bad"], shelf)
    assert outcomes.by_key == {"old": 0, "new": 5, "bad": Failure("no good")}
    assert (outcomes.skipped, ray.starts, shelf.kept) == (1, 2, {"old": 0, "new": 5})


@pytest.mark.parametrize("cause", DEATHS)
def test_a_job_that_keeps_dying_is_started_three_times(on_ray, cause):
    ray = FakeRay(1000, cause)
    assert "died 3 times" in on_ray(ray, ["job"]).by_key["job"].reason
    assert ray.starts == 3
    assert on_ray(FakeRay(2, cause), ["job"]).by_key == {"job": 5}


def test_a_users_file_travels_to_a_node_that_lacks_it(on_ray, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    module = UserModule("travelled", tmp_path / "elsewhere", b"ANSWER = 42", alone=True)
    assert on_ray(FakeRay(), ["job"], modules=[module]).by_key == {"job": 5}
    assert sys.modules.pop("travelled").ANSWER == 42
