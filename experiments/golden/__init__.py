"""Regression tests for an env's rewards."""

from .recording import check, compare, record

__all__ = ["check", "compare", "record"]
