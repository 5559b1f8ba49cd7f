"""A zone that a file states is used, and kept."""

import pandas as pd
import pytest

NEW_YORK = "America/New_York"


def stamped(*stamps, header="Time"):
    return f"{header},Close\n" + "".join(f"{stamp},{5 + row}\n" for row, stamp in enumerate(stamps))


@pytest.mark.parametrize(
    "stamp",
    [
        "20210715 08:30:00 US/Central",
        "2021-07-15 08:30 CT",
        "2021-07-15 8:30 AM CDT",
        "2021-07-15 14:30 BST",
        "2021-07-15 22:30 JST",
        "2021-07-15 23:30 AEST",
        "2021-07-15 15:30 (CEST)",
        "2021-07-15 14:30 europe/london",
        "2021-07-15 10:30 America/Argentina/Buenos_Aires",
        "2021-07-15 08:30 Etc/GMT+5",
        "2021-07-15 21:30 Hongkong",
        "2021-07-15 21:30 +0800 CST",
        "2021-07-15T19:00:00+05:30[Asia/Kolkata]",
    ],
)
def test_the_new_york_open_in_other_zones(read, stamp):
    bars = read(stamped(stamp), timezone=NEW_YORK)
    assert list(bars.index) == [pd.Timestamp("2021-07-15 09:30")]
    assert bars.attrs == {"timezone": NEW_YORK}


@pytest.mark.parametrize(
    ("header", "clock"),
    [
        ("Gmt time", "13:30"),
        ("Time (UTC+8)", "21:30"),
        ("Date (EST)", "09:30"),
        ("Time [Asia/Tokyo]", "22:30"),
    ],
)
def test_a_zone_in_the_header_counts(read, header, clock):
    bars = read(stamped(f"2021-07-15 {clock}", header=header), timezone=NEW_YORK)
    assert list(bars.index) == [pd.Timestamp("2021-07-15 09:30")]


def test_a_zone_counts_under_date_format(read):
    bars = read(stamped("21/07/15 08:30 US/Central"), date_format="%y/%m/%d %H:%M %Z", timezone=NEW_YORK)
    assert list(bars.index) == [pd.Timestamp("2021-07-15 09:30")]


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        ("2021-01-15 08:30 CST", "America/Chicago.*Asia/Shanghai"),
        ("2021-01-15 08:30 IST", "Asia/Kolkata"),
        ("2021-01-15 08:30 XYT", "unknown zone"),
        ("2021-01-15 08:30 Mars/Olympus", "unknown zone"),
        ("2021-11-07 01:30 US/Central", "clocks change"),
    ],
)
def test_a_doubtful_zone_is_refused(read, stamp, cause):
    with pytest.raises(ValueError, match=f"line 2.*{cause}"):
        read(stamped(stamp), timezone=NEW_YORK)


@pytest.mark.parametrize("zone", ["US/Central", "Asia/Shanghai"])
def test_timezone_settles_an_abbreviation_of_its_own(read, zone):
    assert read(stamped("2021-01-15 08:30 CST"), timezone=zone).index[0].hour == 8


@pytest.mark.parametrize(
    ("winter", "summer", "zone"),
    [
        ("US/Central", "US/Central", "US/Central"),
        ("CST", "CDT", "America/Chicago"),
        ("GMT", "BST", "Europe/London"),
        ("JST", "JST", "Asia/Tokyo"),
        ("Z", "Z", "UTC"),
    ],
)
def test_the_files_own_zone_is_kept(read, winter, summer, zone):
    bars = read(stamped(f"2021-01-15 08:30 {winter}", f"2021-07-15 08:30 {summer}"))
    assert list(bars.index.hour) == [8, 8]
    assert bars.attrs == {"timezone": zone}


@pytest.mark.parametrize("time", ["09:30", "00:00"])
@pytest.mark.parametrize(
    ("winter", "summer", "zone"),
    [
        ("-05:00", "-04:00", NEW_YORK),
        ("+00:00", "+01:00", "Europe/London"),
        ("+09:00", "+09:00", "Asia/Tokyo"),
        ("+07:00", "+07:00", "Etc/GMT-7"),
    ],
)
def test_bare_offsets_give_the_zone_that_has_them(read, time, winter, summer, zone):
    bars = read(stamped(f"2021-07-15 {time}{summer}", f"2021-01-15 {time}{winter}"))
    assert list(bars.index) == [pd.Timestamp(f"2021-{month}-15 {time}") for month in ("01", "07")]
    assert bars.attrs == {"timezone": zone}


def test_mixed_zones_are_put_on_one_clock(read):
    with pytest.warns(UserWarning, match="UTC"):
        bars = read(stamped("2021-07-15 09:00 EDT", "2021-07-15 23:00 JST"))
    assert list(bars.index.hour) == [13, 14]


def test_converting_into_the_repeated_hour_loses_no_row_silently(read):
    with pytest.raises(ValueError, match="timezone='UTC'"):
        read(stamped("2021-11-07 05:30Z", "2021-11-07 06:30Z"), timezone=NEW_YORK)


@pytest.mark.parametrize("start", ["2021-03-11", "2021-03-11 08:00"])
def test_parquet_keeps_its_zone(read, start):
    times = pd.date_range(start, periods=3)
    bars = read(pd.DataFrame({"close": 5.0}, times.tz_localize("Europe/London")).to_parquet())
    assert list(bars.index) == list(times)
    assert bars.attrs == {"timezone": "Europe/London"}


@pytest.mark.parametrize(
    ("frequency", "first"),
    [
        ("D", "2021-05-12"),
        ("M", "2021-05-01"),
        ("Q", "2021-04-01"),
        ("Y", "2021-01-01"),
        ("W", "2021-05-10"),
        ("min", "2021-05-12 09:30"),
    ],
)
@pytest.mark.parametrize("as_column", [False, True])
def test_a_parquet_period_is_its_start(read, frequency, first, as_column):
    frame = pd.DataFrame({"close": 5.0}, pd.period_range("2021-05-12 09:30", periods=3, freq=frequency))
    if as_column:
        frame = frame.reset_index(names="date")
    assert read(frame.to_parquet()).index[0] == pd.Timestamp(first)
