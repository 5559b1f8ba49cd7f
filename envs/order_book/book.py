"""One lane's order book, and matching by price and then time. Both sources of flow work through this.

The agent always sells here: a buyer's market is mirrored on its way in. Each side is a ladder of `places`,
one a tick, numbered away from the spread, so that the lowest occupied place is the best on either side.
A place on the ask side is also how prices are stated. Sizes are whole units: lots, or shares in a replay.

Most resting orders belong to the `crowd` and are only counted. Those whose turn matters are `orders`,
chained in order of arrival at their level, each knowing how much of the crowd stands ahead of it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core.accounting import Record
from ..core.compiled import formula

ASK = 0
BID = 1
NO_ORDER = 0
"""Orders are numbered from 1, so that a book of zeros is an empty one."""
UNKNOWN = 2**30
"""The queue at a price that the file does not show. No level holds more."""
REACH = 64
"""Ticks from the best price that the agent's market orders can reach."""
SECOND = 10**9
"""Times are whole nanoseconds."""


Records: TypeAlias = Any
"""An array of one `record_type`."""


def record_type(*fields: tuple[object, ...]) -> np.dtype[np.void]:
    """A structured type whose fields are attributes, in kernels and in Python.

    No field may be called `size`, which Python would take for the record's own attribute.
    """
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


LEVEL = record_type(
    ("crowd", np.int32),
    ("total", np.int32),  # the crowd and all orders
    ("own", np.int32),
    ("taken", np.int32),  # of the crowd, by the agent; a replay goes on showing it
    ("first", np.int32),  # order
)
ORDER = record_type(
    ("units", np.int32),
    ("ahead", np.int32),  # of the crowd
    ("joined", np.int32),  # the number of the first replayed event after it
    ("next", np.int32),
    ("is_own", np.bool_),
)
DESK = record_type(
    ("offset", int),  # of this lane's levels among all lanes'
    ("width", int),  # places a side
    ("best", int, (2,)),  # an empty side keeps its last
    ("depth", int, (2,)),
    ("orders", int),  # the number of the last
    ("visible", int),  # how many of the crowd's levels a side are known
    ("sign", int),  # 1 to sell and -1 to buy
    ("origin", int),  # the price of place 0 in ticks, times the sign
    # the agent's account, in units and in places times units
    ("left", int),
    ("resting", int),
    ("proceeds", int),
    ("passive", int),
    ("beyond", int),  # sold at the deadline past all the depth in the book
    ("arrival_bid", int),
    ("arrival_ask", int),
    ("quoted_bid", int),  # at the latest decision
    ("last_taken", int),  # the last bid that it sold to, or the arrival bid
    ("cost", float),
    # what others did: units bought less sold at market, and bid less offered at the best prices or inside
    ("bought", int),
    ("backed", int),
    ("trader_side", int),  # of a simulated strategic trader
    # a replay's place in its events
    ("cursor", int),
    ("stop", int),
    ("start_time", int),
    ("quoted", int, (2,)),
)


class Book(NamedTuple):
    levels: Records
    """`LEVEL` records. From `desk.offset` lie this lane's: the ask side's places, then the bid side's."""
    orders: Records
    desk: Record


@formula
def level_at(book: Book, side: int, place: int) -> Record:
    return book.levels[np.uint64(book.desk.offset + side * book.desk.width + place)]


@formula
def opposite(book: Book, place: int) -> int:
    """The place of the same price on the other side."""
    return book.desk.width - 1 - place


@formula
def best_bid(book: Book) -> int:
    """As a price, that is, a place on the ask side."""
    return opposite(book, book.desk.best[BID])


@formula
def seen_bid(book: Book) -> int:
    """The best bid within reach or, if the agent has taken all those, the quoted one.

    A replay's ladder goes further only because of later prices, so the agent must not see beyond.
    """
    desk = book.desk
    is_within_reach = desk.depth[BID] > 0 and best_bid(book) >= desk.quoted_bid - REACH
    return best_bid(book) if is_within_reach else desk.quoted_bid


@formula
def is_on_ladder(book: Book, place: int) -> bool:
    return 0 <= place < book.desk.width


@formula
def total_at(book: Book, side: int, place: int) -> int:
    return level_at(book, side, place).total if is_on_ladder(book, place) else 0


@formula
def _resize(book: Book, side: int, place: int, change: int) -> None:
    """Change a level's total, and keep the side's best place true."""
    desk = book.desk
    level_at(book, side, place).total += change
    if change > 0 and (place < desk.best[side] or desk.depth[side] == 0):
        desk.best[side] = place
    desk.depth[side] += change
    if change < 0 and desk.depth[side] > 0:
        while level_at(book, side, desk.best[side]).total == 0:
            desk.best[side] += 1


@formula
def change_crowd(book: Book, side: int, place: int, change: int) -> None:
    """Change the crowd at a level, whatever that does to the queue of its orders."""
    level_at(book, side, place).crowd += change
    _resize(book, side, place, change)


@formula
def join_crowd(book: Book, side: int, place: int, size: int) -> None:
    """Others post at the back of a level."""
    change_crowd(book, side, place, size)
    _note_backing(book, side, place, size)


@formula
def _note_backing(book: Book, side: int, place: int, size: int) -> None:
    if place == book.desk.best[side]:
        book.desk.backed += size if side == BID else -size


@formula
def limit_queues(book: Book, level: Record, most: int) -> None:
    """No order has more of the crowd ahead of it than `most`."""
    number = level.first
    while number != NO_ORDER:
        order = book.orders[number]
        order.ahead = min(order.ahead, most)
        number = order.next


@formula
def thin_crowd(book: Book, side: int, place: int, size: int, turn: int) -> int:
    """Remove up to `size` of a level's crowd, and say how much that was.

    They stood `turn` from the front of the crowd or, if too few stand that far back, at its end.
    """
    level = level_at(book, side, place)
    removed = min(size, level.crowd)
    front = min(turn, level.crowd - removed)
    change_crowd(book, side, place, -removed)
    number = level.first
    while number != NO_ORDER:
        order = book.orders[number]
        order.ahead = min(order.ahead, max(order.ahead - removed, front))
        number = order.next
    return removed


@formula
def post(book: Book, side: int, place: int, size: int, is_own: bool) -> Record:
    """Put an order at the back of a level. The crowd's cancels never remove it."""
    desk = book.desk
    level = level_at(book, side, place)
    desk.orders += 1
    order = book.orders[desk.orders]
    order.units = size
    order.ahead = level.crowd
    order.joined = desk.cursor
    order.is_own = is_own
    if level.first == NO_ORDER:
        level.first = desk.orders
    else:
        last = book.orders[level.first]
        while last.next != NO_ORDER:
            last = book.orders[last.next]
        last.next = desk.orders
    _resize(book, side, place, size)
    if is_own:
        level.own += size
        desk.resting += size
    else:
        _note_backing(book, side, place, size)
    return order


@formula
def reduce(book: Book, side: int, place: int, order: Record, size: int) -> None:
    """Take `size` off an order, which keeps its turn. Empty orders leave the chain from its front."""
    level = level_at(book, side, place)
    order.units -= size
    if order.is_own:
        level.own -= size
        book.desk.resting -= size
    _resize(book, side, place, -size)
    while level.first != NO_ORDER and book.orders[level.first].units == 0:
        level.first = book.orders[level.first].next


@formula
def fill(book: Book, side: int, place: int, order: Record, size: int) -> None:
    """A resting order trades `size`."""
    reduce(book, side, place, order, size)
    if order.is_own:
        desk = book.desk
        desk.left -= size
        desk.passive += size
        desk.proceeds += size * place


@formula
def match(book: Book, side: int, place: int, size: int) -> int:
    """Trade up to `size` against one level, oldest first, and say how much traded."""
    level = level_at(book, side, place)
    traded = min(size, level.total)
    from_orders = 0
    number = level.first
    while number != NO_ORDER:
        order = book.orders[number]
        filled = min(order.units, traded - from_orders - order.ahead)
        if filled > 0:
            fill(book, side, place, order, filled)
            from_orders += filled
        number = order.next
    thin_crowd(book, side, place, traded - from_orders, 0)
    return traded


@formula
def sweep(book: Book, side: int, size: int) -> None:
    """Someone else's market order, against the orders resting on `side`."""
    desk = book.desk
    wanted = size
    while wanted > 0 and desk.depth[side] > 0:
        wanted -= match(book, side, desk.best[side], wanted)
    desk.bought += size - wanted if side == ASK else wanted - size


@formula
def best_other_ask(book: Book) -> int:
    """The best price that anyone but the agent asks, or the ladder's width if nobody does."""
    desk = book.desk
    if desk.depth[ASK] == desk.resting:
        return desk.width
    place = desk.best[ASK]
    while level_at(book, ASK, place).total == level_at(book, ASK, place).own:
        place += 1
    return place
