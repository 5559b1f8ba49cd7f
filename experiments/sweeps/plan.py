"""A sweep file, and the trials that it stands for."""

import hashlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...envs import TASKS
from ...storage.config import Config
from ...storage.envelope import Document, digest
from ..imports import UserModule
from ..runs.config import RunConfig, absolute, read_config, read_toml
from ..tasks.registry import file_keys
from .results import Values
from .trial import Trial

MAX_TRIALS = 10_000
KEY_LENGTH = 16
"""Hexadecimal digits in a trial's key: 64 bits, far too many for `MAX_TRIALS` to collide."""


def dotted(table: Document, prefix: str = "") -> Document:
    """`{"env": {"steps": 5}}` as `{"env.steps": 5}`."""
    flat = {}
    for key, value in table.items():
        if value and isinstance(value, dict):
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


class SweepConfig(Config):
    """docs/sweeps.md explains each setting."""

    preset: str | None = None
    config: str | None = None
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**63)], ...] = Field(default=(0, 1, 2), min_length=1)
    pick: Literal["objective", "mean", "std", "cvar95", "Y", "gap"] = "objective"
    set: Document = Field(default_factory=dict)
    grid: Document = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        grid = dotted(self.grid)
        fixed = dotted(self.set)
        if (self.preset is None) == (self.config is None):
            raise ValueError("give either preset or config")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds holds the same seed twice")
        if "seed" in grid | fixed:
            raise ValueError("give seeds as seeds = [0, 1, 2], above [set] and [grid]")
        for key, values in grid.items():
            if not values or not isinstance(values, list):
                raise ValueError(f"grid.{key} must be a list of one or more values")
            if key in fixed:
                raise ValueError(f"{key} is in both [set] and [grid]")
        if math.prod(map(len, grid.values())) * len(self.seeds) > MAX_TRIALS:
            raise ValueError(f"the grid times the seeds is past the limit of {MAX_TRIALS:,} trials")
        return self


@dataclass
class Point:
    """One setting of the grid: a trial for each seed, or else why its config is refused."""

    values: Values
    trials: list[Trial] = field(default_factory=list)
    error: str = ""
    objective: str = ""


class Plan:
    """The `points` of a sweep file, and the bytes of the data `files` that they name, each read once.

    `modules` are the user's, whose code is part of each trial's key.
    """

    def __init__(self, file: Path, modules: Sequence[UserModule] = ()) -> None:
        settings = read_toml(file)
        try:
            self.sweep = SweepConfig(**settings)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file}: {error}") from None
        self.files: dict[str, bytes] = {}
        self._folder = file.parent
        self._hashes: dict[str, str] = {}
        self._code = [version("qdesk"), *(_sha256(module.source) for module in modules)]
        grid = dotted(self.sweep.grid)
        self.points = [
            self._point(dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())
        ]
        if all(point.error for point in self.points):
            raise ValueError(f"{file}: {self.points[0].error}")
        objectives = list(dict.fromkeys(point.objective for point in self.points if not point.error))
        if len(objectives) > 1 and self.sweep.pick == "objective":
            raise ValueError(
                f"{file}: the grid changes the objective ({objectives[0]}; {objectives[1]}), so its values "
                'cannot be compared; set pick to "Y", "cvar95", "mean", "std" or "gap"'
            )

    def _point(self, values: Values) -> Point:
        try:
            config = read_config(self._source(), self._overrides(values))
            if config.twin:
                raise ValueError("twin is for one run; in a sweep, put features = [true, false] in [grid]")
            paths = _given_paths(config)
            hashes = {name: self._hash(path) for name, path in paths.items()}
            settings = config.to_dict()
            objective = _objective(config)
        except (ValueError, OSError) as error:
            return Point(values, error=str(error))
        # Neither the description nor where the data lies changes a result.
        essence = settings | {"description": ""}
        if config.data:
            essence["data"] = settings["data"] | hashes
        inputs = [file for path in paths.values() for file in _files_at(path)]
        trials = []
        for seed in self.sweep.seeds:
            key = digest([*self._code, essence | {"seed": seed}])[:KEY_LENGTH]
            trials.append(Trial(key, settings | {"seed": seed}, paths, inputs))
        return Point(values, trials, objective=objective)

    def _source(self) -> Path | Document:
        return self._folder / self.sweep.config if self.sweep.config else {"preset": self.sweep.preset}

    def _overrides(self, values: Values) -> Document:
        """Dotted settings, whole tables before their parts, with paths relative to the sweep file."""
        given = sorted((values | dotted(self.sweep.set)).items(), key=lambda item: item[0].count("."))
        overrides = dotted(dict(given))
        for key in (f"data.{name}" for name in file_keys()):
            if key in overrides:
                overrides[key] = absolute(overrides[key], self._folder)
        return overrides

    def _hash(self, path: str) -> str:
        """A file's own hash or, for a folder, that of the names and hashes of its files."""
        if Path(path).is_dir():
            inside = {str(Path(file).relative_to(path)): self._hash(file) for file in _files_at(path)}
            return digest(inside)
        if path not in self.files:
            if not Path(path).is_file():
                raise ValueError(f"{path} is not a file")
            self.files[path] = Path(path).read_bytes()
            self._hashes[path] = _sha256(self.files[path])
        return self._hashes[path]


def _files_at(path: str) -> list[str]:
    """The file itself, or all those under a folder."""
    if not Path(path).is_dir():
        return [path]
    return sorted(str(each) for each in Path(path).rglob("*") if each.is_file())


def _given_paths(config: RunConfig) -> dict[str, str]:
    """The data files that the user named, by field. The one that qdesk ships with is on every worker."""
    if config.data is None:
        return {}
    fields = dict(config.data)
    return {name: str(path) for name, path in config.data.paths().items() if fields[name.partition(" ")[0]]}


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _objective(config: RunConfig) -> str:
    given = {key: config.env[key] for key in ("objective", "risk_aversion") if key in config.env}
    env = TASKS[config.env["id"]].config_type(**given)
    return env.objective.describe(env.risk_aversion)
