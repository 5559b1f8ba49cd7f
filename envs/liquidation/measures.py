"""What a finished order cost, in the units that a desk quotes."""

from ..core.tape import Array
from .config import Benchmark
from .order import Order

BASIS_POINTS = 1e4


def shortfalls(order: Order, benchmark: Benchmark, cost: Array, *, with_close: bool) -> dict[str, Array]:
    """A `cost` against the `benchmark`, restated against the others. Each is `(episodes,)`."""
    prices = {
        "arrival": order.price_at(order.first),
        "vwap": order.vwap,
        "close": order.price_at(order.end),
    }
    (shares,) = order.shares
    (side,) = order.side
    against = {name: cost + side * shares * (price - prices[benchmark]) for name, price in prices.items()}
    in_bps = {name: BASIS_POINTS * against[name] / (shares * price) for name, price in prices.items()}
    found = {
        "shortfall_bps": in_bps["arrival"],
        "vwap_shortfall": against["vwap"],
        "vwap_shortfall_bps": in_bps["vwap"],
    }
    if with_close:
        found["close_shortfall_bps"] = in_bps["close"]
    return found
