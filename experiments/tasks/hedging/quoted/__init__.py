"""Runs on real option prices: a daily surface, or a chain of listed contracts."""
