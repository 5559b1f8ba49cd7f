"""Grids of settings and seeds, on local cores or on Ray."""
