"""A user's own modules, which register their agents, tasks and markets by being imported."""

import atexit
import shutil
import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from pathlib import Path

IMPORT_HINT = "If a module of yours defines that, pass --import MODULE, or in Python import it first."


@dataclass(frozen=True)
class UserModule:
    """An imported module, in a form that lets another process or machine import it too.

    Attributes:
        name: its dotted name.
        folder: the folder that was put on `sys.path` to find it.
        source: its code, if it has a file.
        alone: whether it is one file outside any package, and so can travel to a machine that lacks it.
    """

    name: str
    folder: Path
    source: bytes
    alone: bool

    def import_here(self) -> None:
        """Import the module in a worker."""
        if self.name in sys.modules:
            return
        file = self.folder / f"{self.name}.py"
        if self.alone and not (file.is_file() and file.read_bytes() == self.source):
            copies = Path(tempfile.mkdtemp(prefix="qdesk-"))
            atexit.register(shutil.rmtree, copies, ignore_errors=True)
            (copies / file.name).write_bytes(self.source)
            sys.path.insert(0, str(copies))
        _import(self.name, self.folder)


def import_user_module(given: str | Path) -> UserModule:
    """Import a module by its dotted name, also looking in the current folder, or by its `.py` path."""
    path = Path(given).expanduser()
    if path.suffix != ".py":
        name = str(given)
        if not all(name.split(".")):
            raise ValueError(f"--import takes a dotted name or a .py file, not {name!r}")
        folder = Path.cwd()
        file = _import(name, folder)
    else:
        if not path.is_file():
            raise ValueError(f"cannot import {path}: there is no such file")
        name = path.stem
        folder = path.parent.resolve()
        file = _import(name, folder)
        if file is None or not file.samefile(path):
            raise ValueError(f"cannot import {path}: another module is called {name!r}; rename the file")
    source = file.read_bytes() if file else b""
    return UserModule(name, folder, source, alone=file == folder / f"{name}.py")


def _import(name: str, folder: Path) -> Path | None:
    """Import a module, and return its file if it has one."""
    for each in map(str, (folder, Path.cwd())):
        if each not in sys.path:
            sys.path.append(each)  # last, so that a user's calendar.py cannot shadow Python's
    invalidate_caches()
    try:
        module = import_module(name)
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"cannot import {name}: {error}") from None
    file = vars(module).get("__file__")
    return Path(file) if file else None
