"""Several hedges, a renewed one and clients' orders, against a cash account that is kept here."""

import numpy as np
import pytest
from scipy.stats import norm

from qdesk.agents.baselines.table import baselines
from qdesk.agents.pathwise.trace import record
from qdesk.envs import Hedging
from qdesk.envs.core.batch import Batch
from qdesk.envs.markets import Paths
from qdesk.envs.rollout import Episodes
from qdesk.envs.testing import check_task
from qdesk.experiments import compare, read_config

RATE = 0.05
DIVIDEND = 0.03
VOLATILITY = 0.3
STEPS = 8
DT = 1 / 250


@pytest.fixture(scope="module")
def desk():
    return Hedging(
        market={"kind": "client-orders", "base": {"kind": "gbm", "volatility": VOLATILITY}},
        days=STEPS,
        steps=STEPS,
        book={"kind": "asian-call", "quantity": -3},
        client_option={"kind": "put", "days": 4, "quantity": 2},
        hedges=[
            {"kind": "call", "days": 20, "moneyness": 1.02, "cost_rate": 0.02},
            {"kind": "variance-swap", "cost_rate": 0.03},
            {"kind": "call", "days": 3, "renewed": True, "cost_rate": 0.04},
        ],
        rate=RATE,
        dividend=DIVIDEND,
        action_type="continuous",
    )


def black_scholes(spot, strike, days, sign=1):
    """Price, delta and gamma."""
    if not days:
        return np.maximum(sign * (spot - strike), 0), 0, 0
    years = days * DT
    deviation = VOLATILITY * years**0.5
    d1 = (np.log(spot / strike) + (RATE - DIVIDEND) * years) / deviation + deviation / 2
    delta = sign * np.exp(-DIVIDEND * years) * norm.cdf(sign * d1)
    price = spot * delta - sign * strike * np.exp(-RATE * years) * norm.cdf(sign * (d1 - deviation))
    return price, delta, np.exp(-DIVIDEND * years) * norm.pdf(d1) / (spot * deviation)


def test_the_cost_is_what_a_cash_account_loses(desk):
    rng = np.random.default_rng(0)
    tape = desk.sample(30, rng)
    price = tape["price"]
    batch = Batch(desk, desk.pack(tape))
    squared = np.diff(np.log(price), axis=0) ** 2

    def prices(t):
        left = (STEPS - t) * DT
        swap = np.exp(-RATE * left) * (squared[:t].sum(axis=0) + VOLATILITY**2 * left) / (STEPS * DT)
        return np.array([price[t], black_scholes(price[t], 102, 20 - t)[0], swap])

    cash = tape["liability"][0].copy()
    held = np.zeros((3, 30))
    options = []  # quantity, strike, expiry, sign and the rate of the cost of closing
    for t in range(STEPS):
        batch.step(rng.uniform(-1, 1, (30, 4)))
        *positions, bought = batch.positions.copy()
        trades = (positions - held) * prices(t)
        cash -= trades.sum(axis=0) + [0.01, 0.02, 0.03] @ np.abs(trades)
        held = np.array(positions)
        cash -= (bought + 0.04 * np.abs(bought)) * black_scholes(price[t], price[t], 3)[0]
        ordered = 2 * tape["client_orders"][t]
        cash -= ordered * black_scholes(price[t], price[t], 4, -1)[0]
        options += [(bought, price[t], t + 3, 1, 0.04), (ordered, price[t], t + 4, -1, 0)]

        cash = cash * np.exp(RATE * DT) + held[0] * price[t + 1] * np.expm1(DIVIDEND * DT)
        for quantity, strike, expiry, sign, _ in options:
            if expiry == t + 1:
                cash += quantity * np.maximum(sign * (price[t + 1] - strike), 0)
        options = [option for option in options if option[2] > t + 1]
        ladder = sum(
            quantity * np.array(black_scholes(price[t + 1], strike, expiry - t - 1))
            for quantity, strike, expiry, sign, _ in options
            if sign > 0
        )
        assert batch.held[0] == pytest.approx(held[0] + ladder[1])
        assert batch.held[-1] == pytest.approx(ladder[2] / black_scholes(price[t + 1], price[t + 1], 3)[2])

    closing = held * prices(STEPS)
    cash += closing.sum(axis=0) - [0.01, 0.02, 0] @ np.abs(closing)
    for quantity, strike, expiry, sign, cost_rate in options:
        value = quantity * black_scholes(price[-1], strike, expiry - STEPS, sign)[0]
        cash += value - cost_rate * np.abs(value)
    cash -= 3 * np.maximum(price[1:].mean(axis=0) - 100, 0)
    assert batch.cost == pytest.approx(-cash * np.exp(-RATE * STEPS * DT))


def test_it_conforms(desk):
    check_task(desk)


def test_no_baseline_reads_the_future(desk):
    tape, other = (desk.sample_market(6, np.random.default_rng(seed)) for seed in (0, 1))
    spliced = tape | {
        name: np.vstack([tape[name][:5], other[name][5:]]) for name in ("price", "client_orders")
    }
    rules = baselines(desk)
    assert {"delta-gamma", "delta-vega", "model-hedge"} <= rules.keys()
    for rule in rules.values():
        first, second = (rule(desk.prepare(each), 4, np.zeros((4, 6))) for each in (tape, spliced))
        assert first == pytest.approx(second)


def test_references_flatten_gamma_and_vega_together():
    swap = {"kind": "variance-swap", "accrues": "volatility", "limits": (-1e4, 1e4)}
    task = Hedging(book={"days": 60}, hedges=[{"days": 30}, swap], rate=RATE, volatility=VOLATILITY)
    tape = task.prepare(task.probe)
    book, option = (
        norm.pdf((RATE / VOLATILITY + VOLATILITY / 2) * years**0.5) for years in (60 * DT, 30 * DT)
    )
    options = book / option * 0.5**0.5
    vega_left = 100 * (book * (60 * DT) ** 0.5 - options * option * (30 * DT) ** 0.5)
    assert tape["hedge1_target"][0, 0] == pytest.approx(options)
    assert tape["hedge2_target"][0, 0] == pytest.approx(vega_left / (2 * VOLATILITY), rel=0.01)


def preset_task(name):
    settings = dict(read_config(name).env)
    del settings["id"]
    return Hedging(**settings)


def test_buehlers_premium():
    task = preset_task("hedging-variance-swap")
    assert task.prepare(task.probe)["liability"][0, 0] == pytest.approx(1.69, abs=0.005)


def test_caos_delta_and_delta_gamma_rows():
    task = preset_task("hedging-client-flow")
    episodes = Episodes(task, 6000, seed=0).keep()
    rules = baselines(task)
    assert episodes.score(rules["delta"]) == pytest.approx(24.61, rel=0.08)
    assert episodes.score(rules["delta-gamma"]) == pytest.approx(9.93, rel=0.04)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"hedges": "asian-call"}, "a call, a put or a variance swap"),
        ({"hedges": {"days": 5}}, "unless it is renewed"),
        ({"hedges": {"limits": (1, 2)}}, "include 0"),
        ({"hedges": {"cost_rat": 0.1}}, "cost_rat"),
        ({"hedges": [{"renewed": True}, "put"]}, "only the last"),
        ({"hedges": {"renewed": True, "strike": 100}}, "in place of a strike"),
        ({"hedges": {"renewed": True, "days": 2.5}}, "whole steps"),
        ({"hedges": {"renewed": True}, "lot_size": 1}, "lot_size"),
        ({"hedges": {"renewed": True}, "steps": 100}, "limit of 64"),
        ({"hedges": "put", "hedge_option": "call"}, "not both"),
        ({"hedges": ["put"] * 16}, "action_type='continuous'"),
        ({"hedges": "put", "draw": {"side": ["long", "short"]}}, "shares alone"),
        ({"client_option": "call"}, "client-orders"),
        ({"market": "client-orders", "reward": "cash-flow"}, "cash-flow"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(ValueError, match=words):
        Hedging(**settings)


@pytest.mark.parametrize("quantity", [-1, 1])
def test_the_price_of_an_unhedged_sure_payoff_is_that_payoff(quantity):
    """Whatever it was marked at, a call that always ends 10 in the money is worth 10."""
    rising = Paths(np.tile(np.linspace(100, 110, 6), (4, 1)))
    task = Hedging(
        market=rising, days=5, steps=5, volatility=0.3, book={"quantity": quantity}, objective="cost"
    )
    row = compare(task, {"idle": lambda tape, t, held: held}).table.loc["idle"]
    assert row["indifference_price"] == pytest.approx(-10 * quantity)
    premium = 100 * (2 * norm.cdf(0.3 * (5 * DT) ** 0.5 / 2) - 1)
    assert row["premium_received"] == pytest.approx(-premium * quantity)


def test_a_trace_holds_what_was_ordered_and_not_where_the_market_took_it(desk):
    """Pathwise would otherwise take every order as overruled, and learn nothing."""
    trace = record(desk, desk.sample(5, np.random.default_rng(0)), lambda tape, t, held: np.ones_like(held))
    assert trace.held[:, 1:] == pytest.approx(1)


def test_the_control_variate_knows_nothing_of_the_move_that_it_takes_out(desk):
    tape = desk.sample(5, np.random.default_rng(0))
    batch = Batch(desk, desk.pack(tape))
    batch.trade(np.array([[2.0], [0.0], [0.0], [3.0]]) * np.ones(5))
    now = desk.row({name: column[0] for name, column in tape.items()})
    assert desk.rules.sensitivity(desk.terms, batch.state, now).slope == pytest.approx(2 - tape["delta"][0])
