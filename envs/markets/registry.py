"""Markets by name, as a config file gives them."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar, runtime_checkable

from ...storage.config import unknown
from .protocol import Market, Replay
from .replayed.paths import Paths
from .simulated.brownian import ArithmeticBrownian, GeometricBrownian
from .simulated.garch import GARCH
from .simulated.heston import Heston
from .simulated.merton import Merton
from .simulated.regimes import Regimes
from .simulated.rough_bergomi import RoughBergomi
from .simulated.sabr import SABR
from .simulated.signal import Signal


@runtime_checkable
class _ArrayLike(Protocol):
    """A DataFrame of prices has a `sample` method too, and must not pass for a market."""

    def __array__(self) -> object: ...


Maker = TypeVar("Maker", bound=Callable[..., Market | Replay])

MARKETS: dict[str, Callable[..., Market | Replay]] = {
    "abm": ArithmeticBrownian,
    "gbm": GeometricBrownian,
    "heston": Heston,
    "sabr": SABR,
    "rough-bergomi": RoughBergomi,
    "merton": Merton,
    "garch": GARCH,
    "regimes": Regimes,
    "signal": Signal,
    "paths": lambda prices=None, **settings: Paths(prices, **settings),
}


def register_market(kind: str) -> Callable[[Maker], Maker]:
    """A class decorator, after which `market=kind` or `market={"kind": kind, **settings}` builds it."""

    def register(maker: Maker) -> Maker:
        MARKETS[kind] = maker
        return maker

    return register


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
    if isinstance(given, Replay | Market) and not isinstance(given, _ArrayLike):
        return given
    raise ValueError(
        f"a market needs a sample method, which {type(given).__name__} lacks; wrap prices in Paths"
    )
