"""The tick and the lot, told from the events, and prices as whole ticks."""

from collections.abc import Sequence

import numpy as np

from .events import BID, FINEST, Events, Kind

_SAMPLE = 200_000  # events of a file that are enough to tell
_QUOTING = (Kind.ADD, Kind.LEVEL, Kind.QUOTE)
_TRADING = (Kind.EXECUTE, Kind.TRADE)
_NEAR = 0.2
"""Prices further than this share from the usual one may be placeholders, such as a bid of 0.0001."""
_ON_GRID = 0.99  # the share of quoted prices that the tick must fit
_LEAST_PRICES = 3  # two prices might be several ticks apart by chance
_ROUNDING = 0.01  # of a tick: what a price may be off by, having been saved as a short float
_MOST_TICKS = 2**31 - 1
_MOST_TICKS_TOLD = 10_000_000  # a price of more ticks than this is rounding noise, and not a grid
_ROUND_LOT = 100
_ROUND_SHARE = 0.2  # of sizes that are round lots, where markets have them; by chance it would be 0.01
_BLOCK = 1_000_000  # events converted at a time


def _sample(events: Events) -> Events:
    return Events(*(column[:: len(column) // _SAMPLE + 1] for column in events))


def _quoted_prices(events: Events) -> np.ndarray:
    """A sample of the prices quoted near the market."""
    sample = _sample(events)
    prices = sample.price[sample.are(*_QUOTING) & (sample.size > 0)]
    if not len(prices):
        return prices
    usual = np.quantile(prices, 0.5, method="lower")
    return prices[np.abs(prices - usual) <= _NEAR * abs(usual)]


def find_tick(files: Sequence[Events], given: float | None) -> int:
    """The tick in parts of `FINEST`: the `given` one, in currency, or the coarsest that fits the quotes."""
    prices = np.concatenate([_quoted_prices(events) for events in files])
    if given is not None:
        tick = round(given * FINEST)
        fits = _on_grid(prices, tick)
        if fits.sum() < _ON_GRID * len(prices):
            raise ValueError(f"tick={given:g} does not fit quoted prices such as {prices[~fits][0] / FINEST}")
        return tick

    distinct, counts = np.unique(prices, return_counts=True)
    if len(distinct) < _LEAST_PRICES:
        raise ValueError(f"{len(distinct)} quoted prices are too few to tell the tick; pass tick=")
    commonest = np.argsort(-counts, kind="stable")
    needed = np.searchsorted(np.cumsum(counts[commonest]), _ON_GRID * len(prices)) + 1
    tick = int(np.gcd.reduce(distinct[commonest[: max(needed, _LEAST_PRICES)]]))
    if np.abs(distinct).max() > _MOST_TICKS_TOLD * tick:
        raise ValueError(f"prices such as {distinct[commonest[0]] / FINEST} show no tick; pass tick=")
    return tick


def find_lot(files: Sequence[Events]) -> int:
    """What all sizes are multiples of; or else a round lot of 100 if those are common, or else 1."""
    samples = [_sample(events) for events in files]
    shown = np.concatenate([sample.size[sample.are(*_QUOTING)] for sample in samples])
    traded = np.concatenate([sample.size[sample.are(*_TRADING)] for sample in samples])
    sizes = np.concatenate([shown[shown > 0], traded])
    if np.mean(sizes % _ROUND_LOT == 0) >= _ROUND_SHARE:
        return int(np.lcm(np.gcd.reduce(sizes), _ROUND_LOT))
    return int(np.gcd.reduce(sizes))


def _on_grid(prices: np.ndarray, tick: int) -> np.ndarray:
    past = prices % tick
    return np.minimum(past, tick - past) <= _ROUNDING * tick


def in_ticks(events: Events, tick: int) -> tuple[Events, int]:
    """The events with prices in ticks, and how many orders and quotes were between two ticks.

    Those move to the tick further from the market. A trade between ticks met no queue: it is `OFF_EXCHANGE`.
    """
    ticks = np.empty(len(events.time), np.int32)
    kind = events.kind.copy()
    moved = 0
    for start in range(0, len(ticks), _BLOCK):
        rows = slice(start, start + _BLOCK)
        block = events.between(rows.start, rows.stop)
        fits = _on_grid(block.price, tick)
        outward = block.price // tick + (block.side != BID)
        whole = np.where(fits, (block.price + tick // 2) // tick, outward)
        ticks[rows] = np.clip(whole, -_MOST_TICKS, _MOST_TICKS)
        kind[rows][~fits & block.are(Kind.TRADE)] = Kind.OFF_EXCHANGE
        moved += int((~fits & block.are(*_QUOTING)).sum())
    return events._replace(kind=kind, price=ticks), moved
