"""One suite over every combination of parts. Costs are checked against cash ledgers written here."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from qdesk.envs import make_task
from qdesk.envs.instruments import KnockOut
from qdesk.envs.markets import Paths

SELL, HEDGE = "qdesk/Liquidation-v0", "qdesk/Hedging-v0"
MARKETS = ["abm", "gbm", "heston", "sabr", "merton", "garch", "regimes", "signal"]


def combined(*parts):
    return st.tuples(*(st.sampled_from([{}, *part]) for part in parts)).map(
        lambda chosen: {k: v for each in chosen for k, v in each.items()}
    )


SHARED = [
    [{"action_type": "continuous"}],
    [{"steps": 1}, {"steps": 4}],
    [{"objective": "cost"}],
]
# Each terminal objective compiles its own kernel for each shape of task, so it meets only the default ones.
TERMINAL = st.tuples(
    st.sampled_from([SELL, HEDGE]),
    combined(*SHARED[:2], [{"market": "signal"}]).map(lambda chosen: chosen | {"objective": "cvar"}),
)
SELLING = combined(
    *SHARED,
    [{"market": {"kind": "volume", "base": base}} for base in MARKETS],
    [{"side": "buy"}],
    [{"lot_size": 1000}],
    [{"fee": 0.01, "fee_rate": 2e-4}],
    [
        {"impact_exponent": 0.5, "temporary_impact": 1e-3},
        {"impact_exponent": 0.6, "temporary_impact": 1.0, "impact_scale": "volume"},
    ],
    [{"transient_impact": 1e-6, "resilience": 2}],
    [{"participation_cap": 0.03}, {"participation_cap": 0.03, "remainder": "block"}],
).map(lambda chosen: (SELL, {"market": "volume"} | chosen))
BOOKS = [
    [{"kind": "put", "quantity": 2}],
    [{"kind": "digital-call", "quantity": -5, "moneyness": 1.01}],
    [{"kind": "digital-put", "barrier": 1.03, "knock_out": "up"}],
    [{"kind": "call", "barrier": 0.97, "knock_out": "down", "rebate": 0.5}],
    [{"kind": "call", "moneyness": 1.02}, {"kind": "put", "moneyness": 0.97, "quantity": 3}],
]
HEDGING = combined(
    *SHARED,
    [{"market": market} for market in MARKETS],
    [{"book": book} for book in BOOKS]
    + [{"steps": 4, "book": [{"days": 10}, {"kind": "put", "quantity": 1}]}],
    [{"rate": 0.07, "dividend": 0.03}],
    [{"marks": "realised"}, {"volatility": 0.3}],
    [{"fixed_cost": 0.02, "quadratic_cost": 0.05}],
    [{"position_limits": (-0.25, 0.5)}],
    [{"lot_size": 0.1}],
    [{"unwind": False}],
    [{"hedge_option": {"kind": "put", "days": 40}}, {"hedge_option": {"moneyness": 1.02}}],
    [{"action_scheme": "offset"}, {"action_scheme": "grid"}],
).map(lambda chosen: (HEDGE, chosen))
ANY = st.one_of(SELLING, HEDGING, TERMINAL)


def episode(env, seed):
    env.action_space.seed(seed)
    obs, info = env.reset(seed=seed)
    steps, done = [(obs, 0.0, info)], False
    while not done:
        obs, reward, done, truncated, info = env.step(env.action_space.sample())
        assert obs in env.observation_space and np.isfinite(reward) and truncated is False
        steps.append((obs, reward, info))
    return steps


def column(steps, key):
    return np.array([info[key] for _, _, info in steps])


@settings(max_examples=150)
@given(SELLING, st.integers(0, 1000))
def test_the_shortfall_equals_a_cash_ledger(case, seed):
    env = gym.make(case[0], **case[1])
    steps, c = episode(env, seed), env.unwrapped.task.config
    market = env.unwrapped.task.market.sample(env.unwrapped.task.clock, 1, np.random.default_rng(seed))
    price, volume, tau = market["price"][:, 0], market["volume"][:, 0], c.days / c.steps
    liquidity = market.get("liquidity", np.ones((c.steps, 1)))[:, 0]
    side = 1 if c.side == "sell" else -1
    trades = -side * np.diff(column(steps, "position"))
    assert (trades >= 0).all() and trades.sum() == pytest.approx(c.shares, rel=1e-12)
    assert steps[-1][2]["position"] == (0 if side == 1 else c.shares)
    assert not c.lot_size or not (trades % c.lot_size).any()
    cash = done = push = 0.0
    for t, n in enumerate(trades):
        most = (c.participation_cap or np.inf) * volume[t]
        most = most // c.lot_size * c.lot_size if c.lot_size and c.participation_cap else most
        assert n <= most * (1 + 1e-9) or t == c.steps - 1
        crossed = max(n - most, 0) if c.remainder == "block" and t == c.steps - 1 else 0
        rate = (n - crossed) / (volume[t] if c.impact_scale == "volume" else tau)
        slip = (
            c.temporary_impact * rate**c.impact_exponent / liquidity[t]
            + push
            + c.transient_impact * (n - crossed) / 2
        )
        quote = price[t] - side * (c.permanent_impact * done + c.half_spread)
        cash += side * (
            (n - crossed) * (quote - side * slip) + crossed * (quote - side * c.block_discount * price[t])
        )
        cash -= n * (c.fee + c.fee_rate * price[t])
        done, push = done + n, (push + c.transient_impact * n) * np.exp(-c.resilience * tau)
        marked = side * (c.shares - done) * (price[t + 1] - side * c.permanent_impact * done)
        assert steps[t + 1][2]["cost"] == pytest.approx(
            side * c.shares * price[0] - cash - marked, rel=1e-9, abs=1e-6
        )


def payment(leg, price, c):
    """The step at which a leg pays, and what one unit pays."""
    expiry = round((leg.days or c.days) * c.steps / c.days)
    for t in range(expiry + 1 if isinstance(leg, KnockOut) else 0):
        if (price[t] - leg.barrier * price[0]) * (1 if leg.knock_out == "up" else -1) >= 0:
            return t, leg.rebate
    gain = (price[expiry] - leg.moneyness * price[0]) * (1 if "call" in leg.kind else -1)
    return expiry, float(gain > 0) if "digital" in leg.kind else max(gain, 0)


@settings(max_examples=150)
@given(HEDGING, st.integers(0, 1000))
def test_the_hedging_cost_equals_a_cash_ledger(case, seed):
    env = gym.make(case[0], **case[1])
    steps, c, tape = episode(env, seed), env.unwrapped.task.config, env.unwrapped.tape()
    price, dt, shares = tape["price"], c.days / c.steps / 250, column(steps, "position")
    low, high = env.unwrapped.task.limits[0]
    assert low - 1e-9 <= shares.min() and shares.max() <= high + 1e-9
    assert not c.lot_size or shares / c.lot_size == pytest.approx(np.rint(shares / c.lot_size))
    options = column(steps, "option_position") if c.hedge_option else 0 * shares
    option_price = tape.get("option_price", 0 * price) * np.exp(c.rate * dt * np.arange(c.steps + 1))
    cash = tape["liability"][0]
    for t in range(c.steps + 1):
        last = t == c.steps
        bought, more = (
            (0 if last else shares[t + 1]) - shares[t],
            (0 if last else options[t + 1]) - options[t],
        )
        cash -= bought * price[t] + more * option_price[t]
        if not last or c.unwind:
            cash -= price[t] * (c.cost_rate * abs(bought) + c.quadratic_cost * bought**2) + c.fixed_cost * (
                bought != 0
            )
            if more and not (last and c.hedge_option.days is None):
                cash -= c.option_cost_rate * abs(more) * option_price[t] + c.fixed_cost
        cash += sum(
            leg.quantity * paid for leg in c.book for when, paid in [payment(leg, price, c)] if when == t
        )
        if not last:
            cash = cash * np.exp(c.rate * dt) + shares[t + 1] * price[t + 1] * np.expm1(c.dividend * dt)
    assert steps[-1][2]["cost"] == pytest.approx(-cash * np.exp(-c.rate * dt * c.steps), rel=1e-9, abs=1e-9)


def test_the_default_hedging_reward_by_hand():
    env = gym.make(
        HEDGE, steps=2, action_type="continuous", reward_scale=2, market=Paths([[100, 103, 101.0]])
    )

    def call(spot, years):
        d1 = np.log(spot / 100) / (0.2 * years**0.5) + 0.1 * years**0.5
        return spot * norm.cdf(d1) - 100 * norm.cdf(d1 - 0.2 * years**0.5)

    env.reset()
    pnl = 0.5 * 3 - (call(103, 0.04) - call(100, 0.08))
    assert env.step([0.0])[1] == pytest.approx(-(0.5 - pnl + pnl**2) / 2, rel=1e-12)
    pnl = 1 * -2 - (1 - call(103, 0.04))
    obs, reward, terminated, _, info = env.step([7.0])
    assert reward == pytest.approx(-(0.515 + 1.01 - pnl + pnl**2) / 2, rel=1e-12)
    assert terminated is True and obs[0] == 0 and info["position"] == 1


def test_the_default_liquidation_reward_by_hand():
    env = gym.make(SELL, steps=2, action_type="continuous", reward_scale=1, market=Paths([[50, 49, 70.0]]))
    env.reset()
    change = 5e5 * (0.0625 + 2.5e-6 * 5e5 / 2.5) + 5e5 * (2.5e-7 * 5e5 + 1)
    assert env.step([0.0])[1] == pytest.approx(-(change + 1e-6 * 5e5**2))
    assert env.step([-1.0])[1] == pytest.approx(-5e5 * (0.0625 + 0.5))
    cost = change + 5e5 * 0.5625
    expected = {
        "cost": cost,
        "shortfall_bps": cost / 5e3,
        "vwap_shortfall": cost - 5e5,
        "vwap_shortfall_bps": (cost - 5e5) / 4950,
    }
    assert env.unwrapped.summary() == pytest.approx(expected)


@settings(max_examples=40)
@given(HEDGING)
def test_cash_flow_rewards_are_what_was_paid_and_sum_to_the_cost(case):
    env = gym.make(HEDGE, **case[1] | {"objective": "cost", "reward": "cash-flow", "reward_scale": 1})
    steps = episode(env, 0)
    assert sum(reward for _, reward, _ in steps) == pytest.approx(-steps[-1][2]["cost"], abs=1e-9)
    plain = gym.make(HEDGE, objective="cost", reward="cash-flow", reward_scale=1, action_type="continuous")
    plain.reset(seed=0)
    assert plain.step([0.0])[1] == pytest.approx(plain.unwrapped.tape()["liability"][0] - 50.5)
    assert plain.step([0.0])[1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "kind, utility",
    [
        ("cvar", lambda c: 20 * max(c - 1, 0)),
        ("mean-std", lambda c: c + 1.5 * (c - 1) ** 2 / 4),
        ("entropic", lambda c: np.exp(c - 1)),
    ],
)
def test_terminal_rewards_sum_to_the_utility_of_the_cost(kind, utility):
    env = gym.make(HEDGE, objective={"kind": kind, "centre": 1, "spread": 2}, reward_scale=1)
    for seed in range(5):
        steps = episode(env, seed)
        assert -sum(reward for _, reward, _ in steps) == pytest.approx(
            utility(steps[-1][2]["cost"]) - utility(0)
        )
        seen = steps[-1][0][env.unwrapped.observation_names.index("cost")]
        assert seen == pytest.approx(steps[-1][2]["cost"] / env.unwrapped.task.cost_unit, rel=1e-6)


def as_paths(case, episodes, change_after=None):
    """The case on a replay of its own market's tape, with rows after `change_after` altered."""
    task = make_task(case[0], **case[1])
    tape = task.market.sample(task.clock, episodes, np.random.default_rng(3))
    columns = {name: np.broadcast_to(values, tape["price"].shape).T.copy() for name, values in tape.items()}
    for name, values in columns.items():
        if (
            change_after is not None and name != "expected_volume"
        ):  # volume and liquidity at t are still to come
            values[:, change_after + (name not in ("volume", "liquidity")) :] *= 1.07
    observed = [name for name in getattr(task.market, "observed", ()) if not name.startswith("indicator")]
    return case[1] | {"market": Paths(columns.pop("price"), observed=observed, **columns)}


@settings(max_examples=80)
@given(ANY, st.data())
def test_later_data_changes_no_earlier_observation_or_reward(case, data):
    t = data.draw(st.integers(0, case[1].get("steps", 20) - 1))
    real, altered = (episode(gym.make(case[0], **as_paths(case, 1, after)), 0) for after in (None, t))
    for (obs, reward, info), (other_obs, other_reward, other_info) in zip(
        real[: t + 1], altered, strict=False
    ):
        assert (obs == other_obs).all() and reward == other_reward and info == other_info
    assert any((a[0] != b[0]).any() for a, b in zip(real, altered, strict=True))


@pytest.mark.parametrize("market", ["heston", "sabr", "merton", "garch"])
def test_model_marks_use_no_later_data(market):
    task = make_task(HEDGE, market=market, book=BOOKS[3] + BOOKS[4])
    tape = task.market.sample(task.clock, 50, np.random.default_rng(0))
    later = 1 + 0.2 * (np.arange(21)[:, None] > 8)
    altered = {name: values * later if len(values) > 1 else values for name, values in tape.items()}
    assert (task.pack(task.prepare(tape))[:9] == task.pack(task.prepare(altered))[:9]).all()


@settings(max_examples=40)
@given(ANY, st.sampled_from(AutoresetMode))
def test_the_vector_env_matches_gymnasiums_own_over_single_envs(case, mode):
    """Lanes are reset out of step with each other, and earlier outputs must never change."""
    keywords, lanes = as_paths(case, 1), 3
    ours = gym.make_vec(case[0], lanes, autoreset_mode=mode, **keywords)
    theirs = gym.vector.SyncVectorEnv([lambda: gym.make(case[0], **keywords)] * lanes, autoreset_mode=mode)
    ours.action_space.seed(0)
    pairs = [(ours.reset(seed=0), theirs.reset(seed=0))]
    for turn in range(45):
        actions = ours.action_space.sample()
        pairs.append((ours.step(actions), theirs.step(actions)))
        ended = pairs[-1][0][2]
        mask = ended if mode is AutoresetMode.DISABLED else np.zeros(lanes, bool)
        if (mask := mask | ((np.arange(lanes) == 1) & (turn == 25))).any():
            pairs.append(tuple(env.reset(options={"reset_mask": mask.copy()})[:1] for env in (ours, theirs)))
    for mine, expected in pairs:
        assert_same(dict(enumerate(mine)), dict(enumerate(expected)))


def assert_same(mine, expected):
    assert mine.keys() == expected.keys()
    for key, value in expected.items():
        if isinstance(value, dict):
            assert_same(mine[key], value)
        elif value.dtype == object:
            assert all(np.array_equal(a, b) for a, b in zip(mine[key], value, strict=True))
        else:
            assert mine[key].dtype == value.dtype
            np.testing.assert_allclose(mine[key], value, rtol=1e-9, atol=1e-12)


def test_each_lane_plays_its_own_row():
    prices = 50 + np.random.default_rng(0).normal(size=(300, 21)).cumsum(axis=1) / 4
    for name in (SELL, HEDGE):
        envs, env = gym.make_vec(name, 300, market=Paths(prices)), gym.make(name, market=Paths(prices))
        envs.reset(seed=0)
        rewards = np.array([envs.step(np.full(300, 2))[1] for _ in range(20)])
        for lane in range(300):
            env.reset(seed=None if lane else 0)
            assert [env.step(2)[1] for _ in range(20)] == pytest.approx(rewards[:, lane], rel=1e-9)


@settings(max_examples=30)
@given(ANY)
def test_a_used_env_equals_a_fresh_one_and_passes_the_checker(case):
    used, fresh = (gym.make(case[0], **case[1]) for _ in range(2))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(used.unwrapped, skip_render_check=True)
    for (obs, *rest), (fresh_obs, *fresh_rest) in zip(episode(used, 5), episode(fresh, 5), strict=True):
        assert (obs == fresh_obs).all() and rest == fresh_rest


@pytest.mark.parametrize("name", [SELL, HEDGE])
def test_the_defaults_pass_the_whole_checker_and_render(name):
    env = gym.make(name, render_mode="rgb_array")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
    env.reset(seed=0)
    first = env.render()
    env.step(3)
    assert first.shape == (480, 640, 3) and first.dtype == np.uint8 and (env.render() != first).any()


@pytest.mark.parametrize(
    "name, keywords",
    [
        (SELL, {}),
        (SELL, {"market": "signal", "side": "buy"}),
        (HEDGE, {}),
        (HEDGE, {"market": "merton", "rate": 0.05}),
        (HEDGE, {"objective": "mean-std"}),
    ],
)
def test_the_control_variate_cuts_noise_and_changes_no_mean_or_cost(name, keywords):
    returns, costs = [], []
    for variate in (False, True):
        envs = gym.make_vec(name, 40_000, control_variate=variate, **keywords)
        envs.reset(seed=0)
        steps = [envs.step(np.full(40_000, 2)) for _ in range(20)]
        returns.append(sum(step[1] for step in steps))
        costs.append(steps[-1][4]["cost"])
    change = returns[1] - returns[0]
    assert (costs[0] == costs[1]).all() and abs(change.mean()) < 4 * change.std() / 200
    assert returns[1].std() < returns[0].std()


def test_nothing_profits_on_a_martingale():
    envs = gym.make_vec(HEDGE, 100_000, drift=0, cost_rate=0, action_type="continuous")
    obs, _ = envs.reset(seed=0)
    for _ in range(20):
        obs, *_, info = envs.step(np.sign(obs[:, 1:2]))
    assert abs(info["cost"].mean()) < 4 * info["cost"].std() / 100_000**0.5
