"""Tables and fused passes give what the long way round does."""

import numpy as np
import pytest

from qdesk.envs.core.tape import Clock
from qdesk.envs.instruments import European
from qdesk.envs.markets import Featured, Merton, Regimes
from qdesk.envs.markets.projection import Projection
from qdesk.envs.markets.simulated import merton
from qdesk.unsupervised import MarketState


@pytest.mark.parametrize(
    ("market", "terms"),
    [
        (Merton(), {}),
        (Merton(), {"sign": -1.0, "digital": True, "rate": 0.04, "dividend": 0.01}),
        (Merton(intensity=40, jump_mean=0.02, jump_std=0.03), {"sign": -1.0, "rate": 0.04}),
        (Merton(intensity=1, jump_mean=-0.5, jump_std=1), {}),
        (Merton(intensity=0), {}),
    ],
)
def test_mertons_table_matches_the_series(market, terms):
    clock = Clock(steps=4, days=30)
    rng = np.random.default_rng(0)
    spot = market.sample(clock, 6000, rng)["price"]
    strike = rng.uniform(80, 120, (1, 6000))
    years = clock.years[::-1]
    merton._table.cache_clear()
    tabled = market.option_quote(European(spot, strike, years, **terms), None, clock)
    # An expiry for each episode rules the table out.
    summed = market.option_quote(European(spot, strike, years + 0 * strike, **terms), None, clock)
    assert merton._table.cache_info().misses == 1
    np.testing.assert_allclose(tabled, summed, rtol=1e-12, atol=1e-11)


@pytest.mark.parametrize(("metric", "whiten"), [("euclidean", False), ("manhattan", True)])
def test_a_projection_gives_the_market_state(metric, whiten):
    market = Regimes(indicators=5)
    clock = Clock(steps=10, days=10)
    tape = market.sample(clock, 103, np.random.default_rng(0))
    rows = np.column_stack([tape[name].ravel() for name in market.observed])
    state = MarketState(2, 3, scaler="robust", metric=metric, whiten=whiten).fit(rows[:200])
    projection = Projection(*state.folded())
    np.testing.assert_allclose(projection(rows), state.transform(rows), atol=1e-12)

    outputs = ("pc1", "pc2", "regime")
    shown = [
        Featured(base=market, transform=transform, inputs=market.observed, outputs=outputs).sample(
            clock, 7, np.random.default_rng(1)
        )
        for transform in (projection, state.transform)
    ]
    for name in outputs:
        np.testing.assert_allclose(shown[0][name], shown[1][name], atol=1e-12, strict=True)
    with pytest.raises(ValueError, match="expected 5 columns"):
        projection(rows[:, :4])
