"""What `clean_prices` keeps, what it breaks, and what it asks about."""

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import Calendar, clean_prices, indicators, read_prices
from qdesk.preprocessing.cleaning.report import describe
from qdesk.preprocessing.cleaning.returns import trailing_returns

DAILY = pd.bdate_range("2021-01-04", periods=200)
DAY_50 = "2021-03-15"
INTRADAY = pd.DatetimeIndex(
    [day + pd.Timedelta(minutes=570 + 30 * slot) for day in DAILY[:40] for slot in range(13)]
)
ONWARD = slice(50, None)


def make_bars(times=DAILY, sigma=0.01):
    rng = np.random.default_rng(0)
    close = 100 * np.exp(np.cumsum(rng.normal(0, sigma, len(times))))
    volume = rng.uniform(900, 1100, len(times))
    return pd.DataFrame({"high": close * 1.01, "low": close * 0.98, "close": close, "volume": volume}, times)


def scaled(bars, rows, factor, columns=("open", "high", "low", "close")):
    bars = bars.copy()
    bars.loc[bars.index[rows], bars.columns.intersection(columns)] *= factor
    return bars


def traded(bars, rows, factor):
    return scaled(bars, rows, factor, ["volume"])


def split(bars, ratio, rows=ONWARD):
    return traded(scaled(bars, rows, 1 / ratio), rows, ratio)


def broken_rows(bars, **options):
    return np.flatnonzero(clean_prices(bars, **options)[0]["broken"]).tolist()


def is_all_real(bars, **options):
    return not clean_prices(bars, **options)[0][["broken", "suspect"]].any(axis=None)


@pytest.mark.parametrize("factor", [0.78, 0.75, 0.667, 0.5, 0.1, 2])
def test_a_move_on_heavy_volume_is_real_and_seen_on_its_day(factor):
    bars = traded(scaled(make_bars(), ONWARD, factor), [50], 40)
    move = bars["close"].iloc[50] / bars["close"].iloc[49]
    cleaned, report = clean_prices(bars)
    assert is_all_real(bars)
    assert indicators(cleaned)["return"].iloc[50] == pytest.approx(np.log(move))
    assert describe(report) == [f"1 x large move -> kept as real: {DAY_50} ({move - 1:+.1%})"]


@pytest.mark.parametrize("factor", [0.8, 0.75, 0.667, 0.62, 0.42, 1.5])
@pytest.mark.parametrize("columns", [["close"], ["close", "volume"]])
def test_a_move_is_real_when_nothing_shows_otherwise(factor, columns):
    assert is_all_real(scaled(make_bars(), ONWARD, factor)[columns])


def test_a_halving_is_real_if_the_adjusted_close_the_open_or_aftershocks_bear_it_out():
    bars = scaled(make_bars(), ONWARD, 0.5)
    assert is_all_real(bars.assign(adj_close=bars["close"] * 0.9))
    assert is_all_real(bars.assign(open=bars["close"].shift()))
    assert is_all_real(scaled(bars, [52], 0.8)[["close"]])


@pytest.mark.parametrize("factor", [0.5, 1 / 3, 10, 0.01])
@pytest.mark.parametrize("columns", [["close"], ["close", "volume"]])
def test_a_splits_ratio_with_no_other_evidence_is_asked_about(factor, columns):
    bars = scaled(make_bars(), ONWARD, factor)[columns]
    with pytest.raises(ValueError, match=rf'% on {DAY_50} .*keep=\["{DAY_50}"\].*broken=\["{DAY_50}"\]'):
        clean_prices(bars)
    assert is_all_real(bars, keep=[DAY_50])
    assert broken_rows(bars, broken=[DAY_50]) == [50]


@pytest.mark.parametrize("ratio", [5 / 4, 4 / 3, 3 / 2, 2, 7, 1 / 10])
def test_a_split_with_its_change_of_volume_breaks_one_return(ratio):
    bars = split(make_bars(), ratio)
    cleaned, report = clean_prices(bars)
    assert broken_rows(bars) == [50]
    assert report["problem"].tolist() == ["unadjusted split"]
    assert report["size"][0] == pytest.approx(1 / ratio - 1, rel=0.1)
    assert indicators(cleaned)["realised_volatility"].max() < 0.25
    assert is_all_real(bars.assign(adj_close=make_bars()["close"]))
    assert is_all_real(bars, keep=[DAY_50])


def test_an_overnight_split_in_intraday_bars_is_told_from_an_overnight_crash():
    bars = make_bars(INTRADAY, 0.001)
    onward = slice(260, None)
    assert broken_rows(split(bars, 2, onward)) == [260]
    assert broken_rows(split(bars, 5 / 4, onward)) == [260]
    assert is_all_real(traded(scaled(bars, onward, 0.5), slice(260, 273), 20))
    assert is_all_real(scaled(bars, onward, 0.8))


def test_an_adjusted_close_that_moves_alone_is_false():
    bars = make_bars()
    assert broken_rows(bars.assign(adj_close=scaled(bars, ONWARD, 0.6)["close"])) == [50]


@pytest.mark.parametrize("factor", [0.01, 0.5, 0.75, 1.3, 10])
@pytest.mark.parametrize("columns", [["close"], ["high", "low", "close", "volume"]])
def test_a_bad_tick_breaks_the_returns_into_and_out_of_it(factor, columns):
    bars = scaled(make_bars(), [50], factor)[columns]
    cleaned, report = clean_prices(bars)
    assert broken_rows(bars) == [50, 51]
    assert report[["row", "problem"]].to_numpy().tolist() == [[day, "bad tick"] for day in DAILY[50:52]]
    assert cleaned["close"].equals(bars["close"])
    assert "broken" not in bars


def test_a_close_outside_its_bar_is_a_bad_tick():
    assert broken_rows(scaled(make_bars(), [50], 1.08, ["close"])) == [50, 51]


def test_a_crash_and_its_rebound_are_real():
    bars = make_bars()
    assert is_all_real(scaled(scaled(bars, ONWARD, 0.62), slice(51, None), 1.4)[["close"]])
    dip = scaled(bars, [50], 0.62)
    assert is_all_real(traded(dip, [50], 8))
    assert is_all_real(dip.assign(open=dip["close"].shift()))
    assert is_all_real(scaled(make_bars(sigma=0.07), [50], 1.5))


def test_a_flash_crash_is_real_and_an_intraday_tick_is_not():
    dip = scaled(make_bars(INTRADAY, 0.001), [137], 0.9)
    assert broken_rows(dip) == [137, 138]
    assert is_all_real(traded(dip, [137], 5))


def test_trailing_returns_hold_a_tick_on_its_own_row_alone():
    bars = scaled(make_bars(), [50], 0.75)
    returns = np.log(bars["close"]).diff().to_numpy()
    cleaned, _ = clean_prices(bars)
    deviation = trailing_returns(cleaned, 5, "std")
    assert deviation.iloc[50] == pytest.approx(returns[46:51].std(ddof=1))
    assert deviation.iloc[51] == pytest.approx(returns[45:50].std(ddof=1))
    assert trailing_returns(cleaned, 5, "sum").iloc[52] == pytest.approx(returns[[46, 47, 48, 49, 52]].sum())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda bars: scaled(bars, [50], 0.75),
        lambda bars: scaled(scaled(bars, [50], 0.75), [54], 1.4),
        lambda bars: scaled(bars, ONWARD, 0.62),
        lambda bars: split(bars, 2),
        lambda bars: split(bars, 5 / 4),
        lambda bars: traded(split(bars, 5 / 4), [50], 1.5),
    ],
)
def test_what_is_observed_uses_no_later_row(spoil):
    def observed(bars):
        cleaned, _ = clean_prices(bars)
        return indicators(cleaned).assign(suspect=cleaned["suspect"])

    bars = spoil(make_bars())
    whole = observed(bars)
    for end in range(50, 57):
        pd.testing.assert_frame_equal(observed(bars[:end]), whole[:end], rtol=1e-10)


def test_a_session_of_collapsed_volume_is_broken_unless_it_crashed():
    bars = make_bars(INTRADAY, 0.001)
    collapsed = traded(bars, slice(91, 104), 0.03)
    assert broken_rows(collapsed) == list(range(91, 104))
    assert clean_prices(collapsed)[1]["size"][0] == pytest.approx(-0.97, abs=0.005)
    assert is_all_real(scaled(collapsed, slice(93, None), 0.93))
    assert is_all_real(collapsed, min_volume=0)


def test_half_days_and_slow_mornings_are_kept():
    bars = make_bars(INTRADAY, 0.001)
    assert is_all_real(bars.drop(INTRADAY[92:104]))
    assert is_all_real(traded(bars, slice(91, 96), 0.01))


@pytest.mark.parametrize("with_calendar", [False, True])
def test_sunday_opens_are_kept(with_calendar):
    hours = pd.date_range("2021-01-04", periods=24 * 70, freq="h")
    hour_of_week = hours.day_of_week * 24 + hours.hour
    times = hours[(hour_of_week < 4 * 24 + 17) | (hour_of_week >= 6 * 24 + 17)]
    bars = traded(make_bars(times, 0.001), times.day_of_week == 6, 0.05)
    assert is_all_real(Calendar.read(bars).attach(bars) if with_calendar else bars)


def test_missing_rows_are_broken_and_a_halts_reopening_is_real():
    gap = make_bars().drop(DAILY[50:72])
    assert broken_rows(gap) == [50]
    assert is_all_real(scaled(gap, ONWARD, 0.7))
    assert is_all_real(make_bars(pd.date_range("2010", periods=50, freq="MS")))
    gap = make_bars(sigma=0.02).drop(DAILY[50:72])
    with pytest.raises(ValueError, match=r"-15.0% on 2021-04-14 .* missing"):
        clean_prices(scaled(gap, ONWARD, 0.85 * gap["close"].iloc[49] / gap["close"].iloc[50]))


@pytest.mark.parametrize("price", [np.nan, np.inf, 0, -5])
def test_a_row_with_no_usable_price_is_dropped_and_the_move_across_it_counts(price):
    bars = make_bars()
    bars.loc[DAY_50, "close"] = price
    cleaned, report = clean_prices(bars)
    assert report[["row", "action"]].to_numpy().tolist() == [[DAILY[50], "dropped"]]
    assert len(cleaned) == 199
    assert is_all_real(bars)


def test_a_negative_price_amid_a_crash_is_asked_about():
    bars = scaled(make_bars(), ONWARD, 0.55)[["close"]]
    bars.loc[DAY_50, "close"] = -37.5
    with pytest.raises(ValueError, match=f"{DAY_50} is -37.5.*broken="):
        clean_prices(bars)
    assert broken_rows(bars, broken=[DAY_50]) == [50]


def test_every_row_dropped_on_reading_is_counted(tmp_path):
    bars = make_bars()[["close", "volume"]]
    bars.iloc[1::2, 0] = np.nan
    bars.to_csv(tmp_path / "a.csv", index_label="date")
    (line,) = describe(clean_prices(read_prices(tmp_path / "a.csv"))[1])
    assert line.startswith("100 x no close -> dropped on reading: 2021-01-05, 2021-01-07, ")
    assert line.endswith(" and 95 more")


def test_cleaning_again_changes_nothing_and_a_users_flags_stay():
    cleaned, _ = clean_prices(scaled(make_bars(), [50], 0.75).assign(broken=DAILY[9] == DAILY))
    assert cleaned["suspect"].iloc[[9, 50, 51]].tolist() == [1, 0, 2]
    assert broken_rows(cleaned) == [9, 50, 51]
    pd.testing.assert_frame_equal(clean_prices(cleaned)[0], cleaned)


def test_other_columns_are_mended_from_the_past():
    bars = make_bars().assign(adj_close=lambda bars: bars["close"] / 2)
    bars.loc[DAILY[50], ["adj_close", "high", "volume"]] = np.nan, 0, -1
    cleaned, report = clean_prices(bars)
    assert sorted(report["column"]) == ["adj_close", "high", "volume"]
    assert cleaned["adj_close"].iloc[50] == pytest.approx(bars["close"].iloc[50] / 2)
    assert np.isfinite(indicators(cleaned).iloc[20:]).all(axis=None)


def test_repeats_are_dropped_unless_they_disagree():
    bars = make_bars()
    cleaned, report = clean_prices(pd.concat([bars, bars.iloc[[3]]]))
    assert len(cleaned) == 200 and report["problem"].tolist() == ["rows out of order", "repeated time"]
    with pytest.raises(ValueError, match="disagree about the close at 2021-01-07"):
        clean_prices(pd.concat([bars, bars.iloc[[3]] * 2]))


def test_constant_columns_are_reported_and_give_finite_indicators():
    cleaned, report = clean_prices(pd.DataFrame({"close": 5.0, "volume": 0.0}, DAILY))
    assert report["problem"].tolist() == ["constant column"] * 2
    assert indicators(cleaned).iloc[-1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda bars: clean_prices(bars.reset_index()), "DatetimeIndex"),
        (lambda bars: clean_prices(bars.iloc[:0]), "no row"),
        (lambda bars: clean_prices(bars, keep=["1999-01-01"]), "keep.*1999-01-01"),
        (lambda bars: clean_prices(bars, broken=["soon"]), "broken.*soon"),
        (lambda bars: clean_prices(bars, keep=DAY_50, broken=DAY_50), "both"),
        (lambda bars: clean_prices(bars, max_move=np.nan), "max_move"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(make_bars())
