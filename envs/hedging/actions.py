"""What the discrete actions stand for, under each `action_scheme`."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.tape import Array
from .hedges import Hedge

LEVELS = {
    "gap": (0, 0.12, 0.25, 0.4, 0.6, 0.92, 1),
    "offset": (-0.2, -0.14, -0.1, -0.06, -0.03, 0, 0.03, 0.06, 0.1, 0.14, 0.2),
    "grid": tuple(np.linspace(0, 1, 21)),
}
"""Default discrete actions: the share of the gap to delta to close; or, as a share of the range between
the position limits, an offset from delta or a height above the lower limit."""
_LEVEL_WORDS = {
    "gap": "close {:g}% of the gap",
    "offset": "neutral {:+g}% of the range",
    "grid": "hold {:g}% of the range",
}


def nearest_to_neutral(
    scheme: str, levels: Array, hedges: Sequence[Hedge], seen: Mapping[str, Array]
) -> Array:
    """The action that comes nearest to each instrument's reference position, given observations by name."""
    shares, *options = hedges
    references = [seen["delta"]]
    for option in options:
        held = option.low + seen[f"{option.prefix}holding"] * (option.high - option.low)
        references[0] = references[0] - held * seen[f"{option.prefix}delta"] / (shares.high - shares.low)
        references.append(seen[f"{option.prefix}target"])
    action = np.zeros(len(seen["delta"]), int)
    for k, reference in enumerate(references):
        wanted = {"gap": 1.0, "offset": 0.0, "grid": reference[:, None]}[scheme]
        action += np.abs(levels - wanted).argmin(axis=-1) * len(levels) ** k
    return action


def label(scheme: str, levels: Array, hedges: Sequence[Hedge], action: int) -> str:
    """An action in the desk's words."""
    parts = []
    for hedge in hedges:
        action, choice = divmod(action, len(levels))
        words = _LEVEL_WORDS[scheme].format(round(100 * levels[choice], 2))
        parts.append(hedge.prefix.replace("_", ": ") + words)
    return "; ".join(parts)
