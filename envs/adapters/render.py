"""A picture of an episode so far."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..core.tape import Array, Tape


def picture(title: str, tape: Tape, positions: Sequence[float], costs: Sequence[float]) -> Array:
    """Price, position and cost up to the current step, as RGB bytes of shape `(480, 640, 3)`."""
    figure = Figure(figsize=(6.4, 4.8), dpi=100, layout="constrained")
    canvas = FigureCanvasAgg(figure)
    price, position, cost = figure.subplots(3, sharex=True)
    seen = len(positions)
    price.plot(tape["price"][:seen], ".-")
    position.plot(positions, drawstyle="steps-pre", label="held")
    if "delta" in tape:
        position.plot(tape["delta"][:seen], ":", label="delta")
        position.legend(loc="upper right")
    cost.plot(costs, ".-", color="firebrick")
    price.set(title=title, ylabel="price")
    position.set(ylabel="position")
    cost.set(ylabel="cost so far", xlabel="step", xlim=(0, len(tape["price"]) - 1))
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
