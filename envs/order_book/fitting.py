"""The rates of a Poisson flow, fitted to recorded orders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.compiled import kernel
from ..core.tape import Array
from .book import ASK, BID, SECOND, Book, best_bid, opposite, total_at
from .events import EVENT, BookDay, Kind
from .flows import PoissonFlow
from .poisson import MAX_DEPTH, MAX_SIZE
from .replaying import TRADES, apply
from .survey import Ladder, day_ladder

_WARM_UP = 60  # seconds for the average book to become a typical one


class _Tally(NamedTuple):
    """Sums over both sides. A row is a distance from the opposite best price, from one tick on."""

    seconds: Array
    """One number: the time for which both sides were quoted, and not crossed."""
    market_shares: Array
    """In one row. Here and in the next two, a column is the order's size in lots, from 1."""
    limit_shares: Array
    cancel_shares: Array
    share_seconds: Array
    """The shares resting, summed over time."""
    shape_seconds: Array
    """The same by ticks from the side's own best price."""


def fit_flow(days: Sequence[BookDay], *, tick: float = 0.01, lot: int = 100, depth: int = 13) -> PoissonFlow:
    """A market that reacts, with the rates, sizes and average book of these days.

    Each rate is such that as many shares arrive, or are cancelled for each share resting, as on file.
    The two sides are pooled, and no reaction to imbalance is fitted.

    Args:
        days: with every order's arrival, cancel and execution.
        tick: currency a share.
        lot: the shares that one lot stands for. Every order is simulated as 1 to 100 whole lots.
        depth: how many ticks from the opposite best price have rates. It should be well above the spread.
    """
    if not 1 <= depth <= MAX_DEPTH or lot < 1:
        raise ValueError(f"depth must be from 1 to {MAX_DEPTH} and lot at least 1, not {depth} and {lot}")
    tally = _Tally(
        seconds=np.zeros(1),
        market_shares=np.zeros((1, MAX_SIZE)),
        limit_shares=np.zeros((depth, MAX_SIZE)),
        cancel_shares=np.zeros((depth, MAX_SIZE)),
        share_seconds=np.zeros(depth),
        shape_seconds=np.zeros(depth),
    )
    bid = 0
    for day in days:
        events = day.pack(np.zeros(len(day.time), EVENT))
        bid = _count(day_ladder(events), events, *day.hours, lot, tally)
    if not (tally.limit_shares.any() and tally.cancel_shares.any() and tally.market_shares.any()):
        raise ValueError(f"fitting needs executions, and orders and cancels within depth={depth} ticks")

    side_seconds = 2 * tally.seconds.item()
    market_sizes, market_orders = _as_orders(tally.market_shares, lot)
    limit_sizes, limit_orders = _as_orders(tally.limit_shares, lot)
    cancel_sizes, cancels = _as_orders(tally.cancel_shares, lot)
    lot_seconds = tally.share_seconds / lot
    cancel_rates = np.divide(cancels, lot_seconds, out=np.zeros(depth), where=lot_seconds > 0)
    start_book = np.ceil(tally.shape_seconds / lot / side_seconds).astype(int)
    return PoissonFlow(
        market_rate=market_orders.item() / side_seconds,
        limit_rates=tuple((limit_orders / side_seconds).tolist()),
        cancel_rates=tuple(cancel_rates.tolist()),
        market_sizes=market_sizes,
        limit_sizes=limit_sizes,
        cancel_sizes=cancel_sizes,
        cancels="random",
        start_book=tuple(start_book.tolist()),
        firm_start=False,
        warm_up=_WARM_UP,
        spot=bid * tick,
        tick=tick,
        lot=lot,
    )


def _as_orders(shares: Array, lot: int) -> tuple[tuple[float, ...], Array]:
    """The chance of each size in lots, and for each row how many such orders make up its shares."""
    sizes = np.arange(1, MAX_SIZE + 1)
    odds = np.trim_zeros(shares.sum(axis=0) / sizes, "b")
    chances = odds / odds.sum()
    mean_shares = lot * chances @ sizes[: len(chances)]
    return tuple(chances.tolist()), shares.sum(axis=1) / mean_shares


@kernel
def _count(ladder: Ladder, events: Array, opens: int, closes: int, lot: int, tally: _Tally) -> int:
    """Add a day to the tally, and give its last bid. Executions at one time on one side are one order."""
    levels, orders, desks = ladder
    desk = desks[0]
    book = Book(levels, orders, desk)
    depth = len(tally.share_seconds)
    now = opens
    executed = 0
    bid = 0
    for number, event in enumerate(events):
        is_quoted = desk.depth[ASK] > 0 and desk.depth[BID] > 0 and best_bid(book) < desk.best[ASK]
        seconds = max(min(event.time, closes) - now, 0) / SECOND
        now = max(now, event.time)
        if is_quoted and seconds > 0:
            bid = desk.origin + best_bid(book)
            tally.seconds[0] += seconds
            for side in (ASK, BID):
                nearest = opposite(book, desk.best[1 - side]) + 1
                for k in range(depth):
                    tally.share_seconds[k] += seconds * total_at(book, side, nearest + k)
                    tally.shape_seconds[k] += seconds * total_at(book, side, desk.best[side] + k)

        size = np.int64(event.units)
        if event.kind == Kind.EXECUTE:
            executed += size
            after = events[min(number + 1, len(events) - 1)]
            goes_on = after.kind == event.kind and after.time == event.time and after.side == event.side
            size = 0 if goes_on and number + 1 < len(events) else executed
            executed -= size
        if is_quoted and opens < event.time <= closes:
            price = event.price - desk.origin
            row = desk.best[ASK] - price - 1 if event.side > 0 else price - best_bid(book) - 1
            column = min(max((size + lot // 2) // lot, 1), MAX_SIZE) - 1
            if event.kind == Kind.EXECUTE:
                tally.market_shares[0, column] += size
            elif event.kind == Kind.ADD and 0 <= row < depth:
                tally.limit_shares[row, column] += size
            elif event.kind == Kind.CANCEL and 0 <= row < depth:
                tally.cancel_shares[row, column] += size
        apply(book, event, TRADES)
    return bid
