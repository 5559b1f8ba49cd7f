import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_stocks

DAYS = pd.bdate_range("2021-03-01", periods=12, name="Date")
CLOSES = {"C": 40.5, "LOW": 150.25, "V": 210.75}


def bars(symbol):
    close = CLOSES[symbol] + np.arange(12)
    return pd.DataFrame({"Close": close, "Volume": 1000 * close}, DAYS)


def long_table():
    return pd.concat([bars(symbol).assign(Ticker=symbol) for symbol in CLOSES]).sort_index()


def assert_all_read(found, volume=True):
    assert list(found.bars) == list(CLOSES)
    for symbol, read in found.bars.items():
        assert read.index.equals(DAYS)
        assert list(read["close"]) == list(bars(symbol)["Close"])
        assert not volume or list(read["volume"]) == list(bars(symbol)["Volume"])


@pytest.fixture
def folder(tmp_path):
    bars("C").to_csv(tmp_path / "C.csv.gz")
    bars("LOW").to_parquet(tmp_path / "LOW.parquet")
    bars("V").assign(Symbol="V").to_csv(tmp_path / "visa.txt", sep=";", decimal=",")
    return tmp_path


def test_a_folder_may_mix_layouts(folder):
    assert_all_read(read_stocks(folder))
    assert_all_read(read_stocks(sorted(folder.iterdir(), reverse=True)))


def test_a_long_table(tmp_path):
    long_table().to_csv(tmp_path / "all.csv")
    assert_all_read(read_stocks(tmp_path / "all.csv"))


def test_a_wide_table_of_closes_whose_tickers_look_like_fields(tmp_path):
    pd.DataFrame({symbol: bars(symbol)["Close"] for symbol in CLOSES}).to_csv(tmp_path / "all.csv")
    assert_all_read(read_stocks(tmp_path / "all.csv"), volume=False)


@pytest.mark.parametrize("fields_first", [True, False])
def test_a_wide_table_with_two_header_rows(tmp_path, fields_first):
    table = pd.concat({symbol: bars(symbol) for symbol in CLOSES}, axis=1, names=["Ticker", "Price"])
    (table.swaplevel(axis=1).sort_index(axis=1) if fields_first else table).to_csv(tmp_path / "all.csv")
    assert_all_read(read_stocks(tmp_path / "all.csv"))


def test_a_wide_tables_other_columns_are_listed(tmp_path):
    table = pd.DataFrame({symbol: bars(symbol)["Close"] for symbol in CLOSES})
    table.assign(Remarks="checked", GONE=np.nan).reset_index().to_csv(tmp_path / "all.csv")
    found = read_stocks(tmp_path / "all.csv")
    assert_all_read(found, volume=False)
    assert found.unread[1:] == ["Remarks (no stock's prices)", "GONE (no stock's prices)"]


def test_a_symbol_typed_another_way_is_the_same_stock(tmp_path):
    table = long_table().reset_index()
    table.loc[table.index[table["Ticker"] == "LOW"][[2, 5]], "Ticker"] = ["low", "LOW."]
    table.to_csv(tmp_path / "all.csv", index=False)
    assert_all_read(read_stocks(tmp_path / "all.csv"))


def test_blanks_before_a_listing_are_no_gaps(tmp_path):
    table = pd.DataFrame({symbol: bars(symbol)["Close"] for symbol in CLOSES})
    table.loc[DAYS[[0, 1, 5, 11]], "V"] = np.nan
    table.to_csv(tmp_path / "all.csv")
    visa = read_stocks(tmp_path / "all.csv").bars["V"]
    assert len(visa) == 8
    assert visa.attrs["dropped"] == {"no close": 1}


@pytest.mark.parametrize(
    "names", [["Bid", "Ask"], ["BID", "ASK"], ["BidClose", "AskClose"], ["IBM Price", "IBM Volume"]]
)
def test_one_stocks_columns_are_not_two_stocks(tmp_path, names):
    bars("C").set_axis(names, axis=1).to_csv(tmp_path / "one.csv")
    with pytest.raises(ValueError, match="pass close="):
        read_stocks(tmp_path / "one.csv")


def test_documents_and_hidden_files_are_listed_and_every_bad_file_is_named(folder):
    for name in ("README.md", ".DS_Store"):
        (folder / name).write_text("about these")
    (folder / "old").mkdir()
    assert read_stocks(folder).unread == [".DS_Store", "README.md", "old/"]

    (folder / "notes.txt").write_text("about these")
    (folder / "EMPTY.csv").write_text("")
    with pytest.raises(ValueError, match=r"(?s)EMPTY\.csv: .*notes\.txt: .*skip"):
        read_stocks(folder)
    found = read_stocks(folder, skip=["notes.txt", "empty", "v"])
    assert list(found.bars) == ["C", "LOW"]
    assert found.unread[-3:] == ["EMPTY", "notes.txt", "V"]


def test_only_picks_stocks_and_a_slip_is_refused(folder):
    assert list(read_stocks(folder, only=["v", "C"]).bars) == ["C", "V"]
    assert list(read_stocks(folder, symbol="LOW").bars) == ["LOW"]
    for keyword in ("only", "skip"):
        with pytest.raises(ValueError, match=f"{keyword} names 'IBM'"):
            read_stocks(folder, **{keyword: ["IBM"]})


def test_a_stock_in_two_files_is_joined_unless_they_overlap(tmp_path):
    table = long_table()
    table[: DAYS[5]].to_csv(tmp_path / "b.csv")
    table[DAYS[6] :].to_csv(tmp_path / "a.csv")
    assert_all_read(read_stocks(tmp_path))
    bars("V")[3:].to_csv(tmp_path / "v.csv")
    with pytest.raises(ValueError, match=r"V is in both .*b\.csv, V and .*v\.csv, whose dates overlap"):
        read_stocks(tmp_path)


def test_a_price_with_no_symbol_is_refused_by_its_line(tmp_path):
    table = long_table().reset_index()
    table.loc[3, "Ticker"] = ""
    table.to_csv(tmp_path / "all.csv", index=False)
    with pytest.raises(ValueError, match=r"line 5: .* names no stock"):
        read_stocks(tmp_path / "all.csv")
