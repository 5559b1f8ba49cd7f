"""Ready-made run configs: one TOML file each, in this folder."""

import tomllib
from pathlib import Path

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"), key=lambda p: p.stem)}


def descriptions() -> dict[str, str]:
    return {name: tomllib.loads(path.read_text("utf-8"))["description"] for name, path in PRESETS.items()}
