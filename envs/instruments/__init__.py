"""What a book may hold, and how it is valued."""

from .asian import Asian
from .black_scholes import Quote
from .forward_start import ForwardStart
from .instrument import Instrument
from .knock_in import KnockIn
from .knock_out import KnockOut
from .lookback import Lookback
from .option import Option
from .payoff import PathPayoff, Payoff
from .registry import INSTRUMENTS, as_instrument, register_instrument
from .valuation import European, ForecastsVariance, PricesOptions, Valuation
from .variance_swap import VarianceSwap

__all__ = [
    "INSTRUMENTS",
    "Asian",
    "European",
    "ForecastsVariance",
    "ForwardStart",
    "Instrument",
    "KnockIn",
    "KnockOut",
    "Lookback",
    "Option",
    "PathPayoff",
    "Payoff",
    "PricesOptions",
    "Quote",
    "Valuation",
    "VarianceSwap",
    "as_instrument",
    "register_instrument",
]
