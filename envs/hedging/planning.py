"""A hedge's trading costs as planners see them. See `core/planning.py`."""

import numpy as np

from ..core.planning import blank_row, trade_cost
from ..core.tape import Array, Tape
from ..core.task import Task
from .config import HedgingConfig

_ROUNDING = 1e-9  # of the range between the limits


def cost_terms(task: Task[HedgingConfig], held: Array, target: Array) -> Array:
    """Costs per unit of the shares' price, of the discount if there are tickets, and of each option's."""
    before = held[:, :, None]
    after = target[:, None, :]
    after = np.where(np.abs(after - before) < _ROUNDING * np.ptp(task.limits), before, after)
    blank = blank_row(task)
    rows = [blank._replace(price=tuple(unit)) for unit in np.eye(task.instruments)]
    if task.config.fixed_cost:
        rows.insert(1, blank._replace(discount=1.0))
    return np.array([trade_cost(task, row, before, after) for row in rows])


def cost_scales(task: Task[HedgingConfig], tape: Tape) -> Array:
    """What multiplies each of `cost_terms` along a prepared tape."""
    row = task.row(tape)
    scales = np.abs(np.broadcast_arrays(*row.price))
    scales[:, -1] *= np.array(task.terms.unwound)[:, None]
    if not task.config.fixed_cost:
        return scales
    tickets = np.broadcast_to(row.discount, scales.shape[1:]).copy()
    tickets[-1] *= task.config.unwind
    return np.insert(scales, 1, tickets, axis=0)
