"""Each simulated market against its theory, and replays against their rows."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from qdesk.envs import Hedging, Liquidation
from qdesk.envs.core.tape import Clock
from qdesk.envs.instruments.black_scholes import european
from qdesk.envs.liquidation import impact_from_bars
from qdesk.envs.markets import (
    GARCH,
    MARKETS,
    SABR,
    ArithmeticBrownian,
    Bootstrap,
    GeometricBrownian,
    Heston,
    History,
    Merton,
    Mirrored,
    Paths,
    Regimes,
    Sessions,
    Signal,
    VolumeCurve,
    as_market,
    calibrate,
    draw,
)

SIMULATED = [name for name in MARKETS if name != "paths"]
YEAR = Clock(10, 250)


def sample(market, clock=YEAR, episodes=200_000, seed=0):
    return draw(market, clock, episodes, np.random.default_rng(seed))


def assert_mean(values, expected, slack=0.0):
    assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(values.size) + slack


def test_brownian_moments():
    price = sample(ArithmeticBrownian(drift=0.1), Clock(20, 5))["price"][-1]
    assert_mean(price, 50.5)
    assert_mean((price - 50.5) ** 2, 0.95**2 * 5)
    price = sample(GeometricBrownian())["price"][-1]
    assert_mean(price, 100 * np.exp(0.05))
    assert_mean((np.log(price / 100) - 0.03) ** 2, 0.04)


def test_heston_prices_a_call_when_feller_fails():
    model = Heston(
        drift=0,
        reversion=1.5768,
        long_variance=0.0398,
        vol_of_vol=0.5751,
        correlation=-0.5711,
        variance=0.0175,
    )
    tape = sample(model, Clock(4, 250), 400_000)
    assert_mean(np.maximum(tape["price"][-1] - 100, 0), 5.7851554)
    assert_mean(tape["volatility"][-1] ** 2, 0.0398 + (0.0175 - 0.0398) * np.exp(-1.5768))


def test_merton_prices_a_call():
    model = Merton(drift=0.05, volatility=0.15, intensity=0.1, jump_mean=-0.9, jump_std=0.45)
    assert_mean(np.exp(-0.0125) * np.maximum(sample(model, Clock(5, 62.5))["price"][-1] - 100, 0), 4.3912457)


@pytest.mark.parametrize("beta", [1, 0.5])
def test_sabr_prices_match_hagans_smile(beta):
    model = SABR(drift=0, beta=beta)
    price = sample(model, Clock(6, 60))["price"][-1]
    for strike in (85, 100, 115):
        smile = model.implied_volatility(np.array(100.0), strike, 0.24, 0.2)
        assert_mean(np.maximum(price - strike, 0), european(100.0, strike, 0.24, smile).value.item(), 0.005)


@pytest.mark.parametrize(
    "market",
    [
        Heston(),
        Heston(spot=5000, variance=0.25, correlation=0.4),
        SABR(),
        SABR(spot=3, beta=0.3, volatility=0.6, correlation=0.5),
    ],
)
def test_the_volatility_slope_is_the_regression_of_simulated_moves(market):
    """Taken on the last step, when price and volatility have spread out."""
    tape = sample(market, Clock(11, 11), 100_000)
    foretold = market.volatility_slope(tape)[-2] * np.diff(tape["price"], axis=0)[-1]
    moved = np.diff(tape["volatility"], axis=0)[-1]
    assert np.polyfit(foretold, moved, 1)[0] == pytest.approx(1, abs=0.03)


def test_every_market_with_a_slope_is_tested_above():
    assert {name for name in SIMULATED if hasattr(as_market(name), "volatility_slope")} == {"heston", "sabr"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "market",
    [
        SABR(vol_of_vol=2),
        SABR(vol_of_vol=10, volatility=5, beta=0.2),
        Heston(vol_of_vol=10, correlation=0.99, variance=25, long_variance=25),
        GARCH(volatility=5, reaction=0.5, persistence=0.49),
        Merton(intensity=250, jump_mean=-5),
    ],
)
def test_wild_markets_keep_prices_above_zero(market):
    tape = sample(market, Clock(20, 1000), 2000)
    assert (tape["price"] ** 2 > 0).all() and np.isfinite(tape["price"] + tape["volatility"]).all()


def test_a_lognormal_price_that_no_float_holds_is_refused():
    with pytest.raises(ValueError, match=r"volatility=10 .* annualised"):
        Hedging(volatility=10, days=2500)


@pytest.mark.filterwarnings("error")
def test_sabr_beyond_hagans_expansion_is_refused_by_cause_and_works_on_other_marks():
    wild = {"market": SABR(vol_of_vol=2), "days": 250}
    with pytest.raises(ValueError, match=r"Hagan's expansion.*vol_of_vol=2"):
        Hedging(**wild)
    for marks in ({"marks": "realised"}, {"volatility": 0.2}):
        tape = Hedging(**wild, **marks).sample(20_000, np.random.default_rng(0))
        assert all(np.isfinite(column).all() for column in tape.values())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings", [{}, {"correlation": -0.9}, {"correlation": 0.0}, {"beta": 0, "volatility": 0.4}]
)
def test_sabr_at_the_limit_of_hagans_expansion_has_finite_marks_and_a_fair_premium(settings):
    task = Hedging(market=SABR(vol_of_vol=1.22, drift=0, **settings), days=250, book="put")
    tape = task.sample(30_000, np.random.default_rng(0))
    assert all(np.isfinite(column).all() for column in tape.values())
    assert tape["liability"][0, 0] == pytest.approx(np.maximum(100 - tape["price"][-1], 0).mean(), rel=0.07)


def test_garch_variance_and_its_memory():
    variance = sample(GARCH(reaction=0.05, persistence=0.85), Clock(60, 60), 50_000)["volatility"] ** 2
    assert_mean(variance[-1], 0.04)
    assert np.corrcoef(variance[-1], variance[-2])[0, 1] == pytest.approx(0.9, abs=0.01)
    assert variance[-1].var() == pytest.approx(0.04**2 * 2 * 0.05**2 / (1 - 0.9**2 - 2 * 0.05**2), rel=0.05)


def test_regimes_switch_and_show_through_noise():
    tape = sample(Regimes(volatility=(1, 3)), Clock(20, 20), 20_000)
    stressed = tape["true_regime"] == 1
    assert_mean(stressed[0], 0.5)
    assert_mean(stressed[1:] != stressed[:-1], 0.1)
    assert_mean(tape["indicator8"][stressed] / 1e4, 1.5)
    assert_mean(tape["indicator1"][~stressed] ** 2 / 1e-6, 1)
    assert np.diff(tape["price"], axis=0)[stressed[:-1]].std() == pytest.approx(3 * 0.95, rel=0.01)


def test_the_signal_fades_and_predicts():
    tape = sample(Signal(strength=0.01, half_life=2), Clock(4, 4))
    assert_mean(tape["signal"][0] * tape["signal"][2], 0.5)
    assert_mean(tape["signal"][3] ** 2, 1)
    assert_mean(tape["signal"][1] * (tape["price"][2] - tape["price"][1]), 0.5)


def test_volume_follows_its_curve_and_shows_only_the_past():
    tape = sample(VolumeCurve(daily_volume=100, curve=(3, 1)), Clock(4, 2))
    for t, expected in enumerate((75, 25, 75, 25)):
        assert_mean(tape["volume"][t], expected)
    assert tape["volume_surprise"][1:] == pytest.approx(
        np.log(tape["volume"] / tape["expected_volume"])[:-1] + 0.045
    )


@pytest.mark.parametrize("market", [*SIMULATED, {"kind": "signal", "base": {"kind": "gbm"}}])
def test_the_control_variates_noise_has_zero_mean(market):
    tape = Hedging(market=market, steps=4).sample(100_000, np.random.default_rng(1))
    for weight in (1, tape["price"][2] > tape["price"][0]):
        assert_mean(tape["shock"][2] * weight, 0)
        assert_mean(tape["excess_variance"][2] * weight, 0, 1e-12)


@pytest.mark.parametrize("name", SIMULATED)
def test_seeds_zero_and_one_differ_and_repeat_and_leave_numpy_alone(name):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    env = gym.make("qdesk/Hedging-v0", market=name)
    paths = [(env.reset(seed=seed), env.unwrapped.tape()["price"].tolist())[1] for seed in (0, 1, 0)]
    assert paths[0] == paths[2] != paths[1]
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_paths_are_served_in_order_and_cycle():
    prices = np.array([[100, 100 + k, 100.0] for k in range(5)])
    envs = gym.make_vec("qdesk/Hedging-v0", 3, steps=2, market=Paths(prices))
    for _ in range(2):
        envs.reset(seed=7)
        seen = [envs.step(np.zeros(3, int))[0][:, 1] for _ in range(4)]
        unit = 100 * 0.2 * 0.08**0.5
        assert np.r_[seen[0], seen[3]] * unit == pytest.approx([0, 1, 2, 3, 4, 0], abs=1e-5)
    drawn = sample(Paths(prices, shuffle=True), Clock(2, 2), 50)["price"][1]
    assert set(drawn) == {100, 101, 102, 103, 104} and drawn[:5].tolist() != [100, 101, 102, 103, 104]


def daily(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    returns = rng.normal(0, 0.01, rows)
    columns = {
        "price": 30 * np.exp(returns.cumsum()),
        "last_return": 100 * returns,
        "volume": rng.uniform(1e6, 2e6, rows),
    }
    return pd.DataFrame(columns, pd.bdate_range("2020-01-01", periods=rows))


def test_history_rescales_windows_and_skips_broken_ones():
    bars = daily(30).assign(broken=np.arange(30) == 12)
    market = History(bars, 5, observed=["last_return"])
    assert market.starts.tolist() == [*range(7), *range(12, 25)] and market.left_out == 5
    tape = market.take(Clock(5, 5), np.array([3]))
    assert tape["price"][:, 0] == pytest.approx(100 * bars.price.iloc[3:9] / bars.price.iloc[3])
    assert tape["last_return"][:, 0] == pytest.approx(bars.last_return.iloc[3:9])
    assert tape["volume"][:, 0] == pytest.approx(bars.volume.iloc[4:10])
    with pytest.raises(ValueError, match="shorter than an episode"):
        History(bars, 40)


def test_the_bootstrap_keeps_each_feature_with_the_return_that_followed_it():
    bars = daily().assign(row=np.arange(400) / 100)
    tape = sample(Bootstrap(History(bars, 20, observed=["row"]), block=4), Clock(20, 20), 2000)
    rows = np.rint(tape["row"] * 100).astype(int)
    assert 100 * np.diff(np.log(tape["price"]), axis=0) == pytest.approx(
        bars.last_return.to_numpy()[rows[:-1] + 1]
    )
    assert np.mean(np.diff(rows, axis=0) != 1) == pytest.approx(0.25, abs=0.02)


def test_mirrored_paths_keep_the_size_of_moves_and_lose_their_direction():
    moves = np.diff(sample(Mirrored(Paths([[50, 51, 53.0]])), Clock(2, 2), 100)["price"], axis=0)
    assert (np.abs(moves) == [[1], [2]]).all() and not moves.sum(axis=1).any()


def minutes(day, close="15:59"):
    times = pd.date_range(f"{day} 08:00", f"{day} {close}", freq="min", tz="America/New_York")
    return pd.DataFrame(
        {"open": np.arange(len(times)) + 99.0, "price": np.arange(len(times)) + 100.0, "volume": 10.0}, times
    )


def test_sessions_handle_a_clock_change_missing_bars_and_half_days():
    gappy, holed = minutes("2024-03-11"), minutes("2024-03-13")
    days = [
        minutes("2024-03-08"),
        gappy.drop(gappy.index[118:120]),
        minutes("2024-03-12", "12:59"),
        holed.drop(holed.index[200:300]),
    ]
    market = Sessions(pd.concat(days), 13, profile=np.full(13, 290))
    assert market.left_out == {"half day": 1, "missing bars": 1}
    tape = market.take(Clock(13, 1), np.arange(2))
    assert tape["price"][:3].T.tolist() == [[189, 219, 249], [189, 217, 249]]  # 10:00 sees the bar of 09:59
    assert tape["volume"][:2].T.tolist() == [[300, 300], [280, 300]]
    assert tape["volume_surprise"][:2, 1] == pytest.approx([0, np.log(280 / 290)])


def test_a_sessions_volume_is_forecast_from_earlier_days_alone():
    volumes = {"2024-03-04": 10.0, "2024-03-05": 20.0, "2024-03-06": 90.0}
    days = [minutes(day).assign(volume=volume) for day, volume in volumes.items()]
    market = Sessions(pd.concat(days), 13)
    assert market.left_out_days == {"2024-03-04": "warming up"}
    tape = market.take(Clock(13, 1), np.arange(2))
    assert tape["expected_volume"][0].tolist() == [300, 450]
    assert tape["volume_surprise"][1] == pytest.approx(np.log([2, 6]))
    assert market.profile.tolist() == [1200] * 13
    with pytest.raises(ValueError, match="give more, or a profile"):
        Sessions(days[0], 13)


@pytest.mark.parametrize(
    "truth, fields",
    [
        (GeometricBrownian(volatility=0.3), {"volatility": 0.02}),
        (GARCH(reaction=0.08, persistence=0.85), {"volatility": 0.05, "reaction": 0.2, "persistence": 0.05}),
        (
            Merton(intensity=5, jump_mean=-0.1, jump_std=0.02),
            {"volatility": 0.03, "intensity": 0.15, "jump_mean": 0.1},
        ),
        (Heston(reversion=5, vol_of_vol=0.5), {"long_variance": 0.15, "vol_of_vol": 0.5, "correlation": 0.5}),
    ],
)
def test_calibration_recovers_the_market(truth, fields):
    prices = sample(truth, Clock(20_000, 20_000, 252), 1)["price"][:, 0]
    fitted = calibrate(truth.kind, prices)
    for name, tolerance in fields.items():
        assert getattr(fitted, name) == pytest.approx(getattr(truth, name), rel=tolerance)


@pytest.mark.parametrize("kind", ["abm", "sabr", "regimes"])
def test_calibrated_markets_have_the_samples_volatility(kind):
    bars = daily(2000)
    price = sample(calibrate(kind, bars.price), Clock(1, 1, 252))["price"]
    assert np.log(price[1] / 100).std() == pytest.approx(bars.last_return.std() / 100, rel=0.02)


def test_impact_from_bars_follows_the_square_root_law():
    bars = daily()
    settings = impact_from_bars(bars, order_share=0.04, half_spread_bps=0)
    market = Paths(np.full((1, 2), bars.price.iloc[-1]), volume=np.full((1, 2), bars.volume.median()))
    env = gym.make("qdesk/Liquidation-v0", steps=1, days=1, market=market, **settings)
    env.reset()
    env.step(0)
    assert env.unwrapped.summary()["shortfall_bps"] == pytest.approx(
        100 * bars.last_return.iloc[1:].std() * 0.2, rel=1e-4
    )


def test_a_users_market_is_checked():
    class Wrong:
        def sample(self, clock, episodes, rng):
            return {"price": np.ones((episodes, clock.steps + 1))}

    with pytest.raises(ValueError, match=r"Wrong.sample must return .* \(steps \+ 1, episodes\)"):
        Liquidation(market=Wrong())
    with pytest.raises(ValueError, match="wrap prices in Paths"):
        as_market(np.ones((3, 21)))
