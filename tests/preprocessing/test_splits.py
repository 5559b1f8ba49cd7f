import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from qdesk import preprocessing as pre


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("standard", np.array([-3, -1, 4]) / np.sqrt(26 / 3)),
        ("minmax", [0, 2 / 7, 1]),
        ("robust", [-4 / 7, 0, 10 / 7]),
    ],
)
def test_scalers(name, expected):
    scaled = pre.make_scaler(name).fit_transform([[0, 5], [2, 5], [7, 5]])
    np.testing.assert_allclose(scaled, np.c_[expected, [0, 0, 0]])


@given(st.integers(6, 10**9))
def test_spans_are_two_thirds_a_sixth_and_a_sixth(n):
    assert pre.spans(n) == (slice(0, 2 * n // 3), slice(2 * n // 3, 5 * n // 6), slice(5 * n // 6, n))


def test_a_random_split_is_seeded_and_holds_the_test_rows_back():
    splitter = pre.TrainValidationTest(shuffle=True)
    train, validation, test = splitter.parts(range(60))
    assert sorted([*train, *validation, *test]) == list(range(60)) and sorted(test) != list(range(50, 60))
    np.testing.assert_array_equal(np.concatenate(next(splitter.split(range(60)))), [*train, *validation])


def test_walk_forward_purges_and_embargoes():
    folds = pre.PurgedWalkForward(2, purge=2, embargo=1).split(range(12))
    assert [(list(a), list(b)) for a, b in folds] == [([0, 1], [5, 6, 7]), ([0, 1, 2, 3, 4, 5], [9, 10, 11])]


@pytest.mark.parametrize(
    ("name", "folds"), [("holdout", 1), ("k-fold", 5), ("leave-one-out", 24), ("walk-forward", 5)]
)
def test_scikit_learn_takes_every_splitter(name, folds):
    x = np.arange(24.0)[:, None]
    scores = cross_val_score(
        LinearRegression(), x, 2 * x, cv=pre.make_splitter(name), scoring="neg_mean_absolute_error"
    )
    np.testing.assert_allclose(scores, np.zeros(folds), atol=1e-9)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pre.make_scaler("zscore"), "zscore"),
        (lambda: pre.make_splitter("random"), "random"),
        (lambda: pre.spans(3), "too few"),
        (lambda: pre.spans(100, (0.5, 0.3, 0.3)), "shares"),
        (lambda: pre.PurgedWalkForward(purge=-1), "purge"),
        (lambda: list(pre.PurgedWalkForward(2, embargo=4).split(range(12))), "embargo"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_names_load_lazily():
    assert all(callable(getattr(pre, name)) for name in pre.__all__)
    code = "import sys; from qdesk.preprocessing import read_prices; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
