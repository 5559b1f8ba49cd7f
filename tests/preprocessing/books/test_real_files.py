"""Books rebuilt from vendors' messages, against the vendors' own."""

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_book
from qdesk.preprocessing.books.rebuild import rebuild

AAPL = "books/lobster/AAPL_2012-06-21_34200000_37800000"


def rebuilt_after_each_row(messages, folder, depth, book=None):
    """The levels after each row of a LOBSTER file, with a millisecond for each so that none share one."""
    messages[messages.columns[0]] = 34_200 + np.arange(len(messages)) / 1000
    messages.to_csv(folder / "message.csv", header=False, index=False)
    if book is not None:
        book.to_csv(folder / "orderbook.csv", header=False, index=False)
    [day] = read_book(folder).days
    levels = rebuild(day.events, (34_200_000 + np.arange(len(messages))) * 10**6, depth).levels
    columns = [levels.price[:, 1] * 100, levels.size[:, 1], levels.price[:, 0] * 100, levels.size[:, 0]]
    return np.stack(columns, axis=2).reshape(len(messages), -1)


def test_aapl_best_quotes_rebuild_from_an_empty_book(data, tmp_path):
    messages = pd.read_csv(data / f"{AAPL}_message_50.csv", header=None)
    vendor = pd.read_csv(data / f"{AAPL}_top_of_book.csv", header=None).to_numpy()
    assert (rebuilt_after_each_row(messages, tmp_path, 1) == vendor).all(axis=1).mean() >= 0.996


@pytest.mark.parametrize(
    ("name", "depth", "header"),
    [("AMZN_2012-06-21_34200000_57600000", 1, 0), ("MSFT_2012-06-21_first1000", 50, None)],
)
def test_with_its_book_file_every_level_rebuilds(name, depth, header, data, tmp_path):
    messages = pd.read_csv(data / f"books/lobster/{name}_message_{depth}.csv", header=header)
    vendor = pd.read_csv(data / f"books/lobster/{name}_orderbook_{depth}.csv", header=header)
    assert (rebuilt_after_each_row(messages, tmp_path, depth, vendor) == vendor.to_numpy()).all()


@pytest.mark.parametrize("name", ["ARL_mbo.csv", "ARL_mbp10.csv"])
def test_all_of_arls_books_rebuild(name, data, tmp_path):
    rows = pd.read_csv(data / "books/databento" / name, dtype=str)
    start = 1_752_760_800 * 10**9
    rows["ts_recv"] = start + rows.sequence.astype(int) * 1000  # a time of its own for each sequence number
    rows.to_csv(tmp_path / name, index=False)
    [day] = read_book(tmp_path).days

    vendor = pd.read_csv(data / "books/databento/ARL_mbp10.csv").drop_duplicates("sequence", keep="last")
    assert len(vendor) == 3360
    levels = rebuild(day.events, start + vendor.sequence.to_numpy() * 1000, 10).levels
    for column, side in enumerate(("bid", "ask")):
        assert (levels.size[:, column] == vendor.filter(like=f"{side}_sz_")).all(axis=None)
        assert (levels.price[:, column] == (vendor.filter(like=f"{side}_px_").fillna(0) * 100).round()).all(
            axis=None
        )


@pytest.mark.parametrize(
    ("path", "tick", "lot", "opens", "closes"),
    [
        ("lean/ibm/20131007_quote.zip", 0.01, 100, "2013-10-07 09:35", "2013-10-07 15:55"),
        (
            "lobster/AMZN_2012-06-21_34200000_57600000_message_1.csv",
            0.01,
            100,
            "2012-06-21 09:35",
            "2012-06-21 15:55",
        ),
        ("databento/esh4-glbx-mdp3-20231225.mbo.dbn.zst", 0.25, 1, "2023-12-25 23:05", "2023-12-25 23:55"),
    ],
)
def test_units_and_hours(path, tick, lot, opens, closes, data):
    book = read_book(data / "books" / path)
    [day] = book.days
    assert (book.tick, book.lot) == (tick, lot)
    assert (day.opens, day.closes) == (pd.Timestamp(opens).value, pd.Timestamp(closes).value)
    prices = rebuild(day.events, np.arange(day.opens, day.closes, 10**9)).levels.price
    assert np.mean(prices[:, 0] < prices[:, 1]) > 0.99
