"""Imports go one way, only a task's own places name it, and every source folder is in the wheel."""

import ast
import re
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from qdesk.envs import TASKS

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "storage": set(),
    "preprocessing": {"storage"},
    "unsupervised": {"preprocessing", "storage"},
    "envs": {"storage"},
    "agents": {"envs", "storage"},
    "experiments": {"agents", "envs", "unsupervised", "preprocessing", "storage"},
}


def imported_packages(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            module = getattr(node, "module", None)
            names = [module] if module else [alias.name for alias in node.names]
            assert not any(name.startswith("qdesk") for name in names), f"{path}: use a relative import"
            if getattr(node, "level", 0) == depth:
                yield from (name.split(".")[0] for name in names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_go_one_way(package):
    found = {name for path in (ROOT / package).rglob("*.py") for name in imported_packages(path)}
    assert found - {package} <= MAY_IMPORT[package]


SOURCES = sorted(path.relative_to(ROOT) for name in MAY_IMPORT for path in (ROOT / name).rglob("*.py"))


def parsed(path):
    return ast.parse((ROOT / path).read_text("utf-8"))


def imported_files(path):
    """The source files that one imports, be it lazily or only for types."""
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = [module / alias.name, module]
                files = [file for place in places for file in (Path(f"{place}.py"), place / "__init__.py")]
                yield next(file for file in files if file in SOURCES)


def test_no_files_import_each_other():
    TopologicalSorter({path: set(imported_files(path)) - {path} for path in SOURCES}).prepare()


AGAINST_THE_FLOW = {
    ("envs/core", "envs/markets"),  # a task holds a market, and markets use the core's tape and config
    ("agents/baselines", "agents/optima"),  # the best fixed schedule is a baseline that a solver finds
    ("envs/markets/simulated", "envs/markets/replayed"),  # calibration checks prices as replays do
}


def test_folders_depend_one_way():
    """Among the folders within any one folder, each taken with all that it holds."""
    needs = defaultdict(set)
    for path in SOURCES:
        for other in imported_files(path):
            for ours, theirs in zip(path.parents[::-1], other.parents[::-1], strict=False):
                if ours != theirs:
                    needs[ours].add(theirs)
                    break
    for ours, theirs in AGAINST_THE_FLOW:
        needs[Path(ours)].discard(Path(theirs))
    assert Path("experiments/data") in needs[Path("experiments/features")]
    TopologicalSorter(needs).prepare()


BUILT_IN = [task for task in TASKS.values() if task.__module__.startswith("qdesk.")]
LISTS = ("envs/__init__.py", "experiments/tasks/registry.py", "experiments/bench/")
"""Where tasks are listed: to be registered, or as the problems of the benchmark."""
SOLVERS = ("agents/baselines/", "agents/optima/", "agents/pathwise/heads.py")
"""Classical rules, optima and the heads of `pathwise` are each for one task, and are found by its type."""
NAMESAKES = ("preprocessing/books/files.py",)
"""LOBSTER has the word `orderbook` in its files' names."""


def mentions(path, task):
    """The imports, names and strings by which a file could ask for a task. Prose does not count."""
    folder = task.__module__.split(".")[2]
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.ImportFrom):
            names = [*(node.module or "").split("."), *(alias.name for alias in node.names)]
            yield from {folder, task.__name__}.intersection(names)
        elif isinstance(node, ast.Attribute) and node.attr in (folder, task.__name__):
            yield node.attr
        elif isinstance(node, ast.Constant) and node.value in (folder, task.__name__.lower(), task.id):
            yield node.value


@pytest.mark.parametrize("task", BUILT_IN, ids=lambda task: task.id)
def test_only_a_tasks_own_places_name_it(task):
    folder = task.__module__.split(".")[2]
    own = (f"envs/{folder}/", f"experiments/tasks/{folder}/", *LISTS, *SOLVERS, *NAMESAKES)
    naming = [path.as_posix() for path in SOURCES if any(mentions(path, task))]
    assert "envs/__init__.py" in naming
    assert [path for path in naming if not path.startswith(own)] == []


def test_experiments_never_probe_a_task_or_a_market():
    probe = re.compile(r"(getattr|hasattr)\([\w.]*(task|market)")
    files = (ROOT / "experiments").rglob("*.py")
    assert [path for path in files if probe.search(path.read_text("utf-8"))] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [
        path.parent.relative_to(ROOT) for name in MAY_IMPORT for path in (ROOT / name).rglob("__init__.py")
    ]
    assert set(listed) == {".".join(("qdesk", *folder.parts)) for folder in folders}


def test_every_package_ships_its_types():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    assert {"py.typed", "*.pyi"} <= set(settings["package-data"]["*"])
    for folder in settings["package-dir"].values():
        assert (ROOT / folder / "py.typed").exists(), folder
