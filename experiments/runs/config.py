"""A run's settings, from a preset or a TOML file with overrides."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator
from pydantic_core import to_jsonable_python

from ...agents import AGENTS, agent_type
from ...envs import TASKS
from ...storage.config import Config, unknown
from ...storage.envelope import Document
from ..data.settings import DataFiles
from ..features.settings import FeatureConfig
from ..kit.kit import Kit
from ..presets import PRESETS
from ..sources.protocol import Recipe
from ..tasks.registry import file_keys, kit_for

MAX_EPISODES = 5_000_000
MAX_CONFIG_BYTES = 10_000_000
ALWAYS_SAVED = ("td", "mc", "dqn", "fitted-q")
"""Every saved config has had these agents' tables, and a sweep's keys hash them. No new kind belongs here."""


class RunConfig(Config):
    """All that a run is made from. `read_config` gives one, and docs/runs.md explains the keys.

    Attributes:
        description: a line for the list of presets and the report.
        seed: of training, tuning and the test episodes.
        agent: its kind, such as "td".
        episodes: how many simulated ones score the agent.
        env: the env's `id` and keywords.
        data: the files, which make it a run on history.
        history: how those become episodes.
        features: the market state, or False for none.
        twin: whether also to train the agent without its features, to tell whether they help.
        agents: the settings of each kind of agent. In a file, each has a table under its own name.
    """

    description: str = ""
    seed: int = Field(default=0, ge=0, lt=2**63)
    agent: str = "td"
    episodes: int = Field(default=100_000, ge=2, le=MAX_EPISODES)
    env: Document
    data: SerializeAsAny[DataFiles | None] = None
    history: SerializeAsAny[Config] = Field(default_factory=dict, validate_default=True)  # pyright: ignore[reportAssignmentType]
    features: SerializeAsAny[FeatureConfig | Literal[False]] = False
    twin: bool = False
    agents: dict[str, Document] = Field(default_factory=dict, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _agent_tables(cls, given: Any) -> Any:
        """A table that is named after an agent, the user's own included, holds that agent's settings."""
        if not isinstance(given, dict):
            return given
        rest = dict(given)
        if "fitted_q" in rest:
            rest["fitted-q"] = rest.pop("fitted_q")
        kinds = [kind for kind in rest if kind in AGENTS or kind == given.get("agent")]
        tables = {kind: rest.pop(kind) for kind in kinds}
        return {"agents": tables} | rest

    @model_validator(mode="before")
    @classmethod
    def _known_task(cls, given: Any) -> Any:
        """This comes first, since the task's source says what the other tables may hold."""
        env = given.get("env") if isinstance(given, dict) else None
        if isinstance(env, dict) and env.get("id") not in list(TASKS):
            raise ValueError(unknown("env.id", env.get("id"), list(TASKS)))
        return given

    @field_validator("data", "history", "features", mode="before")
    @classmethod
    def _source_table(cls, given: object, info: ValidationInfo) -> object:
        """The task's source checks these tables. `features = true` means its defaults."""
        source = kit_for(info.data.get("env", {}).get("id", "")).source
        types = {"data": source.data_type, "history": source.history_type, "features": source.features_type}
        if given is True and info.field_name == "features":
            given = {}
        return types[str(info.field_name)](**given) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        agent_type(self.agent)
        for kind in dict.fromkeys([*self.agents, self.agent]):
            try:
                AGENTS[kind].settings_type(**self.agent_settings(kind))
            except ValueError as error:
                raise ValueError(f"{kind}: {error}") from None
        if self.data and (clash := sorted(self.env.keys() & {"market", "spot", "drift"})):
            raise ValueError(f"env.{clash[0]} describes a simulated market, which does not go with data")
        return self

    @property
    def kit(self) -> Kit:
        return kit_for(self.env["id"])

    @property
    def recipe(self) -> Recipe:
        """The tables that the task's source reads."""
        return Recipe(self.env, self.data, self.history, self.features or None, self.seed)

    def agent_settings(self, kind: str | None = None) -> Document:
        return dict(self.agents.get(kind or self.agent, {}))

    def to_dict(self) -> Document:
        """Plain data, with a table for the run's agent."""
        tables = {kind: self.agent_settings(kind) for kind in (*ALWAYS_SAVED, self.agent)}
        try:
            return self.model_dump(mode="json") | to_jsonable_python(tables)
        except ValueError:
            raise ValueError(
                "a run's config must be plain data: give the market as a table, not an object"
            ) from None


def read_config(
    source: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> RunConfig:
    """The config of a preset, a TOML file or a dict. `overrides` has dotted keys, such as `env.steps`.

    A file or dict may name a `preset` to start from. Paths in a file are relative to it.
    """
    settings = _settings(source)
    overrides = overrides or {}
    chosen = overrides.get("agent", settings.get("agent", "td"))
    agent_type(chosen)
    renamed = {
        f"{chosen}.{key.removeprefix('agent.')}" if key.startswith("agent.") else key: value
        for key, value in overrides.items()
    }
    return RunConfig(**merge(settings, _anchored(nested(renamed), Path())))


def nested(dotted: Mapping[str, Any]) -> Document:
    """`{"env.steps": 5}` as `{"env": {"steps": 5}}`."""
    tables = (
        reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), value)
        for key, value in dotted.items()
    )
    return reduce(merge, tables, {})


def read_toml(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise ValueError(f"it is past the limit of {MAX_CONFIG_BYTES:,} bytes")
        return tomllib.loads(content.decode("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {path} as UTF-8 TOML: {error}") from None


def merge(base: Any, new: Any) -> Any:
    """`new` laid over `base`, table by table. A table of another `kind` replaces the old one whole."""
    if isinstance(base, str) and isinstance(new, dict):
        base = {"kind": base}
    if not (isinstance(base, dict) and isinstance(new, dict)):
        return new
    if isinstance(new.get("kind"), str) and new["kind"] != base.get("kind"):
        return new
    return base | {key: merge(base.get(key), value) for key, value in new.items()}


def _settings(source: str | Path | Mapping[str, Any]) -> Document:
    if isinstance(source, Mapping):
        settings = _anchored(dict(source), Path())
    elif str(source) in PRESETS:
        return read_toml(PRESETS[str(source)])
    elif Path(source).suffix or Path(source).is_file():
        settings = _anchored(read_toml(Path(source)), Path(source).parent)
    else:
        raise ValueError(unknown("preset", str(source), list(PRESETS)))
    preset = settings.pop("preset", None)
    if preset is not None and preset not in list(PRESETS):
        raise ValueError(unknown("preset", preset, list(PRESETS)))
    return merge(_settings(preset), settings) if preset else settings


def _anchored(settings: Document, folder: Path) -> Document:
    """The settings with the data files' paths made absolute."""
    settings = _with_model_anchored(settings, folder)
    data = settings.get("data")
    if not isinstance(data, dict):
        return settings
    files = {key: absolute(path, folder) for key, path in data.items() if key in file_keys()}
    return settings | {"data": data | files}


def absolute(given: object, folder: Path) -> object:
    """A path, or each of a list. A list of one is that path, and anything else is left to be refused."""
    if isinstance(given, list | tuple):
        paths = [absolute(path, folder) for path in given]
        return paths[0] if len(paths) == 1 else paths
    return str((folder / Path(given).expanduser()).resolve()) if isinstance(given, str | Path) else given


def _with_model_anchored(settings: Document, folder: Path) -> Document:
    """The same for `features.embeddings`, if it names a folder and not a model on the hub."""
    features = settings.get("features")
    model = features.get("embeddings") if isinstance(features, dict) else None
    if not isinstance(model, str | Path) or not (path := folder / Path(model).expanduser()).is_dir():
        return settings
    return merge(settings, {"features": {"embeddings": str(path.resolve())}})
