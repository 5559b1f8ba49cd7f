import hashlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments.data.dataset import DataConfig, load_dataset

DAYS = pd.bdate_range("2021-03-01", periods=60, name="Date")
CLOSE = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 60).cumsum())


@pytest.fixture
def save(tmp_path):
    def save(name, index=DAYS, **columns):
        pd.DataFrame(columns, index.rename("Date")).to_csv(tmp_path / f"{name}.csv")
        return str(tmp_path / f"{name}.csv")

    return save


@pytest.fixture
def minutes():
    """Six days of half-hour bars; the second is a half day."""
    days = [pd.date_range(day + pd.Timedelta("9.5h"), periods=13, freq="30min") for day in DAYS[1:7]]
    return days[0].append([days[1][:7], *days[2:]])


def test_the_configs_import_without_pandas():
    modules = "qdesk.experiments.data.dataset, qdesk.experiments.features"
    code = f"import sys, {modules}; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_default_is_the_index_history():
    dataset = load_dataset(DataConfig())
    assert (dataset.bars.index[0].year, dataset.bars.index[-1].year) == (1999, 2018)
    assert dataset.bars["price"].iloc[-1] == pytest.approx(2506.85)
    assert not dataset.bars["broken"].any()
    assert not dataset.intraday


def test_prices_are_adjusted_and_volatility_is_trailing(save):
    split = np.where(np.arange(60) < 30, 2, 1)
    file = save("prices", Open=CLOSE * split * 0.99, Close=CLOSE * split, **{"Adj Close": CLOSE})
    dataset = load_dataset(DataConfig(file=file))
    bars = dataset.bars
    assert bars[["price", "open"]].to_numpy() == pytest.approx(np.outer(CLOSE, [1, 0.99]))
    assert bars["realised_volatility"].iloc[-1] == pytest.approx(
        np.diff(np.log(CLOSE))[-20:].std(ddof=1) * 252**0.5
    )
    assert not bars["broken"].any()
    assert dataset.spans == (slice(0, 40), slice(40, 50), slice(50, 60))


def test_cleaning_keywords_reach_the_cleaner(save):
    file = save("prices", Close=CLOSE * np.where(np.arange(60) < 30, 2, 1))
    named = DataConfig(file=file, broken=[DAYS[30].date()])
    assert list(np.flatnonzero(load_dataset(named).bars["broken"])) == [30]
    assert not load_dataset(DataConfig(file=file, keep=[DAYS[30].date()])).bars["broken"].any()


def test_intraday_spans_are_whole_days_and_see_yesterdays_volatility(save, minutes):
    files = {
        "file": save("bars", minutes, Close=100.0),
        "implied_volatility": save("vix", Close=10 + np.arange(60)),
    }
    dataset = load_dataset(DataConfig(**files))
    assert dataset.intraday
    assert dataset.spans == (slice(0, 46), slice(46, 59), slice(59, 72))
    assert list(dataset.bars["implied_volatility"][:14]) == [0.10] * 13 + [
        0.11
    ]  # the 13th ends before VIX closes
    with pytest.raises(ValueError, match="whole days"):
        load_dataset(DataConfig(file=save("day", minutes[:13], Close=100.0)))


def test_bars_without_implied_volatility_are_dropped_or_broken(save):
    config = DataConfig(
        file=save("prices", Close=CLOSE), implied_volatility=save("vix", DAYS[5:50], Close=20.0)
    )
    dataset = load_dataset(config)
    assert list(dataset.bars.index) == list(DAYS[5:])
    assert list(dataset.bars.index[dataset.bars["broken"]]) == list(DAYS[55:])
    assert len(dataset.report) == 10


def test_daily_yields_are_known_a_day_later_whatever_their_names(save):
    config = DataConfig(file=save("prices", Close=CLOSE), yields=save("yields", short=np.arange(60.0)))
    assert list(load_dataset(config).yields["short"][1:4]) == [0, 1, 2]


def test_other_files_take_their_own_keywords(save):
    files = {"file": save("prices", Close=CLOSE), "implied_volatility": save("vix", near=20.0, far=30.0)}
    config = DataConfig(**files, reading={"implied_volatility": {"close": "far"}})
    assert (load_dataset(config).bars["implied_volatility"] == 0.3).all()


def test_the_hash_covers_every_file(save, tmp_path):
    file = save("prices", Close=CLOSE)
    assert (
        load_dataset(DataConfig(file=file)).sha256
        == hashlib.sha256((tmp_path / "prices.csv").read_bytes()).hexdigest()
    )
    hashes = [
        load_dataset(DataConfig(file=file, implied_volatility=save("vix", Close=level))).sha256
        for level in (20, 21, 20)
    ]
    assert hashes[0] == hashes[2] != hashes[1]


def test_bad_input_is_refused(save):
    file = save("prices", Close=CLOSE)
    for settings, message in [
        ({"implied_volatility": save("decimal", Close=0.2)}, "in percent"),
        ({"implied_volatility": save("late", DAYS + pd.Timedelta("700D"), Close=20.0)}, "overlap"),
        ({"news": file}, "no column of text"),
        ({"yields": "absent.csv"}, "absent.csv"),
        ({"dictionary": "absent.csv"}, "absent.csv"),
        ({"yields": file, "reading": {"yields": {"close": "x"}}}, "reading.yields.close"),
        ({"split": (0.5, 0.1, 0.1)}, "sum to 1"),
        ({"yeilds": file}, "yields"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_dataset(DataConfig(file=file, **settings))
