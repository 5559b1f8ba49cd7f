"""Liquidation in the experiments layer."""
