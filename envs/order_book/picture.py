"""A picture of a book, with the agent's lots where they stand in each queue."""

from collections.abc import Iterator

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..core.tape import Array
from .book import ASK, BID, NO_ORDER, Book, best_bid, level_at, opposite, total_at

_TICKS_SHOWN = 10  # behind the best price


def picture(book: Book, tick: float, lot: int) -> Array:
    """Lots at each price, the front of each queue at the bottom, as RGB bytes of shape `(480, 640, 3)`."""
    desk = book.desk
    figure = Figure(figsize=(6.4, 4.8), dpi=100, layout="constrained")
    canvas = FigureCanvasAgg(figure)
    axes = figure.subplots()
    places = np.arange(best_bid(book) - _TICKS_SHOWN, desk.best[ASK] + _TICKS_SHOWN + 1)
    prices = desk.sign * (desk.origin + places) * tick
    near = np.array([total_at(book, ASK, place) for place in places]) / lot
    far = np.array([total_at(book, BID, opposite(book, place)) for place in places]) / lot
    selling = desk.sign > 0
    width = 0.8 * tick
    axes.bar(prices, far if selling else near, width, color="seagreen", label="bids")
    axes.bar(prices, near if selling else far, width, color="firebrick", label="asks")
    label = "the agent's"
    for place, price, lots in zip(places, prices, near, strict=True):
        for ahead, size in _own_orders(book, place) if lots else ():
            axes.bar(price, size / lot, width, bottom=ahead / lot, color="gold", label=label)
            label = None
    title = f"{desk.left / lot:g} lots to {'sell' if selling else 'buy'}; cost so far {desk.cost:.2f}"
    axes.set(title=title, xlabel="price", ylabel="lots")
    axes.ticklabel_format(useOffset=False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def _own_orders(book: Book, place: int) -> Iterator[tuple[int, int]]:
    """What is shown ahead of each of the agent's orders at a price, and its size."""
    level = level_at(book, ASK, place)
    in_orders = 0
    number = level.first
    while number != NO_ORDER:
        order = book.orders[number]
        if order.is_own and order.units:
            yield in_orders + min(order.ahead, level.crowd), order.units
        in_orders += order.units
        number = order.next
