"""The one way that qdesk writes files: one at a time, or several together, whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from uuid import uuid4

# Scratch files have qdesk's name in theirs, so that clearing them away cannot touch a user's.
PARTIAL = ".qdesk-partial"
LOCK = ".qdesk-lock"
SWAP = ".qdesk-swap"
"""The folder in which `replacing` gathers the `new` files and sets the `old` ones aside."""
JOURNAL = "added.json"
"""Lists the files that had no older version. It exists in `SWAP` only while a swap is half done."""


@contextmanager
def atomic(path: str | Path) -> Iterator[IO[bytes]]:
    """Open a file for writing bytes. If the block fails, whatever was at `path` is still there."""
    path = Path(path)
    partial = path.with_name(f".{uuid4().hex}{PARTIAL}")
    try:
        file = partial.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: str | Path, content: bytes) -> None:
    """Write `content` to `path`, whole or not at all."""
    with atomic(path) as file:
        file.write(content)


@dataclass(frozen=True)
class Claim:
    """The right to be the only process that writes to `folder`. `claimed` gives one."""

    folder: Path

    @contextmanager
    def replacing(self, remove: Iterable[str] = ()) -> Iterator[Path]:
        """Yield an empty folder. The files written into it then go into `folder`, all of them or none.

        Args:
            remove: names of files in `folder` that go in the same step, if they exist.
        """
        swap = self.folder / SWAP
        try:
            (swap / "new").mkdir(parents=True)
            (swap / "old").mkdir()
            yield swap / "new"
            _swap(self.folder, set(remove))
        finally:
            _end_swap(self.folder)


@contextmanager
def claimed(folder: Path) -> Iterator[Claim]:
    """Make `folder` if need be, claim it, and undo what a killed writer left half done.

    The claim ends with the block, or with the process however it dies.
    """
    from filelock import FileLock, Timeout  # it imports asyncio, which readers do not need

    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another process is writing to {folder}") from None
    with lock:
        _end_swap(folder)
        for leftover in folder.glob(f".*{PARTIAL}"):
            leftover.unlink()
        yield Claim(folder)


def recover(folder: Path) -> None:
    """Before reading `folder`, put its earlier files back if a process was killed while replacing them."""
    if (folder / SWAP / JOURNAL).exists():
        with claimed(folder):
            pass


def _swap(folder: Path, remove: set[str]) -> None:
    swap = folder / SWAP
    new = sorted((swap / "new").iterdir())
    for path in new:
        with path.open("rb+") as file:
            os.fsync(file.fileno())

    names = remove | {path.name for path in new}
    present = {name for name in names if os.path.lexists(folder / name)}
    for name in present:
        if (folder / name).is_dir():
            raise ValueError(f"{folder / name} is a folder, so a file cannot replace it")

    write_bytes(swap / JOURNAL, json.dumps(sorted(names - present)).encode())
    for name in sorted(present):
        (folder / name).replace(swap / "old" / name)
    for path in new:
        path.replace(folder / path.name)
    (swap / JOURNAL).unlink()


def _end_swap(folder: Path) -> None:
    """Undo a half-done swap, and clear its scratch folder away. This may itself be cut short and repeated."""
    swap = folder / SWAP
    if swap.is_symlink() or (swap / "old").is_symlink():
        raise ValueError(f"{swap} leads out of its folder, so qdesk did not make it; delete it")
    if (swap / JOURNAL).exists():
        added = json.loads((swap / JOURNAL).read_bytes())
        for path in list(folder.iterdir()):
            if path.name in added:
                path.unlink()
        for path in list((swap / "old").iterdir()):
            path.replace(folder / path.name)
        (swap / JOURNAL).unlink()
    if swap.exists():
        shutil.rmtree(swap)
