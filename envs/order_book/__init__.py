"""Trade in a limit order book, simulated or replayed. See docs/order-book.md."""

from .config import OrderBookConfig
from .events import BookDay, BookFeatures, Kind
from .fitting import fit_flow
from .flows import PoissonFlow, Trader
from .orders import Order
from .replay import BookReplay
from .task import OrderBook

__all__ = [
    "BookDay",
    "BookFeatures",
    "BookReplay",
    "Kind",
    "Order",
    "OrderBook",
    "OrderBookConfig",
    "PoissonFlow",
    "Trader",
    "fit_flow",
]
