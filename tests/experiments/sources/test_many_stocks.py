"""From the files of many stocks to their episodes."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

from qdesk.envs import Clock
from qdesk.experiments import read_config
from qdesk.experiments.sources.bars.settings import Observation

DAYS = pd.bdate_range("2023-04-03", periods=72)
TRAINING_END = "2023-06-07"  # the 48th day
EVERYTHING = {"history.observe": list(get_args(Observation)), "features": True}


def tape_of(past, span, symbol):
    market = past.market(span)
    rows = np.flatnonzero(market.symbols == symbol)
    return market.take(Clock(past.env["steps"], 1), rows[np.argsort(market.groups[rows])])


def test_each_stock_has_its_own_scales_from_the_training_span(stocks, past_of):
    past = past_of(stocks)
    training = {symbol: bars[:TRAINING_END] for symbol, bars in stocks.items()}
    days = {symbol: bars.groupby(bars.index.date) for symbol, bars in training.items()}
    volume = {symbol: day["volume"].sum().median() for symbol, day in days.items()}
    volatility = {symbol: np.log(day["close"].last()).diff().std() for symbol, day in days.items()}
    assert past.scales.typical == "CCC"
    assert past.env["shares"] == round(0.05 * volume["CCC"])
    for symbol, bars in stocks.items():
        tape = tape_of(past, "test", symbol)
        scale = volume["CCC"] / volume[symbol]
        test = bars[DAYS[60] :]
        profile = training[symbol].groupby(training[symbol].index.time)["volume"].mean()
        assert tape["volume"][:-1].T.ravel() == pytest.approx(scale * test["volume"].to_numpy(), 1e-4)
        assert tape["expected_volume"][:-1, 0] == pytest.approx(scale * profile.to_numpy(), 1e-4)
        assert tape["price_level"] == pytest.approx(volatility[symbol] / volatility["CCC"])
        closes = test["close"].to_numpy().reshape(12, 13)
        assert pytest.approx(past.facts.spot * closes / closes[:, :1]) == tape["price"][1:].T
        assert tape["variance_share"][:-1].sum(axis=0) == pytest.approx(1)


def test_an_order_given_in_shares_meets_real_prices_and_volumes(stocks, past_of):
    tape = tape_of(past_of(stocks, {"env.shares": 5000}), "test", "BBB")
    test = stocks["BBB"][DAYS[60] :]
    assert tape["volume"][:-1].T.ravel() == pytest.approx(test["volume"].to_numpy())
    assert tape["price"][1:].T.ravel() == pytest.approx(test["close"].to_numpy())
    with pytest.raises(ValueError, match=r"permanent_impact counts real shares.*env\.shares"):
        past_of(stocks, {"env.permanent_impact": 1e-7})


def test_a_folder_several_files_and_a_long_table_are_alike(stocks, folder_of, past_of, tmp_path):
    folder = folder_of(stocks)
    long = pd.concat(stocks, names=["ticker"]).reset_index().sample(frac=1, random_state=0)
    long.to_csv(tmp_path / "long.csv", index=False)
    expected = past_of(folder).table
    for files in (sorted(folder.iterdir(), reverse=True), tmp_path / "long.csv"):
        pd.testing.assert_frame_equal(past_of(files).table, expected)


def test_a_folder_of_one_is_that_file(stocks, folder_of, past_of):
    folder = folder_of({"AAA": stocks["AAA"]})
    assert past_of(folder).saved() == past_of(folder / "AAA.csv").saved()


def test_stocks_that_come_and_go_are_split_at_the_same_dates_and_named(stocks, past_of):
    stocks["AAA"] = stocks["AAA"][DAYS[45] :]
    stocks["BBB"] = stocks["BBB"][: DAYS[55]]
    stocks["DDD"] = stocks["DDD"].drop(stocks["DDD"].loc["2023-06-28"].index)
    stocks["NEW"] = stocks["EEE"][DAYS[66] :] * 2
    past = past_of(stocks)
    played = {}
    for span, dates in {"training": DAYS[1:48], "validation": DAYS[48:60], "test": DAYS[60:]}.items():
        market = past.market(span)
        assert list(np.unique(market.groups)) == list(dates.to_numpy("M8[D]"))
        played[span] = pd.Series(market.symbols).value_counts().to_dict()
    assert played["validation"] == {"AAA": 5, "BBB": 7, "CCC": 12, "DDD": 12, "EEE": 12}
    assert played["test"] == {"AAA": 12, "CCC": 12, "DDD": 11, "EEE": 12}
    first_days = stocks["AAA"]["volume"].to_numpy()[:130].reshape(10, 13).sum(axis=1)
    share_scale = past.scales.stocks["AAA"].facts.share_scale
    assert past.facts.daily_volume / share_scale == pytest.approx(np.median(first_days))

    config = read_config("liquidation-history")
    reopened = config.kit.source.reopen(config.recipe, past.env, past.table, past.saved())
    assert list(reopened.market("validation").symbols) == list(past.market("validation").symbols)

    about = past.about("test", past.market("test"))
    assert about["source"].startswith("4 stocks in the test span")
    assert about["left_out_dates"] == ["all of BBB (it has no rows to play then)"]
    assert about["cleaning"] == [
        "left out for having too few days to take scales from: NEW",
        "listed late: AAA 2023-06-05",
        "played only after the rows that give their scales, from: AAA 2023-06-19",
        "last traded early: BBB 2023-06-16",
        "days missing that most others have: DDD 1",
    ]


def test_every_fold_of_a_walk_forward_is_on_one_scale(stocks, folder_of):
    stocks["AAA"].loc[DAYS[25] :, "close"] *= 1 + 0.05 * np.sin(np.arange(47 * 13) / 5)  # from calm to wild
    config = read_config("liquidation-history", {"data.file": folder_of(stocks), "features": False})
    first, second = (block.past for block in config.kit.source.blocks(config.recipe, 2))
    assert second.scales.stocks["AAA"].facts.relative_volatility > 2
    assert first.scales.typical == second.scales.typical


def test_the_factors_recover_the_markets_move_and_volume(invent, past_of):
    stocks, common = invent()
    seen = past_of(stocks).of("AAA")
    # Five stocks, each with 64% of its variance in common, tell sqrt(3.2 / 3.56) = 0.948 of the factor.
    assert seen["market_move"].corr(common["move"]) == pytest.approx(0.948, abs=0.02)
    assert seen["market_volume_surprise"].corr(common["volume"]) == pytest.approx(0.948, abs=0.02)


def test_daily_bars_see_the_market_a_day_late_unless_they_share_an_exchange(invent, past_of):
    stocks, common = invent(daily=True)
    assert past_of(stocks).of("AAA")["market_move"].corr(common["move"].shift()) > 0.9
    assert past_of(stocks, {"data.exchange": "XNYS"}).of("AAA")["market_move"].corr(common["move"]) > 0.9


def spoilt(bars, start, how):
    """The bars with their rows from `start` on changed, in a way that cleaning or the calendar may notice."""
    early = bars[bars.index < start]
    late = bars[bars.index >= start].copy()
    if how == "moves":
        late *= np.exp(np.random.default_rng(1).normal(0, 0.02, late.shape).cumsum(axis=0))
    elif how == "bad tick":
        late.iloc[0, 0] *= 10
    elif how == "volume collapse":
        late["volume"] = 1
    elif how == "delisted":
        late = late[:0]
    elif how == "longer":
        evenings = late.at_time("15:30").shift(2, "h")
        late = pd.concat([late, evenings, bars[-130:].shift(21, "D")]).sort_index()
    return pd.concat([early, late])


@pytest.mark.parametrize("daily", [False, True])
def test_later_rows_change_no_earlier_observation_of_another_stock(invent, past_of, daily):
    stocks, _ = invent(daily)
    times = stocks["AAA"].index
    start = times[len(times) * 3 // 4 + 5]  # within a session
    stocks["AAA"] = stocks["AAA"][times[len(times) * 2 // 3 - 26] :]  # its scales are still being taken then
    settings = EVERYTHING
    changes = {
        "AAA": "moves",
        "BBB": "delisted",
        "CCC": "volume collapse",
        "DDD": "bad tick",
        "EEE": "longer",
    }
    if daily:
        settings = {"features": True, "data.exchange": "XNYS"}
        changes |= {"CCC": "moves", "EEE": "moves"}
        start = times[420]
    before = past_of(stocks, settings)
    after = past_of({symbol: spoilt(stocks[symbol], start, how) for symbol, how in changes.items()}, settings)
    assert after.env == before.env
    assert after.of("DDD")["broken"].any()
    for symbol in ("BBB", "CCC", "DDD", "EEE"):
        old, new = (past.of(symbol).drop(columns="broken") for past in (before, after))
        pd.testing.assert_frame_equal(new[new.index < start], old[old.index < start], check_exact=True)


def test_other_stamps_for_the_same_market_give_the_same_table(stocks, past_of):
    expected = past_of(stocks).table
    stocks["AAA"] = stocks["AAA"].tz_localize("America/New_York").tz_convert("UTC")
    stocks["DDD"] = stocks["DDD"].shift(30, "min")[::-1]
    pd.testing.assert_frame_equal(past_of(stocks).table, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda bars: bars[::13], r"AAA\.csv: its bars are daily, and those of BBB are 30-minute"),
        (
            lambda bars: bars.shift(-90, "min"),
            r"BBB\.csv: its sessions are 09:30-16:00, and AAA's are 08:00-14:30",
        ),
        (lambda bars: bars[["close"]], r"AAA.*volume"),
        (lambda bars: bars.assign(close=5.0), r"AAA\.csv: its price does not move"),
    ],
)
def test_a_stock_that_does_not_fit_is_named(stocks, past_of, change, message):
    with pytest.raises(ValueError, match=message):
        past_of(stocks | {"AAA": change(stocks["AAA"])})


def test_two_markets_that_open_at_the_same_local_time_are_refused(stocks, past_of, tmp_path):
    for symbol, zone in {"AAA": "Asia/Hong_Kong", "BBB": "America/New_York"}.items():
        stocks[symbol].tz_localize(zone).to_parquet(tmp_path / f"{symbol}.parquet")
    with pytest.raises(ValueError, match=r"different clocks.*AAA.*BBB"):
        past_of(tmp_path)


def test_a_wide_table_is_hedged_in_windows_that_stay_within_one_stock(invent, past_of, tmp_path):
    stocks, _ = invent(daily=True)
    closes = pd.DataFrame({symbol: bars["close"] for symbol, bars in stocks.items()})
    closes.iloc[550:, 1] /= 2
    closes.to_csv(tmp_path / "wide.csv")
    day = f"{closes.index[550]:%Y-%m-%d}"
    with pytest.raises(ValueError, match=rf'wide\.csv, BBB: .*broken=\["BBB {day}"\]'):
        past_of(tmp_path / "wide.csv", task="hedging")

    past = past_of(tmp_path / "wide.csv", {"data.broken": [f"BBB {day}"]}, task="hedging")
    test = past.market("test")
    assert (test.rows, test.left_out, test.overlap) == (5 * 80 - 20, 20, 20)
    assert f"BBB {day}" in past.about("test", test)["left_out_dates"][0]
    windows = np.lib.stride_tricks.sliding_window_view(closes["EEE"][500:], 21)
    assert pytest.approx(100 * windows / windows[:, :1]) == tape_of(past, "test", "EEE")["price"].T
    resampled = past.market("learning").sample(Clock(20, 20), 5000, np.random.default_rng(0))
    assert np.abs(np.diff(np.log(resampled["price"]), axis=0)).max() < 0.05
    with pytest.raises(ValueError, match=r"different prices.*history\.spot"):
        past_of(stocks, {"env.fixed_cost": 1}, task="hedging")


def test_the_real_folder_loads_as_it_is(data, past_of):
    past = past_of(data / "stocks_5min")
    assert len(set(past.market("test").symbols)) == 20
