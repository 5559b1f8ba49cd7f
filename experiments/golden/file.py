"""The golden file: recorded episodes as JSON for people to read and diff, so it has no checksum."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ...envs.core.config import Config
from ...storage.atomic import atomic
from ...storage.envelope import check_format
from ..runs.run import MAX_JSON_BYTES

FORMAT, VERSION = "qdesk-golden", 1

Ending = Literal["terminated", "truncated", "still running"]


class Episode(Config):
    """`tape` holds what a qdesk env's market wrote: one value per price, or one for all.

    `cost` is its ledger after the last step, which rewards need not show: CVaR's are zero outside the tail.
    """

    seed: int = Field(ge=0)
    tape: dict[str, list[float]] = Field(default_factory=dict)
    actions: list[Any]
    rewards: list[float] = Field(min_length=1)
    cost: float | None = None
    ending: Ending

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.actions) != len(self.rewards):
            raise ValueError(f"it has {len(self.actions)} actions but {len(self.rewards)} rewards")
        return self


class Golden(Config):
    """`env` is the id and keywords that rebuild the env, or None if only the recording test can.

    With `replayed`, the market was history or a user's object, and the stored tapes stand in for it.
    """

    env: dict[str, Any] | None = None
    replayed: bool = False
    policy: str
    tolerance: float = Field(ge=0, lt=1)
    versions: dict[str, str]
    episodes: list[Episode] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for action in (action for episode in self.episodes for action in episode.actions if self.env):
            parts = action if isinstance(action, list) else None
            if type(action) is not int and not (parts and all(type(x) in (int, float) for x in parts)):
                raise ValueError(f"{action!r:.60} is not an action")
        return self

    def write(self, path: str | Path) -> None:
        text = _text({"format": FORMAT, "version": VERSION} | self.model_dump(exclude_defaults=True))
        if len(text) > MAX_JSON_BYTES:
            raise ValueError(
                f"{path} would pass the limit of {MAX_JSON_BYTES:,} bytes; record fewer episodes"
            )
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as file:
            file.write(f"{text}\n".encode())

    @classmethod
    def read(cls, path: str | Path) -> Self:
        if not Path(path).is_file():
            raise ValueError(f"there is no golden file at {path}")
        try:
            if Path(path).stat().st_size > MAX_JSON_BYTES:
                raise ValueError(f"it is past the limit of {MAX_JSON_BYTES:,} bytes")
            document = json.loads(Path(path).read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        check_format(path, document, FORMAT, VERSION)
        try:
            return cls(**{key: value for key, value in document.items() if key not in ("format", "version")})
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error!s:.300}") from None


def _text(value: Any, margin: str = "") -> str:
    """JSON with a line for each key, and each series of numbers on one line."""
    inner = margin + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_text(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _text(item, inner) for item in value) + f"\n{margin}]"
    return json.dumps(value)
