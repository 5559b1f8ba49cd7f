"""Hedging a book of options under trading costs."""

from ..instruments.black_scholes import Quote, european, knock_out
from .config import HedgingConfig, Option
from .task import Hedging

__all__ = ["Hedging", "HedgingConfig", "Option", "Quote", "european", "knock_out"]
