"""Days of events of the tests' own making."""

import numpy as np
import pytest

from qdesk.envs.order_book import BookDay, Kind

SECOND = 10**9


def day_of(rows, **settings):
    """Rows of (seconds, kind, side, price, size), each with or without a last entry for `joined`."""
    seconds, kind, side, price, size, *joined = map(np.array, zip(*rows, strict=True))
    time = np.rint(seconds * SECOND).astype(int)
    return BookDay(
        time=time, kind=kind, side=side, price=price, size=size, joined=(*joined, None)[0], **settings
    )


def messages_of(seed, seconds, lot=100):
    """Orders with ids from a plain book, where a second brings on each side:

    1 market order; 1.5, 1 and 0.5 limit orders 1, 2 and 3 ticks from the opposite best price; and
    for each order 1 to 3 ticks from it, 0.2 cancels. Sizes are one or two half lots.
    """
    rng = np.random.default_rng(seed)
    rows = []
    resting = {1: [], -1: []}

    def add(time, side, price, size):
        resting[side].append([price, len(rows), size])
        resting[side].sort(key=lambda order: -side * order[0])
        rows.append((time, Kind.ADD, side, price, size, -1))

    def remove(time, kind, side, order, size):
        rows.append((time, kind, side, order[0], size, order[1]))
        order[2] -= size
        if not order[2]:
            resting[side].remove(order)

    for behind in range(40):
        add(0, 1, 1000 - behind, 3 * lot)
        add(0, -1, 1001 + behind, 3 * lot)
    most_orders = 60
    rates = np.array([1, 1.5, 1, 0.5, 0.2 * most_orders])
    time = 0
    while time < seconds:
        time += rng.exponential(1 / (2 * rates.sum()))
        what = np.searchsorted(rates.cumsum(), rng.random() * rates.sum())
        side = 1 if rng.random() < 0.5 else -1
        size = lot // 2 * int(rng.integers(1, 3))
        opposite = resting[-side][0][0]
        near = [order for order in resting[side] if abs(order[0] - opposite) <= 3]
        if what == 0:
            while size:
                traded = min(size, resting[side][0][2])
                remove(time, Kind.EXECUTE, side, resting[side][0], traded)
                size -= traded
        elif what <= 3:
            add(time, side, opposite - side * what, size)
        elif (picked := rng.integers(most_orders)) < len(near):
            remove(time, Kind.CANCEL, side, near[picked], near[picked][2])
    return rows


@pytest.fixture(scope="session")
def make_day():
    return day_of


@pytest.fixture(scope="session")
def messages():
    return messages_of(seed=0, seconds=600)
