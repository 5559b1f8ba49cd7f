"""Finished work, kept under a key that changes with anything that could change it."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Generic, TypeVar

from ...storage.envelope import Format, UnreadableError, digest
from ...storage.output import file_sha256

Kept = TypeVar("Kept")

KEY_LENGTH = 24
"""Hexadecimal digits: no two pieces of work, and no file of the user's, will share a name."""
_SOURCES = Path(__file__).parents[2]


@dataclass(frozen=True)
class Store(Generic[Kept]):
    """One JSON file in `folder` for each key."""

    folder: Path
    format: Format[Kept]

    def finished(self, key: str) -> Kept | None:
        try:
            return self.format.read(self.folder / f"{key}.json")
        except UnreadableError:
            return None

    def keep(self, key: str, result: Kept) -> Kept:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.format.write(self.folder / f"{key}.json", result)
        return result


def work_key(request: object, folders: tuple[str, ...]) -> str:
    """A name for a `request` of JSON values that is answered by the code in these `folders` of qdesk."""
    return digest([version("qdesk"), _code(folders), request])[:KEY_LENGTH]


@cache
def _code(folders: tuple[str, ...]) -> list[str]:
    """Hashes of the source, since one who works on an agent changes it without changing the version."""
    return [file_sha256(path) for folder in folders for path in sorted((_SOURCES / folder).rglob("*.py"))]
