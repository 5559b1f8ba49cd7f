"""The format name and version around everything that qdesk saves."""

from pathlib import Path
from typing import Any


def check_format(path: str | Path, content: Any, name: str, version: int) -> None:
    """Refuse a document that is not of the named format, or that a newer qdesk wrote."""
    if (
        not isinstance(content, dict)
        or content.get("format") != name
        or type(content.get("version")) is not int
    ):
        raise ValueError(f"{path} is damaged, or is not a {name} file")
    if content["version"] > version:
        raise ValueError(
            f"{path} has format version {content['version']}, newer than {version}; upgrade qdesk"
        )
