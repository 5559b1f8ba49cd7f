"""Runs play each market's own hours and year."""

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import baselines
from qdesk.envs.rollout import Episodes
from qdesk.experiments.data.dataset import DataConfig, load_dataset

NEW_YORK = (9.5, 16)


def tape_of(problem, span="test"):
    task = problem.task(span)
    return task.market.take(task.clock, np.arange(task.market.rows))


@pytest.mark.parametrize(
    "stretches, minutes, zone, week, settings, bars",
    [
        ([(8, 16.5)], 5, "Europe/London", "B", {}, 102),
        ([NEW_YORK], 5, "America/New_York", "B", {}, 78),
        ([(9.5 + 5 / 60, 16.05)], 5, None, "B", {}, 78),  # stamped at their end
        ([(9.5, 16.05)], 5, None, "B", {}, 79),  # with the closing auction as a bar of its own
        ([NEW_YORK], 60, None, "B", {"env.steps": 6}, 7),
        ([NEW_YORK], 60, None, "B", {}, 7),
        ([(9, 11.5), (12.5, 15)], 5, "Asia/Tokyo", "B", {}, 60),
        ([(9, 11.5), (12.5, 15)], 5, "Asia/Tokyo", "B", {"data.exchange": "XTKS"}, 60),
        ([(9.5, 12), (13, 16)], 15, None, "B", {}, 22),
        ([(-6, 17)], 30, "America/New_York", "B", {}, 46),  # futures
        ([(-7, 17)], 30, "America/New_York", "B", {}, 48),  # currencies
        ([(0, 24)], 30, "UTC", "D", {}, 48),
        ([(0, 24)], 30, None, "D", {"history.hours": ["16:00", "24:00"]}, 16),
        ([(0, 24)], 30, None, "D", {"history.hours": ["22:00", "04:00"]}, 12),
        ([(10, 15)], 5, None, pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu"), {}, 60),
    ],
)
def test_a_session_holds_all_of_its_volume(
    posed, price_file, session_stamps, stretches, minutes, zone, week, settings, bars
):
    times = session_stamps(*stretches, minutes=minutes, week=week)  # the clocks change in the last weeks
    if zone:
        times = times.tz_localize(zone).tz_convert("UTC")
    problem = posed("liquidation", price_file(times), settings)
    for span in ("training", "validation", "test"):
        assert set(tape_of(problem, span)["volume"][:-1].sum(axis=0)) == {1000 * bars}
    assert problem.task().market.rows >= 6
    assert problem.task().config.shares == 0.05 * 1000 * bars


def test_extended_hours_in_utc_are_left_off_and_said_to_be(posed, price_file, session_stamps):
    times = session_stamps((4, 20))
    volume = np.where(times.isin(session_stamps(NEW_YORK)), 57_000, 1000)
    file = price_file(times.tz_localize("America/New_York").tz_convert("UTC"), volume=volume)
    problem = posed("liquidation", file)
    assert set(tape_of(problem)["volume"][:-1].sum(axis=0)) == {78 * 57_000}
    notes = " ".join(problem.about()["calendar"])
    assert "09:30-16:00 (America/New_York)" in notes and "2.5% of the volume" in notes  # 114 of 4,560


def test_a_decision_sees_no_bar_that_has_not_ended(posed, price_file, session_stamps):
    file = price_file(session_stamps((9.5 + 5 / 60, 16.05)))
    closes = pd.read_csv(file, index_col=0)["close"]
    assert tape_of(posed("liquidation", file), "training")["price"][1, 0] == pytest.approx(
        closes["2023-02-06 10:00:00"]
    )


@pytest.mark.parametrize("freq, bars_a_year", [("B", 252), ("D", 365), ("W-FRI", 52), ("BME", 12)])
def test_options_are_priced_on_the_year_that_the_bars_show(posed, price_file, freq, bars_a_year):
    times = pd.date_range("1900-01-01", periods=1500, freq=freq)
    problem = posed("hedging", price_file(times, 0.2 / bars_a_year**0.5), {"env.steps": 10})
    tape = problem.task("training").prepare(tape_of(problem, "training"))
    assert tape["mark_volatility"].mean() == pytest.approx(0.2, rel=0.05)
    # An at-the-money call is worth about 0.4 x spot x the s.d. of its return.
    assert tape["liability"][0].mean() == pytest.approx(40 * 0.2 * (10 / bars_a_year) ** 0.5, rel=0.05)


def test_a_year_of_the_users_own_leaves_premiums_alone(posed, price_file):
    file = price_file(pd.bdate_range("2010-01-01", periods=400), 0.01)
    premiums = []
    for settings in ({}, {"env.days_per_year": 365}):
        problem = posed("hedging", file, settings)
        premiums.append(problem.task().prepare(tape_of(problem))["liability"][0])
    np.testing.assert_allclose(*premiums)


def test_a_step_that_is_no_whole_number_of_weeks_is_refused(posed, price_file):
    file = price_file(pd.date_range("2000-01-07", periods=600, freq="7D"), 0.02)
    with pytest.raises(ValueError, match="weekly bars"):
        posed("hedging", file, {"env.days": 20, "env.steps": 20})


def test_half_an_hour_has_its_own_length_volatility_and_impact(posed, price_file, session_stamps):
    file = price_file(session_stamps(NEW_YORK, days=300))
    problem = posed("liquidation", file, {"history.hours": ["12:00", "12:30"], "env.steps": 6})
    task = problem.task("training")
    assert task.clock.days == pytest.approx(1 / 13)
    moves = np.diff(np.log(tape_of(problem, "training")["price"]), axis=0).sum(axis=0)
    assert task.volatility * task.clock.days**0.5 == pytest.approx(
        problem.past.facts.spot * moves.std(), rel=0.1
    )
    assert moves.std() == pytest.approx(1e-3 * 6**0.5, rel=0.08)
    paid = Episodes(task, 1000, 0).play(baselines(task)["twap"]).trading_cost
    share = paid / (task.config.shares * tape_of(problem, "training")["price"][0])
    square_root_law = 1e-3 * 78**0.5 * (0.05 / 13) ** 0.5
    assert share.mean() == pytest.approx(square_root_law + 1e-4, rel=0.1)


def test_later_rows_change_no_earlier_observation(price_file, session_stamps):
    times = session_stamps(NEW_YORK)
    longer_days = session_stamps((4, 20), days=10, first="2023-04-03")
    before = load_dataset(DataConfig(file=str(price_file(times))))
    after = load_dataset(DataConfig(file=str(price_file(times.union(longer_days)))))
    pd.testing.assert_frame_equal(after.bars.iloc[: len(times)], before.bars)


def test_days_that_are_left_out_are_named(posed, price_file, session_stamps):
    times = session_stamps(NEW_YORK)
    afternoon = (times.normalize() == "2023-03-29") & (times.hour >= 13)
    assert posed("liquidation", price_file(times[~afternoon])).about()["left_out_dates"] == [
        "half day: 2023-03-29"
    ]


def test_empty_closes_are_counted(posed, price_file):
    file = price_file(pd.bdate_range("2020-01-01", periods=700), 0.01)
    table = pd.read_csv(file)
    table.loc[3::7, "close"] = np.nan
    table.to_csv(file, index=False)
    assert any(note.startswith("100 x no close") for note in posed("hedging", file).about()["cleaning"])


def test_a_file_with_no_header_takes_its_names_from_the_config(posed, price_file):
    file = price_file(pd.bdate_range("2020-01-01", periods=400), 0.01)
    named = posed("hedging", file).past.table
    file.write_text(file.read_text().split("\n", 1)[1])
    pd.testing.assert_frame_equal(
        posed("hedging", file, {"data.header": ["date", "close", "volume"]}).past.table, named
    )


@pytest.mark.parametrize(
    ("settings", "days_old"),
    [
        ({}, 0),
        ({"data.exchange": "XTKS"}, 1),
        ({"data.timezone": "Europe/Berlin"}, 1),
        ({"data.timezone": "Asia/Tokyo", "data.reading.implied_volatility.timezone": "Asia/Tokyo"}, 0),
    ],
)
def test_a_market_that_closes_before_new_york_sees_yesterdays_vix(posed, price_file, settings, days_old):
    days = pd.bdate_range("2020-01-01", periods=400)
    vix = price_file(days, 0.01, name="vix", level=20)
    problem = posed("hedging", price_file(days, 0.01), {"data.implied_volatility": vix} | settings)
    assert 100 * problem.past.table["implied_volatility"].iloc[-1] == pytest.approx(
        pd.read_csv(vix)["close"].iloc[-1 - days_old]
    )
    assert any("closes after the prices" in note for note in problem.about()["cleaning"]) == bool(days_old)
