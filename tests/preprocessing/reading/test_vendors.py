"""Several instruments in one file, trades, and vendors' own conventions."""

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_table


def one_day(*names):
    """The columns hold 1.5, 2.5 and so on."""
    values = [str(position + 1.5) for position in range(len(names))]
    return f"Date,{','.join(names)}\n2021-03-11,{','.join(values)}\n"


@pytest.mark.parametrize(
    "tickers",
    ["XOM C V", "xom c v", "XOM HD LOW OPEN", "XOM O H L C V AA BB CC DD EE FF", "V C"],
)
def test_tickers_are_not_fields(read, tickers):
    first, *_ = names = tickers.split()
    with pytest.raises(ValueError, match=f"which ticker.*{first!r}"):
        read(one_day(*names))
    assert read(one_day(*names), close=first).iloc[0].to_dict() == {"close": 1.5}
    assert read(one_day(*names), symbol=names[-1]).iloc[0].to_dict() == {"close": len(names) + 0.5}


@pytest.mark.parametrize("names", ["O H L C V", "o h l c v vw n", "OPEN HIGH LOW CLOSE VOL"])
def test_the_letters_of_a_bar_are_fields(read, names):
    assert read(one_day(*names.split())).iloc[0].tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]


@pytest.mark.parametrize("form", ["{side}{field}", "{field}{side}", "{side}_{field[0]}", "{side} {field}"])
@pytest.mark.parametrize("case", [str, str.lower])
def test_a_side_of_the_quote_brings_its_own_bar(read, form, case):
    fields = ["Open", "High", "Low", "Close"]
    names = [case(form.format(side=side, field=field)) for side in ("Bid", "Ask") for field in fields]
    with pytest.raises(ValueError, match="close="):
        read(one_day(*names))
    bar = read(one_day(*names), close=names[-1]).iloc[0]
    assert bar.to_dict() == {"open": 5.5, "high": 6.5, "low": 7.5, "close": 8.5}


def two_stocks(column, first, second):
    rows = [f"2021-03-11,7.5,{first}", f"2021-03-12,7.6,{first}", f"2021-03-12,90.5,{second}"]
    return f"Date,Close,{column}\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("Company", "Acme", "Zeta"),
        ("PERMNO", 501, 502),
        ("Name", "A", "B"),
        ("Wert", "A", "B"),
        ("key", 1, 2),
    ],
)
def test_the_column_that_tells_stocks_apart_is_named_and_used(read, column, first, second):
    content = two_stocks(column, first, second)
    with pytest.raises(ValueError, match=f"'{column}'.*symbol=.*'{first}', '{second}'"):
        read(content)
    assert read(content, symbol=first)["close"].tolist() == [7.5, 7.6]
    assert read(content, symbol=second)["close"].tolist() == [90.5]
    with pytest.raises(ValueError, match="has no 'Other'"):
        read(content, symbol="Other")


@pytest.mark.parametrize("column", ["Company", "Code"])
def test_duplicates_does_not_splice_stocks(read, column):
    with pytest.raises(ValueError, match="symbol="):
        read(two_stocks(column, "A", "B"), duplicates="last")


@pytest.mark.parametrize("column", ["Company", "Name", "Ticker", "ISIN", "COMNAM"])
def test_stocks_that_share_no_date_are_not_spliced(read, column):
    content = f"Date,Close,{column}\n2021-03-10,7.5,Acme\n2021-03-11,7.6,Acme\n2021-03-12,7.9,Zeta\n"
    with pytest.raises(ValueError, match=f"'{column}'.*symbol=.*'Acme', 'Zeta'.*renamed"):
        read(content)
    assert read(content, symbol="Acme")["close"].tolist() == [7.5, 7.6]
    assert read(content, symbol=["Acme", "Zeta"])["close"].tolist() == [7.5, 7.6, 7.9]
    with pytest.raises(ValueError, match="tells several instruments apart"):
        read(content + "2021-03-11,8.0,Zeta\n", symbol=["Acme", "Zeta"])


def test_a_change_of_ticker_or_contract_is_one_series(read):
    assert len(read("PERMNO,date,TICKER,PRC\n501,20210311,OLD,7.5\n501,20210312,NEW,7.6\n")) == 2
    assert len(read("Date,Company,Close\n2021-03-11,Acme,7.5\n2021-03-12,Acme Inc,7.6\n")) == 2
    assert len(read("Date,Contract,Close\n2021-03-11,H21,7.5\n2021-03-12,M21,7.6\n")) == 2


@pytest.mark.parametrize(
    "header", ["time,price,volume", "time,price,size", "Time,Last,Qty", "time,close,volume"]
)
@pytest.mark.parametrize("order", [1, -1])
def test_trades_at_one_time_are_summed(read, header, order):
    trades = ["01.5,7.5,40", "01.5,7.5,40", "01.5,7.6,5", "02.25,7.7,10"]
    bars = read(header + "".join(f"\n2021-03-11 10:00:{trade}" for trade in trades[::order]))
    assert bars.to_dict("list") == {"close": [7.6, 7.7], "volume": [85, 10]}
    assert bars.attrs["dropped"] == {"trade at a shared time": 2}


def test_the_side_of_a_trade_is_no_symbol(read):
    bars = read("time,price,size,side\n2021-03-11 10:00:01,7.5,40,B\n2021-03-11 10:00:01,7.6,2,S\n")
    assert bars["volume"].tolist() == [42]


def test_rows_that_may_be_trades_or_bars_need_a_choice(read):
    content = "time,price,volume\n" + "2021-03-11 10:00,7.5,40\n" * 2
    with pytest.raises(ValueError, match="duplicates='sum'"):
        read(content)
    assert read(content, duplicates="sum")["volume"].tolist() == [80]
    assert read(content, duplicates="first")["volume"].tolist() == [40]
    assert read(content.replace("price", "close"))["volume"].tolist() == [40]


def test_dropped_rows_are_counted_and_dated(read):
    bars = read("Date,Close\n2021-03-10,\n2021-03-11,5\n2021-03-11,5\n2021-03-12,\n2021-03-15,6\n")
    assert bars.attrs["dropped"] == {"no close": 2, "repeated time": 1}
    times = {
        problem: list(map(pd.Timestamp, text.split()))
        for problem, text in bars.attrs["dropped_times"].items()
    }
    assert times == {
        "no close": [pd.Timestamp("2021-03-10"), pd.Timestamp("2021-03-12")],
        "repeated time": [pd.Timestamp("2021-03-11")],
    }


@pytest.mark.parametrize("names", ["date,PRC,CFACPR", "DlyCalDt,DlyPrc,DlyCumFacPr"])
def test_crsp_quotes_and_splits(read, names):
    bars = read(f"{names}\n20210310,60,3\n20210311,-63,3\n20210312,0,3\n20210315,42,2\n")
    assert bars["close"].tolist() == [60, 63, 42]
    np.testing.assert_allclose(bars["adj_close"], [40, 42, 42])


@pytest.mark.parametrize("names", ["date,PRC,RET", "date,PRC,RETX", "DlyCalDt,DlyPrc,DlyRet"])
def test_crsp_returns_show_a_split_where_there_is_no_factor(read, names):
    rows = ["20210309,60,C", "20210310,-63,0.05", "20210311,0,-99", "20210312,50.4,0", "20210315,37.8,-0.25"]
    bars = read("\n".join([names, *rows]))
    assert bars["close"].tolist() == [60, 63, 50.4, 37.8]
    np.testing.assert_allclose(bars["adj_close"], [48, 50.4, 50.4, 37.8])  # 5-for-4, then a real fall


def test_a_days_return_says_nothing_of_the_rows_that_a_file_skips(read):
    month_ends = "date,PRC,RET\n20210129,60,0.01\n20210226,66,0.01\n20210331,50,0.01\n"
    assert "adj_close" not in read(month_ends)
    gap = "date,PRC,RET\n20210309,60,0\n20210310,63,0.05\n20210311,63,0\n20210503,50,0.01\n"
    assert read(gap)["adj_close"].tolist() == [60, 63, 63, 50]


def test_a_factor_that_multiplies(read):
    bars = read("trade_date,close,adj_factor\n20210312,30,8\n20210311,60,4\n")
    assert bars["adj_close"].tolist() == [30, 30]


def test_other_negative_prices_stay_negative(read):
    assert read("Date,Close\n2021-03-11,-3.5\n")["close"].tolist() == [-3.5]


@pytest.mark.parametrize("prices", ["7250000000,7500000000", "7.250000000,7.500000000"])
def test_databento_prices_are_in_currency(read, prices):
    bars = read(f"ts_event,rtype,open,close,volume\n1615420800000000000,35,{prices},2000000\n")
    assert bars.iloc[0].to_dict() == {"open": 7.25, "close": 7.5, "volume": 2_000_000}


def test_other_large_prices_are_not_rescaled(read):
    assert read("Date,Close\n2021-03-11,1500000000\n")["close"].tolist() == [1.5e9]


def test_the_widest_table_keeps_each_column_in_its_place(read, tmp_path):
    values = np.arange(60_000).reshape(3, 20_000)[:, 1:] + 0.5
    frame = pd.DataFrame(values, pd.bdate_range("2021-03-11", periods=3)).add_prefix("stock")
    assert read(frame.to_csv(), close="stock19998")["close"].tolist() == values[:, -1].tolist()
    np.testing.assert_array_equal(read_table(tmp_path / "prices.csv"), values)
