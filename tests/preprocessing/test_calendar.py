"""`Calendar.read` on invented markets whose hours are known."""

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import Calendar, read_prices

NEW_YORK = (("09:30", "16:00"),)
TOKYO = (("09:00", "11:30"), ("12:30", "15:00"))


def stamps(*stretches, freq="5min", first="2023-02-06", days=60, week="B"):
    """Each stretch gives its first and last stamp, in hours from the day's midnight."""
    dates = pd.date_range(first, periods=days, freq=week)
    parts = [
        pd.timedelta_range(f"{round(a * 60)}min", f"{round(b * 60)}min", freq=freq) for a, b in stretches
    ]
    return pd.DatetimeIndex((dates.values[:, None] + np.concatenate(parts)).ravel())


def bars_at(times, volume=1000.0):
    return pd.DataFrame({"close": 100.0, "volume": volume}, times)


def in_utc(times, zone):
    return times.tz_localize(zone).tz_convert("UTC")


FIVE = 5 / 60


@pytest.mark.parametrize(
    "times, hours, stamped, bars",
    [
        (stamps((9.5, 16 - FIVE)), NEW_YORK, "start", 78),
        (stamps((9.5 + FIVE, 16)), NEW_YORK, "end", 78),
        (stamps((9.5, 16)), NEW_YORK, "start", 78),
        (stamps((10, 16), freq="30min"), NEW_YORK, "end", 13),
        (stamps((9.5, 15.5), freq="h"), NEW_YORK, "start", 7),
        (stamps((8, 16.5 - FIVE)), (("08:00", "16:30"),), "start", 102),
        (stamps((9.25, 15.25), freq="15min"), (("09:15", "15:30"),), "start", 25),
        (stamps((9, 11.5 - FIVE), (12.5, 15 - FIVE)), TOKYO, "start", 60),
        (stamps((9.5 + FIVE, 12), (13 + FIVE, 16)), (("09:30", "12:00"), ("13:00", "16:00")), "end", 66),
        (stamps((-6, 17 - FIVE)), (("18:00", "17:00"),), "start", 276),
        (stamps((-7, 17 - FIVE)), (("17:00", "17:00"),), "start", 288),
        (stamps((16, 24 - FIVE)), (("16:00", "24:00"),), "start", 96),
    ],
)
def test_hours_and_stamps_are_read_from_the_bars(times, hours, stamped, bars):
    calendar = Calendar.read(bars_at(times))
    assert (calendar.hours, calendar.stamped, calendar.bars_per_year) == (hours, stamped, 252 * bars)
    assert calendar.in_hours(times).all()
    assert calendar.session_dates(times).unique().equals(pd.bdate_range("2023-02-06", periods=60))
    assert Calendar.from_dict(calendar.to_dict()) == calendar


@pytest.mark.parametrize(
    "times, days, bars",
    [
        (pd.bdate_range("2020-01-01", periods=300), 252, 252),
        (
            pd.bdate_range("2020-01-01", periods=300).union(pd.to_datetime(["2020-02-01", "2020-03-01"])),
            252,
            252,
        ),
        (pd.bdate_range("2020-01-01", periods=300, freq="C", weekmask="Sun Mon Tue Wed Thu"), 252, 252),
        (pd.date_range("2020-01-01", periods=300), 365, 365),
        (pd.date_range("2020-01-01", periods=3000, freq="h"), 365, 365 * 24),
        (pd.date_range("2020-01-01", periods=300, freq="W"), 260, 52),
        (pd.date_range("2000-01-01", periods=300, freq="BME"), 252, 12),
    ],
)
def test_the_year_follows_the_days_that_trade(times, days, bars):
    calendar = Calendar.read(bars_at(times))
    assert (calendar.days_per_year, calendar.bars_per_year) == (days, bars)


@pytest.mark.parametrize(
    "zone, stretch, hours",
    [
        ("America/New_York", (9.5, 16 - FIVE), NEW_YORK),
        ("America/New_York", (-7, 17 - FIVE), (("17:00", "17:00"),)),
        ("Europe/London", (8, 16.5 - FIVE), (("08:00", "16:30"),)),
        ("Australia/Sydney", (10, 16 - FIVE), (("10:00", "16:00"),)),
    ],
)
def test_utc_stamps_follow_the_market_across_a_clock_change(zone, stretch, hours):
    local = stamps(stretch)
    calendar = Calendar.read(bars_at(in_utc(local, zone)), rows=len(local) // 4)
    assert (calendar.zone, calendar.hours) == (zone, hours)
    assert calendar.starts(in_utc(local, zone)).equals(local)


def test_stamps_that_move_and_name_no_zone_ask_for_it():
    times = in_utc(stamps((9.5, 16 - FIVE)), "America/New_York").tz_localize(None)
    with pytest.raises(ValueError, match="timezone"):
        Calendar.read(bars_at(times))


def test_extended_hours_are_told_by_their_volume():
    times = stamps((4, 20 - FIVE))
    minute = times.hour * 60 + times.minute
    volume = np.where((minute >= 570) & (minute < 970), 50_000, 500)  # busy until ten past the close
    assert Calendar.read(bars_at(times, volume)).hours == NEW_YORK


def test_nights_and_breaks_are_pauses_and_midnight_is_not():
    tokyo = stamps((9, 11.5 - FIVE), (12.5, 15 - FIVE))
    assert set(tokyo[Calendar.read(bars_at(tokyo)).after_pause(tokyo)].hour) == {9, 12}
    futures = stamps((-6, 17 - FIVE))
    assert set(futures[Calendar.read(bars_at(futures)).after_pause(futures)].hour) == {18}


def test_a_named_exchange_gives_the_zone_and_hours():
    times = in_utc(stamps((8, 16)), "Asia/Tokyo")
    calendar = Calendar.read(bars_at(times), exchange="XTKS")
    assert (calendar.zone, calendar.hours) == ("Asia/Tokyo", TOKYO)
    assert calendar.in_hours(times).sum() == 60 * 60
    with pytest.raises(ValueError, match="unknown exchange"):
        Calendar.read(bars_at(times), exchange="Tokio")


@pytest.mark.parametrize("name", ["SPY_1min_2024.csv", "AAPL_5min.csv"])
def test_real_files_give_the_regular_session(data, name):
    calendar = Calendar.read(read_prices(data / name))
    assert (calendar.hours, calendar.stamped, calendar.days_per_year) == (NEW_YORK, "start", 252)
