"""No row that a run learned from is scored as new, however the file is stamped."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments.runs.run import Run, load

DAYS = pd.bdate_range("2015-01-05", periods=600)


def task_on_file(run, file, settings):
    return run.problem.kit.source.task_on(run.problem.setup, file, settings)


def restamped(file, restamp):
    table = pd.read_csv(file, index_col=0, parse_dates=True)
    other = file.with_name("other.csv")
    table.set_axis(pd.Index(restamp(table.index), name="date")).to_csv(other)
    return other


def in_utc(zone, hours=0):
    return lambda times: (times + pd.Timedelta(hours=hours)).tz_localize(zone).tz_convert("UTC")


def as_epoch(times):
    return in_utc("America/New_York")(times).as_unit("s").asi8


@pytest.mark.parametrize(
    "restamp",
    [
        lambda times: times + pd.Timedelta(hours=16),
        in_utc("America/New_York", 16),
        in_utc("Asia/Tokyo"),
        in_utc("America/New_York", 21),
        as_epoch,
    ],
)
def test_daily_rows_are_known_under_any_stamp(posed, price_file, restamp):
    file = price_file(DAYS, 0.01)
    task, about = task_on_file(Run(posed("hedging", file), None), restamped(file, restamp), {})
    assert task.market.rows == 100 - 20 and "used in training" in about["source"]


@pytest.mark.parametrize(
    "restamp", [in_utc("America/New_York"), as_epoch, lambda t: t + pd.Timedelta("5min")]
)
def test_sessions_are_known_under_any_stamp(posed, price_file, session_stamps, restamp):
    file = price_file(session_stamps((9.5, 16)))
    problem = posed("liquidation", file)
    market = task_on_file(Run(problem, None), restamped(file, restamp), {})[0].market
    np.testing.assert_allclose(market.columns["price"], problem.task().market.columns["price"])


def test_sessions_are_known_in_longer_bars(posed, price_file, session_stamps):
    file = price_file(session_stamps((9.5, 16)))
    problem = posed("liquidation", file)
    table = pd.read_csv(file, index_col=0, parse_dates=True)
    table.resample("15min").agg({"close": "last", "volume": "sum"}).dropna().to_csv(file.with_name("15.csv"))
    market = task_on_file(Run(problem, None), file.with_name("15.csv"), {})[0].market
    assert market.days.tolist() == problem.task().market.days.tolist()


def test_features_are_never_taken_from_bars_of_another_length(posed, price_file, session_stamps):
    run = Run(posed("liquidation", price_file(session_stamps((9.5, 16))), {"features": {}}), None)
    with pytest.raises(ValueError, match="fitted on 5-minute bars, and these are 15-minute"):
        task_on_file(run, price_file(session_stamps((9.5, 16), minutes=15), name="longer"), {})


def test_another_markets_hours_and_other_spacings_are_refused(posed, price_file, session_stamps):
    sessions = Run(posed("liquidation", price_file(session_stamps((9.5, 16)))), None)
    with pytest.raises(ValueError, match=r"08:00-16:30.*data\.timezone"):
        task_on_file(sessions, price_file(session_stamps((8, 16.5)), name="london"), {})
    daily = Run(posed("hedging", price_file(DAYS, 0.01)), None)
    with pytest.raises(ValueError, match="daily bars, and these are weekly"):
        task_on_file(daily, price_file(DAYS[::5], 0.01, name="weekly"), {})


def test_a_stale_implied_volatility_is_named(posed, price_file):
    vix = price_file(DAYS[:450], 0.01, name="vix", level=20)
    with pytest.raises(ValueError, match=rf"stale.*vix\.csv.*{DAYS[449]:%Y-%m-%d}"):
        posed("hedging", price_file(DAYS, 0.01), {"data.implied_volatility": vix})


@pytest.mark.parametrize(
    "name, file", [("history", "daily"), ("daily-liquidation", "daily"), ("sessions", "intraday")]
)
def test_a_run_of_format_1_makes_its_stored_episodes_from_its_file(name, file):
    stored = Path(__file__).parents[2] / "released" / "0.1.0"
    run = load(stored / "runs" / name)
    tasks = task_on_file(run, stored / f"{file}.csv", {})[0], run.task()
    again, kept = (task.market.take(task.clock, np.arange(task.market.rows)) for task in tasks)
    for column in kept:
        np.testing.assert_allclose(again[column], kept[column], atol=1e-9)
