"""Markets by name, as a config file gives them."""

from collections.abc import Mapping
from typing import Any

from ..core.config import unknown
from .protocol import Market, Replay
from .replayed.paths import Paths
from .simulated.brownian import ArithmeticBrownian, GeometricBrownian
from .simulated.garch import GARCH
from .simulated.heston import Heston
from .simulated.merton import Merton
from .simulated.regimes import Regimes
from .simulated.sabr import SABR
from .simulated.signal import Signal

MARKETS: dict[str, Any] = {
    "abm": ArithmeticBrownian,
    "gbm": GeometricBrownian,
    "heston": Heston,
    "sabr": SABR,
    "merton": Merton,
    "garch": GARCH,
    "regimes": Regimes,
    "signal": Signal,
    "paths": lambda prices=None, **settings: Paths(prices, **settings),
}


def as_market(given: Any) -> Market | Replay:
    """A market from its name, from `{"kind": name, **settings}`, or the market itself."""
    if isinstance(given, str):
        given = {"kind": given}
    if isinstance(given, Mapping):
        settings = dict(given)
        kind = settings.pop("kind", None)
        if not isinstance(kind, str) or kind not in MARKETS:
            raise ValueError(unknown("market kind", kind, list(MARKETS)))
        return MARKETS[kind](**settings)
    if isinstance(given, Replay) or (hasattr(given, "sample") and not hasattr(given, "__array__")):
        return given
    raise ValueError(
        f"a market needs a sample method, which {type(given).__name__} lacks; wrap prices in Paths"
    )
