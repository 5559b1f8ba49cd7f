"""Orders whose terms belong to the episode, against a cash ledger and closed forms written here."""

import numpy as np
import pytest

from qdesk.envs import Liquidation, SingleEnv, VectorEnv
from qdesk.envs.markets import Mirrored, Paths
from qdesk.envs.rollout import Episodes
from qdesk.envs.testing import check_task

STEPS = 10
DRAW = {
    "order_share": {"low": 0.001, "high": 0.3, "log": True},
    "side": ["sell", "buy"],
    "start": {"low": 0, "high": 1},
    "end": {"low": 0, "high": 1},
    "participation_cap": {"low": 0.05, "high": 1, "log": True},
    "urgency": {"low": 0, "high": 2},
}
BENCHMARKS = ("arrival", "vwap", "close")


def any_order(**settings):
    return Liquidation(**{"steps": STEPS, "draw": DRAW} | settings)


def random_terms(rng):
    first, end = np.sort(rng.choice(STEPS + 1, 2, replace=False))
    return {
        "order_share": rng.uniform(0.01, 0.3),
        "side": str(rng.choice(["sell", "buy"])),
        "start": first / STEPS,
        "end": end / STEPS,
        "participation_cap": rng.uniform(0.05, 1),
        "urgency": rng.uniform(0, 2),
    }


@pytest.mark.parametrize("benchmark", BENCHMARKS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"action_type": "continuous", "lot_size": 100, "fee_rate": 1e-4, "permanent_impact": 1e-7}],
)
def test_cost_and_rewards_equal_a_cash_ledger(benchmark, settings):
    task = any_order(benchmark=benchmark, **settings)
    env = SingleEnv(task)
    config = task.config
    for seed in range(25):
        terms = random_terms(np.random.default_rng(seed))
        env.action_space.seed(seed)
        positions = [env.reset(seed=seed, options=terms)[1]["position"]]
        rewards = 0.0
        for _ in range(STEPS):
            _, reward, _, _, info = env.step(env.action_space.sample())
            positions.append(info["position"])
            rewards += reward

        market = task.market.sample(task.clock, 1, np.random.default_rng(seed))
        price = market["price"][:, 0]
        volume = market["volume"][:-1, 0]
        side = 1 if terms["side"] == "sell" else -1
        window = slice(round(terms["start"] * STEPS), round(terms["end"] * STEPS))
        lot = config.lot_size or 1e-9
        shares = round(terms["order_share"] * 5e6 / lot) * lot
        trades = -side * np.diff(positions)
        assert trades.min() >= 0
        assert trades[window].sum() == pytest.approx(shares) == trades.sum()
        assert positions[-1] == pytest.approx(0 if side > 0 else shares)
        assert (trades <= terms["participation_cap"] * volume + 1e-6)[: window.stop - 1].all()
        assert not config.lot_size or not (trades % lot).any()

        done = trades.cumsum()
        slip = 0.005 + 0.95 * np.sqrt(trades / volume) + config.permanent_impact * (done - trades)
        cash = trades @ (side * price[:-1] - slip - config.fee_rate * price[:-1])
        marks = {
            "arrival": price[window.start],
            "vwap": np.average(price[window], weights=volume[window]),
            "close": price[window.stop],
        }
        cost = side * shares * marks[benchmark] - cash
        assert info["cost"] == pytest.approx(cost, abs=1e-5)

        due = {"arrival": 1, "vwap": volume[window].cumsum() / volume[window].sum(), "close": 0}
        variance = 0.95**2 / STEPS * np.sum((done[window] - shares * due[benchmark]) ** 2)
        impact = shares * 0.95 * (shares / market["expected_volume"][window].sum()) ** 0.5
        usual_variance = (shares * 0.95) ** 2 * (terms["end"] - terms["start"])
        usual_variance *= 0.05**2 if benchmark == "vwap" else 1 / 3
        aversion = (terms["urgency"] + (benchmark != "arrival")) * impact / usual_variance
        unit = (impact + shares * (0.005 + 0.95 / 2)) / STEPS**0.5
        assert -rewards * unit == pytest.approx(cost + aversion * variance, rel=1e-7, abs=1e-4)


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_it_conforms(benchmark):
    check_task(any_order(benchmark=benchmark))


def test_no_observation_knows_the_volume_of_its_own_slice():
    task = any_order(benchmark="vwap")
    tape = task.sample_market(50, np.random.default_rng(0))
    busier = tape | {"volume": tape["volume"] * np.where(np.arange(STEPS + 1) >= 4, 3, 1)[:, None]}
    ours, theirs = task.prepare(tape), task.prepare(busier)
    for name in (*task.features, "price_move", "per_capacity", "benchmark"):
        assert np.array_equal(ours[name][:5], theirs[name][:5]), name
    assert not np.array_equal(ours["order_surprise"][5], theirs["order_surprise"][5])


def test_the_variance_against_vwap_is_that_of_the_cost():
    task = Liquidation(
        steps=STEPS, order_share=0.05, benchmark="vwap", start=0.2, end=0.9, participation_cap=1
    )
    outcome = Episodes(task, 40_000, 0).play(lambda tape, t, held: held * 0.7)
    timing = outcome.cost - outcome.trading_cost
    assert timing.var() == pytest.approx(outcome.squared_pnl.mean(), rel=0.03)


def test_a_pinned_order_pays_what_the_constant_one_does():
    shared = {"steps": STEPS, "lot_size": 1000}
    terms = {"shares": 4e5, "side": "buy", "risk_aversion": 2e-6}
    draw = {name: [value] for name, value in terms.items()} | {"side": ["sell", "buy"]}
    drawn = Episodes(Liquidation(**shared, draw=draw, pin={"side": "buy"}), 50, 0)
    constant = Episodes(Liquidation(**shared, **terms), 50, 0)

    def rule(tape, t, held):
        return held * 0.8

    assert drawn.terms(drawn.play(rule)) == pytest.approx(constant.terms(constant.play(rule)))


def test_drawn_orders_have_room_and_are_often_for_the_whole_day():
    tape = any_order().sample(4000, np.random.default_rng(0))
    start, end = tape["term_start"], tape["term_end"]
    assert ((end - start) * tape["term_participation_cap"] > tape["term_order_share"]).all()
    assert 1 / 4 + 1 / 8 < np.mean((start == 0) & (end == 1)) < 0.7
    assert np.mean(tape["term_urgency"] == 0) == pytest.approx(0.5, abs=0.03)
    late = any_order(pin={"start": 0.8}).sample(200, np.random.default_rng(0))
    assert (late["term_start"] == 0.8).all() and (late["term_end"] > 0.8).all()


def test_reset_sets_each_lanes_order():
    envs = VectorEnv(any_order(), 3)
    options = {"order_share": [0.01, 0.02, 0.03], "side": ["sell", "buy", "sell"], "start": [0, 0.5, 0.9]}
    _, info = envs.reset(seed=0, options=options | {"participation_cap": 1})
    positions = [info["position"]]
    for _ in range(STEPS):
        positions.append(envs.step(np.full(3, 8))[4]["position"])  # TWAP's pace
    trades = np.abs(np.diff(positions, axis=0)).T
    assert trades == pytest.approx(np.array([[5e3] * 10, [0] * 5 + [2e4] * 5, [0] * 9 + [15e4]]))
    with pytest.raises(ValueError, match="start must come before its end"):
        envs.reset(options={"start": 0.6, "end": 0.4})


def test_sb3_envs_take_terms_too():
    from qdesk.envs.sb3 import SB3VecEnv

    envs = SB3VecEnv(any_order(), 2)
    envs.set_options([{"order_share": 0.01, "side": "sell"}, {"order_share": 0.2, "side": "sell"}])
    envs.reset()
    assert [info["position"] for info in envs.reset_infos] == pytest.approx([5e4, 1e6])


def test_mirror_images_get_one_order():
    prices = 50 + np.random.default_rng(0).normal(0, 0.2, (9, STEPS + 1)).cumsum(axis=1)
    volume = np.full(STEPS + 1, 1e5)
    task = any_order(market=Mirrored(Paths(prices, volume=volume, expected_volume=volume)))
    outcome = Episodes(task, 200, 0).play(lambda tape, t, held: held * 0.8)
    assert outcome.cost.mean() == pytest.approx(outcome.trading_cost.mean())


def test_the_objective_may_name_the_benchmark():
    for settings in ({"objective": "vwap"}, {"benchmark": "vwap", "risk_aversion": 0}):
        task = Liquidation(**settings)
        assert task.objective_in_words.startswith("expected cost against VWAP + ")
        assert task.replace(steps=5).config.is_urgency_relative


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": 0.7, "end": 0.2}, "start must come before its end"),
        ({"draw": DRAW, "side": "buy"}, "side is drawn .* pin.side"),
        ({"draw": DRAW, "shares": 100}, "shares cannot be given too"),
        ({"draw": DRAW, "risk_aversion": 1e-6}, "risk_aversion cannot be given too"),
        ({"order_share": 0.1, "market": "abm"}, "needs a market with volume"),
        ({"order_share": 0.1, "spot": 500}, "suit a price near 50"),
        ({"benchmark": "open"}, "'arrival', 'vwap' or 'close'"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        Liquidation(**settings)
