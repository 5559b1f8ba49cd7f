"""Output folders, in which qdesk replaces or deletes only what it wrote, and never an input.

A manifest in the folder holds the hash of each file that qdesk put there. A file that is not listed, or that
has changed since, is the user's.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .atomic import Claim, claimed, recover
from .envelope import Format, Record

MANIFEST = "qdesk-files.json"


class Manifest(Record):
    sha256: dict[str, str]
    """By file name."""
    recipe: str | None = None
    """A hash of the request that made the files, for a command that may repeat itself unasked."""


MANIFEST_FORMAT = Format("qdesk-files", Manifest, checksum=True)


def read_manifest(folder: Path) -> Manifest:
    """The folder's manifest, which is empty if qdesk has written nothing there."""
    recover(folder)
    if not (folder / MANIFEST).exists():
        return Manifest(sha256={})
    return MANIFEST_FORMAT.read(folder / MANIFEST)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Output:
    """A folder that a command writes into.

    Attributes:
        folder: where; it is made when first written to.
        inputs: the files that the command reads.
        recognise: whether qdesk wrote a file that the manifest does not list, as 0.1.0 kept no manifest.
    """

    folder: Path
    inputs: Collection[Path] = ()
    recognise: Callable[[Path], bool] = lambda path: False

    def check(self, names: Iterable[str]) -> None:
        """Refuse unless each of these files is absent or is qdesk's to replace."""
        for name in names:
            if objection := self.objection(name):
                raise ValueError(f"{self.folder / name} {objection}; move it, or choose another folder")

    def objection(self, name: str) -> str | None:
        """Why the file of this name must not be touched, if there is a reason."""
        listed = read_manifest(self.folder).sha256
        path = self.folder / name
        if not os.path.lexists(path):
            return None
        if path.is_file():
            if any(each.exists() and path.samefile(each) for each in self.inputs):
                return "is an input and would be overwritten"
            if name in listed:
                return None if listed[name] == file_sha256(path) else "has changed since qdesk wrote it"
            if self.recognise(path):
                return None
        return "is not a file that qdesk wrote, and qdesk would replace it"

    @contextmanager
    def writing(self, names: Collection[str]) -> Iterator["Writer"]:
        """Claim the folder in order to write the files named. A refusal leaves the folder untouched."""
        self.check(names)
        with claimed(self.folder) as claim:
            yield Writer(self, claim)


@dataclass(frozen=True)
class Writer:
    """A claimed output folder."""

    output: Output
    claim: Claim

    @contextmanager
    def replacing(
        self, remove: Iterable[str] = (), *, adopt: Iterable[str] = (), recipe: str | None = None
    ) -> Iterator[Path]:
        """Yield an empty folder. The files written into it then go into the output, all of them or none.

        Args:
            remove: files that the new ones outdate. They go too, unless they are the user's.
            adopt: files of qdesk's that stay, and that the manifest is to list from now on.
            recipe: the manifest's new `recipe`.
        """
        folder = self.output.folder
        outdated = [name for name in remove if not self.output.objection(name)]
        with self.claim.replacing(outdated) as staged:
            yield staged
            written = {path.name: file_sha256(path) for path in sorted(staged.iterdir())}
            self.output.check(written)

            earlier = read_manifest(folder)
            hashes = {name: sha256 for name, sha256 in earlier.sha256.items() if name not in outdated}
            for name in adopt:
                if name not in hashes and (folder / name).is_file():
                    hashes[name] = file_sha256(folder / name)
            manifest = Manifest(sha256=hashes | written, recipe=recipe or earlier.recipe)
            MANIFEST_FORMAT.write(staged / MANIFEST, manifest)
