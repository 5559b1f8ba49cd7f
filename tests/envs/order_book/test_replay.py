"""Replays against a plain slow book, and against days small enough to work out by hand."""

import numpy as np
import pytest

from qdesk.envs import OrderBook
from qdesk.envs.core.batch import Batch
from qdesk.envs.order_book import BookDay, BookFeatures, BookReplay, Kind, Order
from qdesk.envs.testing import check_task

SECOND = 10**9
BID, ASK = 1, -1
MINE = "mine"
POST, HOLD, CROSS = Order(touch=9), Order(leave=1), Order(market=9)


def started(task, rows=(0,)):
    tape = task.market.take(task.clock, np.array(rows))
    return Batch(task, task.pack(task.prepare(tape)))


def send(batch, *orders):
    for order in orders:
        batch.trade(np.array(order, dtype=float)[:, None])
    return batch


class PlainReplay:
    """A seller among recorded orders. Each queue is a list of [id, shares], oldest first."""

    def __init__(self, rows, sign, shares):
        self.waiting = [
            (k, t, kind, s * sign, p * sign, n, j) for k, (t, kind, s, p, n, j) in enumerate(rows)
        ]
        self.queues = {BID: {}, ASK: {}}
        self.taken = {}
        self.left = shares
        self.cash = 0

    def shown(self, side, price):
        return sum(size for _, size in self.queues[side].get(price, []))

    def bids(self):
        sizes = {price: self.shown(BID, price) - self.taken.get(price, 0) for price in self.queues[BID]}
        return sorted((item for item in sizes.items() if item[1]), reverse=True)

    def ask(self):
        return min(price for price in self.queues[ASK] if self.shown(ASK, price))

    def mine(self):
        queues = sorted(self.queues[ASK].items())
        return [(price, order) for price, queue in queues for order in queue if order[0] == MINE and order[1]]

    def sold(self, price, size):
        self.left -= size
        self.cash += price * size

    def take(self, size, lowest, paid=None):
        before = self.left
        for price, available in self.bids():
            traded = min(available, size - (before - self.left)) if price >= lowest else 0
            self.taken[price] = self.taken.get(price, 0) + traded
            self.sold(paid or price, traded)
        return before - self.left

    def run(self, until):
        while self.waiting and round(self.waiting[0][1] * SECOND) <= round(until * SECOND):
            number, _, kind, side, price, size, joined = self.waiting.pop(0)
            queue = self.queues[side].setdefault(price, [])
            if kind == Kind.ADD:
                queue.append([number, size])
            else:
                turn = [order[0] for order in queue].index(joined)
                queue[turn][1] -= size
                for at, order in self.mine() if kind == Kind.EXECUTE and side == ASK else []:
                    if at < price or any(order is other for other in queue[:turn]):
                        traded = min(size, order[1])
                        order[1] -= traded
                        size -= traded
                        self.sold(at, traded)
            if side == BID:
                self.taken[price] = min(self.taken.get(price, 0), self.shown(BID, price))
            for at, order in self.mine():
                order[1] -= self.take(order[1], at, paid=at)

    def act(self, market, price, size):
        """Keep the oldest `size` at `price`, cancel all else, sell `market`, and top up."""
        market = min(market, self.left)
        room = min(size, self.left - market)
        for at, order in self.mine():
            order[1] = min(order[1], room) if at == price else 0
            room -= order[1]
        self.take(market, -np.inf)
        self.queues[ASK].setdefault(price, []).append([MINE, room - self.take(room, price)])


@pytest.mark.parametrize("latency", [0, 0.7])
def test_the_engine_agrees_with_a_plain_book(make_day, messages, latency):
    rows = messages[:1500]
    market = BookReplay([make_day(rows)], seconds=16, steps=8, every=10)
    task = OrderBook(market=market, lots=8, latency=latency)
    rng = np.random.default_rng(0)
    passive = 0
    for row in range(market.rows):
        batch = started(task, [row])
        plain = PlainReplay(rows, 1 - 2 * (row % 2), 800)
        start = market.start[row] / SECOND
        plain.run(start)
        arrival = 800 * (plain.bids()[0][0] + plain.ask()) / 2
        for t in range(8):
            if plain.left < 300:  # so that no order is cut down to what is left
                send(batch, HOLD)
            else:
                at_market, slot, lots = int(rng.random() < 0.2), rng.integers(4), rng.integers(1, 3)
                price = plain.ask() if slot == 3 else plain.bids()[0][0] + 1 + slot
                send(batch, Order(at_market, *np.eye(4)[slot] * lots))
                plain.run(start + 2 * t + latency)
                plain.act(100 * at_market, price, 100 * lots)
            plain.run(start + 2 * t + 2)
            if t == 7:
                plain.act(plain.left, 0, 0)
            assert batch.held[0, 0] == plain.left / 100
            marked = plain.cash + plain.left * plain.bids()[0][0]
            assert batch.cost[0] == pytest.approx((arrival - marked) * 0.01)
        passive += batch.state.outcome.passive[0]
    assert passive > market.rows


def test_later_events_change_no_earlier_observation(make_day, messages):
    """After 30 s, one day has the market jump by 500 ticks."""
    early = [row for row in messages if row[0] <= 30]
    jump = [(30.5, Kind.ADD, ASK, 1500, 100, -1)]
    jump += [(30.5, Kind.LEVEL, ASK, price, 0, -1) for price in range(950, 1050)]
    actions = np.random.default_rng(0).integers(3, 19, size=6)
    seen = []
    for rows in (messages, [*early, *jump, (60, Kind.ADD, BID, 1499, 100, -1)]):
        batch = started(OrderBook(market=BookReplay([make_day(rows)]), lots=30), [0, 1])
        steps = [batch.obs]
        for action in [*actions, 0]:
            batch.step([action, action])
            steps.append(np.vstack([batch.obs, batch.reward]))
        seen.append(steps)
    for one, other in zip(seen[0][:-1], seen[1][:-1], strict=True):
        np.testing.assert_array_equal(one, other)
    assert not np.array_equal(seen[0][-1], seen[1][-1])


def test_a_later_fall_does_not_reveal_deep_bids(make_day):
    """The agent takes every bid within reach. A bid 200 ticks down matters only if prices later go there."""
    rows = [(0, Kind.LEVEL, BID, 1000, 200), (0, Kind.LEVEL, BID, 800, 900), (0, Kind.LEVEL, ASK, 1001, 200)]
    rows.append((0.5, Kind.LEVEL, BID, 1000, 100))
    seen = []
    for later in ([], [(3.5, Kind.LEVEL, BID, 1000, 0)]):
        day = make_day([*rows, *later], closes=4 * SECOND)
        batch = started(OrderBook(market=BookReplay([day], seconds=4, steps=4, side="sell"), lots=2))
        send(batch, HOLD, CROSS, CROSS)
        seen.append([*batch.obs[:, 0], batch.cost[0]])
    assert seen[0] == seen[1]


def test_a_replay_with_features_conforms(make_day, messages):
    noise = np.random.default_rng(0).normal(size=(700, 1))
    features = BookFeatures(("pc1",), np.arange(700) * SECOND, noise, -noise)
    market = BookReplay([make_day(messages, features=features)])
    check_task(OrderBook(market=market, lots=3))
    batch = started(OrderBook(market=market), [2, 3])
    np.testing.assert_allclose(batch.obs[-1], [noise[5, 0], -noise[5, 0]], rtol=1e-6)
    assert "pc1" not in OrderBook(market=market.with_features(None)).observation_names


@pytest.fixture
def on_quotes(make_day):
    """A seller's batch of four one-second steps, with 500 shares quoted at 100 and at 101."""

    def start(*rows, **settings):
        opening = [(0, Kind.QUOTE, BID, 100, 500), (0, Kind.QUOTE, ASK, 101, 500)]
        day = make_day([*opening, *rows], closes=4 * SECOND)
        return started(OrderBook(market=BookReplay([day], seconds=4, steps=4, side="sell"), **settings))

    return start


@pytest.mark.parametrize(
    ("rule", "left"),
    [("touch", [0, 0, 0]), (None, [1, 0.6, 0]), ("volume", [1, 1, 0]), ("through", [1, 1, 0])],
)
def test_the_fill_rule_decides(on_quotes, rule, left):
    batch = on_quotes(
        (0.5, Kind.TRADE, ASK, 101, 200),
        (0.5, Kind.QUOTE, ASK, 101, 300),
        (0.6, Kind.QUOTE, ASK, 101, 160),  # cancels: the queue is no longer than this
        (0.7, Kind.QUOTE, ASK, 101, 900),
        (0.8, Kind.OFF_EXCHANGE, 0, 102, 5000),
        (0.9, Kind.TRADE, BID, 101, 5000),
        (1.5, Kind.TRADE, 0, 101, 200),
        (2.5, Kind.TRADE, ASK, 102, 100),
        fill_rule=rule,
    )
    assert [send(batch, POST).held[0, 0] for _ in range(3)] == pytest.approx(left)
    assert batch.cost[0] == pytest.approx(-0.5)


def test_an_order_left_alone_keeps_its_turn_and_sees_it(on_quotes):
    rows = [(0.5, Kind.QUOTE, ASK, 101, 100), (0.6, Kind.QUOTE, ASK, 101, 900)]
    kept = send(on_quotes(*rows), POST, HOLD, POST).state.seen
    reposted = send(on_quotes(*rows), POST, Order(), POST).state.seen
    assert (kept.queue_state, reposted.queue_state) == (1, 2)
    assert (kept.queue, reposted.queue) == pytest.approx((np.log(2) / 2, np.log(10) / 2))


def test_a_queue_out_of_view_is_not_taken_to_be_empty(on_quotes):
    rows = [
        (0.5, Kind.TRADE, ASK, 102, 300),
        (0.5, Kind.QUOTE, ASK, 102, 400),
        (1.5, Kind.TRADE, ASK, 102, 450),
    ]
    batch = on_quotes(*rows)
    assert send(batch, Order(limit_2=1)).held[0, 0] == 1
    assert send(batch, HOLD).held[0, 0] == 0.5


def test_liquidity_is_taken_once(on_quotes):
    batch = on_quotes((0.5, Kind.QUOTE, BID, 100, 500), (2.5, Kind.QUOTE, BID, 99, 900), lots=5)
    assert send(batch, Order(market=4)).state.seen.bid_1 == pytest.approx(np.log(2) / 2)
    thinned = on_quotes((0.5, Kind.QUOTE, BID, 100, 300), lots=5)
    assert send(thinned, Order(market=3), CROSS).held[0, 0] == 2
    send(thinned, HOLD, HOLD)
    assert thinned.state.outcome.beyond[0] == 2
    assert thinned.cost[0] == pytest.approx(3 * 0.5 + 2 * 1.5)


def test_crossed_quotes_give_nothing_away(on_quotes):
    crossed = (0.5, Kind.QUOTE, BID, 103, 500)
    batch = send(on_quotes(crossed), POST)
    assert batch.held[0, 0] == 1
    assert send(batch, CROSS).cost[0] == pytest.approx(-0.5)
    assert batch.task.market.counts.crossed == 1


def test_makers_and_takers_pay_their_own_fees(on_quotes):
    batch = on_quotes((0.5, Kind.TRADE, ASK, 102, 100), lots=3, maker_fee=-0.002, taker_fee=0.003)
    send(batch, POST, HOLD, HOLD, HOLD)
    assert batch.cost[0] == pytest.approx(100 * (-0.005 - 0.002) + 200 * (0.005 + 0.003))


def test_halts_and_gaps_give_no_episodes_and_are_counted(make_day):
    quotes = [(t, Kind.QUOTE, side, 100 + (side < 0), 500) for t in range(101) for side in (BID, ASK)]
    others = [(20.5, Kind.HALT, 0, 0, 0), (30.5, Kind.RESUME, 0, 0, 0), (5, Kind.OFF_EXCHANGE, 0, 100, 1)]
    day = make_day(sorted(row for row in quotes + others if not 60 < row[0] < 80))
    market = BookReplay([day, day], seconds=10, steps=1, side="sell", max_gap=15)
    assert (market.start[market.day == 1] // SECOND).tolist() == [0, 10, 40, 50, 80, 90]
    assert market.counts[1:] == (2, 2, 0, 2, 8)


def test_an_order_too_large_for_the_file_is_refused(on_quotes):
    with pytest.raises(ValueError, match="lots=6 is too large for the depth on file"):
        on_quotes(lots=6)
    with pytest.raises(ValueError, match="needs order ids"):
        on_quotes(fill_rule="exact")
    with pytest.raises(ValueError, match="cut for steps=4"):
        on_quotes(steps=5)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"time": np.array([2, 1])}, "event 0 is later"),
        ({"side": np.array([1, 0])}, "event 1 needs a side"),
        ({"size": np.array([1, -1])}, "event 1 needs a size"),
        ({"kind": np.array([0, 99])}, "no known kind"),
        ({"price": np.array([1.5, 2])}, "price must be"),
    ],
)
def test_bad_events_are_refused(change, fault):
    columns = dict.fromkeys(["time", "kind", "side", "price", "size"], np.array([1, 1]))
    with pytest.raises(ValueError, match=fault):
        BookDay(**columns | change)
