"""Running statistics of a path."""

import numpy as np

from ..core.tape import Array


def running(operation: np.ufunc, values: Array) -> Array:
    """`operation.accumulate` down the rows of `(steps, episodes)`, but several times faster."""
    found = np.array(values, float)
    for t in range(1, len(found)):
        operation(found[t - 1], found[t], out=found[t])
    return found


def running_total(moves: Array) -> Array:
    """At each of `steps + 1` prices, the sum of the `(steps, episodes)` moves that came before it."""
    return running(np.add, np.insert(moves, 0, 0.0, axis=0))
