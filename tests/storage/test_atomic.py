import subprocess
import sys
from pathlib import Path

import pytest

from qdesk.storage.atomic import JOURNAL, LOCK, SWAP, atomic, claimed, recover

OLD = {"a": "old a", "b": "old b", "stale": "old stale", "notes": "the user's"}
NEW = {"a": "new a", "b": "new b", "c": "new c", "notes": "the user's"}
MOVES = 7  # the journal, three old files set aside, three new ones put in

KILLED = """
import os, pathlib, sys
from qdesk.storage.atomic import claimed
moves, move = iter(range(int(sys.argv[2]))), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: os._exit(9) if next(moves, None) is None else move(*paths)
with claimed(pathlib.Path(sys.argv[1])) as claim, claim.replacing(remove=["stale"]) as staged:
    for name in "abc":
        (staged / name).write_text(f"new {name}")
"""


@pytest.fixture
def folder(tmp_path):
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != LOCK}


def replace(folder):
    with claimed(folder) as claim, claim.replacing(remove=["stale"]) as staged:
        for name in "abc":
            (staged / name).write_text(f"new {name}")


def test_a_failed_write_leaves_the_earlier_file(folder):
    with pytest.raises(KeyboardInterrupt), atomic(folder / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert contents(folder) == OLD


def test_several_files_are_replaced_together(folder):
    replace(folder)
    assert contents(folder) == NEW


@pytest.mark.parametrize("failing", range(MOVES))
def test_a_failure_at_any_move_leaves_the_earlier_set(folder, monkeypatch, failing):
    moves = iter(range(100))
    move = Path.replace

    def flaky(*paths):
        if next(moves) == failing:
            raise OSError("disk full")
        return move(*paths)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(OSError, match="disk full"):
        replace(folder)
    assert contents(folder) == OLD


@pytest.mark.parametrize("moves", [2, MOVES - 1])
def test_the_earlier_set_comes_back_after_a_kill(folder, moves):
    assert subprocess.run([sys.executable, "-c", KILLED, folder, str(moves)], check=False).returncode == 9
    recover(folder)
    assert contents(folder) == OLD


def test_a_folder_is_never_replaced_by_a_file(folder):
    (folder / "c").mkdir()
    with pytest.raises(ValueError, match="is a folder"):
        replace(folder)
    (folder / "c").rmdir()
    assert contents(folder) == OLD


def test_a_claim_is_exclusive_and_spares_files_that_look_like_scratch(tmp_path):
    theirs = {".lock": "mine", ".download.partial": "mine"}
    for name, text in theirs.items():
        (tmp_path / name).write_text(text)
    with claimed(tmp_path), pytest.raises(ValueError, match="another process"), claimed(tmp_path):
        pass
    assert contents(tmp_path) == theirs


def test_recovery_takes_no_file_from_outside_the_folder(folder):
    swap = folder / "run" / SWAP
    swap.mkdir(parents=True)
    (swap / JOURNAL).write_text("[]")
    (swap / "old").symlink_to(folder)
    with pytest.raises(ValueError, match="leads out of its folder"):
        recover(folder / "run")
    assert {name: (folder / name).read_text() for name in OLD} == OLD
