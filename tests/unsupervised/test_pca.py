import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from qdesk.unsupervised import PCA, KMeans, YieldCurve

EIGENVALUES = np.array([2.4, 1.3, 0.7, 0.4, 0.2])


@pytest.fixture
def axes():
    return np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]


@pytest.fixture
def table(axes):
    """Its sample covariance has exactly these eigenvalues and axes."""
    noise = np.random.default_rng(1).normal(size=(200, 5))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(199)
    return pd.DataFrame(white * np.sqrt(EIGENVALUES) @ axes.T + 1e6, columns=list("abcde"))


def test_finds_the_eigenvalues_and_axes_far_from_the_origin(table, axes):
    pca = PCA().fit(table)
    assert pca.explained_variance_ == pytest.approx(EIGENVALUES)
    assert np.abs(pca.components_ @ axes) == pytest.approx(np.eye(5), abs=1e-7)
    assert pca.inverse_transform(pca.transform(table)) == pytest.approx(table.to_numpy(), abs=1e-7)
    assert list(pca.loadings_.index) == list("abcde")


@pytest.mark.parametrize(("share", "count"), [(0.4, 1), (0.73, 2), (0.75, 3), (0.999, 5)])
def test_keeps_enough_components_for_a_share(table, share, count):
    assert PCA(share).fit(table).n_components_ == count  # the running shares are .48, .74, .88, .96, 1


def test_the_reconstruction_error_is_the_variance_left_out(table):
    error = PCA(2).fit(table).reconstruction_error(table)
    assert np.sum(error**2) / 199 == pytest.approx(EIGENVALUES[2:].sum())


def test_the_largest_loading_is_positive_whatever_the_sign_of_the_data(table):
    components = PCA().fit(table).components_
    assert (components.max(axis=1) > -components.min(axis=1)).all()
    assert PCA().fit(-table).components_ == pytest.approx(components, abs=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_a_tie_in_the_loadings_goes_to_the_first_column(seed):
    rows = np.random.default_rng(seed).normal(size=(50, 2))
    assert (PCA().fit(rows / rows.std(axis=0)).components_[:, 0] > 0).all()


@pytest.mark.parametrize("wanted", [0, 6, -1, 1.0, 2.5, "two", float("nan")])
def test_refuses_an_impossible_number_of_components(table, wanted):
    with pytest.raises(ValueError, match="n_components"):
        PCA(wanted).fit(table)


@pytest.mark.parametrize("estimator", [PCA(), KMeans(n_init=2)], ids=["PCA", "KMeans"])
def test_follows_scikit_learns_conventions(estimator):
    check_estimator(estimator, on_skip=None)


def test_yield_curve_factors_follow_their_causes():
    causes = np.random.default_rng(0).normal(size=(2000, 3))
    place = np.linspace(-1, 1, 7)
    shapes = np.array([np.ones(7), 0.3 * place, 0.1 * (np.mean(place**2) - place**2)])
    yields = pd.DataFrame(3 + causes @ shapes, columns=[f"{n}y" for n in range(1, 8)])
    curve = YieldCurve().fit(yields)
    factors = YieldCurve.from_dict(curve.to_dict()).transform(yields)
    assert list(factors.columns) == ["level", "twist", "curvature"]
    assert (factors.corrwith(pd.DataFrame(causes, columns=factors.columns)) > 0.99).all()
    with pytest.raises(ValueError, match="3 maturities"):
        YieldCurve().fit(yields.iloc[:, :2])
