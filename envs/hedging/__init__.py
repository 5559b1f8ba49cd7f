"""Hedging a book of options under trading costs."""

from .config import HedgingConfig
from .task import Hedging

__all__ = ["Hedging", "HedgingConfig"]
