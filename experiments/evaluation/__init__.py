"""Scoring policies on held-out episodes, and saying what the scores show."""
