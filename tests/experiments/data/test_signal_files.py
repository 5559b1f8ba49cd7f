import numpy as np
import pandas as pd
import pytest

from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.data.signal_files import signals_of
from qdesk.preprocessing import read_prices
from qdesk.preprocessing.cleaning.report import describe

DAYS = pd.bdate_range("2023-02-06", periods=60, name="date")


@pytest.fixture
def joined(tmp_path, price_file):
    """The signals on bars at `times`, given side files as tables."""

    def join(times, *tables, name="prices", **settings):
        paths = [str(tmp_path / f"side{k}.csv") for k in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            table.rename_axis("date").to_csv(path)
        dataset = load_dataset(DataConfig(file=str(price_file(times, name=name)), signals=paths, **settings))
        return signals_of(dataset.bars), describe(dataset.report)

    return join


def counted(times, name="alpha"):
    return pd.DataFrame({name: np.arange(len(times), dtype=float)}, times)


def test_further_columns_are_read_and_never_taken_for_a_price_or_volume(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("Date,SPY,Vol,Alpha (bp)\n2024-01-03,11,-2,n/a\n2024-01-02,10,-1,1.5%\n")
    bars = read_prices(path, columns=["vol", "Alpha (bp)"])
    assert list(bars.columns) == ["close", "signal:vol", "signal:Alpha (bp)"]
    np.testing.assert_array_equal(bars, [[10, -1, 1.5], [11, -2, np.nan]])


def test_the_volume_can_be_a_signal_too(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("date,close,volume\n2024-01-02,10,5\n2024-01-03,11,6\n")
    bars = read_prices(path, columns="volume")
    assert bars["volume"].tolist() == bars["signal:volume"].tolist() == [5, 6]


@pytest.mark.parametrize(
    ("column", "message"),
    [("alfa", "'alfa' is not among the columns"), ("date", "is the date column"), ("alpha", "line 3.*'buy'")],
)
def test_a_column_that_cannot_be_observed_is_named(tmp_path, column, message):
    path = tmp_path / "prices.csv"
    path.write_text("date,close,alpha\n2024-01-02,10,1\n2024-01-03,11,buy\n")
    with pytest.raises(ValueError, match=message):
        read_prices(path, columns=[column])


def test_a_daily_value_is_known_at_its_close_and_after_any_lag(joined):
    table = counted(DAYS).assign(late=np.arange(60.0))
    signals, _ = joined(DAYS, table, signals_lag={"Late": "7D"})
    assert signals["alpha"].tolist() == list(range(60))
    np.testing.assert_array_equal(signals["late"], [np.nan] * 5 + list(range(55)))


def test_an_eastern_market_sees_a_daily_value_a_day_late_unless_it_is_its_own(joined):
    signals, notes = joined(DAYS, counted(DAYS), timezone="Asia/Tokyo")
    assert signals["alpha"][1:].tolist() == list(range(59))
    assert any("set data.reading.signals.timezone" in note for note in notes)
    signals, _ = joined(
        DAYS, counted(DAYS), timezone="Asia/Tokyo", reading={"signals": {"timezone": "Asia/Tokyo"}}
    )
    assert signals["alpha"].tolist() == list(range(60))


def test_intraday_bars_see_a_daily_value_only_the_next_day(joined, session_stamps):
    signals, _ = joined(session_stamps((9.5, 16), minutes=30, days=60), counted(DAYS))
    np.testing.assert_array_equal(signals["alpha"], np.repeat([np.nan, *range(59)], 13))


@pytest.mark.parametrize("hours", [(9.5, 16), (9.75, 16.25)], ids=["start", "end"])
def test_a_file_stamped_like_the_bars_is_known_with_them(joined, session_stamps, hours):
    times = session_stamps(hours, minutes=15, days=12)
    signals, _ = joined(times, counted(times))
    assert signals["alpha"].tolist() == list(range(len(times)))


def test_start_stamps_beside_end_stamped_prices_do_not_come_early(joined, session_stamps):
    starts = session_stamps((9.5, 16), minutes=15, days=12)
    signals, _ = joined(starts + pd.Timedelta("15min"), counted(starts))
    assert signals["alpha"].tolist() == list(range(len(starts)))


def test_times_with_no_zone_follow_the_prices_to_the_market_clock(joined, session_stamps):
    in_utc = session_stamps((1.5, 4), (5, 8), minutes=30, days=12).tz_localize("UTC")  # Hong Kong's hours
    signals, _ = joined(in_utc, counted(in_utc), exchange="XHKG")
    assert signals["alpha"].tolist() == list(range(len(in_utc)))


def test_a_value_stands_for_five_of_its_spacings_and_the_gap_is_reported(joined):
    table = counted(DAYS)
    table.iloc[10:20] = np.nan
    signals, notes = joined(DAYS, table, counted(DAYS[4::10], "slow"))
    np.testing.assert_array_equal(signals["alpha"][9:21], [9] * 6 + [np.nan] * 5 + [20])
    assert signals["slow"][10:].notna().all()
    assert "1 x no recent 'alpha' from here -> its mean used: 2023-02-27" in notes


def test_a_long_file_gives_each_stock_its_own_rows(joined):
    table = pd.concat([counted(DAYS).assign(Ticker="aaa"), (-counted(DAYS)).assign(Ticker="bbb")])
    assert joined(DAYS, table, name="BBB")[0]["alpha"].tolist() == [-k for k in range(60)]
    assert joined(DAYS, table, reading={"signals": {"symbol": "AAA"}})[0]["alpha"].tolist() == list(range(60))
    with pytest.raises(ValueError, match=r"no rows for 'prices'; set data\.reading\.signals\.symbol"):
        joined(DAYS, table)
    with pytest.raises(ValueError, match="rows disagree about 2023-02-07"):
        joined(DAYS, table.drop(columns="Ticker"))


def test_text_is_reported_and_clashes_are_refused(joined):
    signals, notes = joined(DAYS, counted(DAYS).assign(comment="fine"))
    assert list(signals.columns) == ["alpha"]
    assert "1 x 'comment' holds no numbers -> not observed" in notes
    with pytest.raises(ValueError, match="column 'late' has numbers and also 'pending'"):
        joined(DAYS, counted(DAYS).assign(late=[1.5, "pending"] * 30))
    with pytest.raises(ValueError, match="two of the columns to observe are named 'alpha'"):
        joined(DAYS, counted(DAYS), counted(DAYS, "ALPHA"))
    with pytest.raises(ValueError, match="no column of numbers named 'alfa'"):
        joined(DAYS, counted(DAYS), signals_lag={"alfa": "1D"})
    with pytest.raises(ValueError, match="signals_lag"):
        joined(DAYS, counted(DAYS), signals_lag="-1D")
