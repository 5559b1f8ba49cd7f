import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FeatureConfig, FittedFeatures
from qdesk.experiments.features.fitted import fit_features
from qdesk.experiments.features.state import FittedState, fit_state

ROWS = 650
DAILY = pd.bdate_range("2015-01-05", periods=ROWS, name="Date")
INTRADAY = pd.DatetimeIndex(
    [day + pd.Timedelta(minutes=570 + 30 * bar) for day in DAILY[5:55] for bar in range(13)], name="Date"
)
EVERYTHING = {"yield_curve": True, "forecast_horizon": 5}
CASES = {
    "daily": (DAILY, {"anomaly": "distance", "forecast": "ridge", "sentiment": "classifier"}),
    "intraday": (INTRADAY, {"anomaly": "reconstruction", "forecast": "lasso", "sentiment": "dictionary"}),
}
HEADLINES = {"Shares rally on the day": 1, "Shares tumble on the day": -1, "The board meets on the day": 0}


def invent(times, seed, split_ratio=2):
    """Every kind of input file, as tables. The prices have a bad tick and an unadjusted split."""
    rng = np.random.default_rng(seed)
    tick = np.ones(ROWS)
    tick[rng.integers(100, ROWS - 30)] = 10
    split = np.ones(ROWS)
    split[rng.integers(100, ROWS - 30) :] = split_ratio
    close = 100 * np.exp(rng.normal(0, 0.005, ROWS).cumsum()) * tick / split
    spread = 1 + rng.uniform(0, 0.01, ROWS)
    prices = {
        "High": close * spread,
        "Low": close / spread,
        "Close": close,
        "Volume": rng.uniform(1.5e5, 2.5e5, ROWS) * split,
    }
    headlines = pd.DataFrame({"Title": rng.choice(list(HEADLINES), ROWS)}, DAILY)
    return {
        "file": pd.DataFrame(prices, times),
        "implied_volatility": pd.DataFrame({"Close": rng.uniform(10, 30, ROWS)}, DAILY),
        "yields": pd.DataFrame(rng.uniform(1, 4, (ROWS, 4)), DAILY, ["short", "middle", "long", "longest"]),
        "news": headlines,
        "labelled": headlines.assign(label=headlines["Title"].map(HEADLINES)),
    }


def changed_after(times, row, seed=1):
    """Other values wherever the end of bar `row` cannot know them."""
    old, new, end = invent(times, 0), invent(times, seed), times[row]
    day, closed = end.normalize(), end.hour == 0 or (end.hour, end.minute) == (15, 30)
    eve = DAILY[day > DAILY][-1]
    last_known = {
        "file": end,
        "implied_volatility": day if closed else eve,
        "yields": eve if closed else DAILY[eve > DAILY][-1],
        "news": eve,
        "labelled": day,
    }
    return {
        name: pd.concat([old[name][:last], new[name][new[name].index > last]])
        for name, last in last_known.items()
    }


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def load(tables):
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv")
        return load_dataset(DataConfig(**{name: str(folder / f"{name}.csv") for name in tables}))

    return load


def fit(dataset, **options):
    return fit_features(FeatureConfig(**options), dataset, *dataset.spans[:2])


@pytest.fixture(scope="module", params=CASES)
def case(request, load):
    times, options = CASES[request.param]
    dataset = load(invent(times, 0))
    fitted = fit(dataset, **EVERYTHING, **options)
    return times, dataset, fitted, fitted.transform(dataset)


def test_features_are_floats_of_order_one_after_warming_up(case):
    _, dataset, _, features = case
    extras = ["anomaly", "forecast", "sentiment", "level", "twist", "curvature"]
    assert list(features.columns) == ["pc1", "pc2", "pc3", "regime", *extras]
    assert features.index.equals(dataset.bars.index)
    assert (features.dtypes == np.float64).all()
    assert features[70:].notna().all(axis=None)
    assert features.std().between(0.2, 2).all()
    train = dataset.spans[0]
    assert list(features[train][~dataset.bars["broken"][train]].std()[:3]) == pytest.approx([1, 1, 1])


@settings(max_examples=6)
@given(row=st.integers(80, ROWS - 2), seed=st.integers(1, 99), cut=st.booleans())
def test_no_feature_depends_on_a_later_row(case, load, row, seed, cut):
    times, _, fitted, features = case
    tables = changed_after(times, row, seed)
    if cut:
        tables["file"] = tables["file"][: row + 1]
    assert_frame_equal(
        fitted.transform(load(tables))[: row + 1], features[: row + 1], check_exact=True, check_freq=False
    )


def test_the_fit_sees_no_test_row(case, load):
    times, dataset, fitted, _ = case
    other = load(changed_after(times, dataset.spans[1].stop - 1))
    assert fit_features(fitted.config, other, *other.spans[:2]).to_dict() == fitted.to_dict()


def test_validation_rows_only_size_the_forecast(case, load):
    times, dataset, fitted, _ = case
    other = load(changed_after(times, dataset.spans[0].stop - 1))
    again = fit_features(fitted.config, other, *other.spans[:2]).to_dict()
    assert again | {"forecast": None} == fitted.to_dict() | {"forecast": None}


def test_a_saved_fit_gives_the_same_features_on_a_new_file(case, load):
    times, _, fitted, _ = case
    other = load(invent(times, 7))
    loaded = FittedFeatures.from_dict(json.loads(json.dumps(fitted.to_dict(), allow_nan=False)))
    assert_frame_equal(loaded.transform(other), fitted.transform(other), check_exact=True)


def test_damage_anywhere_is_refused(case):
    def spoiled(saved):
        for key, value in saved.items():
            if key not in ("config", "settings", "size"):
                yield {k: v for k, v in saved.items() if k != key}
                yield saved | {key: {"junk": None}}
                if isinstance(value, dict):
                    yield from (saved | {key: inner} for inner in spoiled(value))

    saved = case[2].to_dict()
    for damaged in spoiled(saved):
        with pytest.raises(ValueError, match="saved"):
            FittedFeatures.from_dict(damaged)
    with pytest.raises(ValueError, match="upgrade"):
        FittedFeatures.from_dict(saved | {"version": 3})


@pytest.mark.parametrize("extra", [{}, {"Volume": 0}])
def test_a_close_is_enough(load, extra):
    dataset = load({"file": invent(DAILY, 0, split_ratio=1)["file"][["Close"]].assign(**extra)})
    features = fit(dataset).transform(dataset)
    assert list(features.columns) == ["pc1", "pc2", "pc3", "regime"]
    assert list(features.isna().any(axis=1)) == [True] * 20 + [False] * (ROWS - 20)


def test_a_fit_names_what_a_new_file_lacks(load):
    prices = invent(DAILY, 0, split_ratio=1)["file"]
    full, bare = load({"file": prices}), load({"file": prices[["Close"]]})
    with pytest.raises(ValueError, match="relative_volume"):
        fit(full).transform(bare)
    assert len(fit(full, indicators=["return", "momentum", "volatility"]).transform(bare)) == ROWS


def test_a_state_fits_any_table():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8)) * np.logspace(-3, 4, 8))
    table.iloc[0, 0] = np.nan
    fitted = FittedState.from_dict(
        fit_state(FeatureConfig(components=2, anomaly="distance"), table).to_dict()
    )
    state = fitted.transform(table)
    assert list(state.columns) == ["pc1", "pc2", "regime", "anomaly"]
    assert state.iloc[0].isna().all()
    assert list(state.std()[:2]) == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda prices: prices[:24], {}, "more history"),
        (lambda prices: prices[["Close"]] * 0 + 5, {}, "never changes"),
        (lambda prices: prices, {"components": 7}, "components"),
        (lambda prices: prices, {"components": 1.5}, "components"),
        (lambda prices: prices, {"regimes": 0}, "regimes"),
        (lambda prices: prices, {"indicators": ["retrun"]}, "did you mean 'return'"),
        (lambda prices: prices, {"yield_curve": True}, "data.yields"),
        (lambda prices: prices, {"sentiment": "dictionary"}, "data.news"),
        (lambda prices: prices, {"sentiment": "classifier"}, "data.labelled"),
    ],
)
def test_bad_input_is_refused(load, spoil, options, message):
    dataset = load({"file": spoil(invent(DAILY, 0)["file"])})
    with pytest.raises(ValueError, match=message):
        fit(dataset, **options)


def test_side_files_must_cover_the_training_span(load):
    tables = invent(DAILY, 0)
    dataset = load({"file": tables["file"], "news": tables["news"][500:], "yields": tables["yields"][500:]})
    for options in ({"yield_curve": True}, {"sentiment": "dictionary"}):
        with pytest.raises(ValueError, match="must cover"):
            fit(dataset, **options)


def test_real_crises_fall_in_the_volatile_regime(data):
    files = {
        "file": "SPY.csv",
        "implied_volatility": "vix-daily.csv",
        "yields": "FRB_H15.csv",
        "news": "sp500_headlines_2008_2024.csv",
        "dictionary": "LM.csv",
    }
    dataset = load_dataset(DataConfig(**{name: str(data / file) for name, file in files.items()}))
    features = fit(dataset, yield_curve=True, sentiment="dictionary").transform(dataset)
    assert features[20:].notna().all(axis=None)
    assert [features["regime"][month].mean() for month in ("2008-10", "2017-10", "2020-03")] == [1, 0, 1]
