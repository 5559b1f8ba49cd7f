"""The golden file: recorded episodes as JSON for people to read and diff, so it has no checksum."""

import json
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ...storage.atomic import write_bytes
from ...storage.config import Config
from ...storage.envelope import MAX_JSON_BYTES, Document, Format

SIGNATURE = re.compile(rb'"format"\s*:\s*"qdesk-golden"')
"""It still marks a golden file that a merge conflict has left unreadable."""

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

    env: Document | None = None
    replayed: bool = False
    policy: str
    tolerance: float = Field(ge=0, lt=1)
    versions: dict[str, str]
    episodes: list[Episode] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.env:  # any other env may have actions of any form
            for episode in self.episodes:
                for action in episode.actions:
                    if not _is_action(action):
                        raise ValueError(f"{action!r:.60} is not an action")
        return self

    def write(self, path: str | Path) -> None:
        """Save the recording, in place of an earlier golden file but of nothing else."""
        path = Path(path)
        header = {"format": GOLDEN_FORMAT.name, "version": GOLDEN_FORMAT.version}
        text = _text(header | self.model_dump(exclude_defaults=True))
        if len(text) > MAX_JSON_BYTES:
            raise ValueError(
                f"{path} would pass the limit of {MAX_JSON_BYTES:,} bytes; record fewer episodes"
            )
        if path.exists() and not _is_replaceable(path):
            raise ValueError(f"{path} is not a golden file, so qdesk will not replace it")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, f"{text}\n".encode())

    @staticmethod
    def read(path: str | Path) -> "Golden":
        if not Path(path).is_file():
            raise ValueError(f"there is no golden file at {path}")
        return GOLDEN_FORMAT.read(path)


GOLDEN_FORMAT = Format("qdesk-golden", Golden)


def _is_action(action: object) -> bool:
    """Whether it is a qdesk env's: a whole number, or a list of numbers."""
    if isinstance(action, list):
        return bool(action) and all(type(part) in (int, float) for part in action)
    return type(action) is int


def _is_replaceable(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_JSON_BYTES:
        return False
    content = path.read_bytes()
    return not content or bool(SIGNATURE.search(content))


def _text(value: object, margin: str = "") -> str:
    """JSON with a line for each key, and each series of numbers on one line."""
    inner = margin + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_text(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _text(item, inner) for item in value) + f"\n{margin}]"
    return json.dumps(value)
