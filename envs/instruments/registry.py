"""Instruments by name."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from ...storage.config import unknown
from .asian import Asian
from .forward_start import ForwardStart
from .instrument import Instrument
from .knock_in import KnockIn
from .knock_out import KnockOut
from .lookback import Lookback
from .option import Option
from .payoff import Payoff
from .variance_swap import VarianceSwap

Kind = TypeVar("Kind", bound=type[Instrument])

INSTRUMENTS: dict[str, type[Instrument]] = {}
_BARRIER_KEYS = KnockOut.model_fields.keys() - Option.model_fields.keys()


def register_instrument(instrument: Kind) -> Kind:
    """A class decorator, after which a book can name the instrument by its `kind`."""
    field = instrument.model_fields["kind"]
    for kind in get_args(field.annotation) or [field.default]:
        INSTRUMENTS[kind] = instrument
    return instrument


for _built_in in (Option, Asian, ForwardStart, Lookback, VarianceSwap, Payoff):
    register_instrument(_built_in)


def as_instrument(given: object) -> Instrument:
    """An instrument from its kind, from `{"kind": kind, **settings}`, or the instrument itself."""
    if isinstance(given, Instrument):
        return given
    if isinstance(given, str):
        given = {"kind": given}
    if not isinstance(given, Mapping):
        raise ValueError(f"a leg is a kind, such as 'put', or a table of settings, not {given!r:.60}")
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    kind = settings.get("kind", "call")
    if not isinstance(kind, str) or kind not in INSTRUMENTS:
        raise ValueError(unknown("kind of leg", kind, INSTRUMENTS))
    instrument = INSTRUMENTS[kind]
    if instrument is Option:
        if settings.get("rebate") == 0:
            del settings["rebate"]
        if "knock_in" in settings:
            instrument = KnockIn
        elif _BARRIER_KEYS & settings.keys():
            instrument = KnockOut
    return instrument(**settings)
