"""What rules over a tape are built from."""

from collections.abc import Callable

from ...envs.core.tape import Array, Tape
from ...envs.rollout import Rule


def cached(tape: Tape, name: str, compute: Callable[[Tape], Array]) -> Array:
    """A column that is worked out once for each tape, and then kept on it under `name`."""
    if name not in tape:
        tape[name] = compute(tape)
    return tape[name]


def schedule(positions: Array) -> Rule:
    """Follow fixed positions, one for each of the `steps + 1` prices."""
    return lambda tape, t, held: positions[t + 1]
