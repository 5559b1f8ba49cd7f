"""Every layout of one invented market gives that market's book."""

import gzip
import re
import zipfile

import databento_dbn as dbn
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from qdesk.preprocessing import read_book
from qdesk.preprocessing.books import text
from qdesk.preprocessing.books.events import Kind
from qdesk.preprocessing.books.rebuild import rebuild

DEPTH = {"lobster": 20, "lobster_with_book": 2, "mbo": 20, "mbp": 3, "lean": 1, "named": 1}
DECIMAL_POINT = re.compile(r"(?<!:\d\d)\.")  # but not that of a time's seconds
MBO_HEADER = "ts_recv,action,side,price,size,order_id,flags,symbol"


def events_of(path, **keywords):
    [day] = read_book(path, **keywords).days
    return day.events


def same(events, others):
    return all(np.array_equal(*pair) for pair in zip(events, others, strict=True))


def listed(events):
    kinds = [Kind(kind).name for kind in events.kind]
    return list(zip(kinds, *(column.tolist() for column in events[2:]), strict=True))


def orders(*rows):
    """Databento's rows, a second apart."""
    stamped = [f"2024-03-05T15:00:{second:02}Z,{row},0,XYZ" for second, row in enumerate(rows)]
    return {"xyz.csv": [MBO_HEADER, *stamped]}


def test_the_book_after_every_message(layout, saved, messages, write):
    book = read_book(write(saved[layout]))
    [day] = book.days
    assert (book.tick, book.lot, day.date) == (0.01, 100, "2024-03-05")
    depth = DEPTH[layout]
    rebuilt = rebuild(day.events, np.array([message.time for message in messages]), depth)
    for message, prices, sizes in zip(messages, *rebuilt.levels, strict=True):
        for side, expected in enumerate([message.bids, message.asks]):
            shown = [level for level in zip(prices[side], sizes[side], strict=True) if level[1]]
            assert shown == expected[:depth]
    for side, taken in ((-1, rebuilt.bought), (1, rebuilt.sold)):
        assert taken[-1] == sum(each.size for each in messages if each.type == 4 and each.side == side)


@pytest.mark.parametrize("layout", ["lobster", "lobster_with_book", "mbo"])
def test_a_removal_points_to_its_own_order(layout, saved, messages, write):
    events = events_of(write(saved[layout]))
    added_at = {each.order: each.time for each in messages if each.type == 1}
    order_at = {each.time: each.order for each in messages}
    removals = np.flatnonzero(events.are(Kind.CANCEL, Kind.EXECUTE) & (events.joined >= 0))
    assert len(removals) > 100
    assert events.are(Kind.ADD)[events.joined[removals]].all()
    expected = [added_at[order_at[time]] for time in events.time[removals]]
    assert events.time[events.joined[removals]].tolist() == expected


def test_small_batches_change_nothing(layout, saved, write, monkeypatch):
    folder = write(saved[layout])
    whole = events_of(folder)
    monkeypatch.setattr(text, "_CHUNK_BYTES", 3000)
    assert same(events_of(folder), whole)


def test_files_as_people_save_them(layout, saved, write):
    files = saved[layout]
    clean = events_of(write(files))
    untidy = {
        name: [
            "\ufeffMy data",
            "",
            *(DECIMAL_POINT.sub(",", line.replace(",", ";")) for line in lines),
            "",
            "",
        ]
        for name, lines in files.items()
    }
    folder = write(untidy | {"README.txt": ["Notes"]}, ending="\r\n")
    assert same(events_of(folder), clean)

    folder = write(files)
    first, *others = sorted(folder.iterdir())
    with zipfile.ZipFile(first.with_suffix(".zip"), "w") as archive:
        archive.write(first, first.name)
    first.unlink()
    for other in others:
        other.with_suffix(".csv.gz").write_bytes(gzip.compress(other.read_bytes()))
        other.unlink()
    for either in folder.iterdir():
        assert same(events_of(either), clean)


def test_lobster_with_a_header_in_another_order(saved, write):
    [(name, lines)] = saved["lobster"].items()
    backwards = [
        ",".join(line.split(",")[::-1]) for line in ["Time,Type,OrderID,Size,Price,Direction", *lines]
    ]
    assert same(events_of(write({name: backwards})), events_of(write({name: lines})))


def test_a_folder_of_several_stocks(saved, write):
    [(name, lines)] = saved["lobster"].items()
    others = {name.replace("XYZ", "ABC"): lines[:50], name.replace("message", "top_of_book"): ["1,2,3,4"]}
    folder = write({name: lines} | others)
    with pytest.raises(ValueError, match="pass symbol= with one of 'ABC', 'XYZ'"):
        read_book(folder)
    assert same(events_of(folder, symbol="XYZ"), events_of(folder / name))


def test_dbn_and_raw_csv_equal_pretty_csv(saved, write):
    folder = write(saved["mbo"])
    expected = events_of(folder)
    table = pd.read_csv(folder / "xyz.mbo.csv")
    table["ts_recv"] = pd.to_datetime(table.ts_recv).dt.as_unit("ns").astype("int64")
    table["price"] = (table.price * 100).round().astype(int) * 10**7
    table.to_csv(folder / "raw.csv", index=False)
    assert same(events_of(folder / "raw.csv"), expected)

    content = dbn.Metadata("TEST", 0, dbn.SType.RAW_SYMBOL, dbn.SType.INSTRUMENT_ID, dbn.Schema.MBO).encode()
    for row in table.itertuples():
        fields = (row.order_id, row.price, row.size, dbn.Action(row.action), dbn.Side(row.side), row.ts_recv)
        content += bytes(dbn.MBOMsg(1, 7, row.ts_recv, *fields))
    (folder / "xyz.dbn.zst").write_bytes(pa.compress(content, "zstd", asbytes=True))
    assert same(events_of(folder / "xyz.dbn.zst"), expected)
    (folder / "cut.dbn").write_bytes(content[:-9])
    with pytest.raises(ValueError, match="cut short"):
        read_book(folder / "cut.dbn")
    (folder / "bent.dbn").write_bytes(content[:-56] + bytes([10]) + content[-55:])  # a wrong length
    with pytest.raises(ValueError, match="cannot be read"):
        read_book(folder / "bent.dbn")


def test_databento_modifies_and_icebergs(write):
    files = orders(
        "A,A,10.02,5,1",
        "M,A,10.02,4,1",  # smaller: it keeps its place
        "M,A,10.02,6,1",  # larger: it goes to the back
        "T,B,10.02,8,0",
        "F,A,10.02,8,1",  # more than it shows
        "M,A,10.02,6,1",
        "C,B,9.99,3,77",  # from before the file
        "T,N,10.015,2,0",
        "R,N,,0,0",
    )
    book = read_book(write(files), tick=0.01)
    assert listed(book.days[0].events) == [
        ("ADD", -1, 1002, 5, -1),
        ("CANCEL", -1, 1002, 1, 0),
        ("CANCEL", -1, 1002, 4, 0),
        ("ADD", -1, 1002, 6, -1),
        ("EXECUTE", -1, 1002, 6, 3),
        ("TRADE", -1, 1002, 2, -1),
        ("ADD", -1, 1002, 6, -1),
        ("OFF_EXCHANGE", 0, 1002, 2, -1),
        ("CLEAR", 0, 0, 0, -1),
    ]
    assert book.left_out == {"removals of orders from before the file": 1}


def test_lobster_halts_and_auctions(write):
    rows = ["36000,1,1,100,100000,1", "36001,7,0,0,-1,-1", "36002,7,0,0,0,-1", "36003,6,-1,900,100000,-1"]
    rows += ["36004,7,0,0,1,-1", "36005,4,1,100,100000,1"]
    kinds = [event[0] for event in listed(events_of(write({"message.csv": rows}), tick=0.01))]
    assert kinds == ["ADD", "HALT", "HALT", "OFF_EXCHANGE", "RESUME", "EXECUTE"]


def test_lean_conditions(write):
    quotes = ["36000000,100000,200,0,0,Q,1,0", "36001000,0,0,0,0,N,200,0", "36004000,0,0,100100,300,Q,1,0"]
    quotes += ["36009000,0,0,900000,300,Q,1,1", "36009000,0,0,100200,300,Q,1,0"]
    trades = ["36000000,100000,100,D,1,0", "36005000,100000,5000,N,100,0", "36009000,100100,300,Q,20000020,0"]
    book = read_book(write({"quote.csv": quotes, "trade.csv": trades}))
    kinds = [event[0] for event in listed(book.days[0].events)]
    assert kinds == ["OFF_EXCHANGE", "QUOTE", "HALT", "RESUME", "QUOTE", "OFF_EXCHANGE", "TRADE", "QUOTE"]
    assert book.left_out == {"rows that the vendor marks as suspicious": 1}


@pytest.mark.parametrize(
    "times",
    [
        ("10:00:00", "10:00:01.5", "10:01"),
        ("36000", "36001.5", "36060"),
        ("36000000", "36001500", "36060000"),
    ],
)
def test_one_table_of_quotes_and_trades_with_times_of_day(times, write):
    cells = ["99.75,4,100.25,7,,,", ",,,,100.25,2,CME", "100,3,100.25,5,100,1,TRF"]
    rows = [f"{time},{row}" for time, row in zip(times, cells, strict=True)]
    book = read_book(write({"es_2024-03-05.csv": ["time,bid,bid_size,ask,ask_size,price,size,venue", *rows]}))
    [day] = book.days
    assert (book.tick, book.lot) == (0.25, 1)
    assert pd.Timestamp(day.events.time[2]) == pd.Timestamp("2024-03-05 10:00:01.5")
    assert [event[:4] for event in listed(day.events)] == [
        ("QUOTE", 1, 399, 4),
        ("QUOTE", -1, 401, 7),
        ("TRADE", 0, 401, 2),
        ("OFF_EXCHANGE", 0, 400, 1),
        ("QUOTE", 1, 400, 3),
        ("QUOTE", -1, 401, 5),
    ]


def test_a_placeholder_bid_does_not_set_the_tick(saved, write):
    [(name, lines)] = saved["lobster"].items()
    book = read_book(write({name: ["35999,1,9999,100,150,1", *lines]}))
    assert book.tick == 0.01
    assert book.left_out == {"orders and quotes between ticks, moved outwards": 1}


def test_a_file_of_two_days_carries_the_book_over(saved, messages, write):
    [(name, lines)] = saved["mbo"].items()
    cut = next(place for place in range(400, len(lines)) if ",A,B," in lines[place])
    later = [line.replace("03-05", "03-06") for line in lines[cut:]]
    first, second = read_book(write({name: lines[:cut] + later})).days
    assert (first.date, second.date) == ("2024-03-05", "2024-03-06")
    levels = rebuild(second.events, second.events.time[-1:], len(messages[-1].bids)).levels
    assert list(zip(levels.price[0, 0], levels.size[0, 0], strict=True)) == messages[-1].bids
    linked = second.events.joined >= 0
    assert np.array_equal(second.events.price[second.events.joined[linked]], second.events.price[linked])


def test_hours_leave_out_the_quiet_ends(write):
    rows = ["time,bid,bid_size,ask,ask_size,price,size"]
    minutes = [7 * 60, *range(8 * 60, 16 * 60 + 30), 19 * 60]
    for minute in minutes:
        rows.append(f"2024-03-05T{minute // 60:02}:{minute % 60:02}:10Z,{10 + minute % 3},5,14,5,14,1")
    folder = write({"london.csv": rows})

    def hours(**keywords):
        [day] = read_book(folder, **keywords).days
        return [f"{pd.Timestamp(time):%H:%M}" for time in (day.opens, day.closes)]

    assert hours() == ["08:05", "16:25"]
    assert hours(timezone="Europe/Paris") == ["09:05", "17:25"]
    assert hours(hours=("10:00", "11:00")) == ["10:00", "11:00"]
