import numpy as np
import pandas as pd
import pytest

from qdesk.unsupervised import PCA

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
