"""Markets write tapes. Any market serves either task."""

from .client_orders import ClientOrders
from .overlays import Featured, Unobserved, VolumeCurve
from .protocol import (
    HasChain,
    HasMoments,
    HasVolatilitySlope,
    Market,
    Replay,
    draw,
    observed_columns,
    offered,
    underlying,
    units_of,
)
from .registry import MARKETS, as_market, register_market
from .replayed.drift import Drifting
from .replayed.history import Bootstrap, History, Mirrored
from .replayed.paths import Paths
from .replayed.pooled import Pooled
from .replayed.sessions import Sessions
from .simulated.brownian import ArithmeticBrownian, GeometricBrownian
from .simulated.calibration import calibrate
from .simulated.garch import GARCH
from .simulated.heston import Heston
from .simulated.merton import Merton
from .simulated.regimes import Regimes
from .simulated.rough_bergomi import RoughBergomi
from .simulated.sabr import SABR
from .simulated.signal import Signal

__all__ = [
    "GARCH",
    "MARKETS",
    "SABR",
    "ArithmeticBrownian",
    "Bootstrap",
    "ClientOrders",
    "Drifting",
    "Featured",
    "GeometricBrownian",
    "HasChain",
    "HasMoments",
    "HasVolatilitySlope",
    "Heston",
    "History",
    "Market",
    "Merton",
    "Mirrored",
    "Paths",
    "Pooled",
    "Regimes",
    "Replay",
    "RoughBergomi",
    "Sessions",
    "Signal",
    "Unobserved",
    "VolumeCurve",
    "as_market",
    "calibrate",
    "draw",
    "observed_columns",
    "offered",
    "register_market",
    "underlying",
    "units_of",
]
