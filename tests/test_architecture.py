"""Imports go one way, and every source folder is in the wheel."""

import ast
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "storage": set(),
    "preprocessing": {"storage"},
    "unsupervised": {"preprocessing", "storage"},
    "envs": set(),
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


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [
        path.parent.relative_to(ROOT) for name in MAY_IMPORT for path in (ROOT / name).rglob("__init__.py")
    ]
    assert set(listed) == {".".join(("qdesk", *folder.parts)) for folder in folders}
