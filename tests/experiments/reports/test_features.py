import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FittedFeatures
from qdesk.experiments.reports.features import write_features

DAYS = pd.bdate_range("2015-01-05", periods=600, name="Date")
FORMULAS = ["=1+1 shares rally", "+1 shares rally", "-1 shares rally", "@SUM(1) shares rally"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 600).cumsum())
    close[300:] /= 20
    volume = np.random.default_rng(1).integers(900_000, 1_100_000, 600)
    volume[300:] *= 20
    pd.DataFrame({"Close": close, "Volume": volume}, DAYS).to_csv(folder / "prices.csv")
    pd.DataFrame({"Title": FORMULAS * 2}, DAYS[[50] * 8]).to_csv(folder / "news.csv")
    return folder


@pytest.fixture(scope="module")
def summary(folder):
    settings = {"data": {"news": str(folder / "news.csv")}, "features": {"regimes": 3, "forecast": "ridge"}}
    return write_features(folder / "prices.csv", folder / "out", settings)


def test_the_table_is_what_the_saved_fit_gives(folder, summary):
    table = pd.read_csv(folder / "out/features.csv", index_col="date", parse_dates=True)
    fitted = FittedFeatures.from_dict(json.loads((folder / "out/features.json").read_text()))
    features = fitted.transform(load_dataset(DataConfig(file=str(folder / "prices.csv"))))
    assert list(table.index) == list(DAYS)
    assert table[features.columns].to_numpy() == pytest.approx(features.to_numpy(), nan_ok=True)
    assert table["span"].value_counts().to_dict() == {"training": 400, "validation": 100, "test": 100}
    assert set(table["regime"].dropna()) == {0, 1, 2}
    assert "600 bars, 1 of them broken" in summary
    assert "1 x unadjusted split" in summary and "2016-02-29" in summary


@pytest.mark.parametrize("name", ["scree", "loadings", "clusters", "regimes", "forecast"])
def test_pictures_are_drawn(folder, summary, name):
    assert imread(folder / f"out/{name}.png").std() > 0.02
    assert f"{name}.png" in summary


def test_text_never_becomes_a_formula(folder, summary):
    with (folder / "out/cleaning.csv").open(newline="") as file:
        cells = [row["old"] for row in csv.DictReader(file) if row["problem"] == "repeated headline"]
    assert sorted(cells) == sorted(f"'{text}" for text in FORMULAS)


def test_bad_input_is_refused(folder, tmp_path):
    prices = tmp_path / "features.csv"
    prices.write_bytes(original := (folder / "prices.csv").read_bytes())
    with pytest.raises(ValueError, match="did you mean 'features'"):
        write_features(prices, tmp_path / "out", {"feature": {}})
    with pytest.raises(ValueError, match="overwritten"):
        write_features(prices, tmp_path, {})
    with pytest.raises(ValueError, match="is a file, not a folder"):
        write_features(prices, prices, {})
    assert prices.read_bytes() == original
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["features.csv", "features.json", "scree.png"])
def test_a_users_file_is_never_replaced(folder, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=f"{name} is not a file that qdesk wrote"):
        write_features(folder / "prices.csv", tmp_path, {}, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_features_replace_these_only_when_asked_and_whole(
    folder, summary, tmp_path, monkeypatch, snapshot
):
    out = shutil.copytree(folder / "out", tmp_path / "out")
    with pytest.raises(ValueError, match="pass --overwrite"):
        write_features(folder / "prices.csv", out, {})

    def full_disk(*arguments, **keywords):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Figure, "savefig", full_disk)
        with pytest.raises(ValueError, match="No space left"):
            write_features(folder / "prices.csv", out, {}, overwrite=True)
    assert snapshot(out) == snapshot(folder / "out")

    first = write_features(folder / "prices.csv", out, {}, overwrite=True)
    assert not (out / "forecast.png").exists()
    assert write_features(folder / "prices.csv", out, {}) == first


def test_features_that_the_release_wrote_can_be_written_again(tmp_path):
    released = Path(__file__).parents[2] / "released" / "0.1.0"
    out = shutil.copytree(released / "features", tmp_path / "out")
    settings = {"features": json.loads((out / "features.json").read_text())["config"]}
    assert "scree.png" in write_features(released / "daily.csv", out, settings)


def test_a_line_break_in_a_headline_starts_no_row(folder, tmp_path):
    pd.DataFrame({"Title": ["x\r=2+2 y"] * 2}, DAYS[[50, 50]]).to_parquet(tmp_path / "news.parquet")
    write_features(folder / "prices.csv", tmp_path, {"data": {"news": str(tmp_path / "news.parquet")}})
    lines = (tmp_path / "cleaning.csv").read_text().splitlines()
    assert [line for line in lines if "=2+2" in line and "repeated headline" in line]
    assert not [line for line in lines if line.startswith("=")]
