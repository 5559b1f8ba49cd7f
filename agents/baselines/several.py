"""Classical hedges with the instruments of the `hedges` setting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array, Tape, full
from ...envs.hedging.hedge_config import Greek
from ...envs.hedging.hedges import LEAST_GREEK
from ...envs.hedging.ladder import Ladder
from ...envs.hedging.targets import flattening, greek_of
from ...envs.rollout import Episodes, Rule
from .rule_parts import cached
from .tuning import best_vector, family_loss

_FIRST_WIDTHS = (0.05, 0.3)
"""A search starts from the best of these widths, with each of these weights."""
_FIRST_WEIGHTS = (0.0, 0.5, 1.0)
_SEARCHES = 2
"""A simplex that has shrunk along a ridge gets further when it is opened again."""


class Band(NamedTuple):
    """A no-trade band in one instrument. Distances are in units of its reference's usual size."""

    weight: float = 1.0
    shift: float = 0.0
    """The centre is `weight` times the reference, plus `shift`."""
    width: float = 0.0
    pace: float = 1.0
    """The share of the distance from the band that is traded."""
    size: float = 1.0
    """That usual size, in the instrument's own units."""

    def position(self, held: Array, reference: Array) -> Array:
        centre = self.weight * reference + self.shift * self.size
        half_width = abs(self.width) * self.size
        return held + self.pace * (np.clip(held, centre - half_width, centre + half_width) - held)


_STRIDES = Band(weight=0.3, shift=0.2, width=0.15, pace=-0.3, size=0.0)
_FIXED = Band(weight=0.0, shift=0.0, width=0.0, pace=0.0, size=0.0)


def _delta_neutral(task: Hedging, tape: Tape, t: int, wanted: Array) -> Array:
    """The nearest positions in the other hedges that can be held, after the shares that flatten delta."""
    positions = np.array(wanted)
    positions[0] = tape["delta"][t]
    lot = task.config.lot_size
    for k, hedge in enumerate(task.hedges[1:], 1):
        whole = np.rint(wanted[k] / lot) * lot if lot else wanted[k]
        positions[k] = np.clip(whole, *hedge.in_lots(lot))
        positions[0] -= positions[k] * full(tape, f"{hedge.prefix}delta")[t]
    return positions


def bands(task: Hedging, parameters: Sequence[float]) -> Rule:
    """A band in each instrument, from the fields of one `Band` after another, the shares' first."""
    shares, *others = (Band(*fields) for fields in np.reshape(parameters, (task.instruments, -1)))

    def rule(tape: Tape, t: int, held: Array) -> Array:
        wanted = held.copy()
        for k, band in enumerate(others, 1):
            wanted[k] = band.position(held[k], tape[f"{task.hedges[k].prefix}target"][t])
        positions = _delta_neutral(task, tape, t, wanted)
        positions[0] = shares.position(held[0], positions[0])
        return positions

    return rule


def model_hedge(task: Hedging) -> Rule:
    """Hold every instrument's reference, which flattens all the Greeks that they can."""
    return bands(task, [*Band()] * task.instruments)


def neutral(task: Hedging, greek: Greek) -> Rule | None:
    """Flatten one Greek with one instrument, and then delta. None if no instrument has that Greek."""
    probe = task.prepare(task.probe)
    in_order = sorted(range(1, task.instruments), key=lambda k: task.hedges[k].flattens != greek)
    k = next((k for k in in_order if _has(task, probe, k, greek)), None)
    if k is None:
        return None
    hedge = task.hedges[k]

    def column(tape: Tape) -> Array:
        owed = task.owed(tape, greek)
        if hedge.renewed:
            return _flattening_trades(task, tape, greek, owed)
        return flattening(hedge, owed, _unit(task, tape, k, greek))

    def rule(tape: Tape, t: int, held: Array) -> Array:
        wanted = held.copy()
        wanted[k] = cached(tape, f"{greek}_neutral", column)[t] + (held[k] if hedge.renewed else 0.0)
        return _delta_neutral(task, tape, t, wanted)

    return rule


def _unit(task: Hedging, tape: Tape, k: int, greek: Greek) -> Array:
    instrument = task.hedges[k].instrument
    assert instrument
    quote = task.marker.mark(instrument, tape).quote
    return greek_of(task.marker, instrument, quote, tape, greek, task.vega_bump(tape))


def _has(task: Hedging, probe: Tape, k: int, greek: Greek) -> bool:
    return bool(_unit(task, probe, k, greek).any() and task.owed(probe, greek).any())


def _flattening_trades(task: Hedging, tape: Tape, greek: Greek, owed: Array) -> Array:
    """How many of each step's new option offset what the older ones leave of the Greek that is `owed`."""
    *_, each = Ladder(task.marker, task.hedges[-1]).greeks(tape, greek, task.vega_bump(tape))
    trades = np.zeros(owed.shape)
    for t in range(len(trades)):
        ages = np.arange(1, min(t + 1, len(each)))
        left = owed[t] - (trades[t - ages] * each[ages, t]).sum(axis=0)
        trades[t] = left / np.maximum(each[0, t], LEAST_GREEK)
    return trades


def tune_bands(task: Hedging, training: Episodes) -> list[float]:
    """The parameters of `bands` that do best on the training episodes. Free shares stay at delta."""
    tape, _ = next(iter(training.keep()))
    references = ["delta", *(f"{hedge.prefix}target" for hedge in task.hedges[1:])]
    share_size, *sizes = (float(np.median(np.abs(tape[name][:-1]))) for name in references)
    is_free = task.config.shares_are_free
    starts = []
    for width in _FIRST_WIDTHS:
        shares = Band(width=0.0 if is_free else width, size=share_size)
        for weight in _FIRST_WEIGHTS:
            starts.append(np.ravel([shares, *(Band(weight, width=width, size=size) for size in sizes)]))
    strides = np.ravel([_FIXED if is_free else _STRIDES, *[_STRIDES] * len(sizes)])

    def family(parameters: Array) -> Rule:
        return bands(task, parameters.tolist())

    with family_loss(training, family) as loss:
        best = min(starts, key=loss).tolist()
        for _ in range(_SEARCHES):
            best = best_vector(loss, np.array(best), strides)
    return best
