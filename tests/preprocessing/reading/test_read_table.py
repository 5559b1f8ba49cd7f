import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
        return read_table(tmp_path / "table.csv", **options)

    return read


def test_the_last_of_several_header_rows_names_the_columns(read):
    table = read(
        "About,Short rate,Long rate\nMultiplier:,1,1\nTime Period,A,B\n2021-03-11,ND,1.5\n2021-03-12,,\n"
    )
    assert list(table.columns) == ["A", "B"]
    np.testing.assert_array_equal(table, [[np.nan, 1.5], [np.nan, np.nan]])


def test_a_file_of_two_tables_needs_a_choice(read):
    content = "Made up\n\n,X,Y\n202011, 1.5, -99.99\n202012, 2, 3\n\nAnnual\n,X,Y\n 2020, 7, 8\n\nCopyright\n"
    with pytest.raises(ValueError, match=r"table=0 .* or table=1 .*Annual"):
        read(content)
    monthly = read(content, table=0, missing=[-99.99])
    assert list(monthly.index) == [pd.Timestamp("2020-11-01"), pd.Timestamp("2020-12-01")]
    np.testing.assert_array_equal(monthly, [[1.5, np.nan], [2, 3]])
    assert read(content, table="annual").loc["2020-01-01"].tolist() == [7, 8]


@pytest.mark.parametrize("period", ["2020-04", "2020M04", "2020Q2", "Apr 2020", "04/2020", "202004"])
def test_a_period_is_its_first_day(read, period):
    assert read(f"Period,X\n{period},1\n").index[0] == pd.Timestamp("2020-04-01")


def test_text_and_repeated_dates_are_kept(read):
    table = read('Title,Date\n"Up, then ""down""\nagain",2021-03-12\nNone,2021-03-11\nFlat,2021-03-12\n')
    assert table["Title"].tolist() == ["None", 'Up, then "down"\nagain', "Flat"]


def test_a_cross_section_keeps_every_row_in_order(read):
    table = read("Firms\nsales,2019,code\n5000,(1.5),ORD100\n3000,\u22122%,ORD200\n,1e3,\n")
    np.testing.assert_array_equal(table[["sales", "2019"]], [[5000, -1.5], [3000, -2], [np.nan, 1000]])
    assert table["code"].dropna().tolist() == ["ORD100", "ORD200"]


def test_a_year_beside_a_month_is_not_the_date(read):
    assert read("Year,Month,X\n2020,1,5\n2020,2,6\n").shape == (2, 3)


def test_labelled_sentences_have_no_header(read):
    assert read("Up , a lot@good\nDown@bad\nUp again@good\nAnd again@good\n").shape == (4, 2)


def test_keywords_override_what_is_found(read):
    content = "a,b\nDate,Code\n2021-03-12,007\n2021-03-11,008\n"
    table = read(content, header=2, date=False, text=["code"])
    assert table.to_dict("list") == {"Date": ["2021-03-12", "2021-03-11"], "Code": ["007", "008"]}
