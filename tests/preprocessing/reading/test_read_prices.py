"""The same invented bars, saved in many ways, read alike; what a file leaves open is refused."""

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_prices

DAYS = pd.DatetimeIndex(["2021-03-11", "2021-03-12", "2021-03-15", "2021-03-16"])
CLOSE = [1210.5, 1198.25, 1203.0, 1220.75]
VOLUME = [1_200_000.0, 950_000.0, 1_100_000.0, 2_500_000.0]
HEADER = "Date,Close,Volume\n"
BODY = "".join(f"{d:%Y-%m-%d},{c},{v:.0f}\n" for d, c, v in zip(DAYS, CLOSE, VOLUME, strict=True))
PLAIN = HEADER + BODY
BARS = pd.DataFrame({"Close": CLOSE, "Volume": VOLUME}, DAYS.rename("Date"))


def check(bars):
    assert list(bars.index) == list(DAYS)
    assert bars.to_dict("list") == {"close": CLOSE, "volume": VOLUME}
    assert (bars.dtypes == np.float64).all()


def written(date=lambda d: f"{d:%Y-%m-%d}", close=str, volume=str, sep=","):
    rows = (sep.join([date(d), close(c), volume(v)]) for d, c, v in zip(DAYS, CLOSE, VOLUME, strict=True))
    return HEADER.replace(",", sep) + "\n".join(rows)


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


LINES = BODY.splitlines(keepends=True)
SAVINGS = {
    "plain": PLAIN,
    "newest first": HEADER + "".join(LINES[::-1]),
    "old mac lines": PLAIN.replace("\n", "\r"),
    "blank lines": "\n\n" + PLAIN.replace("\n", "\r\n  \r\n") + ",,\n",
    "titles and notes": "Widget Corp, daily\n2021-03-17\n\n" + PLAIN + "Total,,5750000\nSource: a, b, c, d\n",
    "export details": "Security,WDGT\n2021-03-17,exported\nCurrency,USD\n\n" + PLAIN,
    "units row": HEADER + "day,USD,shares\n" + BODY,
    "ticker rows": "Price,Close,Volume\nTicker,WDGT,WDGT\nDate,,\n" + BODY,
    "repeated header": HEADER + "".join(LINES[:2]) + HEADER + "".join(LINES[2:]),
    "repeated row": PLAIN + LINES[-1],
    "holiday": PLAIN + "2021-03-17,null,null\n",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "row numbers": BARS.reset_index().to_csv(),
    "unnamed dates": "," + PLAIN.removeprefix("Date,"),
    "qualified names": "Index,WDGT.Close,WDGT.Volume\n" + BODY,
    "numbered names": "date,4. close,5. volume\n" + BODY,
    "bracketed names": "<DATE>,<CLOSE>,<VOL>\n" + BODY.replace("-", ""),
    "names with units": "TRADE_DATE,Close Price (USD),Volume [shares]\n" + BODY,
    "tabs in UTF-16": written(sep="\t").encode("utf-16"),
    "pipes with a byte-order mark": written(sep="|").encode("utf-8-sig"),
    "euros in Windows-1252": written(close=lambda c: german(c) + "\xa0€", volume=german, sep=";").encode(
        "cp1252"
    ),
    "quoted decimal commas": written(close=lambda c: f'"{german(c)}"', volume=lambda v: f"{v:.0f}"),
    "dollars after a space": written(close=lambda c: f' "${c:,}"', volume=lambda v: f' "{v:,.0f}"'),
    "swiss": written(close=lambda c: f"CHF {c:,}".replace(",", "'"), sep=";"),
    "millions": written(volume=lambda v: f"{v / 1e6}M" if v > 1e6 else f"{v / 1e3}K"),
    "french months": written(lambda d: f"{d.day} mars {d.year}"),
    "serial days": written(lambda d: str((d - pd.Timestamp("1899-12-30")).days)),
    "epoch seconds": written(lambda d: str(int(d.timestamp()))),
    "epoch units that change": written(lambda d: str(int(d.timestamp()) * (10**3 if d.day < 13 else 10**6))),
    "mixed formats": written(lambda d: d.strftime("%Y/%m/%d" if d.day % 2 else "%d %b %Y")),
    "changing offsets": written(lambda d: d.tz_localize("America/New_York").isoformat()),
} | {
    form: written(lambda d, form=form: f'"{d.strftime(form)}"')
    for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%A, %B %d, %Y", "%d%b%Y", "%Y年%m月%d日"]
}


@pytest.mark.parametrize("name", SAVINGS)
def test_a_resaved_file_reads_the_same(read, name):
    check(read(SAVINGS[name]))


def test_excel_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["invented"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"Widget Corp": []}).to_excel(book, sheet_name="Daily", index=False)
        BARS.to_excel(book, sheet_name="Daily", startrow=3, startcol=1)
    check(read_prices(tmp_path / "book.xlsx"))


@pytest.mark.parametrize(
    "frame",
    [
        BARS,
        BARS.rename_axis(None).tz_localize("Asia/Tokyo"),
        BARS.reset_index().assign(Date=DAYS.date).astype({"Close": "float32", "Volume": int}),
        pd.concat({"WDGT": BARS}, axis=1).swaplevel(axis=1),
    ],
)
def test_parquet(read, frame):
    check(read(frame.to_parquet()))


@pytest.mark.parametrize(
    ("content", "hint", "options"),
    [
        (BODY, "close=", {"header": ["date", "close", "volume"]}),
        ("Date,Bid,Volume\n" + BODY, "close=", {"close": "bid"}),
        ("When,Close,Volume\n" + BODY.replace("-", ""), "date=", {"date": "When"}),
        (written(lambda d: f"{d:%y/%m/%d}"), "date_format=", {"date_format": "%y/%m/%d"}),
        (PLAIN + "2021-03-16,1,1\n", "lines 5 and 6.*duplicates=", {"duplicates": "first"}),
        (PLAIN + "2021-03-17,halted,0\n", "line 6.*'halted'.*missing=", {"missing": ["halted"]}),
        (PLAIN.replace(",", "   "), "sep=", {"sep": " "}),
        ("Ticker," + HEADER + "B,2021-03-11,5,5\nA," + "A,".join(LINES), "symbol=", {"symbol": "A"}),
        ("Old\n" + HEADER + LINES[0] + "\nNew\n" + PLAIN, "table=1", {"table": "new"}),
    ],
)
def test_a_refusal_names_the_keyword_that_settles_it(read, content, hint, options):
    with pytest.raises(ValueError, match=hint):
        read(content)
    check(read(content, **options))


def test_day_and_month_are_not_guessed(read):
    content = "Date,Close\n01/02/2021,5\n01/03/2021,6\n"
    with pytest.raises(ValueError, match="dayfirst="):
        read(content)
    assert read(content, dayfirst=True).index[1] == pd.Timestamp("2021-03-01")
    assert read(content, dayfirst=False).index[1] == pd.Timestamp("2021-01-03")


def test_decimals_and_thousands_are_not_guessed(read):
    content = "Date;Close\n2021-03-11;1.234\n"
    with pytest.raises(ValueError, match="decimal="):
        read(content)
    assert [read(content, decimal=mark)["close"].iloc[0] for mark in ".,"] == [1.234, 1234]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (PLAIN.replace("1210.5", "1,210.5"), "line 2 has 4 fields"),
        (PLAIN[:-12], "line 5 has 2 fields"),
        (PLAIN.replace("1198.25", '"1198,25"'), "line 3.*not a number"),
        (PLAIN.replace("1210.5", "$1210.5").replace("1203.0", "€1203"), "mixes"),
        (PLAIN.replace("03-12", "02-30"), "line 3.*not a date"),
        (PLAIN.replace("2021-03-16", "44271"), "line 5.*not a date"),
        (PLAIN.replace("2021-03-11", "11 Xyz 2021"), "line 2.*not a date"),
        (PLAIN.replace("2021-03-16", ""), "line 5.*not a date"),
        (PLAIN.replace("950000", '"950000'), "line 3.*quote"),
        ("Date,Close\n13/01/2021,5\n01/14/2021,6\n", "other order"),
        ("Date,Close\n2021-11-03,5\n2021-12-03,5\n15/03/2021,6\n16/03/2021,6\n", "swapped"),
        ("Date,Close\n2021-03-11,\n", "no prices"),
        ("Date,Volume\n2021-03-11,5\n", "close="),
        (b"\x1f\x8b\x08\x00" + bytes(range(256)), "unpack"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(ValueError, match=f"prices.csv: .*{cause}"):
        read(content)


def test_one_of_several_tickers_brings_its_own_columns(read):
    content = "Price,Close,Close,Volume,Volume\nTicker,AA,BB,AA,BB\nDate,,,,\n2021-03-11,1,2,30,40\n"
    with pytest.raises(ValueError, match="'Close AA', 'Close BB'"):
        read(content)
    assert read(content, close="Close BB").iloc[0].to_dict() == {"close": 2, "volume": 40}


def test_the_adjusted_close_never_overrides_a_chosen_column(read):
    content = "Date,Open,Close,Adj Close,Mid\n2021-03-11,9,10,5,11\n"
    assert read(content).iloc[0].to_dict() == {"open": 9, "close": 10, "adj_close": 5}
    assert read(content, close="Mid").iloc[0].to_dict() == {"open": 9, "close": 11}
    assert read(content, close="Adj Close").iloc[0].to_dict() == {"close": 5}


@pytest.mark.parametrize(
    "content",
    [
        "Date,Time,Close\n2021-03-15,13:30,5\n",
        "<DATE>,<TIME>,<CLOSE>\n20210315,133000,5\n",
        "Time,Close\n3/15/2021 1:30:00 PM,5\n",
        "Time,Close\n2021-03-15T13:30:00.000+05:30,5\n",
        "Time,Close\n15.03.2021 13:30:00.000 GMT-0400,5\n",
        "Time,Close\n20210315 133000,5\n",
        "Time,Close\n202103151330,5\n",
        "Time,Close\n44270.5625,5\n",
        "Time,Close\n1615815000000,5\n",
    ],
)
def test_times_of_day_stay_on_the_clock_of_the_file(read, content):
    assert list(read(content).index) == [pd.Timestamp("2021-03-15 13:30")]


def test_timezone_converts_across_a_change_of_offset(read):
    bars = read("Time,Close\n2021-03-12T14:30Z,5\n2021-03-15T13:30Z,6\n", timezone="America/New_York")
    assert list(bars.index.strftime("%d %H:%M")) == ["12 09:30", "15 09:30"]
    with pytest.raises(ValueError, match="timezone="):
        read(PLAIN, timezone="Mars")


def test_trading_through_the_repeated_hour_loses_no_row(read):
    times = pd.date_range("2021-11-07 04:00", periods=8, freq="30min", tz="UTC")
    with pytest.warns(UserWarning, match="UTC"):
        bars = read(pd.DataFrame({"close": range(8)}, times.tz_convert("America/New_York")).to_csv())
    assert list(bars.index) == list(times.tz_localize(None))


def test_two_digit_years_lie_in_the_past(read):
    assert list(read("Date,Close\n12/30/65,5\n12/30/05,6\n").index.year) == [1965, 2005]
