"""Print the events a CPU second at which hftbacktest replays a file from scripts/order_book.py.

    python scripts/hftbacktest_replay.py EVENTS.npz

It takes one-second steps in a compiled loop, with one order resting, and makes no observation.
"""

import sys
import time
from typing import Any

import hftbacktest as hft  # pyright: ignore[reportMissingImports]
import numpy as np
from numba import njit

SECOND = 10**9
TICK = 0.01
REPEATS = 4  # the first also compiles


@njit
def replay(backtest: Any) -> None:
    backtest.elapse(SECOND)
    backtest.submit_sell_order(0, 1, backtest.depth(0).best_ask, 100.0, hft.GTX, hft.LIMIT, False)
    while backtest.elapse(SECOND) == 0:
        pass


def main() -> None:
    given = np.load(sys.argv[1])
    events: Any = np.zeros(len(given["time"]), hft.event_dtype)
    sides = np.where(given["side"] > 0, hft.BUY_EVENT, hft.SELL_EVENT)
    events["ev"] = sides | hft.DEPTH_EVENT | hft.EXCH_EVENT | hft.LOCAL_EVENT
    events["exch_ts"] = events["local_ts"] = given["time"]
    events["px"] = given["price"] * TICK
    events["qty"] = given["size"]

    timings = []
    for _ in range(REPEATS):
        asset = hft.BacktestAsset().data([events]).linear_asset(1.0).tick_size(TICK).lot_size(1.0)
        asset = asset.constant_order_latency(0, 0).risk_adverse_queue_model().no_partial_fill_exchange()
        asset = asset.trading_value_fee_model(0, 0).roi_lb(events["px"].min()).roi_ub(events["px"].max())
        backtest = hft.ROIVectorMarketDepthBacktest([asset])  # the faster of its two books
        began = time.process_time()
        replay(backtest)
        timings.append(time.process_time() - began)
        backtest.close()
    print(len(events) / min(timings))


if __name__ == "__main__":
    main()
