import numpy as np
import pandas as pd
import pytest

from qdesk.unsupervised import YieldCurve


def test_yield_curve_factors_follow_their_causes():
    causes = np.random.default_rng(0).normal(size=(2000, 3))
    place = np.linspace(-1, 1, 7)
    shapes = np.array([np.ones(7), 0.3 * place, 0.1 * (np.mean(place**2) - place**2)])
    yields = pd.DataFrame(3 + causes @ shapes, columns=[f"{n}y" for n in range(1, 8)])
    curve = YieldCurve().fit(yields)
    factors = YieldCurve.from_dict(curve.to_dict()).transform(yields)
    assert list(factors.columns) == ["level", "twist", "curvature"]
    assert (factors.corrwith(pd.DataFrame(causes, columns=factors.columns)) > 0.99).all()
    assert list(YieldCurve().fit_transform(yields[["1y", "7y"]])) == ["level", "twist"]
    with pytest.raises(ValueError, match="2 maturities"):
        YieldCurve().fit(yields[["1y"]])
