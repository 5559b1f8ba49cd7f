"""Damage is refused by line, what is left open is asked for, and nothing else is ever raised."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from qdesk.preprocessing import read_book
from qdesk.preprocessing.books import events, files, text

LINE = 150
JUNK = ["", "x", "-1", "0", "1e30", "nan", "inf", "1.5", '"', "\0", "9" * 25, ",", "\n", "é", "7", "25:61"]


def edited(saved, edit):
    """The files, with the lines of the first one edited."""
    name = next(iter(saved))
    lines = list(saved[name])
    edit(lines)
    return saved | {name: lines}


def mutated(saved, rng):
    name = rng.choice(list(saved))
    lines = list(saved[name])
    place = rng.choice([0, 1, rng.randrange(len(lines))])
    cells = lines[place].split(",")
    cells[rng.randrange(len(cells))] = rng.choice(JUNK)
    replacements = [[",".join(cells)]] * 5 + [
        [],
        [lines[place]] * 2,
        [lines[place][:-4]],
        [rng.choice(lines)],
    ]
    lines[place : place + 1] = rng.choice(replacements)
    return saved | {name: lines[: rng.choice([place + 1, None, None, None])]}


def test_damage_is_refused_by_line(layout, saved, write, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK_BYTES", 4000)

    def move_back(lines):
        lines[LINE - 1] = lines[20]

    def garble(lines):
        lines[LINE - 1] = "x" + lines[LINE - 1]

    def cut(lines):
        lines[LINE - 1] = lines[LINE - 1].rsplit(",", 2)[0]

    def cut_after_blank_lines(lines):
        lines[30:30] = ["", ""]
        cut(lines)

    for edit in (move_back, garble, cut, cut_after_blank_lines):
        with pytest.raises(ValueError, match=rf"{next(iter(saved[layout]))}: line {LINE}\b"):
            read_book(write(edited(saved[layout], edit)))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("36001,1,1,100,100000,1", "line 2: '1' in column 'order id' is added while it is still in the book"),
        ("36001,3,1,200,100000,1", "line 2: .* has less left"),
        ("36001,3,1,100,100100,1", "line 2: .* rests at another price"),
        ("36001,9,2,100,100000,1", "line 2: .* is not a type of message"),
        ("36001,1,2,-5,100000,1", "line 2: .* is not a whole number of shares"),
        ("36001,1,2,100,10.01,1", "line 2: .* is not a price in dollars times 10,000"),
        ("36001,4,1,100,100000,1", "too few to tell the tick; pass tick="),
    ],
)
def test_messages_that_cannot_be(row, message, write):
    with pytest.raises(ValueError, match=message):
        read_book(write({"message.csv": ["36000,1,1,100,100000,1", row]}))


def test_a_book_file_must_match_its_messages(saved, write):
    (messages, rows), (book, levels) = saved["lobster_with_book"].items()
    with pytest.raises(ValueError, match=f"{book}: line 10[01] does not follow"):
        read_book(write({messages: rows, book: levels[:99] + levels[100:]}))
    with pytest.raises(ValueError, match="it ends after 99 rows"):
        read_book(write({messages: rows, book: levels[:99]}))
    with pytest.raises(ValueError, match="put its book file beside it"):
        read_book(write({messages: rows}))


def test_what_is_left_open_is_asked_for(saved, write):
    [(name, lines)] = saved["mbo"].items()
    mixed = write({name: [*lines[:9], lines[8].replace("XYZ", "ABC"), *lines[9:]]})
    with pytest.raises(ValueError, match=r"line 10: 'ABC' .* pass symbol="):
        read_book(mixed)
    alone = read_book(write(saved["mbo"]))
    assert np.array_equal(read_book(mixed, symbol="XYZ").days[0].events.size, alone.days[0].events.size)
    with pytest.raises(ValueError, match="no row has symbol='QQQ'"):
        read_book(mixed, symbol="QQQ")
    with pytest.raises(ValueError, match=r"tick=0\.05 does not fit"):
        read_book(write(saved["mbo"]), tick=0.05)
    with pytest.raises(ValueError, match="both hold 2024-03-05"):
        read_book(write(saved["mbo"] | saved["lobster"]))
    with pytest.raises(ValueError, match="quotes and trades are both needed"):
        read_book(write({"quotes.csv": saved["named"]["quotes.csv"]}))


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", "gzip"), (".zst", "zstd")])
def test_a_download_that_was_cut_short(suffix, codec, saved, write):
    [plain] = write(saved["lobster"]).iterdir()
    packed = plain.with_name(plain.name + suffix)
    packed.write_bytes(pa.compress(plain.read_bytes(), codec, asbytes=True)[:-20])
    with pytest.raises(ValueError, match="cannot be read"):
        read_book(packed)


def test_too_many_events(saved, write, monkeypatch):
    folder = write(saved["lobster"])
    monkeypatch.setattr(events, "MAX_EVENTS", 500)
    with pytest.raises(ValueError, match="more than the limit of 500 events"):
        read_book(folder)
    monkeypatch.setattr(files, "MAX_EVENTS", 300)
    monkeypatch.setattr(text, "_CHUNK_BYTES", 9000)
    monkeypatch.delattr(files.Source, "read")  # the file's first lines must be enough
    with pytest.raises(ValueError, match=r"about \d+ events are past the limit of 300"):
        read_book(folder)


def test_fuzz(layout, saved, write, rounds=12):
    rng = random.Random(layout)
    for _ in range(rounds):
        folder = write(mutated(saved[layout], rng))
        try:
            book = read_book(folder)
        except ValueError as error:
            assert type(error) is ValueError
            assert re.search(
                r"line \d|column|rows|pass |needed|empty|no events|nothing trades|cancels", str(error)
            )
            continue
        for day in book.days:
            assert (np.diff(day.events.time) >= 0).all()
            assert (day.events.size >= 0).all()
            assert (day.events.joined < np.arange(len(day.events.time))).all()
