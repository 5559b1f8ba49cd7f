"""The `golden_rewards` fixture. pytest loads this at every start, so it imports nothing heavy until used."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("qdesk").addoption(
        "--qdesk-update-golden",
        action="store_true",
        help="record golden_rewards' files instead of checking them",
    )


@pytest.fixture
def golden_rewards(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`golden_rewards(env, file=None, **how)` fails unless a Gymnasium env's rewards are as recorded.

    `file` is relative to the test's folder, and defaults to `golden/MODULE/TEST.json`. Under
    `--qdesk-update-golden` it is recorded, with `how` as the keywords of `golden.record`.
    """
    from .golden.file import Golden
    from .golden.recording import compare, record

    name = quote(request.node.nodeid.partition("::")[2].replace("::", "."), safe="[]")
    used: set[Path] = set()

    def pin(env: Any, file: str | Path | None = None, **how: Any) -> None:
        __tracebackhide__ = True
        path = (request.path.parent / (file or f"golden/{request.path.stem}/{name}.json")).resolve()
        if path in used:
            raise ValueError(f"this test has already used {path}; give each env its own file")
        used.add(path)
        if request.config.getoption("qdesk_update_golden"):
            record(env, **how).write(path)
        elif not path.exists():
            pytest.fail(f"{path} does not exist; record it with pytest --qdesk-update-golden")
        elif found := compare(Golden.read(path), env):
            advice = "If that is intended, record it again with pytest --qdesk-update-golden"
            pytest.fail(f"{path}: {found}\n{advice}")

    return pin
