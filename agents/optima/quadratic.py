"""The best schedule where every cost is quadratic in the trades, as it is under linear transient impact."""

import numpy as np

from ...envs import Liquidation
from ...envs.core.objectives import step_charge
from ...envs.core.tape import Array
from ...envs.markets import ArithmeticBrownian
from .liquidation_lattices import UP_OR_DOWN, at_step, expected_steps

MAX_STEPS = 200
"""The solver's time grows with the cube of the steps, and is a few seconds here."""

_ROUNDING = 1e-9


def best_trades_ahead(task: Liquidation, market: ArithmeticBrownian) -> Array | None:
    """The share of the order to trade at each step, or None where the costs are not convex."""
    from scipy import optimize

    steps = task.clock.steps
    form = _quadratic_form(task, market)
    form -= form.mean()  # shares sum to one, so this moves every schedule's cost alike
    form /= np.abs(form).max() or 1.0
    centring = np.eye(steps) - 1 / steps
    if np.linalg.eigvalsh(centring @ form @ centring)[0] < -_ROUNDING:
        return None
    found = optimize.minimize(
        lambda shares: (shares @ form @ shares, 2 * form @ shares),
        np.full(steps, 1 / steps),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * steps,
        constraints=optimize.LinearConstraint(np.ones(steps), 1, 1),
        options={"ftol": 1e-16, "maxiter": 1000},
    )
    return found.x


def _quadratic_form(task: Liquidation, market: ArithmeticBrownian) -> Array:
    """The matrix M for which trading the shares n of the order has the expected objective n' M n.

    Half at step i and half at step j costs (M_ii + 2 M_ij + M_jj) / 4, so the task's own rules give M.
    """
    columns, moved = expected_steps(task, market, {}, 1, UP_OR_DOWN)
    step_numbers = np.arange(task.clock.steps)
    state = task.rules.start(task.terms, task.row(at_step(columns, 0)))
    halves = np.zeros((task.clock.steps, task.clock.steps))
    for t, then in enumerate(moved):
        half_left = task.config.shares / 2 * (step_numbers > t)
        left = half_left[:, None] + half_left
        then = then | {"price": then["price"][:, :, None]}
        move = task.rules.step(task.terms, state, task.row(at_step(columns, t)), task.row(then), (left,))
        halves += np.tensordot(
            UP_OR_DOWN.chance, step_charge(move.trading_cost, move.pnl, task.penalty), axes=1
        )
        state = move.state
    at_once = np.diag(halves)
    return 2 * halves - (at_once[:, None] + at_once) / 2
