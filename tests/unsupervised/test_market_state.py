import json
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from qdesk.unsupervised import MarketState

SETTINGS = [
    {},
    {"scaler": "robust", "metric": "manhattan", "anomaly": "distance", "whiten": True},
    {"scaler": "minmax", "n_components": 0.8, "n_regimes": "silhouette", "anomaly": "reconstruction"},
]


@pytest.fixture(scope="module")
def regimes():
    return np.random.default_rng(0).integers(2, size=400)


@pytest.fixture(scope="module")
def table(regimes):
    """Eight noisy indicators of one hidden regime, in very different units."""
    rows = np.random.default_rng(1).normal(size=(400, 8)) + 1.5 * regimes[:, None]
    return pd.DataFrame(rows * np.logspace(-3, 4, 8), pd.bdate_range("2020", periods=400), list("abcdefgh"))


@pytest.fixture(scope="module")
def state(table):
    return MarketState().fit(table)


def test_finds_a_hidden_regime_whatever_the_units(state, table, regimes):
    found = state.transform(table)
    assert list(found.columns) == ["pc1", "pc2", "pc3", "regime"]
    assert found.index.equals(table.index)
    assert np.mean(found["regime"] == regimes) > 0.96  # the best possible is Phi(1.5 sqrt(8) / 2) = 0.983


def test_components_are_those_of_the_correlation_matrix(state, table):
    variances = np.linalg.eigvalsh(table.corr())[::-1][:3]
    assert state.transform(table).var(ddof=0)[:3].to_numpy() == pytest.approx(variances)
    assert MarketState(whiten=True).fit_transform(table).var()[:3].to_numpy() == pytest.approx(1)


def test_columns_are_matched_by_name(state, table):
    assert_frame_equal(state.transform(table.iloc[:, ::-1].assign(note="x")), state.transform(table))
    with pytest.raises(ValueError, match=r"lacks.*'c'"):
        state.transform(table.drop(columns="c"))


@pytest.mark.parametrize("settings", SETTINGS)
def test_output_is_identical_after_loading_and_in_any_batch(table, settings, tmp_path):
    state = MarketState(**settings).fit(table[:300])
    state.save(tmp_path / "state.json")
    loaded, whole = MarketState.load(tmp_path / "state.json"), state.transform(table)
    for rows in (slice(None), slice(7, 8), slice(3, 50)):
        assert_frame_equal(loaded.transform(table[rows]), whole[rows], check_exact=True)


def test_arrays_serve_as_tables(table, state):
    bare = MarketState.from_dict(MarketState().fit(table.to_numpy()).to_dict())
    assert bare.transform(table.to_numpy()) == pytest.approx(state.transform(table).to_numpy())


@pytest.mark.parametrize("anomaly", ["reconstruction", "distance"])
def test_an_odd_row_is_an_anomaly(table, anomaly):
    state = MarketState(anomaly=anomaly).fit(table)
    usual = state.transform(table)["anomaly"]
    odd = table[:1] + 10 * table.std() * np.random.default_rng(0).normal(size=8)
    assert usual.mean() == pytest.approx(1)
    assert state.transform(odd)["anomaly"].iloc[0] > usual.max()


def test_a_constant_column_changes_nothing(state, table):
    padded = table.assign(flat=0.1)
    assert_frame_equal(MarketState().fit_transform(padded), state.transform(table))


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda t: t.assign(b=t["b"].shift()), {}, "'b'.*NaN"),
        (lambda t: t.assign(b=np.inf), {}, "'b'.*infinity"),
        (lambda t: t.assign(b="text"), {}, "'b'.*not numbers"),
        (lambda t: t * 0 + 1, {}, "all the same"),
        (lambda t: t[["a"]].assign(b=t["a"] * 2, c=1.0), {}, "only 1 direction"),
        (lambda t: t[:3], {}, "only 2 direction"),
        (lambda t: t[:2], {}, "n_components"),
        (lambda t: t[:0], {}, "0 sample"),
        (lambda t: t, {"n_regimes": "many"}, "elbow"),
        (lambda t: t, {"scaler": "log"}, "log"),
        (lambda t: t, {"anomaly": "odd"}, "anomaly"),
        (lambda t: t, {"n_components": 8, "anomaly": "reconstruction"}, "explain everything"),
    ],
)
def test_bad_input_is_refused(table, spoil, settings, message):
    with pytest.raises(ValueError, match=message):
        MarketState(**settings).fit(spoil(table))


def test_must_be_fitted_first(table):
    with pytest.raises(ValueError, match="fit first"):
        MarketState().transform(table)


def test_every_damaged_field_is_refused(state):
    saved = state.to_dict()
    for key in saved:
        for junk in ("x", [], [[1.0, 2.0]], float("nan"), {"a": 1}):
            with pytest.raises(ValueError, match="MarketState"):
                MarketState.from_dict(saved | {key: junk})
        with pytest.raises(ValueError, match="MarketState"):
            MarketState.from_dict({k: v for k, v in saved.items() if k != key})


def test_a_failed_save_leaves_the_earlier_file(state, table, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    path = tmp_path / "state.json"
    state.save(path)
    earlier = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        MarketState(2).fit(table).save(path)
    assert path.read_bytes() == earlier
    assert list(tmp_path.iterdir()) == [path]


def test_a_bad_file_is_refused_by_name(state, tmp_path):
    path, saved = tmp_path / "state.json", state.to_dict()
    with pytest.raises(ValueError, match=re.escape(path.name)):
        MarketState.load(path)
    for text, why in [
        (json.dumps(saved)[:99], ""),
        (json.dumps(saved | {"version": 2}), "upgrade"),
        ("[]", ""),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=f"state.json.*{why}"):
            MarketState.load(path)
