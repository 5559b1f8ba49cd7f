"""`act` sees what the env would, in the user's currency, and says what it assumed."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from qdesk.experiments import read_config, train
from qdesk.experiments.act.text import answer_text
from qdesk.experiments.act.trade import act
from qdesk.experiments.kit.answer import figure, trade_in_words
from qdesk.experiments.runs.problem import pose
from qdesk.experiments.runs.run import Run

PUT = {"kind": "put", "strike": 500, "quantity": -10_000}


class Steady:
    """An agent that always takes the middle continuous action: half of an order's remainder."""

    def predict(self, obs):
        return np.zeros((len(obs), 1)), None


@pytest.fixture
def untrained(monkeypatch):
    monkeypatch.setattr("qdesk.experiments.runs.problem.tune_baselines", lambda episodes: {})

    def make(preset, settings):
        return Run(pose(read_config(preset, {"agent": "fitted-q"} | settings)), Steady())

    return make


def saved(table, path):
    table.rename_axis("date").to_csv(path)
    return path


def random_bars(times, deviation, last=100.0):
    rng = np.random.default_rng(2)
    close = np.exp(rng.normal(0, deviation, len(times)).cumsum())
    return pd.DataFrame(
        {"close": last * close / close[-1], "volume": rng.uniform(500, 900, len(times))}, times
    )


def put_delta(spot, volatility, years):
    """The shares that flatten `PUT`, by Black and Scholes."""
    deviation = volatility * years**0.5
    return -10_000 * norm.cdf(-np.log(spot / 500) / deviation - deviation / 2)


def test_a_real_strike_is_hedged_at_the_real_price(untrained, tmp_path):
    days = pd.bdate_range("2020-01-01", periods=400)
    prices = saved(random_bars(days, 0.008, last=530), tmp_path / "prices.csv")
    vix = saved(pd.DataFrame({"close": 14.0}, days), tmp_path / "vix.csv")
    run = untrained("hedging-history", {"data.file": prices, "data.implied_volatility": vix, "env.book": PUT})
    later = saved(random_bars(days, 0.008, last=510), tmp_path / "later.csv")
    for file, spot in ((prices, 530), (later, 510)):
        answer = act(run, -500, data=file, step=3, policy="delta")
        assert answer["delta"] == pytest.approx(put_delta(spot, 0.14, 17 / 252), rel=1e-4)
        assert answer["position"] == pytest.approx(answer["delta"])
    assert "short 10,000 x put, strike 500, 17 trading days left" in answer_text(run, answer)
    assert "Spot 510, volatility 14.00%" in answer_text(run, answer)

    with pytest.raises(ValueError, match="give --step"):
        act(run, 0, data=prices)
    saved(pd.DataFrame({"close": 14.0}, days[:-15]), vix)
    with pytest.raises(ValueError, match=r"stale.*vix\.csv"):
        act(run, 0, data=prices, step=0)


def test_the_spy_put_is_hedged_with_about_410_shares(data, quick):
    files = {"data.file": data / "SPY.csv", "data.implied_volatility": data / "vix-daily.csv"}
    run = train(read_config("hedging-history", quick | files | {"env.book": PUT}))
    answer = act(run, -500, data=data / "SPY.csv", step=3)
    assert answer["delta"] == pytest.approx(-410, abs=15)
    by_delta = act(run, -500, data=data / "SPY.csv", step=3, policy="delta")
    assert by_delta["position"] == pytest.approx(-410, abs=15)
    # Volatility rises as SPY falls, so good hedges are shorter than delta: here by under a tenth of the book.
    assert -1410 < answer["position"] < -410


def test_cost_and_moneyness_follow_the_level_of_the_prices(untrained):
    run = untrained("hedging-cvar", {})
    own = act(run, 0.5, prices=[1, 1.01], observe={"cost": 0.004})
    scaled = act(run, 0.5, prices=[100, 101], observe={"cost": 0.4})
    assert scaled["observation"] == pytest.approx(own["observation"])
    assert "strike 100," in answer_text(run, scaled) and "Spot 101," in answer_text(run, scaled)


def test_a_strike_in_currency_stays_in_currency(untrained):
    run = untrained("hedging", {"env.spot": 520, "env.book": PUT})
    assert act(run, 0, prices=[540])["delta"] == pytest.approx(put_delta(540, 0.2, 20 / 250), rel=1e-4)
    with pytest.raises(ValueError, match="strike=500 is far from the price of 100"):
        act(run, 0, prices=[100])


def test_a_volatility_in_percent_is_refused(untrained):
    run = untrained("hedging", {"env.market": "heston"})
    with pytest.raises(ValueError, match=r"0\.2 for 20%"):
        act(run, 0, prices=[100], observe={"volatility": 30})
    assert "volatility 30.00%" in answer_text(run, act(run, 0, prices=[100], observe={"volatility": 0.3}))


def test_an_order_gets_its_schedule_under_any_policy(untrained):
    run = untrained("liquidation", {"env.steps": 5})
    assert act(run, 800, prices=[50, 51])["schedule"] == [400, 200, 100, 100]
    twap = act(run, 800_000, prices=[50, 51], policy="twap")
    assert twap["schedule"] == pytest.approx([200_000] * 4)
    assert answer_text(run, twap).startswith("Step 1 of 5, by twap: sell 200,000 shares, to hold 600,000.")
    assert sum(act(run, 1e6, prices=[50], policy="optimal")["schedule"]) == pytest.approx(1e6)
    with pytest.raises(ValueError, match=r"no policy 'twop'.*twap"):
        act(run, 800, prices=[50], policy="twop")
    with pytest.raises(ValueError, match="sees the future"):
        act(run, 800, prices=[50], policy="hindsight")


def test_a_cap_that_the_order_cannot_meet_is_noted(untrained):
    market = {"kind": "volume", "daily_volume": 1e6, "curve": [1]}
    run = untrained("liquidation", {"env.market": market, "env.participation_cap": 0.1, "agent": "td"})
    calm = {"prices": [50], "observe": {"volume_surprise": 0}, "policy": "twap"}
    assert "allows about 500,000 more shares" in act(run, 1e6, **calm)["warnings"][0]
    assert not act(run, 4e5, **calm)["warnings"]


@pytest.mark.parametrize("opening, bars", [("9.5h", 26), ("-6h", 92)])
def test_each_step_of_a_session_sees_what_the_env_does(untrained, tmp_path, opening, bars):
    offsets = pd.timedelta_range(opening, periods=bars, freq="15min").to_numpy()
    times = pd.DatetimeIndex((pd.bdate_range("2024-01-01", periods=31).to_numpy()[:, None] + offsets).ravel())
    table = random_bars(times, 1e-3)  # the last session is a Monday's
    run = untrained("liquidation-history", {"data.file": saved(table, tmp_path / "all.csv")})
    env = run.make()
    for _ in range(run.task().market.rows):
        obs, info = env.reset()
    steps = run.task().clock.steps
    for step in range(3):
        so_far = saved(table.iloc[: -bars + step * bars // steps], tmp_path / "now.csv")
        for given in (step, None):
            answer = act(run, info["position"], data=so_far, step=given)
            assert list(answer["observation"].values()) == pytest.approx(obs.tolist(), abs=1e-5)
        obs, *_, info = env.step(np.zeros(1))
    with pytest.raises(ValueError, match="past the file's last bar"):
        act(run, 0, data=so_far, step=3)


def test_an_agent_that_lost_says_so(history):
    metrics = json.loads(json.dumps(history.metrics))
    best = metrics["best_baseline"]
    for gap, lost in ((1.0, True), (0.2, False), (-1.0, False)):
        metrics["policies"][best]["agent_gap"].update(gap=gap, low=gap - 0.5, high=gap + 0.5)
        answer = act(replace(history, metrics=metrics), 0, data=history.config.data.file, step=0)
        assert (f"lost to {best}" in answer_text(history, answer)) == lost


def test_figures_carry_no_float_noise():
    values = [0.1 + 0.2, 1e-12, -409.99999999997, 12_345_678.4, 528.69]
    assert [figure(value) for value in values] == ["0.3", "0", "-410", "12,345,678", "528.69"]
    assert trade_in_words(-99_851.5, 600_148.5, "shares") == "sell 99,851.5 shares, to hold 600,148.5"
