"""A comparison as the page that a run gets."""

import hashlib
import os
from pathlib import Path

import numpy as np
from pydantic_core import to_jsonable_python

from ...agents.streams import TEST, stream
from ...envs import Task
from ...envs.markets import Replay
from ...storage.atomic import write_bytes
from ...storage.config import unknown
from ...storage.envelope import Document
from ..figures.sample import Sample
from ..reports.page import evaluation_page, run_settings, sections_of
from ..reports.rendering import house_style
from ..tasks.registry import kit_for
from .standings import Standings

MAX_PAGE_BYTES = 100_000_000
"""A larger file is no page, and is not read to find out."""


def write_page(path: Path, standings: Standings, name: str | None, seed: int) -> Path:
    """Write the page whose figures are of the player called `name`, or else of the first."""
    if name is None:
        name = next(iter(standings.players))
    if name not in standings.players:
        raise ValueError(unknown("policy", name, standings.players))
    if os.path.lexists(path) and not _replaceable(path):
        raise ValueError(
            f"{path} is not a page that compare wrote, or has changed since; choose another path"
        )

    player = standings.players[name]
    run = standings.ground.run
    result = standings.against_everyone(name)
    sample = Sample(
        player.task,
        player.policy,
        standings.lineup.policies,
        np.random.default_rng(stream(seed, TEST)),
        best_baseline=standings.best_baseline,
        textbook=kit_for(player.task).textbook,
    )
    with house_style():
        page = evaluation_page(
            result,
            name=name,
            description="Beside the baselines, on the same episodes.",
            findings=standings.findings(),
            sections=sections_of(sample, result, past=run.problem.past if run else None),
            settings={"run": run_settings(run), "seed": seed} if run else _settings(player.task, seed),
            label=name,
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, page + _seal(page))
    return path


def _seal(page: bytes) -> bytes:
    """A last line by which the page is known again, since it may lie in a folder that is not qdesk's."""
    return f"\n<!-- qdesk {hashlib.sha256(page).hexdigest()} -->".encode()


def _replaceable(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_PAGE_BYTES:
        return False
    content = path.read_bytes()
    page = content[: -len(_seal(b""))]
    return not content or content == page + _seal(page)


def _settings(task: Task, seed: int) -> Document:
    """The settings that were given. A market that holds data goes by its type alone."""
    config = task.config
    env = {name: value for name, value in config if name in config.model_fields_set}
    if isinstance(task.market, Replay):
        env["market"] = type(task.market).__name__
    plain = to_jsonable_python(env, fallback=lambda value: type(value).__name__)
    return {"seed": seed, "env": {"id": task.id} | plain}
