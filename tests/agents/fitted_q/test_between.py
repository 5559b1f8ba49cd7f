"""Hedges between the points of the grid."""

import numpy as np
import pytest

from qdesk.agents.fitted_q.between import best_hedge
from qdesk.agents.fitted_q.grid import Axis, position_grid
from qdesk.envs import Hedging


@pytest.mark.parametrize("costs", [{}, {"quadratic_cost": 0.01}, {"fixed_cost": 0.01}])
def test_the_best_hedge_is_that_of_a_search_a_thousand_times_finer(costs):
    task = Hedging(cost_rate=0.001, action_type="continuous", **costs)
    config = task.config
    grid = position_grid(task, [Axis(nodes=5, points=21)])
    centre, held = np.random.default_rng(0).uniform(0, 1, (2, 200, 1))
    scales = np.tile([[100.0], [1.0], [0.0]], 200)  # the price, and the discount on a ticket
    values = 2 * (grid.grid[0] - centre) ** 2 / task.cost_unit
    (found,) = best_hedge(grid, values.T, scales, held.T, np.rint(20 * held[:, 0]).astype(int))

    targets = np.hstack([held, np.tile(np.linspace(0, 1, 20_001), (200, 1))])
    size = np.abs(targets - held)
    cost = 100 * size * (config.cost_rate + config.quadratic_cost * size) + config.fixed_cost * (size > 0)
    best = (cost + 2 * (targets - centre) ** 2).argmin(axis=1)
    assert 0 < np.count_nonzero(best == 0) < 200
    assert found == pytest.approx(targets[np.arange(200), best], abs=1e-4)
