"""Real files, against their published summaries and a plain pandas reading."""

import json

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_prices, read_table


def test_vendor_layouts(data):
    for name, expected in json.loads((data / "vendor/expected.json").read_text()).items():
        bars = read_prices(data / "vendor" / name)
        assert len(bars) == expected["rows"], name
        for end, row in (("first", 0), ("last", -1)):
            stamp = expected.get(f"{end}_timestamp", expected[f"{end}_date"])
            assert (bars.index[row], bars["close"].iloc[row]) == (
                pd.Timestamp(stamp),
                expected[f"{end}_close"],
            )


@pytest.mark.parametrize("name", ["SPY.csv", "vix-daily.csv", "SPY_1min_2024.csv", "AAPL_5min.csv"])
def test_prices(data, name):
    bars, plain = read_prices(data / name), pd.read_csv(data / name, index_col=0)
    assert (bars.index == pd.to_datetime(plain.index.str[:19])).all()
    np.testing.assert_allclose(bars, plain.iloc[:, : bars.shape[1]], rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "table", "form", "options"),
    [
        ("FRB_H15.csv", None, "%Y-%m-%d", {"skiprows": 5, "na_values": "ND"}),
        ("yield-curve-rates-1990-2024.csv", None, "%m/%d/%y", {}),
        ("F-F_Research_Data_Factors.CSV", 0, "%Y%m", {"skiprows": 3, "nrows": 1182}),
        ("F-F_Research_Data_Factors.CSV", "annual", "%Y", {"skiprows": 1188, "nrows": 98}),
    ],
)
def test_tables(data, name, table, form, options):
    plain = pd.read_csv(data / name, index_col=0, **options)
    plain = plain.set_axis(pd.to_datetime(plain.index.astype(str), format=form)).sort_index()
    found = read_table(data / name, table=table)
    assert (found.index == plain.index).all() and list(found) == list(plain)
    np.testing.assert_allclose(found, plain, rtol=1e-14)


def test_text_files(data):
    assert read_table(data / "sp500_headlines_2008_2024.csv").shape == (19_127, 2)
    assert read_table(data / "PhraseBank_AllAgree.txt").shape == (2264, 2)
    assert "NULL" in set(read_table(data / "LM.csv")["Word"])
