"""Markets that react: against a plain book, published figures, and the laws of accounting."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdesk.envs import OrderBook, SingleEnv, VectorEnv
from qdesk.envs.core.batch import Batch
from qdesk.envs.order_book import Order, PoissonFlow, book, fit_flow, orders, rules
from qdesk.envs.order_book.book import ASK, BID
from qdesk.envs.testing import check_task

WIDTH = 16


def started(task, episodes, seed=0):
    return Batch(task, task.pack(task.sample(episodes, np.random.default_rng(seed))))


def send(batch, order):
    batch.trade(np.array(order, dtype=float)[:, None])


class PlainAsks:
    """One letter for each lot, oldest first: the `c`rowd's, a `f`irm one, or `m`ine."""

    def __init__(self):
        self.queues = [[] for _ in range(WIDTH)]
        self.proceeds = 0

    def buy(self, size):
        for price, queue in enumerate(self.queues):
            while size and queue:
                self.proceeds += price * (queue.pop(0) == "m")
                size -= 1

    def cancel(self, price, owner, size, turn):
        queue = self.queues[price]
        places = [k for k, lot in enumerate(queue) if lot == owner]
        first = max(min(turn, len(places) - size), 0)
        for k in reversed(places[first : first + size]):
            del queue[k]


EVENTS = st.tuples(st.sampled_from("ccffmmbxxr"), st.integers(1, 3), st.integers(1, 5), st.integers(0, 9))


@given(st.lists(EVENTS, min_size=30, max_size=60))
def test_matching_agrees_with_a_plain_book(events):
    desk = np.zeros(1, book.DESK)[0]
    desk.width = WIDTH
    desk.left = 1000
    ours = book.Book(np.zeros(2 * WIDTH, book.LEVEL), np.zeros(61, book.ORDER), desk)
    book.join_crowd(ours, BID, WIDTH - 1, 1)
    plain = PlainAsks()
    for what, price, size, turn in events:
        if what == "c":
            book.join_crowd(ours, ASK, price, size)
        elif what in "fm":
            book.post(ours, ASK, price, size, what == "m")
        elif what == "b":
            book.sweep(ours, ASK, size)
            plain.buy(size)
        elif what == "x":
            book.thin_crowd(ours, ASK, price, size, turn)
            plain.cancel(price, "c", size, turn)
        else:
            plain.cancel(price, "m", size, 1000)
            wanted = (*(queue.count("m") for queue in plain.queues[1:4]), 0)
            orders.carry_out(ours, orders.Instruction(0, wanted, (1, 2, 3, 4), False))
        if what in "cfm":
            plain.queues[price].extend(what * size)
        for place, queue in enumerate(plain.queues):
            assert book.total_at(ours, ASK, place) == len(queue)
            assert rules.ahead_at(ours, place) == [*queue, "m"].index("m")
        assert desk.proceeds == plain.proceeds
        assert desk.resting == sum(queue.count("m") for queue in plain.queues)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"market": "strategic", "side": "both", "latency": 2, "action_type": "continuous"},
        {"market": {"kind": "tactical", "firm_start": False, "cancels": "random"}, "lots": 1},
    ],
)
def test_it_conforms(settings):
    check_task("qdesk/OrderBook-v0", **settings)


@pytest.mark.parametrize("seed", range(3))
def test_lots_and_cash_are_conserved(seed):
    rng = np.random.default_rng(seed)
    task = OrderBook(market="strategic", lots=60, latency=seed, maker_fee=-0.002, taker_fee=0.003)
    batch = started(task, 40, seed)
    rewards = 0
    while not batch.done:
        before = batch.held[0].copy()
        batch.step(rng.integers(3, task.choices, batch.lanes))
        rewards += batch.reward
        assert (batch.held[0] <= before).all()
        for lane in range(batch.lanes):
            levels, posted, desk = batch.engine.book(lane)
            levels = levels[desk.offset : desk.offset + 2 * desk.width]
            assert min(levels["crowd"].min(), posted["units"].min(), posted["ahead"].min()) >= 0
            assert levels["total"].sum() == desk.depth.sum() == levels["crowd"].sum() + posted["units"].sum()
            assert levels["own"].sum() == desk.resting == posted["units"][posted["is_own"]].sum() <= desk.left
            assert desk.best.sum() >= desk.width  # the bid is below the ask
    assert not batch.held.any()
    desks = [batch.engine.book(lane).desk for lane in range(batch.lanes)]
    ticks = np.array([30 * (desk.arrival_bid + desk.arrival_ask) - desk.proceeds for desk in desks])
    passive = batch.state.outcome.passive
    np.testing.assert_allclose(batch.cost, ticks - 0.2 * passive + 0.3 * (60 - passive), atol=1e-9)
    np.testing.assert_allclose(rewards, -batch.cost / 60, atol=1e-9)


def test_a_market_order_walks_the_starting_book():
    """4 lots at the bid, 11 a tick below and 5 two below."""
    env = gym.make("qdesk/OrderBook-v0", market={"warm_up": 0}, side="buy", render_mode="rgb_array")
    _, info = env.reset(seed=0)
    assert info["position"] == 0
    env.step(1)
    assert env.render().shape == (480, 640, 3)
    env.reset(seed=0)
    for _ in range(10):
        *_, info = env.step(2)
    assert info["position"] == 20
    assert env.summary()["ticks_vs_touch"] == pytest.approx(21 / 20)
    assert env.summary()["ticks_vs_mid"] == pytest.approx(21 / 20 + 0.5)


def test_every_policy_meets_the_same_market_orders():
    flows = []
    for order in (Order(), Order(limit_3=60)):
        batch = started(OrderBook(lots=60), 50)
        for _ in range(3):
            send(batch, order)
        flows.append(batch.state.seen.mean_flow.copy())
    assert np.ptp(flows[0]) > 0
    np.testing.assert_array_equal(*flows)


def first_to_happen(bids, asks, *, joins):
    """In Cont, Stoikov and Talreja's market, whether the ask queue empties before the bid queue or, if
    the agent `joins` it, whether its lot fills before the mid moves. Only the best prices have rates."""
    unit = {"market_sizes": (1,), "limit_sizes": (1,), "cancel_sizes": (1,), "cancels": "random"}
    rates = {"market_rate": 0.94, "limit_rates": (1.85,), "cancel_rates": (0.71,)}
    flow = PoissonFlow(**unit, **rates, start_book=(1, 9), firm_start=False, warm_up=0)
    batch = started(OrderBook(market=flow, lots=1, seconds=20, steps=1000), 2000)
    for lane in range(batch.lanes):
        ours = batch.engine.book(lane)
        best = int(ours.desk.best[ASK])
        if joins:
            book.post(ours, ASK, best, 1, True).ahead = asks - 1
        book.change_crowd(ours, ASK, best, asks - 1 - joins)
        book.change_crowd(ours, BID, best, bids - 1)
    happened = np.zeros(batch.lanes, bool)
    undecided = np.ones(batch.lanes, bool)
    while undecided.any() and not batch.done:
        send(batch, Order(leave=1))
        seen = batch.state.seen
        fell = seen.price_move < 0
        rose = seen.inventory == 0 if joins else (seen.spread > 0) | (seen.price_move > 0)
        happened |= undecided & rose & ~fell
        undecided &= ~(rose | fell)
    return happened.mean()


MID_RISES_FIRST = [(asks, 0, chance) for asks, chance in enumerate((0.5, 0.336, 0.259, 0.216, 0.188), 1)]
LAST_BID_FILLS = [(queue, 1, chance) for queue, chance in enumerate((0.503, 0.359, 0.291, 0.251, 0.224), 1)]


@pytest.mark.parametrize(("asks", "joins", "chance"), MID_RISES_FIRST + LAST_BID_FILLS)
def test_cont_stoikov_and_talrejas_chances(asks, joins, chance):
    assert first_to_happen(1, asks, joins=joins) == pytest.approx(chance, abs=0.03)


def test_fitting_recovers_the_rates_behind_messages(make_day, messages):
    flow = fit_flow([make_day(messages)], lot=50, depth=4)
    assert flow.market_rate == pytest.approx(1, rel=0.1)
    assert flow.limit_rates == pytest.approx((1.5, 1, 0.5, 0), rel=0.12)
    assert flow.limit_sizes == pytest.approx((0.5, 0.5), abs=0.04)
    lots_cancelled = np.array(flow.cancel_rates) * np.dot(flow.cancel_sizes[:2], [1, 2])
    assert lots_cancelled == pytest.approx([0.2, 0.2, 0.2, 0], rel=0.2)
    check_task(OrderBook(market=flow, seconds=30))


def test_copies_and_cohorts_move_on_their_own():
    env = SingleEnv(OrderBook())
    env.reset(seed=0)
    env.step(1)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = env.step(0)[0]
    for twin in twins:
        np.testing.assert_array_equal(twin.step(0)[0], expected)

    whole, split = VectorEnv(OrderBook(), 3), VectorEnv(OrderBook(), 3)
    for envs in (whole, split):
        envs.reset(seed=0)
        envs.step([1, 1, 1])
    split.reset(options={"reset_mask": np.array([True, False, False])})
    np.testing.assert_array_equal(whole.step([0, 0, 0])[0][1:], split.step([0, 0, 0])[0][1:])


def test_an_illegal_action_changes_nothing():
    env, fresh = SingleEnv(OrderBook()), SingleEnv(OrderBook())
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    fresh.reset(seed=0)
    with pytest.raises(ValueError, match="whole numbers from 0"):
        env.step(99)
    np.testing.assert_array_equal(env.step(1)[0], fresh.step(1)[0])


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"days": 2}, "lasts for `seconds`"),
        ({"latency": 15}, "shorter than a step"),
        ({"market": "gbm"}, "unknown order-book market"),
        ({"market": {"limit_rates": [1]}}, "same levels"),
        ({"fill_rule": "touch"}, "needs a replay"),
        ({"actions": [Order(), Order(market=1, touch=1)]}, "from 0 to 1 in all"),
    ],
)
def test_bad_settings_are_refused(settings, fault):
    with pytest.raises(ValueError, match=fault):
        OrderBook(**settings)
