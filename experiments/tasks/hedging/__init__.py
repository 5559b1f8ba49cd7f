"""Hedging in the experiments layer."""
