"""Prices, deltas and reference positions of the hedges beside the shares."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.tape import Array, Tape
from ..instruments import Instrument, Quote
from ..instruments.marks import Marker
from .hedge_config import Greek
from .hedges import LEAST_GREEK, Hedge
from .ladder import Ladder

_VARIANCE_BUMP = 0.01
"""Of the usual variance. A bump in volatility would move nothing where that has touched zero."""


def vega_bump(volatility: Array, usual: float) -> Array:
    """The rise in the marking `volatility` whose gain stands for vega."""
    return np.sqrt(volatility**2 + _VARIANCE_BUMP * usual**2) - volatility


def greek_of(
    marker: Marker, instrument: Instrument, quote: Quote, tape: Tape, greek: Greek, bump: Array
) -> Array:
    """One unit's gamma or vega, given its `quote`."""
    if greek == "gamma":
        return quote.gamma
    return marker.mark(instrument, tape, gamma=False, volatility_move=bump).quote.value - quote.value


def flattening(hedge: Hedge, owed: Array, each: Array) -> Array:
    """The position that offsets a Greek that is `owed` with `each` unit's, within the hedge's limits."""
    return np.clip(owed / np.maximum(each, LEAST_GREEK), hedge.low, hedge.high)


def hedge_columns(
    marker: Marker, hedges: Sequence[Hedge], tape: Tape, owed: Mapping[Greek, Array], bump: Array
) -> Tape:
    """Each hedge's columns. In turn, each flattens what those before it leave of the Greeks `owed`."""
    left: dict[Greek, Array] = dict(owed)
    columns = {}
    for hedge in hedges:
        assert hedge.instrument
        if hedge.renewed:  # which is the last
            rungs, each = Ladder(marker, hedge).columns(tape, bump)
            return columns | rungs | {f"{hedge.prefix}target": flattening(hedge, left[hedge.flattens], each)}
        quote = marker.mark(hedge.instrument, tape, gamma="gamma" in left).quote
        unit: dict[Greek, Array] = {
            greek: greek_of(marker, hedge.instrument, quote, tape, greek, bump) for greek in left
        }
        target = flattening(hedge, left[hedge.flattens], unit[hedge.flattens])
        columns[f"{hedge.prefix}price"] = quote.value
        columns[f"{hedge.prefix}delta"] = quote.delta
        columns[f"{hedge.prefix}target"] = target
        if hedge is not hedges[-1]:
            left = {greek: left[greek] - target * unit[greek] for greek in left}
    return columns
