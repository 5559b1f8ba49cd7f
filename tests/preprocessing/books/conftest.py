"""An invented market, kept by a plain book of orders, and saved in each vendor's layout."""

import random
from dataclasses import dataclass

import pandas as pd
import pytest

MIDNIGHT = pd.Timestamp("2024-03-05").value
MBO_HEADER = "ts_recv,ts_event,rtype,instrument_id,action,side,price,size,order_id,flags,symbol"


@dataclass
class Message:
    millisecond: int
    type: int  # LOBSTER's
    order: int
    size: int
    cents: int
    side: int
    bids: list  # (cents, size) after it, best first
    asks: list

    @property
    def time(self):
        return MIDNIGHT + self.millisecond * 1_000_000

    @property
    def stamp(self):
        return pd.Timestamp(self.time).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def levels(orders, side):
    sizes = {}
    for own_side, cents, size in orders.values():
        if own_side == side:
            sizes[cents] = sizes.get(cents, 0) + size
    return sorted(sizes.items(), reverse=side == 1)


def invent(count, seed):
    rng = random.Random(seed)
    orders = {}
    messages = []
    millisecond = 36_000_000
    for number in range(1, count + 1):
        millisecond += rng.randint(1, 900)
        side = rng.choice([1, -1])
        own = [order for order, resting in orders.items() if resting[0] == side]
        type_ = 1 if len(own) < 3 else rng.choice([1, 1, 1, 2, 3, 4, 4])
        if type_ == 1:
            opposite = levels(orders, -side)
            cents = (opposite[0][0] if opposite else 2000) - side * rng.randint(1, 5)
            order, size = number, 100 * rng.randint(1, 5)
            orders[order] = (side, cents, size)
        else:
            order = max(own, key=lambda each: side * orders[each][1]) if type_ == 4 else rng.choice(own)
            _, cents, left = orders[order]
            size = left if type_ == 3 else 100
            orders[order] = (side, cents, left - size)
            if size == left:
                del orders[order]
        messages.append(
            Message(millisecond, type_, order, size, cents, side, levels(orders, 1), levels(orders, -1))
        )
    return messages


def padded(side, depth):
    return (side + [(0, 0)] * depth)[:depth]


def lobster(messages):
    rows = [f"{m.millisecond / 1000},{m.type},{m.order},{m.size},{m.cents * 100},{m.side}" for m in messages]
    return {"XYZ_2024-03-05_message.csv": rows}


def lobster_with_book(messages, depth=2):
    """As LOBSTER's own, it holds only the messages that change the levels shown."""
    views = [(padded(m.bids, depth), padded(m.asks, depth)) for m in messages]
    kept = [k for k, view in enumerate(views) if k == 0 or view != views[k - 1]]
    book = []
    for bids, asks in (views[k] for k in kept):
        cells = [
            f"{ask * 100 or 9999999999},{ask_size},{bid * 100 or -9999999999},{bid_size}"
            for (bid, bid_size), (ask, ask_size) in zip(bids, asks, strict=True)
        ]
        book.append(",".join(cells))
    [rows] = lobster([messages[k] for k in kept]).values()
    return {f"XYZ_2024-03-05_message_{depth}.csv": rows, f"XYZ_2024-03-05_orderbook_{depth}.csv": book}


def mbo(messages):
    rows = [MBO_HEADER]
    for m in messages:
        for action in {1: "A", 2: "C", 3: "C", 4: "TFC"}[m.type]:
            side = "B" if (m.side == 1) != (action == "T") else "A"
            rows.append(
                f"{m.stamp},{m.stamp},160,7,{action},{side},{m.cents / 100},{m.size},{m.order},128,XYZ"
            )
    return {"xyz.mbo.csv": rows}


def mbp(messages, depth=3):
    fields = ("bid_px", "bid_sz", "ask_px", "ask_sz")
    names = [f"{field}_{level:02}" for level in range(depth) for field in fields]
    rows = [",".join(["ts_recv,action,side,price,size", *names])]
    for m in messages:
        pairs = zip(padded(m.bids, depth), padded(m.asks, depth), strict=True)
        cells = [f"{cents / 100 or ''},{size}" for pair in pairs for cents, size in pair]
        start = f"T,{'A' if m.side == 1 else 'B'}" if m.type == 4 else "A,N"
        rows.append(",".join([m.stamp, start, str(m.cents / 100), str(m.size), *cells]))
    return {"xyz.mbp-10.csv": rows}


def lean(messages):
    quotes = []
    for m in messages:
        quotes += [f"{m.millisecond},{cents * 100},{size},0,0,Q,1,0" for cents, size in m.bids[:1]]
        quotes += [f"{m.millisecond},0,0,{cents * 100},{size},Q,1,0" for cents, size in m.asks[:1]]
    trades = [f"{m.millisecond},{m.cents * 100},{m.size},Q,1,0" for m in messages if m.type == 4]
    return {"20240305_quote.csv": quotes, "20240305_trade.csv": trades}


def named(messages):
    quotes = ["Time,Bid Price,Bid Size,Ask Price,Ask Size"]
    for m in messages:
        cells = [f"{cents / 100},{size}" for cents, size in padded(m.bids, 1) + padded(m.asks, 1)]
        quotes.append(",".join([m.stamp[:-4], *cells]))
    trades = [f"{m.stamp[:-4]},{m.cents / 100},{m.size}" for m in messages if m.type == 4]
    return {"quotes.csv": quotes, "trades.csv": ["timestamp,price,qty", *trades]}


LAYOUTS = {each.__name__: each for each in (lobster, lobster_with_book, mbo, mbp, lean, named)}


@pytest.fixture(scope="session")
def messages():
    return invent(600, seed=0)


@pytest.fixture(scope="session")
def saved(messages):
    """The invented market's lines, by layout and by file name."""
    return {name: layout(messages) for name, layout in LAYOUTS.items()}


@pytest.fixture(params=list(LAYOUTS))
def layout(request):
    return request.param


@pytest.fixture
def write(tmp_path_factory):
    """Writes files' lines into a new folder, and returns it."""

    def write(files, ending="\n"):
        folder = tmp_path_factory.mktemp("book")
        for name, lines in files.items():
            (folder / name).write_bytes("".join(line + ending for line in lines).encode())
        return folder

    return write
