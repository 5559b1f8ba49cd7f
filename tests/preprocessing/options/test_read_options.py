"""Chains and surfaces as vendors save them, and the faults in them."""

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_options

TERMS = ["kind", "expiry", "days_left", "strike", "bid", "ask", "price", "underlying"]
LAYOUTS = {
    "one a row, ask first": """symbol,date,stock_price_close,option_expiration,strike,call/put,ask,bid
XYZ,03/04/2024,101.5,03/15/2024,100,C,2.6,2.4
XYZ,03/04/2024,101.5,03/15/2024,100,P,1.1,0.9""",
    "side by side, under titles": """Some Index,Last: 101.5,Change:  0.2
"Date: March 4, 2024 at 4:15 PM EST",Bid: 0,Ask: 0,Size: 0*0,Volume: 0
Expiration Date,Calls,Last Sale,Bid,Ask,Strike,Puts,Last Sale,Bid,Ask
Fri Mar 15 2024,XYZ240315C00100000,9,2.4,2.6,100.00,XYZ240315P00100000,9,0.9,1.1""",
    "puts on the left": """date;spot;expiry;Bid;Ask;Strike;Bid;Ask
2024-03-04;101,5;2024-03-15;0,9;1,1;100;2,4;2,6""",
    "sides in the names": """quote_date,underlying_last,expire_date,C_BID,C_ASK,STRIKE,P_BID,P_ASK
2024-03-04,101.5,2024-03-15,2.4,2.6,100,0.9,1.1""",
    "terms in the symbol": """contractSymbol,strike,lastPrice,bid,ask,spot,session
XYZ240315C00100000,100,9,2.4,2.6,101.5,2024-03-04
XYZ240315P00100000,100,9,0.9,1.1,101.5,2024-03-04""",
}


@pytest.fixture
def read(tmp_path):
    def read(text, **keywords):
        path = tmp_path / "options.csv"
        path.write_text(text)
        return read_options(path, **keywords)

    return read


def chain(*rows, header="date,contract,type,expiry,strike,bid,ask,underlying"):
    return "\n".join([header, *rows])


def problems(report):
    return report.groupby("problem").size().to_dict()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_quotes(read, layout):
    table, report = read(LAYOUTS[layout])
    expiry = pd.Timestamp("2024-03-15")
    assert table.sort_values("kind")[TERMS].to_numpy().tolist() == [
        ["call", expiry, 9, 100, 2.4, 2.6, 2.5, 101.5],
        ["put", expiry, 9, 100, 0.9, 1.1, 1.0, 101.5],
    ]
    assert (table.index == "2024-03-04").all()
    assert report.empty


def test_the_forward_is_the_median_of_the_three_pairs_nearest_the_money(read):
    call_less_put = {90: 15, 99: 3, 100: 2, 101: 4, 110: -5}
    rows = [f"2024-03-04,C{k},C,2025-03-04,{k},{19 + gap},{21 + gap},100" for k, gap in call_less_put.items()]
    rows += [f"2024-03-04,P{k},P,2025-03-04,{k},19,21,100" for k in call_less_put]
    table, _ = read(chain(*rows, "2024-03-04,alone,C,2024-06-21,100,4,5,100"), rate=0.05)
    forward = table.set_index("contract")["forward"]
    np.testing.assert_allclose(forward.drop("alone"), 99 + 3 * np.exp(0.05))
    assert np.isnan(forward["alone"])


def test_bad_quotes_are_set_aside_and_reported(read):
    table, report = read(
        chain(
            "2024-03-04,sound,C,2024-04-19,100,3,3.2,100",
            "2024-03-04,crossed,C,2024-04-19,101,3,2,100",
            "2024-03-04,above the share,C,2024-04-19,102,110,111,100",
            "2024-03-04,far too cheap,P,2024-04-19,120,1,2,100",
            "2024-03-04,a little too cheap,P,2024-04-19,110,9.5,9.8,100",
            "2024-03-04,empty,P,2024-04-19,90,0,0,100",
            "2024-03-05,sound,C,2024-04-19,100,3,3.2,102",
        )
    )
    assert table["price"].dropna().tolist() == [3.1, 9.65]
    assert problems(report) == {
        "crossed quote": 1,
        "no price": 1,
        "price far outside arbitrage bounds": 2,
        "price outside arbitrage bounds": 1,
        "stale quote": 1,
    }


def test_the_bounds_allow_for_interest(read):
    text = chain("2024-03-04,put,P,2025-03-04,150,43,44,100")  # 150 exp(-0.05) - 100 = 42.7
    assert read(text).table["price"].isna().all()
    assert read(text, rate=0.05).report.empty


def test_a_last_price_from_an_earlier_day_is_stale(read):
    table, _ = read(
        chain(
            "2024-03-04,C,2024-04-19,100,3,0,0,2024-03-04 19:00:00+00:00,100",
            "2024-03-04,C,2024-04-19,101,2,0,0,2024-02-27 19:00:00+00:00,100",
            header="session,type,expiry,strike,lastPrice,bid,ask,lastTradeDate,spot",
        )
    )
    np.testing.assert_array_equal(table["price"], [3, np.nan])


def test_skipped_days_and_adjusted_strikes_break_the_move_into_a_day(read):
    text = chain(
        "2024-03-26,A,C,2024-05-17,100,3.0,3.2,100",
        "2024-03-28,A,C,2024-05-17,100,3.1,3.3,100",  # the 27th was a trading day, and the 29th Good Friday
        "2024-04-01,A,C,2024-05-17,100,3.2,3.4,100",
        "2024-04-02,A,C,2024-05-17,98,3.3,3.5,98",
        "2024-04-30,A,C,2024-05-17,98,2.3,2.5,98",
    )
    table, report = read(text, exchange="XNYS")
    assert table["broken"].tolist() == [False, True, False, True, True]
    assert table["days_left"].tolist() == [37, 35, 34, 33, 13]
    assert problems(report) == {"adjusted strike": 1, "skipped day": 20}
    table, report = read(text)
    assert table["broken"].tolist() == [False, False, False, True, True]
    assert problems(report)["weekday with no rows"] == 2


def test_a_grid_in_percent_has_its_holes_filled_and_its_faults_found(read):
    rows = ["Date,Tenor,Moneyness,IV,Spot"]
    for day, spot, short in (("04", 100, 20), ("05", 101, 20), ("06", 99, 50)):
        for tenor, level in (("3M", 22), ("1M", short)):
            rows += [f"2024-03-{day},{tenor},{k},{level + (100 - k) / 5},{spot}" for k in (90, 100, 110)]
    rows.remove("2024-03-04,1M,100,20.0,100")
    table, report = read("\n".join(rows))
    first = table.loc["2024-03-04"]
    np.testing.assert_allclose(first["volatility"], [0.22, 0.2, 0.18, 0.24, 0.22, 0.2])
    np.testing.assert_allclose(first["years"], np.repeat([1 / 12, 1 / 4], 3))
    assert table["broken"].tolist() == [False] * 6 + [True] * 12
    assert problems(report) == {
        "day with holes in its grid": 1,
        "stale surface": 1,
        "total variance that falls with maturity": 3,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,close\n2024-03-04,100\n2024-03-05,101", "need a column 'strike'"),
        ("type,expiry,strike,bid,ask,spot\nC,2024-04-19,100,1,2,100", "pass date= or on="),
        ("date,type,expiry,strike,bid,ask\n2024-03-04,C,2024-04-19,100,1,2", "or spot="),
        (chain("2024-03-04,A,X,2024-04-19,100,1,2,100"), "line 2: 'X' .* neither a call nor a put"),
        (chain("2024-03-04,A,C,2024-04-19,-5,1,2,100"), "not a number above zero"),
        (
            chain("2024-03-04,A,C,2024-04-19,99,1,2,99", "2024-03-04,A,C,2024-04-19,99,2,3,99"),
            "several quotes",
        ),
        ("date,maturity,moneyness,iv,spot\n2024-03-04,30,1,0.2,100", "has no unit"),
        ("date,days,moneyness,iv,spot\n2024-03-04,30,-0.1,0.2,100", "strike over the underlying"),
    ],
)
def test_what_a_file_leaves_open_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_one_of_several_underlyings_is_read(read):
    text = LAYOUTS["one a row, ask first"] + "\nABC,03/04/2024,50,03/15/2024,50,P,1.1,0.9"
    with pytest.raises(ValueError, match="pass symbol="):
        read(text)
    assert read(text, symbol="ABC").table["underlying"].tolist() == [50]


@pytest.mark.parametrize(
    ("name", "rows", "first_day"),
    [
        ("cboe_quotedata_RUT.csv", 2 * 3667, "2022-12-12"),
        ("ivolatility_SPX.csv", 9832, "2011-01-03"),
        ("yfinance_chain_SPY_2026-08-14.csv.gz", 6036, "2026-08-14"),
    ],
)
def test_real_chains_keep_put_call_parity(data, name, rows, first_day):
    table, _ = read_options(data / "options" / "layouts" / name)
    assert len(table) == rows
    assert table.index[0] == pd.Timestamp(first_day)
    near = table.loc[table["days_left"].between(5, 30) & (table.index == first_day)]
    prices = near.pivot_table("price", ["expiry", "strike", "underlying"], "kind").dropna().reset_index()
    forward = prices["call"] - prices["put"] + prices["strike"]
    assert (forward / prices["underlying"]).median() == pytest.approx(1, abs=0.005)
