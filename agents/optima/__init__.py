"""Exact optima, where they can be computed."""
