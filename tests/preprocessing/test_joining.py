import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import Calendar, join_known, read_prices, read_table

DAYS = pd.bdate_range("2021-10-06", "2021-10-13")  # Monday the 11th is a bank holiday, but stocks trade
MINUTES = pd.to_datetime([f"2021-10-07 {time}" for time in ("09:30", "09:35", "15:50", "15:55")])
LATE = pd.date_range("2021-10-07 15:55", periods=5, freq="5min")
BY_DAY = pd.DataFrame({"vix": DAYS.day.to_numpy(float)}, DAYS)


def seen(times, other, **options):
    bars = pd.DataFrame({"close": 1.0}, pd.DatetimeIndex(times))
    joined = join_known(bars, other, **options)
    assert joined.index.equals(bars.index)
    return joined.iloc[:, 0].fillna(0).tolist()


def test_a_dated_value_counts_from_that_days_close():
    assert seen(DAYS, BY_DAY) == [6, 7, 8, 11, 12, 13]
    assert seen(MINUTES, BY_DAY) == [6, 6, 6, 6]
    assert seen(MINUTES, BY_DAY, close="16:00") == [6, 6, 6, 7]
    assert seen(MINUTES, BY_DAY, close="16:00", stamped="end") == [6, 6, 6, 6]


def test_vix_is_unknown_until_a_quarter_past_four():
    assert seen(LATE, BY_DAY) == [6, 6, 6, 7, 7]
    assert seen(LATE.tz_localize("America/New_York"), BY_DAY) == [6, 6, 6, 7, 7]
    assert seen(LATE.tz_localize("Europe/London"), BY_DAY) == [6, 6, 6, 6, 6]


def test_a_calendar_gives_the_stamps_the_clock_and_the_close():
    regular = {"bar_seconds": 300, "hours": (("09:30", "16:00"),)}
    assert seen(LATE, BY_DAY, calendar=Calendar(**regular, stamped="end")) == [6, 6, 6, 6, 7]
    in_utc = Calendar(**regular, zone="America/New_York", stamp_zone="UTC")
    assert seen(LATE + pd.Timedelta("4h"), BY_DAY, calendar=in_utc) == [6, 6, 6, 7, 7]
    futures = Calendar(300, hours=(("18:00", "17:00"),))
    assert seen(LATE + pd.Timedelta("1h"), BY_DAY, calendar=futures) == [6, 6, 6, 7, 7]
    attached = futures.attach(pd.DataFrame({"close": 1.0}, LATE))
    assert join_known(attached, BY_DAY)["vix"].tolist() == [6] * 5


def test_bars_in_utc_wait_for_the_day_to_end():
    assert seen(MINUTES.tz_localize("UTC"), BY_DAY) == [6, 6, 6, 6]


@pytest.mark.parametrize("name", ["RIFLGFCY10_N.B", "DGS10", "10 Yr"])
def test_treasury_yields_count_from_the_next_business_days_close(name):
    yields = BY_DAY.drop(DAYS[3]).set_axis([name], axis=1)
    assert seen(DAYS, yields) == [0, 6, 7, 7, 8, 12]
    assert seen(LATE, yields) == [0, 0, 0, 6, 6]


@pytest.mark.parametrize("stamps", [["2021-08-01", "2021-09-01"], ["2021-08-31", "2021-09-30"]])
def test_monthly_data_counts_after_the_month_ends(stamps):
    monthly, days = pd.Series([8, 9], pd.to_datetime(stamps)), pd.bdate_range("2021-09-29", "2021-10-04")
    assert seen(days, monthly) == [8, 8, 9, 9]
    assert seen(days, monthly, lag="2D") == [8, 8, 8, 9]


def test_a_week_stamped_on_its_first_day_counts_after_its_last():
    assert seen(DAYS, pd.Series([1, 2], pd.to_datetime(["2021-10-03", "2021-10-10"]))) == [0, 0, 0, 1, 1, 1]


def test_another_series_of_bars_counts_from_each_end():
    hourly = pd.Series(range(9, 16), pd.date_range("2021-10-07 09:00", periods=7, freq="h"))
    assert seen(MINUTES, hourly) == [0, 0, 14, 15]
    assert seen(MINUTES, hourly, known="stamp") == [9, 9, 15, 15]
    in_london = hourly.tz_localize("America/New_York").tz_convert("Europe/London")
    assert seen(MINUTES.tz_localize("America/New_York"), in_london) == [0, 0, 14, 15]
    with pytest.raises(ValueError, match="timezone="):
        seen(MINUTES, hourly.tz_localize("UTC"))


def test_gaps_take_the_last_value_until_it_is_too_old():
    gappy = BY_DAY.where(BY_DAY < 8, np.nan).iloc[::-1]
    assert seen(DAYS, gappy) == [6, 7, 7, 7, 7, 7]
    assert seen(DAYS, gappy, max_age="4D") == [6, 7, 7, 7, 0, 0]
    assert seen(DAYS, BY_DAY.iloc[:0]) == [0] * 6


@pytest.mark.parametrize("options", [{"known": "soon"}, {"lag": "-1D"}, {"stamped": "middle"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        seen(DAYS, BY_DAY, **options)


def test_an_opening_bar_sees_yesterdays_vix_and_older_yields(data):
    bars = read_prices(data / "SPY.csv").loc["2024-01-24":"2024-01-24"]
    opening = bars.iloc[[0, 0]].set_axis(pd.date_range("2024-01-24 09:30", periods=2, freq="min"))
    vix, yields = read_prices(data / "vix-daily.csv"), read_table(data / "FRB_H15.csv")
    assert join_known(opening, vix).iloc[0].tolist() == vix.loc["2024-01-23"].tolist()
    assert join_known(opening, yields).iloc[0].tolist() == yields.loc["2024-01-22"].tolist()
    assert join_known(bars, yields).iloc[0].tolist() == yields.loc["2024-01-23"].tolist()


@pytest.mark.parametrize(
    ("zone", "other_zone", "first"),
    [
        ("Asia/Tokyo", None, 0),
        ("Europe/London", None, 0),
        ("UTC+09:00", None, 0),
        ("Asia/Tokyo", "Europe/Berlin", 0),
        ("Asia/Tokyo", "Asia/Tokyo", 6),
        ("Canada/Eastern", None, 6),
        ("America/New_York", "Asia/Tokyo", 6),
        ("UTC", None, 6),
    ],
)
def test_a_daily_bar_never_sees_a_close_that_comes_after_its_own(zone, other_zone, first):
    other = BY_DAY.tz_localize(other_zone)
    expected = [6, 7, 8, 11, 12, 13] if first else [0, 6, 7, 8, 11, 12]
    assert seen(DAYS.tz_localize(zone), other) == expected
    assert seen(DAYS, other, calendar=Calendar(zone=zone)) == expected


def test_tokyos_night_session_waits_for_new_yorks_close():
    night = pd.date_range("2021-10-08 00:00", periods=4, freq="2h", tz="Asia/Tokyo")
    assert seen(night, BY_DAY) == [6, 6, 6, 7]  # 16:15 on the 7th in New York is 05:15 or 06:15 there


@pytest.mark.parametrize(("zone", "latest"), [("Asia/Tokyo", 13), ("America/New_York", 15)])
def test_a_daily_bar_sees_no_news_from_after_its_close(zone, latest):
    times = pd.to_datetime(["2021-10-06 13:00", "2021-10-06 15:45"]).tz_localize(zone)
    assert seen(DAYS[:2].tz_localize(zone), pd.Series([13, 15], times), known="stamp") == [latest, 15]
