"""Copy a classical hedge, which reads the tape, into a band that reads only observations.

The rule is asked what it would do from many positions, which shows its no-trade band at each decision. The
band's centre and width are then averaged over cells of the observations.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.bins import Bins
from ...envs.core.tape import Array, Tape
from ...envs.rollout import Episodes, Rule
from ..discretiser import Discretiser, sample_bins
from .bands import Band, Correction, CorrectionLayout, Corrections

SHIFTS = (-1, 1, -2.5, 2.5)
WIDENINGS = (-2, 2)
"""The corrections on offer for each instrument, in notches."""
NOTCH_OF_MOVE = 0.15
NOTCH_OF_WIDTH = 0.25
"""A notch is these shares of the band's usual move in a step and of its half-width, added together. A wrong
notch at every step then costs a percent or two of the objective, however cheap or frequent the trading."""

HALVINGS = 12
"""Of the search for a band's edge, which is then known to 0.02% of the range between the limits."""
BEYOND = 0.25
"""An edge is sought up to this far outside the limits, as a share of the range between them."""
CELL_COUNTS = {
    "time_left": 60,
    "delta": 24,
    "moneyness": 16,
    "option_target": 6,
    "volatility": 5,
    "relative_volatility": 5,
}
"""The observations that a band may vary with, most telling first, and the bins of each."""
MAX_CELLS = 150_000
PRIOR_ROWS = 2
"""A cell's mean is drawn towards that of its coarser cell, as if it had so many more rows at that mean."""

Seen = Mapping[str, Array]


class _Decisions(NamedTuple):
    """What the rule saw, `(observations, rows)`, and its band and its trade, each `(instruments, rows)`.

    The `target` is the rule's own. The env rounds it to lots, as it will the copy's.
    """

    obs: Array
    low: Array
    high: Array
    held: Array
    target: Array
    next_obs: Array


def copy_rule(name: str, rule: Rule, episodes: Episodes) -> Corrections:
    """The `rule` of this `name` as it plays the `episodes` of a hedge, with a menu of corrections."""
    task = episodes.task
    names = task.observation_names
    decisions = _watch(task, rule, episodes)
    seen = dict(zip(names, decisions.obs, strict=True))
    seen_next = dict(zip(names, decisions.next_obs, strict=True))
    bins = _cell_bins(task, seen)
    cell = Discretiser(names, bins)(decisions.obs.T)
    counts = [bins[name].count for name in names if name in bins]

    prefixes = [name.removesuffix("position") for name in task.declared.info_names]
    spans = np.ptp(task.limits, axis=1)
    net_delta = seen["holding"] - seen["gap"]
    for k, prefix in enumerate(prefixes[1:], 1):
        bought = decisions.target[k] - decisions.held[k]
        net_delta = net_delta - bought * seen[f"{prefix}delta"] * spans[k] / spans[0]

    bands = []
    cells = []
    for k, prefix in enumerate(prefixes):
        if k:
            neutral = seen[f"{prefix}target"]
            move = np.abs(seen_next[f"{prefix}target"] - neutral)
        else:
            neutral = net_delta
            move = np.abs(seen_next["holding"] - seen_next["gap"] - neutral)
        centre = (decisions.low[k] + decisions.high[k]) / 2
        half_width = (decisions.high[k] - decisions.low[k]) / 2
        slope = _slope(neutral, centre)
        overshoot, pace = _style(decisions.held[k], decisions.target[k], centre, half_width)
        in_shares = spans[k] / spans[0]
        bands.append(Band(prefix=prefix, in_shares=in_shares, slope=slope, overshoot=overshoot, pace=pace))
        notch = NOTCH_OF_MOVE * move + NOTCH_OF_WIDTH * half_width
        fields = (centre - slope * neutral, half_width, notch)
        cells.append([_cell_means(values, cell, counts) for values in fields])

    layout = CorrectionLayout(rule=name, cells=bins, bands=tuple(bands), menu=_menu(task.instruments))
    return Corrections(names, layout, np.ascontiguousarray(np.transpose(cells, (2, 0, 1)), np.float32))


def _menu(instruments: int) -> tuple[Correction, ...]:
    menu = [Correction()]
    for k in range(instruments):
        menu += [Correction(instrument=k, shift=shift) for shift in SHIFTS]
        menu += [Correction(instrument=k, widen=widen) for widen in WIDENINGS]
    return tuple(menu)


def _watch(task: Task, rule: Rule, episodes: Episodes) -> _Decisions:
    steps = []
    for tape, packed in episodes:
        batch = Batch(task, packed)
        while not batch.done:
            obs = batch.obs
            held = batch.held.copy()
            low = [_edge(task, rule, tape, batch, k, side=1) for k in range(task.instruments)]
            high = [_edge(task, rule, tape, batch, k, side=-1) for k in range(task.instruments)]
            target = np.broadcast_to(rule(tape, batch.t, held), held.shape).clip(*task.limits.T[..., None])
            batch.trade(target)
            positions = (_within_limits(task, each) for each in (low, high, held, target))
            steps.append((obs, *positions, batch.obs))
    return _Decisions._make(np.concatenate(field, axis=1) for field in zip(*steps, strict=True))


def _within_limits(task: Task, positions: Array | list[Array]) -> Array:
    return (positions - task.limits[:, :1]) / np.diff(task.limits)


def _edge(task: Task, rule: Rule, tape: Tape, batch: Batch, k: int, side: int) -> Array:
    """The position in instrument k below which the rule buys; or with `side` -1, above which it sells."""
    low, high = task.limits[k]
    held = batch.held.copy()
    edge = np.full(batch.lanes, (low + high) / 2)
    stride = (high - low) * (0.5 + BEYOND)
    lot = task.config.lot_size if k else None  # rules round their options, but leave shares to the env
    for _ in range(HALVINGS):
        held[k] = np.rint(edge / lot) * lot if lot else edge
        target = np.broadcast_to(rule(tape, batch.t, held), held.shape)
        stride /= 2
        edge += np.where(side * (target[k] - held[k]) > 0, side * stride, -side * stride)
    return edge


def _slope(neutral: Array, centre: Array) -> float:
    """Of the centre on the neutral position, by least squares."""
    moved = neutral - neutral.mean()
    (slope,), *_ = np.linalg.lstsq(moved[:, None], centre - centre.mean())
    return float(slope)


def _style(held: Array, target: Array, centre: Array, half_width: Array) -> tuple[float, float]:
    """The `overshoot` and the `pace` that best explain the trades that no limit cut short."""
    edge = np.clip(held, centre - half_width, centre + half_width)
    free = (edge != held) & (target != held) & (target > 0) & (target < 1)
    parts = np.column_stack([edge - held, centre - edge])[free]
    (pace, beyond), *_ = np.linalg.lstsq(parts, (target - held)[free])
    if pace <= 0:  # it never trades
        return 0.0, 1.0
    return float(beyond / pace), float(pace)


def _cell_bins(task: Task, seen: Seen) -> dict[str, Bins]:
    own = task.bins
    counts = CELL_COUNTS | {name: 2 for name in seen if name.startswith("alive")}
    bins = {
        "time_left": own["time_left"].model_copy(update={"count": min(task.clock.steps, counts["time_left"])})
    }
    for name, count in counts.items():
        has_room = count * math.prod(each.count for each in bins.values()) <= MAX_CELLS
        if name in seen and name not in bins and has_room:
            bins[name] = sample_bins(seen[name], count)
    return bins


def _cell_means(values: Array, cell: Array, counts: list[int]) -> Array:
    """The mean of `values` in every cell. Cells are split by one observation after another, each with so many
    `counts` of bins, and one with few rows stays near the coarser cell that it was split from."""
    means = np.array([values.mean()])
    for count in counts:
        means = means.repeat(count)
        coarse = cell // (math.prod(counts) // len(means))
        excess = np.bincount(coarse, values - means[coarse], len(means))
        means += excess / (np.bincount(coarse, minlength=len(means)) + PRIOR_ROWS)
    return means
