"""Indicators that describe an order book, each from the events up to its own time and no later."""

import numpy as np
import pandas as pd

from .events import SECOND, Events
from .rebuild import rebuild

_DIRECTED = ["imbalance", "flow", "move"]  # their sign says up or down

_MEMORY = 120  # rows: the half-life of the usual levels, which at a row every 5 s is ten minutes


def book_indicators(events: Events, times: np.ndarray, window: float = 5.0) -> pd.DataFrame:
    """The book as a seller sees it, indexed by `times`. A row is NaN where a side is empty.

    | Column | Is |
    |---|---|
    | `imbalance` | (bid size - ask size) / their sum, at the best prices |
    | `spread` | the logarithm of the spread in ticks, of at least one |
    | `own_depth` | the logarithm of the size at the best ask, where a seller queues, over the usual size |
    | `far_depth` | the same at the best bid, where a seller crosses |
    | `flow` | (bought - sold) / (traded + its usual level), over the window |
    | `move` | the mid's move / (its size + its usual size), over the window |

    A usual level is a mean over the rows so far that weighs the latest most.

    Args:
        events: one day's, with prices in ticks.
        times: ascending and evenly spaced, in nanoseconds.
        window: seconds behind `flow` and `move`.
    """
    earlier = times - round(window * SECOND)
    needed, places = np.unique(np.concatenate([earlier, times]), return_inverse=True)
    then, now = places.reshape(2, -1)
    book = rebuild(events, needed)
    bid, ask = book.levels.price[:, :, 0].T
    bid_size, ask_size = book.levels.size[:, :, 0].T
    two_sided = (bid_size > 0) & (ask_size > 0)
    mid = np.where(two_sided, (bid + ask) / 2, np.nan)
    bids = np.where(two_sided, bid_size, np.nan)[now]
    asks = np.where(two_sided, ask_size, np.nan)[now]
    usual_depth = _usual(np.log(bids * asks) / 2)
    bought = book.bought[now] - book.bought[then]
    sold = book.sold[now] - book.sold[then]
    move = np.nan_to_num(mid[now] - mid[then])
    columns = {
        "imbalance": (bids - asks) / (bids + asks),
        "spread": np.log(np.maximum(ask - bid, 1))[now],
        "own_depth": np.log(asks) - usual_depth,
        "far_depth": np.log(bids) - usual_depth,
        "flow": _bounded(bought - sold, bought + sold),
        "move": _bounded(move, np.abs(move)),
    }
    table = pd.DataFrame(columns, times)
    table.loc[~two_sided[now]] = np.nan
    return table


def mirrored(indicators: pd.DataFrame) -> pd.DataFrame:
    """The book as a buyer sees it: what a seller would see if prices ran the other way."""
    seen = indicators.assign(own_depth=indicators["far_depth"], far_depth=indicators["own_depth"])
    seen[_DIRECTED] = -indicators[_DIRECTED]
    return seen


def _usual(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).ewm(halflife=_MEMORY).mean().to_numpy()


def _bounded(signed: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`signed` between -1 and 1, so that a rare burst does not take a regime for itself."""
    scale = size + _usual(size)
    return signed / np.where(scale > 0, scale, 1)
