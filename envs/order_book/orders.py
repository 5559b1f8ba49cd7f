"""The agent's orders: what an action asks for, and how that is carried out in the book."""

from typing import NamedTuple

from ..core.compiled import formula
from ..core.named import with_item
from ..core.rules import Number
from .book import (
    ASK,
    BID,
    NO_ORDER,
    REACH,
    UNKNOWN,
    Book,
    best_bid,
    best_other_ask,
    is_on_ladder,
    level_at,
    match,
    post,
    reduce,
    seen_bid,
)


class Order(NamedTuple):
    """Where the lots still to trade should go. Whatever it does not place is held back.

    An action states shares of those lots, and `Batch.trade` states lots. The words are a seller's.
    Lots that already rest at a price keep their turn, and a reduction cancels the newest.
    """

    market: Number = 0.0
    limit_1: Number = 0.0
    """One tick above the best bid."""
    limit_2: Number = 0.0
    limit_3: Number = 0.0
    touch: Number = 0.0
    """At the best ask."""
    leave: Number = 0.0
    """Above 0, resting orders are left alone, and the limit orders are added to them."""


LIMIT_PRICES = 4
Sizes = tuple[int, ...]
"""One whole number for each limit price of an `Order`."""

ONE_LOT = {
    "hold": Order(leave=1),
    "post": Order(touch=1),
    "cross": Order(market=1),
    "cancel": Order(),
}
"""The discrete actions for a single lot."""

SPLITS = (
    *ONE_LOT.values(),
    Order(limit_1=1),
    Order(limit_2=1),
    Order(limit_3=1),
    Order(limit_1=0.1, limit_2=0.1),
    Order(limit_1=0.25),
    Order(limit_1=0.5),
    Order(limit_1=0.25, limit_2=0.25),
    Order(limit_1=0.5, limit_2=0.5),
    Order(limit_1=0.25, limit_2=0.75),
    Order(limit_2=0.25, limit_3=0.25),
    Order(limit_2=0.5, limit_3=0.5),
    Order(limit_1=0.15, limit_2=0.15, limit_3=0.15),
    Order(limit_1=1 / 3, limit_2=1 / 3, limit_3=1 / 3),
    Order(limit_1=0.1, leave=1),
    Order(market=0.1, leave=1),
    Order(market=0.1, limit_1=0.15),
    Order(market=0.25, limit_1=0.25),
    Order(market=0.25, limit_1=0.75),
    Order(market=0.5, limit_1=0.5),
)
"""The discrete actions for more lots."""

_ALL = 1 - 1e-9  # a share that stands for everything, odd shares included


class Instruction(NamedTuple):
    """An order in whole units, at the prices that the agent saw when it decided."""

    market: int
    sizes: Sizes
    places: Sizes
    leave: bool


@formula
def instruction_for(book: Book, shares: Order, lot: int) -> Instruction:
    """Split what is left into whole lots of `lot` units, in proportion to `shares`."""
    left = book.desk.left
    total = shares.market + shares.limit_1 + shares.limit_2 + shares.limit_3 + shares.touch
    per_share = 1 / max(total, 1.0)
    bid = seen_bid(book)
    touch = book.desk.best[ASK] if book.desk.depth[ASK] else bid + 1
    running = shares.market * per_share
    market = _whole_lots(running, left, lot)
    placed = market
    sizes = (0, 0, 0, 0)
    for k, share in enumerate((shares.limit_1, shares.limit_2, shares.limit_3, shares.touch)):
        running += share * per_share
        size = _whole_lots(running, left, lot) - placed
        sizes = with_item(sizes, k, size)
        placed += size
    return Instruction(market, sizes, (bid + 1, bid + 2, bid + 3, touch), shares.leave > 0)


@formula
def _whole_lots(share: float, left: int, lot: int) -> int:
    if share >= _ALL:
        return left
    return min(int(share * left / lot + 0.5) * lot, left)


@formula
def _wanted_at(instruction: Instruction, place: int) -> int:
    wanted = 0
    for k in range(LIMIT_PRICES):
        if instruction.places[k] == place:
            wanted += instruction.sizes[k]
    return wanted


@formula
def carry_out(book: Book, instruction: Instruction) -> None:
    """Cancel, then trade at market, then post. A limit order that meets a bid on arrival takes it."""
    desk = book.desk
    market = min(instruction.market, desk.left)
    _cancel(book, instruction, desk.left - market)
    _sell(book, market, desk.quoted_bid - REACH)
    for k in range(LIMIT_PRICES):
        place = instruction.places[k]
        if instruction.sizes[k] == 0 or not is_on_ladder(book, place):
            continue
        size = instruction.sizes[k]
        if not instruction.leave:
            size = _wanted_at(instruction, place) - level_at(book, ASK, place).own
        size = min(size, desk.left - desk.resting)
        if size > 0:
            _offer(book, place, size)


@formula
def _offer(book: Book, place: int, size: int) -> None:
    rest = size - _sell(book, size, place)
    if rest > 0:
        is_hidden = _is_out_of_view(book, place)
        order = post(book, ASK, place, rest, True)
        if is_hidden:
            order.ahead = UNKNOWN


@formula
def _is_out_of_view(book: Book, place: int) -> bool:
    """Whether a price lies behind all the levels that a file shows."""
    better = 0
    for other in range(book.desk.best[ASK], place):
        better += level_at(book, ASK, other).crowd > 0
    return better >= book.desk.visible and level_at(book, ASK, place).crowd == 0


@formula
def _cancel(book: Book, instruction: Instruction, most: int) -> None:
    """Cancel what the instruction does not keep, and then the worst priced of any beyond `most` in all."""
    unseen = book.desk.resting
    place = book.desk.best[ASK]
    room = most
    while unseen > 0:
        own = level_at(book, ASK, place).own
        if own > 0:
            kept = own if instruction.leave else min(own, _wanted_at(instruction, place))
            kept = min(kept, room)
            _keep_oldest(book, place, kept)
            room -= kept
            unseen -= own
        place += 1


@formula
def _keep_oldest(book: Book, place: int, size: int) -> None:
    room = size
    number = level_at(book, ASK, place).first
    while number != NO_ORDER:
        order = book.orders[number]
        if order.is_own:
            kept = min(order.units, room)
            reduce(book, ASK, place, order, order.units - kept)
            room -= kept
        number = order.next


@formula
def _sell(book: Book, size: int, lowest: int) -> int:
    """Take bids at `lowest` or above, and say how much was sold. A crossed bid pays only the ask."""
    desk = book.desk
    sold = 0
    while sold < size and desk.depth[BID] > 0 and best_bid(book) >= lowest:
        price = min(best_bid(book), max(best_other_ask(book), lowest))
        place = desk.best[BID]
        traded = match(book, BID, place, size - sold)
        level_at(book, BID, place).taken += traded
        desk.proceeds += traded * price
        desk.last_taken = price
        sold += traded
    desk.left -= sold
    return sold


@formula
def close_out(book: Book) -> None:
    """Cancel everything and sell the rest. What the book cannot take goes a spread below its last bid."""
    desk = book.desk
    _cancel(book, Instruction(0, (0, 0, 0, 0), (0, 0, 0, 0), False), 0)
    spread = max(desk.best[ASK] - desk.quoted_bid, 1)
    _sell(book, desk.left, desk.quoted_bid - REACH)
    desk.proceeds += desk.left * (min(desk.last_taken, desk.quoted_bid) - spread)
    desk.beyond = desk.left
    desk.left = 0
