import csv
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FittedFeatures
from qdesk.experiments.features.report import write_features

DAYS = pd.bdate_range("2015-01-05", periods=600, name="Date")
FORMULAS = ["=1+1 shares rally", "+1 shares rally", "-1 shares rally", "@SUM(1) shares rally"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 600).cumsum())
    close[300:] /= 20
    pd.DataFrame({"Close": close}, DAYS).to_csv(folder / "prices.csv")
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
    assert "unadjusted split (1)" in summary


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
    with pytest.raises(ValueError, match="cannot write"):
        write_features(prices, prices, {})
    assert prices.read_bytes() == original
    assert not (tmp_path / "out").exists()
