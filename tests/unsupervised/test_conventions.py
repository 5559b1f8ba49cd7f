"""What scikit-learn expects of a transformer."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from qdesk.unsupervised import PCA, KMeans, MarketState, YieldCurve

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), range(100, 160), list("abcd"))
NAMED = [
    (PCA(2), ["pc1", "pc2"]),
    (KMeans(n_init=2), ["kmeans0", "kmeans1"]),
    (MarketState(2, anomaly="reconstruction"), ["pc1", "pc2", "regime", "anomaly"]),
    (YieldCurve(), ["level", "twist", "curvature"]),
]


@pytest.mark.parametrize("estimator", [PCA(), KMeans(n_init=2), MarketState(), YieldCurve()], ids=str)
def test_passes_the_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(("estimator", "names"), NAMED, ids=str)
def test_names_its_output_in_a_pipeline(estimator, names):
    plain = make_pipeline(StandardScaler(), clone(estimator)).fit(TABLE)
    labelled = clone(plain).set_output(transform="pandas").fit(TABLE)
    found = labelled.transform(TABLE)
    assert list(found) == list(plain.get_feature_names_out()) == names
    assert found.index.equals(TABLE.index)
    np.testing.assert_allclose(found, plain.transform(TABLE), atol=1e-12)
    with pytest.raises(ValueError, match="input_features"):
        labelled[-1].get_feature_names_out(list("wxyz"))


@pytest.mark.parametrize(("estimator", "names"), NAMED, ids=str)
def test_works_when_all_output_is_set_to_pandas(estimator, names):
    with sklearn.config_context(transform_output="pandas"):
        assert list(clone(estimator).fit_transform(TABLE.to_numpy())) == names


def test_predicts_whatever_the_output_is_set_to():
    model = KMeans().set_output(transform="pandas").fit(TABLE)
    assert (model.predict(TABLE) == model.labels_).all()
    assert model.score(TABLE) == -model.inertia_
