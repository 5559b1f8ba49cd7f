"""Packed files and encodings."""

import gzip
import zipfile

import pandas as pd
import pytest

from qdesk.preprocessing import read_prices
from qdesk.preprocessing.reading import limits

BARS = pd.DataFrame({"close": [7.5, 7.25, 8.0]}, pd.bdate_range("2021-03-11", periods=3, name="date"))
PACKINGS = ["gz", "zip", "bz2", "xz", "tar.gz", "GZ"]


@pytest.mark.parametrize("suffix", PACKINGS)
def test_a_packed_file_reads_the_same(tmp_path, suffix):
    BARS.to_csv(tmp_path / f"bars.csv.{suffix}")
    assert read_prices(tmp_path / f"bars.csv.{suffix}").to_dict() == BARS.to_dict()


def test_a_packed_parquet_file_reads_the_same(tmp_path):
    (tmp_path / "bars.parquet.gz").write_bytes(gzip.compress(BARS.to_parquet()))
    assert read_prices(tmp_path / "bars.parquet.gz").to_dict() == BARS.to_dict()


@pytest.mark.parametrize("suffix", PACKINGS)
def test_the_size_limit_holds_for_unpacked_bytes(tmp_path, monkeypatch, suffix):
    BARS.iloc[[0] * 2000].to_csv(tmp_path / f"bars.csv.{suffix}")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(ValueError, match="unpacked, it is over the limit"):
        read_prices(tmp_path / f"bars.csv.{suffix}")


@pytest.mark.parametrize("suffix", PACKINGS)
def test_a_download_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"bars.csv.{suffix}"
    BARS.to_csv(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match="not readable"):
        read_prices(path)


def test_no_member_of_an_archive_is_chosen_silently(tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.writestr("a.csv", BARS.to_csv())
        archive.writestr("b.csv", BARS.to_csv())
    with pytest.raises(ValueError, match=r"a\.csv.*b\.csv"):
        read_prices(tmp_path / "both.zip")


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("日期,收盘价", "gbk"), ("日期,收盘", "gbk"), ("Date,Clôture", "cp1252"), ("Fecha,Último", "cp1252")],
)
def test_an_encoding_is_found(tmp_path, header, encoding):
    rows = BARS.assign(other=1.5).to_csv(header=False)
    (tmp_path / "bars.csv").write_text(f"{header},x\n{rows}", encoding)
    assert read_prices(tmp_path / "bars.csv").to_dict() == BARS.to_dict()
