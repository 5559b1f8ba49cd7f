"""What a hedger sees, and how a table cuts it."""

from collections.abc import Sequence

from ..core.bins import UNUSED, Bins
from . import rules
from .config import HedgingConfig
from .hedges import Hedge

_BINS = {
    "moneyness": UNUSED,
    "delta": Bins(count=8, low=0, high=1),
    "holding": UNUSED,
    "gap": Bins(count=21, low=-0.7, high=0.7, root=True),
    "relative_volatility": Bins(count=3, low=-0.9, high=0.6),
}
_HEDGE_BINS = {
    "holding": Bins(count=5, low=0.4, high=1),
    "target": Bins(count=5, low=0.4, high=1),
    "delta": UNUSED,
}
_EXOTIC_MONEYNESS = Bins(count=9, low=-2, high=2)
_COARSE_GAP_BINS = 15


def of_the_rules(hedges: Sequence[Hedge]) -> rules.Observation:
    """The name of each number that `rules.observe` gives."""
    options = [hedge.prefix for hedge in hedges[1:]]
    return rules.Observation(
        moneyness="moneyness",
        delta="delta",
        holding="holding",
        gap="gap",
        option_holding=(None, *(f"{name}holding" for name in options)),
        option_target=(None, *(f"{name}target" for name in options)),
    )


def features(config: HedgingConfig, hedges: Sequence[Hedge], *, marks_shown: bool) -> list[str]:
    """The task's own columns that are observed; the marking volatility is among them if `marks_shown`."""
    names = ["relative_volatility"] if marks_shown else []
    names.extend(f"alive{k}" for k, leg in enumerate(config.legs, 1) if leg.ends_early)
    names.extend(f"path{k}" for k, leg in enumerate(config.legs, 1) if leg.remembers)
    names.extend(f"{hedge.prefix}delta" for hedge in hedges[1:])
    return names


def bins(config: HedgingConfig, hedges: Sequence[Hedge], columns: Sequence[str]) -> dict[str, Bins]:
    """How a table cuts the observations, given all the `columns` that are observed as they are."""
    cuts = _BINS | {f"alive{k}": Bins.whole(2) for k, leg in enumerate(config.legs, 1) if leg.ends_early}
    for hedge in hedges[1:]:
        cuts |= {hedge.prefix + name: cut for name, cut in _HEDGE_BINS.items()}
    further = len(columns) + config.objective.terminal
    if further > 1 or len(hedges) > 1:  # the table has more to tell apart, and no more visits
        cuts["gap"] = cuts["gap"].model_copy(update={"count": _COARSE_GAP_BINS})
    if not all(leg.plain for leg in config.legs):  # their delta does not tell where the price is
        cuts["moneyness"] = _EXOTIC_MONEYNESS
    return cuts
