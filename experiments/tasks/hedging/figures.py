"""The report's figures of a hedge."""

from typing import cast

import numpy as np

from ....envs import Hedging
from ....envs.core.tape import Array
from ....envs.policies import Rule
from ...features.pictures import BLUE, ORANGE
from ...figures.behaviour import BULK, MAP_EPISODES, policy_map
from ...figures.canvas import INK, Panel, canvas, finish, whole_steps
from ...figures.sample import Sample
from ...rows import AGENT

MARGIN = 1 / 4
"""Around the positions that the agent reached, as a share of their range."""
LEAST_MARGIN = 1 / 50
"""The same, as a share of the range of its limits."""
LIVELY = 3 / 4
"""Many drawn contracts expire too soon, or too far from the money, to need much hedging. Those past this
quantile of the steps on which delta moves are shown."""
LEAST_MOVE = 1 / 10
"""Of an episode's largest move in delta: less does not count."""


def holdings(sample: Sample) -> Panel:
    """The agent's hedge beside delta and the band, in a rising and in a falling episode."""
    steps = np.arange(sample.task.clock.steps + 1)
    delta = sample.column("delta")
    task = sample.task
    has_band = "band" in sample.rules and task.instruments == 1  # it trades shares alone
    edges = [_band_edge(sample, limit) for limit in task.limits[0]] if has_band else []
    shares = np.array([task.rules.traded_to(task.terms, state)[0] for state in sample.states[1:]])
    own = shares + _option_delta(sample, traded=True)
    by_return = np.argsort(sample.tape["price"][-1] / sample.tape["price"][0])
    if task.draws:
        moves = np.abs(np.diff(delta, axis=0))
        lively_steps = (moves > LEAST_MOVE * moves.max(axis=0)).sum(axis=0)[by_return]
        by_return = by_return[lively_steps >= np.quantile(lively_steps, LIVELY)]
    shown = by_return[[len(by_return) * 4 // 5, len(by_return) // 5]]

    figure, panels = canvas(2)
    for axes, k in zip(panels, shown, strict=True):
        if edges:
            low, high = edges
            shade = {"color": ORANGE, "alpha": 0.2, "linewidth": 0}
            axes.stairs(high[:, k], steps, baseline=low[:, k], fill=True, label="no-trade band", **shade)
        axes.stairs(delta[:, k], steps, baseline=None, color=INK, linewidth=1, label="delta")
        axes.stairs(own[:, k], steps, baseline=None, color=BLUE, linewidth=2, label=AGENT)
        axes.use_sticky_edges = False
        axes.set_ylabel("shares held")
    panels[-1].set_xlabel("step")
    whole_steps(panels[-1])
    caption = "Two held-out episodes, at the 80th and the 20th percentile of the price's return."
    if task.draws:
        caption += " They are among the quarter of the contracts whose delta moved most often."
    if edges:
        caption += " The band is the classical one, tuned on training episodes."
    if sample.task.instruments > 1:
        caption += " The agent's line includes the delta of its other hedges."
    return finish(figure, "Holdings against delta", caption)


def trade_map(sample: Sample) -> Panel:
    """The agent's trade halfway through, by its position and by delta."""
    task = sample.task
    t = task.clock.steps // 2
    delta = sample.column("delta")[t] - _option_delta(sample, traded=False)[t]

    # A book's limits can lie far beyond any position that matters.
    lowest, highest = task.limits[0]
    reached = np.concatenate([sample.held()[t, :MAP_EPISODES], delta[:MAP_EPISODES]])
    least, most = np.quantile(reached, BULK)
    margin = max(MARGIN * (most - least), LEAST_MARGIN * (highest - lowest))
    low, high = np.clip([least - margin, most + margin], lowest, highest)

    figure, (axes,) = canvas()
    mapped = policy_map(sample, t, delta, low, high)
    axes.plot(mapped.state_edges, mapped.state_edges, color=INK, linewidth=1, label="holding = delta")
    mapped.draw(figure, "shares bought")
    axes.set_xlabel("delta, net of other hedges" if task.instruments > 1 else "delta")
    axes.set_ylabel("shares held before the trade")
    caption = f"The agent's mean trade at step {t}: blue buys, red sells, and white is its own no-trade band."
    return finish(figure, "Policy map", caption)


def _band_edge(sample: Sample, limit: float) -> Array:
    """Where the band takes a position that is at a limit, `(steps, episodes)`."""
    held = np.full((sample.task.instruments, sample.count), limit)
    band = cast(Rule, sample.rules["band"])
    return np.array([np.asarray(band(sample.tape, t, held))[0] for t in range(sample.task.clock.steps)])


def _option_delta(sample: Sample, *, traded: bool) -> Array:
    """The delta of the agent's other hedges before each decision, or once it has `traded`."""
    task = sample.task
    assert isinstance(task, Hedging)
    total = np.zeros((task.clock.steps, sample.count))
    for k, hedge in enumerate(task.hedges[1:], 1):
        held = sample.held(k)
        total += (held[1:] if traded else held[:-1]) * sample.column(f"{hedge.prefix}delta")
    return total
