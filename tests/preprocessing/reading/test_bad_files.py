"""Whatever is in a file, the readers return a table or raise ValueError."""

import io
import random
import zipfile

import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing import read_prices, read_table
from qdesk.preprocessing.reading import files, limits

BARS = pd.DataFrame(
    {"Open": np.arange(1001.5, 1007), "Close": np.arange(1002.25, 1008), "Volume": 12_000},
    pd.date_range("2021-03-12 09:30", periods=6, freq="12h", name="Date"),
)
PIECES = [
    *(bytes([byte]) for byte in b'",;\t\n\r\0\xff -.:/0'),
    *(
        b"9" * 25,
        b"1e999",
        b"Date",
        b"Close",
        b"Time",
        b"\n\n",
        b"2021",
        b"Q7",
        b"Mar",
        b"+99:99",
        "٣²".encode(),
    ),
]


def workbook():
    buffer = io.BytesIO()
    BARS.to_excel(buffer)
    return buffer.getvalue()


SEEDS = {
    "offsets": BARS.tz_localize("America/New_York").to_csv().encode(),
    "german": b"Kurse\n\n" + BARS.to_csv(sep=";", decimal=",", date_format="%d.%m.%y %H:%M").encode(),
    "epoch": BARS.to_csv(date_format="%s").encode(),
    "two tables": b",X,Y\n202011,1,2\n202012,2,3\n\nAnnual\n,X,Y\n2020,7,8\n",
    "date and time": b"Date,Time,Close\n20210312,93000,$5\n20210312,93500,$6K\n",
    "excel": workbook(),
    "parquet": BARS.to_parquet(),
}


def damaged(content, rng):
    for _ in range(rng.randint(1, 4)):
        start, piece = rng.randrange(len(content) + 1), rng.choice([*PIECES, b"", content[:40]])
        content = content[:start] + piece + content[start + rng.choice([0, 1, 12, len(piece), len(piece)]) :]
    return content


@pytest.mark.filterwarnings("error", "ignore:the file's clock")
@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_raises_only_value_error(tmp_path, name, rounds=30):
    rng, path = random.Random(name), tmp_path / "damaged"
    for _ in range(rounds):
        path.write_bytes(damaged(SEEDS[name], rng))
        reader = rng.choice([read_prices, read_table])
        try:
            table = reader(path)
        except ValueError as error:
            assert str(error).startswith(str(path))
        else:
            if reader is read_prices:
                assert table.index.is_monotonic_increasing and table.index.is_unique
                assert np.isfinite(table["close"]).all()


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(ValueError, match=f"{path.name}: no such file"):
            read_prices(path)


def test_an_oversized_file_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    monkeypatch.delattr(files, "get_handle")
    with pytest.raises(ValueError, match="limit of 1,000,000,000"):
        read_prices(tmp_path / "sparse.csv")


@pytest.mark.parametrize("name", ["offsets", "excel", "parquet"])
def test_too_many_cells_are_refused(tmp_path, monkeypatch, name):
    (tmp_path / "file").write_bytes(SEEDS[name])
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(ValueError, match="cells is over the limit"):
        read_table(tmp_path / "file")


def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", " " * 20_000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(ValueError, match="unpacked, it is over the limit"):
        read_table(tmp_path / "book.xlsx")
