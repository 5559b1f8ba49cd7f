"""What a book may hold, and how it is valued."""

from .black_scholes import Quote
from .instrument import Instrument
from .knock_out import KnockOut
from .option import Option
from .registry import INSTRUMENTS, as_instrument, register_instrument
from .valuation import European, PricesOptions, Valuation

__all__ = [
    "INSTRUMENTS",
    "European",
    "Instrument",
    "KnockOut",
    "Option",
    "PricesOptions",
    "Quote",
    "Valuation",
    "as_instrument",
    "register_instrument",
]
