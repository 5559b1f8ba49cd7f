import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import book_indicators, read_book
from qdesk.preprocessing.books.events import ASK, BID, SECOND, Events, Kind
from qdesk.preprocessing.books.state import mirrored


def grid(events):
    return np.arange(events.time[0], events.time[-1], SECOND)


def test_values_by_hand():
    rows = [
        (0, Kind.QUOTE, BID, 100, 300),
        (0, Kind.QUOTE, ASK, 101, 100),
        (7, Kind.TRADE, 0, 101, 100),
        (7, Kind.OFF_EXCHANGE, 0, 100, 900),
        (7, Kind.QUOTE, ASK, 103, 900),
        (11, Kind.QUOTE, BID, 102, 100),
    ]
    seconds, *columns = np.array(rows).T
    table = book_indicators(Events.of(seconds * SECOND, *columns), np.array([-5, 0, 5, 10]) * SECOND)
    assert table.iloc[0].isna().all()
    assert table.iloc[2].tolist() == pytest.approx([0.5, 0, np.log(1 / 3) / 2, np.log(3) / 2, 0, 0])
    # The usual levels are nearly plain means: of the logarithms of six sizes, and of one move in four rows.
    usual = np.log([300, 100, 300, 100, 300, 900]).mean()
    expected = [-0.5, np.log(3), np.log(900) - usual, np.log(300) - usual, 0.8, 0.8]
    assert table.iloc[3].tolist() == pytest.approx(expected, abs=0.005)


def test_later_rows_of_a_file_change_no_earlier_indicator(layout, saved, messages, write):
    events = read_book(write(saved[layout])).days[0].events
    times = grid(events)
    whole = book_indicators(events, times)
    for cut in times[[40, 41, 150]]:
        earlier = events.between(0, np.searchsorted(events.time, cut, side="right"))
        pd.testing.assert_frame_equal(book_indicators(earlier, times[times <= cut]), whole.loc[:cut])

    if layout.startswith("lobster"):  # the reader looks no further ahead either
        half = read_book(write({name: lines[:200] for name, lines in saved[layout].items()})).days[0].events
        pd.testing.assert_frame_equal(book_indicators(half, grid(half)), whole.loc[grid(half)])


def test_a_buyer_sees_what_a_seller_would_in_a_mirror(saved, write):
    events = read_book(write(saved["lean"])).days[0].events
    upside_down = events._replace(side=-events.side, price=5000 - events.price)
    times = grid(events)
    pd.testing.assert_frame_equal(
        mirrored(book_indicators(events, times)), book_indicators(upside_down, times)
    )
