import numpy as np
import pandas as pd
import pytest

from qdesk import preprocessing as pre


def changes(report):
    return report[["row", "new"]].to_numpy().tolist()


def test_dates_in_mixed_formats():
    table, report = pre.unify_dates(
        pd.DataFrame({"d": ["2021-03-04", "15/03/2021", "Mar 5, 2021", None]}), "d"
    )
    assert table["d"].dt.day.tolist()[:3] == [4, 15, 5] and pd.isna(table["d"][3])
    assert report["old"].tolist() == ["15/03/2021", "Mar 5, 2021"]


def test_units_and_currencies():
    amounts = pd.DataFrame({"x": ["$1.5M", "€200", "HK$80", "7", "n/a"]})
    table, report = pre.unify_units(amounts, "x", {"$": 1, "€": 1.5, "HK$": 0.125})
    np.testing.assert_array_equal(table["x"], [1.5e6, 300, 10, 7, np.nan])
    assert changes(report) == [[1, 300], [2, 10]]
    with pytest.raises(ValueError, match="€200"):
        pre.unify_units(amounts, "x", {"$": 1, "HK$": 0.125})


def test_spellings_merge_but_ratings_do_not():
    names = ["Café Co", "cafe-co ", "U.S.", "United States", "BBB", "BBB-", "bbb", None]
    table, report = pre.unify_spellings(pd.DataFrame({"c": names}), "c", {"united states": "US"})
    assert table["c"].dropna().tolist() == ["Café Co", "Café Co", "US", "US", "BBB", "BBB-", "BBB"]
    assert report["row"].tolist() == [1, 2, 3, 6]


def test_unwanted_rows_and_duplicates():
    table = pd.DataFrame({"x": [1, 1, 1, 2]}, pd.to_datetime(["2021", "2021", "2022", "2022"]))
    assert pre.drop_rows(table, table["x"] == 1)[0]["x"].tolist() == [2]
    assert [len(part) for part in pre.drop_duplicates(table)] == [3, 1]
    assert [len(part) for part in pre.drop_duplicates(table, ["x"])] == [2, 2]
    assert [len(part) for part in pre.drop_duplicates(table.reset_index(drop=True))] == [2, 2]


@pytest.mark.parametrize(
    ("action", "last"), [("report", [99]), ("clip", [3 + 5 * 1.4826]), ("blank", [np.nan]), ("drop", [])]
)
def test_outliers(action, last):
    table = pd.DataFrame({"x": [1, 2, 3, 4, 99], "flat": 1.0, "name": "a"})
    cleaned, report = pre.treat_outliers(table, action)
    np.testing.assert_allclose(cleaned["x"], [1, 2, 3, 4, *last])
    assert report[["row", "column", "old"]].to_numpy().tolist() == [[4, "x", 99]]


GAPPY = pd.DataFrame(
    {"x": [1, 2, 6, np.nan, 50, 60], "y": [2, 4, 12, 20, 0, 0]}, pd.date_range("2021", periods=6)
)


@pytest.mark.parametrize(("method", "value"), [("carry", 6), ("mean", 3), ("median", 2), ("estimate", 10)])
def test_gaps_are_filled_from_the_training_span_only(method, value):
    table, report = pre.fill_gaps(GAPPY, method)
    assert changes(report) == [[GAPPY.index[3], pytest.approx(value, rel=1e-3)]]
    assert table["x"].iloc[3] == pytest.approx(value, rel=1e-3) and GAPPY["x"].hasnans


def test_gaps_can_be_dropped_and_are_never_filled_backwards():
    assert len(pre.fill_gaps(GAPPY, "drop")[0]) == 5
    table, report = pre.fill_gaps(GAPPY.iloc[3:])
    assert table["x"].hasnans and report["action"].tolist() == ["reported"]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="'z'"):
        pre.fill_gaps(GAPPY, columns=["z"])
    with pytest.raises(ValueError, match="backfill"):
        pre.fill_gaps(GAPPY, "backfill")
